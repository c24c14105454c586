"""What the commands share: notes and progress bars on stderr, and a run from graph to summary."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from rich import progress
from rich.console import Console

import graphlabel as gl
from graphlabel.api.inputs import like_saved
from graphlabel.cli import tables
from graphlabel.cli.text import printable
from graphlabel.graph.nodes import Columns
from graphlabel.interrupts import sigterm_as_interrupt
from graphlabel.progress import silent
from graphlabel.review.saving import check_folder
from graphlabel.run.files import check_target
from graphlabel.run.output import LINKS, TEXTS


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"{prefix}{printable(record.getMessage())}\n")


@contextmanager
def terminal(level: int = logging.INFO) -> Iterator[None]:
    """Print the library's log messages on stderr, and explain an interrupt or a lack of memory."""
    log, notes = logging.getLogger("graphlabel"), _Notes()
    log.setLevel(level)
    log.addHandler(notes)
    try:
        with sigterm_as_interrupt():
            yield
    except KeyboardInterrupt:
        log.warning("Interrupted. Finished work is kept, and the same command resumes.")
        raise
    except MemoryError:
        raise gl.RunError("Memory ran out: use a smaller graph or a larger machine.") from None
    finally:
        log.removeHandler(notes)
        log.setLevel(logging.NOTSET)


class Bars:
    """A progress callback that draws one bar at a time on stderr.

    A bar appears only at its stage's first report, so that download bars have the screen until
    then.
    """

    def __init__(self) -> None:
        self._stage = ""
        self._bar: progress.Progress | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self.close()
            self._stage = stage
            self._bar = progress.Progress(
                "{task.description}",
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(elapsed_when_finished=True),
                console=Console(stderr=True),
                refresh_per_second=4,
            )
            self._bar.add_task(stage)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        if done == total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


def check_out(call: str, out: Path) -> None:
    """Check that `out` can take the files of the named call, before any work is done."""
    if table := {"links": LINKS, "complete": TEXTS}.get(call):
        check_target(out.expanduser(), [table])
    else:
        check_folder(out.expanduser(), predicted=call == "predict")


def read_like(reading: dict[str, Any], saved: Columns, ids: list[str]) -> gl.Graph:
    """Read a graph of new nodes with a saved run's columns, unless `reading` names others."""
    named = Columns(**{x.name: reading[x.name] for x in fields(Columns) if x.name in reading})
    columns = like_saved(named, saved, has_features=bool(reading["features"]))
    return gl.read_graph(**reading | asdict(columns), saved_ids=ids)


def call_and_save(
    call: Callable[..., Any], graph: gl.Graph, out: Path, started: float, keywords: dict[str, Any]
) -> None:
    """Run a call on the graph with progress bars, save its result and print a summary.

    A dry run only prints its estimate. `started` is `time.perf_counter()` at the command's start.
    """
    read = round(time.perf_counter() - started, 3)
    with closing(Bars()) as bars:
        made = call(graph, progress=silent if keywords.get("dry_run") else bars, **keywords)
    if isinstance(made, gl.Estimate):
        tables.print_estimate(made)
        return
    made = replace(made, seconds={"read": read, **made.seconds})
    made = made.save(out) or made
    show = tables.print_output if isinstance(made, gl.Output) else tables.print_summary
    show(made, out, time.perf_counter() - started)
