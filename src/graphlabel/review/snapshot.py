"""One version of a run under review, which answers the page's questions and never changes."""

from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from graphlabel.arrays import Ints
from graphlabel.evaluation import audit
from graphlabel.report import records
from graphlabel.report.encoding import to_json
from graphlabel.report.search import TextSearch
from graphlabel.report.summary import summarise
from graphlabel.review import requests
from graphlabel.review.changes import Changes
from graphlabel.review.queue import review_queue
from graphlabel.run.data import Run

_QUEUED = 100
_CHOICES = 9


class Snapshot:
    """It needs no lock to answer, so the table and the search stay alive during a refit."""

    def __init__(
        self, run: Run, version: int, changes: Changes | None, earlier: "Snapshot | None"
    ) -> None:
        self.version, self._run, self._changes = version, run, changes
        self._queue: list[int] = []
        if earlier and earlier._run.graph is run.graph and "search" in vars(earlier):
            self.search = earlier.search

    @cached_property
    def data(self) -> dict[str, Any]:
        """What the page holds about the run and about every record."""
        run = self._run
        return {
            "summary": summarise(run),
            "records": records.columns(run, np.arange(len(run.ids))),
            "saved": records.saved_records(run, np.arange(len(run.cited))),
            "changes": self._changes,
        }

    @cached_property
    def search(self) -> TextSearch:
        return TextSearch(records.texts_of(self._run), self._run.ids)

    def answer(self, question: requests.Question) -> bytes:
        """Give the answer as JSON."""
        match question:
            case requests.Texts(nodes=nodes, most=most):
                texts = records.texts_of(self._run)
                wanted = texts if nodes is None else (texts[node] for node in nodes)
                return to_json([text[:most] for text in wanted])
            case requests.Details(node=node):
                return to_json(self._details(np.array([node])))
            case requests.Find():
                found = self.search.find(question.words, question.misses, question.located)
                return msgspec.json.encode(found)  # It writes plain numbers ten times as fast.

    def next_in_queue(self, done: set[int]) -> int | None:
        """Give the node most worth checking, of those that are not `done`."""
        if done.issuperset(self._queue):
            self._queue = review_queue(self._run, np.array(list(done), np.int64), _QUEUED).tolist()
        return next((node for node in self._queue if node not in done), None)

    def next_in_audit(self, done: set[int]) -> tuple[int, int | None]:
        """Give how many nodes of the audit's order are checked, and the next one."""
        unchecked = ((at, node) for at, node in enumerate(self._order) if node not in done)
        return next(unchecked, (len(self._order), None))

    @cached_property
    def _order(self) -> list[int]:
        order: list[int] = audit.order(self._run).tolist()
        return order

    def _details(self, nodes: Ints) -> dict[str, object]:
        run = self._run
        found = records.details(run, nodes, np.arange(len(run.ids) + len(run.cited)))
        chances = run.probabilities[nodes] + records.without_labels(run, nodes)
        return vars(found) | {"choices": np.argsort(-chances, kind="stable")[:, :_CHOICES]}
