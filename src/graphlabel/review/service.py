"""What stands behind the review page: it takes each request, and gives what the tab should show."""

import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from graphlabel.classes import UNKNOWN
from graphlabel.errors import GraphlabelError
from graphlabel.report.encoding import to_json
from graphlabel.review import commands, requests
from graphlabel.review.commands import Outcome
from graphlabel.review.desk import Review
from graphlabel.review.snapshot import Snapshot
from graphlabel.run.corrections import Rename


class ReviewService:
    """Serves any number of tabs. Commands take turns under `lock`, and questions need not wait."""

    def __init__(self, folder: Path) -> None:
        self.review, self.lock = Review(folder), threading.Lock()
        self._opened_at = self._last_entry
        self._same_nodes_since = 0
        """A tab that shows an earlier version than this may number the nodes otherwise."""
        # An earlier review may have ended between logging a change of classes and applying it.
        commands.with_classes_applied(self.review, "")
        self._snapshot = Snapshot(self.review.run, self.review.version, self.review.changes, None)

    def prepare(self) -> None:
        """Get the search and the first refit ready, in the background."""

        def work() -> None:
            _ = self._snapshot.data, self._snapshot.search
            self.review.prepare()

        threading.Thread(target=work, daemon=True).start()

    def first_state(self) -> bytes:
        """Give what a newly opened tab shows, as JSON."""
        return to_json(self._command(requests.State(version=0)))

    def respond(self, body: bytes) -> bytes:
        """Reply in JSON. A question about another version of the run is answered with null.

        Raise ValueError or LookupError for a request that the page would not send.
        """
        request: requests.Request = msgspec.json.decode(body, type=requests.Request)
        if isinstance(request, requests.Command):
            return to_json(self._command(request))
        snapshot = self._snapshot
        return snapshot.answer(request) if request.version == snapshot.version else b"null"

    def _command(self, command: requests.Command) -> dict[str, Any]:
        with self.lock:
            review, graph = self.review, self.review.run.graph
            review.catch_up()
            try:
                outcome = commands.carry_out(review, command)
            except GraphlabelError as error:
                outcome = Outcome(str(error), failed=True)
            if review.version != self._snapshot.version:
                self._snapshot = Snapshot(
                    review.run, review.version, review.changes, self._snapshot
                )
            if review.run.graph is not graph:
                self._same_nodes_since = review.version
            is_current = command.version == review.version
            return {
                "outcome": outcome,
                "review": self._state(command, outcome),
                "data": None if is_current else self._snapshot.data,
            }

    @property
    def _last_entry(self) -> str:
        return next((entry.id for entry in self.review.run.log.entries[-1:]), "")

    def _state(self, command: requests.Command, outcome: Outcome) -> dict[str, Any]:
        review, snapshot, now = self.review, self._snapshot, self.review.now
        same_nodes = command.version >= self._same_nodes_since
        skipped, asked = (command.skipped, command.asked) if same_nodes else ([], None)
        if outcome.undone and outcome.show:  # The queue goes back to that node.
            asked = outcome.show[0]
        decided = set(now.labels)
        done = decided.union(skipped)
        checked, sampled = snapshot.next_in_audit(decided)
        corrected = defaultdict(list)
        for node, classes in now.labels.items():
            corrected[tuple(classes)].append(node)
        return {
            "version": review.version,
            "folder": str(review.folder),
            "seen": self._last_entry,
            "queue": snapshot.next_in_queue(done) if asked is None or asked in done else asked,
            "sample": sampled,
            "checked": checked,
            "audit": review.audit(command.precision) if command.auditing else None,
            "earlier_audit": review.run.record.earlier_audit,
            "saved": len(review.run.log.active),
            "pending": review.pending,
            "learns": review.can_learn,
            "latest": self._latest_step(),
            "classes": now.classes,
            "former_names": self._former_names(),
            "corrected": [{"classes": x, "nodes": nodes} for x, nodes in corrected.items()],
        }

    def _latest_step(self) -> dict[str, Any] | None:
        if not (steps := self.review.run.log.steps):
            return None
        return {
            "step": steps[-1][0].id,
            "size": len(steps[-1]),
            "words": commands.in_words(self.review, steps[-1]),
            "of_earlier_review": steps[-1][0].id <= self._opened_at,
        }

    def _former_names(self) -> list[tuple[str, str]]:
        """Pair each name that a class once had with the name that it now goes by."""
        now, log = self.review.now, self.review.run.log
        former = {x.target.name: None for x in log.active if isinstance(x, Rename)}
        pairs = ((x, now.classes[now.index(x)].name) for x in former if now.index(x) != UNKNOWN)
        return [(old, new) for old, new in pairs if old != new]
