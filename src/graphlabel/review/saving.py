"""Saving a run into a folder that may hold corrections of its own, and opening it again."""

from pathlib import Path

from graphlabel.encode.text import Encoder
from graphlabel.errors import InputError
from graphlabel.methods.registry import METHODS
from graphlabel.report import page
from graphlabel.review.refit import Corrector
from graphlabel.run import files, storage
from graphlabel.run.data import Run
from graphlabel.run.folder import CORRECTIONS, GRAPH, LABELS, MODEL, RECORD, REPORT


def check_folder(folder: Path, *, predicted: bool) -> None:
    """Refuse a folder in which saving a run would lose something."""
    files.check_target(folder, [LABELS, MODEL, GRAPH, REPORT])
    storage.read_log(folder)
    held = files.read_record(folder)["settings"] if (folder / RECORD).exists() else None
    if predicted and held and not held.get("predicted"):
        raise InputError(f"A prediction would replace the run in {folder}: name another --out.")


def save_run(run: Run, folder: Path, encoder: Encoder | None = None) -> Run:
    """Merge the run's log with the folder's, apply it, and write the run that results."""
    check_folder(folder, predicted=run.record.predicted)
    if run.log.entries or (folder / CORRECTIONS).exists():
        run = run.with_log(storage.update_log(folder, run.log.merged))
    if run.pending:
        run = Corrector(run, encoder).corrected(run.log, learn=run.record.method == "auto")
    return write_run(run, folder)


def write_run(run: Run, folder: Path) -> Run:
    """Write the run as it is, though its log may hold corrections that it does not show yet."""
    storage.write(run, folder, page.report(run))
    return run


def load_run(folder: Path) -> Run:
    return storage.read(folder, {name: method.model_type for name, method in METHODS.items()})
