"""What the commands share: notes and progress bars on stderr, and a run from graph to summary."""

from __future__ import annotations

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich import progress
from rich.console import Console

import graphlabel as gl
from graphlabel.cli.tables import print_summary
from graphlabel.cli.text import printable
from graphlabel.store.run import check_target


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"{prefix}{printable(record.getMessage())}\n")


@contextmanager
def terminal(out: Path | None = None, level: int = logging.INFO) -> Iterator[None]:
    """Show the library's notes, and check before any work that `out` can take a run."""
    log, notes = logging.getLogger("graphlabel"), _Notes()
    log.setLevel(level)
    log.addHandler(notes)
    try:
        if out is not None:
            check_target(out.expanduser())
        yield
    finally:
        log.removeHandler(notes)


class Bars:
    """One bar at a time, from a stage's first report on, so that download bars have the screen."""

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


def label_and_save(graph: gl.Graph, out: Path, started: float, **options: Any) -> None:
    read, bars = round(time.perf_counter() - started, 3), Bars()
    try:
        result = gl.label(graph, progress=bars, **options)
    finally:
        bars.close()
    result = replace(result, seconds={"read": read, **result.seconds})
    result.save(out)
    print_summary(graph, result, out, time.perf_counter() - started)
