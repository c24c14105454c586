"""A run as a file for another tool."""

import json
import os
import re
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from graphlabel.arrays import Ints
from graphlabel.errors import InputError, first_line
from graphlabel.graph.kept import storable
from graphlabel.io import audit_table, label_studio
from graphlabel.io.foreign import to_networkx
from graphlabel.run.data import Run
from graphlabel.run.folder import RECORD, RUN_FILES, copy_access
from graphlabel.run.spreadsheet import write_csv, write_workbook

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CAPTION_CHARS = 80
_MICROSECONDS = 10**6


def export(run: Run, file: Path) -> None:
    writers: dict[str, Callable[[Path], object]] = {
        ".csv": lambda draft: write_csv(run.to_text_frame(), draft, for_excel=True),
        ".xlsx": lambda draft: write_workbook(run.to_frame(), draft, {}),
        ".parquet": lambda draft: storable(run.to_frame()).to_parquet(draft, index=False),
        ".graphml": lambda draft: _graphml(run, draft),
        ".json": lambda draft: _label_studio(run, draft),
    }
    kinds = "a .csv, .xlsx or .parquet table, .graphml for Gephi, or .json for Label Studio"
    _write(run, file, writers, kinds)


def export_audit(run: Run, nodes: Ints, file: Path) -> None:
    """Write the table on which to check these nodes."""
    frame = audit_table.sample_frame(run, nodes)
    answers = [audit_table.RIGHT, *(item.name for item in run.classes)]
    writers: dict[str, Callable[[Path], object]] = {
        ".csv": lambda draft: write_csv(frame, draft, for_excel=True),
        ".xlsx": lambda draft: write_workbook(frame, draft, {audit_table.TRUTH: answers}),
    }
    _write(run, file, writers, "a .csv or .xlsx file")


def _write(
    run: Run, file: Path, writers: Mapping[str, Callable[[Path], object]], kinds: str
) -> None:
    """Write a file whole or not at all, by the writer for its suffix."""
    if file.suffix.lower() not in writers:
        raise InputError(f"Cannot export to {file}: name {kinds}.")
    draft = file.with_name(f".{file.name}.draft")
    try:
        is_of_a_run = file.name.lower() in RUN_FILES and any(
            x.name.lower() == RECORD for x in file.parent.iterdir()
        )
        if is_of_a_run or (file.exists() and not _is_replaceable(run, file)):
            raise InputError(
                f"{file} would be overwritten, but it is an input, a file of a run, or a file "
                "that graphlabel did not export as it now is: name another."
            )
        draft.touch()
        if file.exists():
            copy_access(file, draft)
        writers[file.suffix.lower()](draft)
        stamp = (int(draft.stat().st_mtime) * _MICROSECONDS + _seal(draft)) * 1000
        os.utime(draft, ns=(stamp, stamp))
        draft.replace(file)
    except OSError as error:
        raise InputError(
            f"{file} cannot be written ({first_line(error)}): close it, or name another."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _is_replaceable(run: Run, file: Path) -> bool:
    """Tell whether a file is empty, or is an unedited export that the run did not read."""
    name, status = file.resolve().name, file.stat()
    recording = run.record.llm.removeprefix("recorded:").partition("#")[0]
    if run.record.input_files.get(name) == status.st_size or name == Path(recording).name:
        return False
    return not status.st_size or status.st_mtime_ns // 1000 % _MICROSECONDS == _seal(file)


def _seal(file: Path) -> int:
    """Give a checksum of a file, which an export has as the microseconds of its modification time.

    That marks a file of any format, even CSV, without changing it. Any edit breaks the match.
    """
    return zlib.crc32(file.read_bytes()) % _MICROSECONDS


def _graphml(run: Run, file: Path) -> None:
    """Write GraphML. Gephi shows `label` as a node's name, so the class goes under `class`."""
    import networkx as nx

    graph = to_networkx(run, None)
    graph.graph.clear()
    for (node, cells), text in zip(graph.nodes(data=True), run.require_graph().texts, strict=True):
        cells["class"], cells["text"] = cells.pop("label", ""), text
        cells["label"] = text.partition("\n")[0][:_CAPTION_CHARS] or node
        cells |= {name: _NOT_XML.sub(" ", x) for name, x in cells.items() if isinstance(x, str)}
    nx.write_graphml(graph, file)


def _label_studio(run: Run, file: Path) -> None:
    tasks = label_studio.tasks(run, run.require_graph().texts)
    file.write_text(json.dumps(tasks, ensure_ascii=False), encoding="utf-8")
