"""The cache, the caps, batching and concurrency, wrapped once around any back end."""

from collections import deque
from collections.abc import Sequence
from itertools import islice

from graphlabel.annotate.budget import Budget
from graphlabel.annotate.feeder import Feeder
from graphlabel.annotate.store import AnswerStore, answer_key
from graphlabel.annotate.tickets import Ticket
from graphlabel.llm.protocols import Backend, Question, Reply


class Dispatcher:
    """A queue of questions to one back end, whose replies are received in the same order.

    A service is asked in the background, so the caller may fit a model meanwhile. A back end that
    takes one call at a time is asked in the caller's thread, as its replies are wanted.
    """

    def __init__(self, backend: Backend, store: AnswerStore, budget: Budget) -> None:
        self.backend, self.traits, self.store, self.budget = backend, backend.traits, store, budget
        self._queue: deque[Ticket] = deque()
        self._feeder = Feeder(backend, store if self.traits.identity else None, budget)

    @property
    def pending(self) -> int:
        """Give the number of questions that were sent and have not been received."""
        return len(self._queue)

    def send(self, questions: Sequence[Question]) -> int:
        """Queue as many of the first questions as the cap on questions allows, and count them."""
        allowed = questions[: int(max(min(len(questions), self.budget.left), 0))]
        tickets = [Ticket(x, answer_key(self.traits, x), self.budget.dollars) for x in allowed]
        self._queue += tickets
        self.budget.pending += len(tickets)
        if self._feeder.in_background:
            self._feeder.feed(tickets)
        return len(tickets)

    def receive(self) -> Reply | None:
        """Wait for the oldest pending reply, and count it.

        Give None if the cost cap stopped its question. All later ones are then dropped too.
        """
        ticket = self._queue[0]
        if not (self._feeder.in_background or ticket.done.is_set()):
            self._feeder.feed(list(islice(self._queue, self.traits.batch_size)))
        ticket.done.wait()
        if not ticket.paid and self._feeder.error:
            raise self._feeder.error
        for _ in range(1 if ticket.paid else len(self._queue)):
            self._queue.popleft()
            self.budget.pending -= 1
        if not self._queue:
            self._feeder.restart()
        if not ticket.paid:
            return None
        self.budget.count(ticket.paid, cached=ticket.cached)
        return ticket.paid.reply

    def close(self) -> None:
        """Send nothing more, and wait for the requests in flight, so that none of them is lost."""
        self._feeder.close()
