"""A run's folder under review: corrections go to its log, and a refit rewrites its files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from graphlabel.classes import name_key
from graphlabel.errors import InputError
from graphlabel.evaluation import audit
from graphlabel.io.classes import ClassSpec
from graphlabel.io.labels import LabelSpec
from graphlabel.review import auditing, editing
from graphlabel.review.changes import Changes, compare
from graphlabel.review.refit import Corrector, renamed
from graphlabel.review.replay import Replay, is_merge
from graphlabel.review.saving import load_run, save_run, write_run
from graphlabel.run import storage
from graphlabel.run.corrections import Correction, CorrectionLog, Describe, Dismiss, Rename, Step
from graphlabel.run.data import Run
from graphlabel.run.folder import CORRECTIONS, RECORD
from graphlabel.run.record import Audit

USUAL_PRECISION = 0.9
_WORTH_KEEPING = 5
"""An audit of this many nodes or more is still shown after a refit."""


class Review:
    """Changes a run's folder, and follows what other processes do to it."""

    run: Run
    """The run as its files show it, with the folder's latest log."""
    version: int
    """This goes up whenever the run's files are written, here or by another process."""
    changes: Changes | None
    """What the latest refit changed."""
    _replay: Replay

    def __init__(self, folder: Path) -> None:
        self.folder, self.version = folder, 0
        self._open()

    @property
    def now(self) -> Replay:
        """The classes and labels that the whole log comes to, whether the files show it or not."""
        self._replay = self._replay.brought_up_to(self.run.log.active)
        return self._replay

    @property
    def can_learn(self) -> bool:
        return self._corrector.can_learn

    @property
    def pending(self) -> int:
        """How many corrections or undos a refit would bring into the labels."""
        is_laid_over = self.can_learn and self.run.class_map is not None
        return self.run.pending or (len(self.run.log.active) if is_laid_over else 0)

    def prepare(self) -> None:
        """Do the slow part of a first refit ahead of time."""
        self._corrector.prepare()

    def catch_up(self) -> None:
        """Take in what other processes have written."""
        if self._stamps[RECORD] != self._stamp(RECORD):
            self._open()
        elif self._stamps[CORRECTIONS] != (stamp := self._stamp(CORRECTIONS)):
            if (log := storage.read_log(self.folder)) and log != self.run.log:
                self.run = self.run.with_log(log)
            self._stamps[CORRECTIONS] = stamp

    def correct(self, labels: LabelSpec | None, classes: ClassSpec) -> None:
        """Record corrected labels and new descriptions from files."""
        if more := editing.from_files(self.run, labels, classes):
            self.check(more)
            self.record(more)

    def check(self, more: Sequence[Correction]) -> None:
        """Raise InputError if a refit could not use these corrections."""
        log = self.run.log.extended(more)
        change = Replay(self.run, log.active)
        if any(isinstance(x, Describe) and x in change.set_aside for x in log.steps[-1]):
            raise InputError(
                "That class is only a part of other classes' paths: describe those instead."
            )
        self._corrector.encoded(change)

    def record(self, more: Sequence[Correction]) -> Step:
        """Add corrections to the folder's log, as one step."""
        self._change_log(lambda log: log.extended(more))
        return self.run.log.steps[-1]

    def undo(self, step: Step) -> None:
        self._change_log(lambda log: log.undone(step))

    def refit(self, *, learn: bool = True) -> Changes | None:
        """Bring the run's files up to date with its log, if they are not."""
        self.catch_up()
        if not (self.pending if learn else self.run.pending):
            return None
        before, found = self.run, self.audit(USUAL_PRECISION)
        earlier = found if found.checked >= _WORTH_KEEPING else before.record.earlier_audit
        run = self._corrector.corrected(before.log, learn=learn)
        if run.uncorrected:
            run = replace(run, record=replace(run.record, earlier_audit=earlier))
        self._show(save_run(run, self.folder))
        self.changes = compare(before, self.run, self.now.labels)
        return self.changes

    def apply_at_once(self) -> Changes | None:
        """Bring into the files what does not wait for a refit: changes to the list of classes, and
        undos of what the files show. New names alone leave every label as it is."""
        applied, active = {x.id for x in self.run.record.corrections}, self.run.log.active
        urgent = [x for x in active if x.id not in applied and isinstance(x, Rename | Dismiss)]
        if not urgent and applied <= {x.id for x in active}:
            return None
        wanted = applied | {x.id for x in urgent}
        only_names = all(isinstance(x, Rename) and not is_merge(self.run, x) for x in urgent)
        if only_names and (run := renamed(self.run, tuple(x for x in active if x.id in wanted))):
            self._show(write_run(run, self.folder))
            return None
        # Only an explicit refit may put `auto`'s model in the place of another method's.
        return self.refit(learn=self.run.record.method == "auto")

    def audit(self, precision: float, checked: LabelSpec | None = None) -> Audit:
        """Audit the run by the nodes that have been checked since it was last fitted.

        The classes in a filled-in sample, `checked`, count too, and are recorded as corrections.
        """
        run, now = self.run, self.now
        truth = {node: now.label(node) for node in now.labels}
        more = {} if checked is None else auditing.read_checks(run, checked)
        found = audit.audit(run, truth | more, precision)
        if new := {
            run.ids[n]: x for n, x in more.items() if name_key(x) != name_key(truth.get(n, ""))
        }:
            self.record(editing.relabel(run, new, "The sample"))
        return found

    def _change_log(self, change: Callable[[CorrectionLog], CorrectionLog]) -> None:
        known = self.run.log
        changed = storage.update_log(self.folder, lambda log: change(log.merged(known)))
        self.run = self.run.with_log(changed)

    def _open(self) -> None:
        self._show(load_run(self.folder))
        self._corrector, self._replay = Corrector(self.run), Replay(self.run)

    def _show(self, run: Run) -> None:
        self.run, self.changes = run, None
        self._stamps = {RECORD: self._stamp(RECORD), CORRECTIONS: None}
        self.version += 1

    def _stamp(self, name: str) -> tuple[int, int, int] | None:
        """Give what changes whenever one of the folder's files is replaced."""
        if not (file := self.folder / name).exists():
            return None
        status = file.stat()
        return status.st_mtime_ns, status.st_size, status.st_ino
