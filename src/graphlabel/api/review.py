"""A run under review: a person's decisions go to its folder, and the page gets what to show."""

import threading
from dataclasses import asdict, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from graphlabel.api.decisions import about_node, anchored, decided
from graphlabel.api.queue import review_queue
from graphlabel.api.result import Result
from graphlabel.api.revision import Reviser, descriptions_from
from graphlabel.api.saving import load
from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, class_indices
from graphlabel.errors import InputError
from graphlabel.evaluation import audit
from graphlabel.graph.ids import require_nodes
from graphlabel.io.classes import ClassSpec
from graphlabel.limits import check_limit
from graphlabel.report.data import describe
from graphlabel.store import corrections, run
from graphlabel.store.corrections import Decision

_QUEUED = 100
_CHOICES = 9
_USUAL_PRECISION = 0.9
_WORTH_KEEPING = 5
"""Checked nodes, for an audit to outlast the fit that it was of."""
_MOST_FOUND = 50


class Review:
    def __init__(self, folder: Path) -> None:
        self._folder, self._version = folder, 0
        self._open()

    def act(self, action: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The review's state; and all the page's data too, if its `version` is out of date."""
        if self._stamp != self._written():
            self._open()
            if action not in ("state", "find"):
                return self._state(arguments, "The run has changed on disk, so nothing was done.")
        return self._state(arguments, self._do(action, arguments))

    def prepare(self) -> None:
        threading.Thread(target=self._reviser.prepare, daemon=True).start()

    def refit(self, *, learn: bool = True) -> None:
        """Bring the run's files up to date with the decisions."""
        if self._stamp != self._written():
            self._open()
        if self.waiting or (learn and self._laid_over):
            found = self.audit(_USUAL_PRECISION)
            earlier = asdict(found) if found.checked >= _WORTH_KEEPING else self._earlier_audit
            result = self._reviser.revised(self._decisions, learn=learn)
            if earlier and self._decisions:
                result = replace(result, settings=result.settings | {"earlier_audit": earlier})
            self._show(result.save(self._folder))

    @property
    def _laid_over(self) -> bool:
        return self._reviser.can_learn and "moves" in self.result.model

    @property
    def _earlier_audit(self) -> Any:
        return self.result.settings.get("earlier_audit")

    @property
    def waiting(self) -> int:
        """Decisions that the run's files don't show yet."""
        differ = self._decisions != self._applied
        return max(abs(len(self._decisions) - len(self._applied)), differ)

    def audit(self, precision: float) -> audit.Audit:
        return audit.audit(self.result, self._pending(), precision)

    def record(self, more: list[Decision]) -> None:
        self._decisions = corrections.change(self._folder, lambda made: [*made, *more])

    def describe(self, classes: ClassSpec) -> None:
        """Record new descriptions, once it is clear that they can be encoded."""
        if edits := descriptions_from(self.result, classes, self._decisions):
            self._reviser.encoded(decided(self._reviser.first, [*self._decisions, *edits]))
            self.record(edits)

    def _do(self, action: str, arguments: dict[str, Any]) -> str:
        if action == "decide":
            node, label = (
                require_nodes(self.result.ids, [arguments["node"]], "The page")[0],
                _name(arguments["label"]),
            )
            self.record([about_node(self.result, node, label)])
            return f"Saved: {self.result.ids[node]} is {label}."
        if action in ("rename", "merge", "dismiss"):
            self.record([anchored(self.result, self._about_class(action, arguments))])
        elif action == "undo":
            self._decisions = corrections.change(self._folder, lambda made: made[:-1])
            if len(self._decisions) >= len(self._applied):
                return "Undone."
        elif action != "refit":
            if action == "find":
                self._find(arguments["query"])
            return ""
        before = self.result.to_frame()["best_guess"]
        # Only an explicit refit may put `auto`'s model in the place of another method's.
        self.refit(learn=action == "refit" or self.result.settings["method"] == "auto")
        changed = (before != self.result.to_frame()["best_guess"]).sum()
        return f"Saved. {changed:,} labels changed." if action == "refit" else "Saved."

    def _about_class(self, action: str, arguments: dict[str, Any]) -> Decision:
        classes, name = self.result.classes, _name(arguments["name"])
        if action != "rename" and len(classes) <= 2:
            raise InputError("A run needs two classes or more, so this one stays.")
        if action == "dismiss":
            return {"dismiss": name}
        own, other = class_indices(classes, [name, to := _name(arguments["to"])])
        if action == "merge" and other in (own, UNKNOWN):
            raise InputError(f"{to!r} is not another of the classes: pick one from the list.")
        if action == "rename" and other not in (own, UNKNOWN):
            raise InputError(f"{to!r} is a class already: merge the two, or pick another name.")
        return {"rename": name, "to": to}

    def _open(self) -> None:
        result = load(self._folder)
        self._reviser, self._decisions = Reviser(result), corrections.read(self._folder) or []
        self._show(result)

    def _show(self, result: Result) -> None:
        self.result, self._stamp, self._found = result, self._written(), np.zeros(0, np.int64)
        self._applied: list[Decision] = result.settings.get("corrections", [])
        self._queue: Ints = np.zeros(0, np.int64)
        self._whole: Ints = self._queue
        """The nodes whose whole texts the page holds."""
        self._data: dict[str, Any] | None = None

    def _written(self) -> int:
        file = self._folder / run.RECORD
        return file.stat().st_mtime_ns if file.exists() else 0

    def _pending(self) -> dict[int, int]:
        """The class of each node decided since the last fit."""
        return decided(self.result, self._decisions[len(self._applied) :]).labels

    def _find(self, query: str) -> None:
        result, words = self.result, query.lower().split()
        texts = result.graph.texts if result.graph else [""] * len(result.ids)
        rows = (f"{node} {text}".lower() for node, text in zip(result.ids, texts, strict=True))
        found = (index for index, row in enumerate(rows) if all(word in row for word in words))
        exact = [result.ids.index(query)] if query in result.ids else []
        self._found, self._data = np.array([*exact, *islice(found, _MOST_FOUND)], np.int64), None

    def _state(self, arguments: dict[str, Any], message: str) -> dict[str, Any]:
        result, made = self.result, decided(self._reviser.first, self._decisions)
        skipped = require_nodes(result.ids, arguments.get("skipped", []), "The page")
        done = np.r_[list(made.labels), skipped].astype(np.int64)
        if not len(self._queue) or np.isin(self._queue, done).all():
            self._queue = review_queue(result, done, _QUEUED)
        order = audit.order(result)
        queue, sample = (
            self._queue[~np.isin(self._queue, done)],
            order[~np.isin(order, list(made.labels))],
        )
        if self._data is None or not np.isin([*queue[:1], *sample[:1]], self._whole).all():
            self._whole = np.r_[self._found, self._queue, sample[:_QUEUED]]
            self._data, listed = describe(result, self._whole)
            self._place = {node: place for place, node in enumerate(listed.tolist())}
            self._version += 1

        def item(node: int) -> dict[str, Any]:
            chances, held_out = result.probabilities[node], result.evidence.held_out
            if held_out is not None and result.given[node] != UNKNOWN:
                chances = chances + np.nan_to_num(held_out[np.sum(result.given[:node] != UNKNOWN)])
            choices = np.argsort(-chances, kind="stable")[:_CHOICES].tolist()
            return {"node": self._place[node], "choices": choices}

        review = {
            "queue": list(map(item, queue[:1].tolist())),
            "sample": list(map(item, sample[:1].tolist())),
            "audit": asdict(self.audit(float(arguments.get("precision", _USUAL_PRECISION)))),
            "decisions": len(self._decisions),
            "pending": self.waiting or len(self._decisions) * self._laid_over,
            "earlierAudit": self._earlier_audit,
            "learns": self._reviser.can_learn,
            "decided": {
                self._place[n]: made.classes[c].name
                for n, c in made.labels.items()
                if n in self._place
            },
        }
        stale = arguments.get("version") != self._version
        return (self._data if stale else {}) | {
            "review": review,
            "message": message,
            "version": self._version,
        }


def _name(typed: str) -> str:
    name = " ".join(typed.encode(errors="replace").decode().split())
    check_limit("characters in a class's name", len(name), "shorten it")
    if not name:
        raise InputError("A class needs a name.")
    return name
