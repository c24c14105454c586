"""A run under review: a person's corrections go to its folder, and the page gets what to show."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, name_key
from graphlabel.evaluation import audit
from graphlabel.graph.ids import require_nodes
from graphlabel.io.classes import ClassSpec
from graphlabel.io.labels import LabelSpec
from graphlabel.report.data import describe
from graphlabel.review import auditing, editing
from graphlabel.review.queue import review_queue
from graphlabel.review.refit import Corrector
from graphlabel.review.replay import Replay
from graphlabel.review.saving import load_run, save_run
from graphlabel.run import storage
from graphlabel.run.corrections import Correction, CorrectionLog
from graphlabel.run.data import Run
from graphlabel.run.folder import RECORD
from graphlabel.run.record import Audit

_QUEUED = 100
_CHOICES = 9
_USUAL_PRECISION = 0.9
_WORTH_KEEPING = 5
"""An audit of this many nodes or more is still shown after a refit."""
_MOST_FOUND = 50


class Review:
    """Carries out the review page's actions on a run's folder."""

    run: Run
    """The run as its files show it, with the folder's latest log."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._version = folder, 0
        self._open()

    def act(self, action: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Do what the page asks. Give the review's state, and the page's data if it is stale."""
        if self._catch_up() and action not in ("state", "find"):
            return self._state(arguments, "The run has changed on disk, so nothing was done.")
        return self._state(arguments, self._do(action, arguments))

    def prepare(self) -> None:
        threading.Thread(target=self._corrector.prepare, daemon=True).start()

    def correct(self, labels: LabelSpec | None, classes: ClassSpec) -> None:
        """Record corrected labels and new descriptions, once it is clear that all can be used."""
        more = editing.from_files(self.run, labels, classes)
        self._corrector.encoded(Replay(self.run, self.run.log.extended(more).active))
        if more:
            self._record(more)

    def refit(self, *, learn: bool = True) -> None:
        """Bring the run's files up to date with its log."""
        self._catch_up()
        if self.run.pending or (learn and self._laid_over):
            found = self.audit(_USUAL_PRECISION)
            earlier = found if found.checked >= _WORTH_KEEPING else self.run.record.earlier_audit
            run = self._corrector.corrected(self.run.log, learn=learn)
            if run.uncorrected:
                run = replace(run, record=replace(run.record, earlier_audit=earlier))
            self._show(save_run(run, self._folder))

    def audit(self, precision: float, checked: LabelSpec | None = None) -> Audit:
        """Audit the run by the nodes that have been checked since it was last fitted.

        The classes in a filled-in sample, `checked`, count too, and are recorded as corrections.
        """
        run, now = self.run, Replay(self.run)
        truth = {node: now.label(node) for node in now.labels}
        more = {} if checked is None else auditing.read_checks(run, checked)
        found = audit.audit(run, truth | more, precision)
        if new := {
            run.ids[n]: x for n, x in more.items() if name_key(x) != name_key(truth.get(n, ""))
        }:
            self._record(editing.relabel(run, new, "The sample"))
        return found

    @property
    def _laid_over(self) -> bool:
        return self._corrector.can_learn and self.run.class_map is not None

    def _record(self, more: Sequence[Correction]) -> None:
        self._change_log(lambda log: log.extended(more))

    def _change_log(self, change: Callable[[CorrectionLog], CorrectionLog]) -> None:
        known = self.run.log
        changed = storage.update_log(self._folder, lambda log: change(log.merged(known)))
        self.run = self.run.with_log(changed)

    def _do(self, action: str, arguments: dict[str, Any]) -> str:
        if action == "decide":
            (made,) = editing.relabel(self.run, {arguments["node"]: arguments["label"]}, "The page")
            self._record([made])
            return f"Saved: {made.node} is {made.to.name}."
        if action in ("rename", "merge", "dismiss"):
            name, to = arguments["name"], arguments.get("to", "")
            self._record([editing.change_class(self.run, action, name, to)])
        elif action == "undo":
            self._change_log(CorrectionLog.undone)
            if {x.id for x in self.run.record.corrections} <= {x.id for x in self.run.log.active}:
                return "Undone."
        elif action != "refit":
            if action == "find":
                self._find(arguments["query"])
            return ""
        before = self.run.frame["best_guess"]
        # Only an explicit refit may put `auto`'s model in the place of another method's.
        self.refit(learn=action == "refit" or self.run.record.method == "auto")
        changed = (before != self.run.frame["best_guess"]).sum()
        return f"Saved. {changed:,} labels changed." if action == "refit" else "Saved."

    def _catch_up(self) -> bool:
        """Take in what other processes have written, and tell whether they replaced the run."""
        if replaced := self._stamp != self._written():
            self._open()
        self.run = self.run.with_log(storage.read_log(self._folder) or self.run.log)
        return replaced

    def _open(self) -> None:
        self._show(load_run(self._folder))
        self._corrector = Corrector(self.run)

    def _show(self, run: Run) -> None:
        self.run, self._stamp, self._found = run, self._written(), np.zeros(0, np.int64)
        self._queue: Ints = np.zeros(0, np.int64)
        self._whole: Ints = self._queue
        """The nodes whose whole texts the page holds."""
        self._data: dict[str, Any] | None = None

    def _written(self) -> int:
        file = self._folder / RECORD
        return file.stat().st_mtime_ns if file.exists() else 0

    def _find(self, query: str) -> None:
        run, words = self.run, query.lower().split()
        texts = run.graph.texts if run.graph else [""] * len(run.ids)
        rows = (f"{node} {text}".lower() for node, text in zip(run.ids, texts, strict=True))
        found = (index for index, row in enumerate(rows) if all(word in row for word in words))
        exact = [run.ids.index(query)] if query in run.ids else []
        self._found, self._data = np.array([*exact, *islice(found, _MOST_FOUND)], np.int64), None

    def _state(self, arguments: dict[str, Any], message: str) -> dict[str, Any]:
        run, made = self.run, Replay(self.run)
        skipped = require_nodes(run.ids, arguments.get("skipped", []), "The page")
        done = np.r_[list(made.labels), skipped].astype(np.int64)
        if not len(self._queue) or np.isin(self._queue, done).all():
            self._queue = review_queue(run, done, _QUEUED)
        order = audit.order(run)
        queue = self._queue[~np.isin(self._queue, done)]
        sample = order[~np.isin(order, list(made.labels))]
        if self._data is None or not np.isin([*queue[:1], *sample[:1]], self._whole).all():
            self._whole = np.r_[self._found, self._queue, sample[:_QUEUED]]
            self._data, listed = describe(run, self._whole)
            self._position = {node: position for position, node in enumerate(listed.tolist())}
            self._version += 1

        def item(node: int) -> dict[str, Any]:
            chances, held_out = run.probabilities[node], run.evidence.held_out
            if held_out is not None and run.given[node] != UNKNOWN:
                chances = chances + np.nan_to_num(held_out[np.sum(run.given[:node] != UNKNOWN)])
            choices = np.argsort(-chances, kind="stable")[:_CHOICES].tolist()
            return {"node": self._position[node], "choices": choices}

        earlier = self.run.record.earlier_audit
        review = {
            "queue": list(map(item, queue[:1].tolist())),
            "sample": list(map(item, sample[:1].tolist())),
            "audit": asdict(self.audit(float(arguments.get("precision", _USUAL_PRECISION)))),
            "corrections": len(self.run.log.active),
            "pending": self.run.pending or len(self.run.log.active) * self._laid_over,
            "earlierAudit": earlier and asdict(earlier),
            "learns": self._corrector.can_learn,
            "decided": {
                self._position[node]: made.label(node)
                for node in made.labels
                if node in self._position
            },
        }
        stale = arguments.get("version") != self._version
        state = {"review": review, "message": message, "version": self._version}
        return (self._data if stale else {}) | state
