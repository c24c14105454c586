"""The cache, the budget, retries and concurrency, wrapped once around any back end."""

import json
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial

from graphlabel.annotate.budget import Budget
from graphlabel.cache import Cache, key
from graphlabel.llm.protocols import TOO_LARGE, Backend, Question, Reply
from graphlabel.llm.retry import retried


@dataclass
class _Ticket:
    """One question on its way: its cache key, its reserved cost, then its reply and real cost."""

    question: Question
    key: bytes
    held: float
    reply: Reply
    cost: float | None = None


class Dispatcher:
    """A back end wrapped in the cache, the budget, retries, batching and concurrency.

    It asks exactly the questions that asking one at a time, in order, would have.
    """

    def __init__(self, backend: Backend, cache: Cache, budget: Budget) -> None:
        self.traits, self.budget = backend.traits, budget
        self.backend, self.cache = backend, cache
        self._given_up = threading.Event()
        self._proven: set[bool] = set()
        """This notes the kinds of question answered so far: with labels (True) or without.

        The two kinds are sent with different options.
        """

    def ask(self, questions: Sequence[Question], tick: Callable[[], None]) -> list[Reply]:
        """Give replies to as many of the first questions as the budget allows.

        `tick` is called whenever replies have been counted against the budget.
        """
        keys = [self._key(question) for question in questions]
        stored = self.cache.get(keys) if self.traits.identity else {}
        tickets: list[_Ticket] = []
        batch: list[_Ticket] = []
        firsts: dict[bytes, _Ticket] = {}
        flying: set[Future[list[_Ticket]]] = set()

        def settle(done: Sequence[_Ticket], *, cached: bool = False) -> None:
            for ticket in done:
                self.budget.settle(ticket.held, ticket.reply, ticket.cost, cached=cached)
            tick()

        def land(most_left: int) -> None:
            while len(flying) > most_left:
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    flying.remove(future)
                    settle(future.result())

        def send() -> None:
            # The first request goes alone: a bad key, model or option then fails only once.
            kind = bool(batch and batch[0].question.labels)
            if batch and (self.traits.concurrency == 1 or kind not in self._proven):
                settle(self._fetch(batch.copy()))
                self._proven.add(kind)
            elif batch:
                land(self.traits.concurrency - 1)
                flying.add(pool.submit(self._fetch, batch.copy()))
            batch.clear()

        # Leaving the pool waits for requests in flight, so an error or Ctrl-C loses none of them.
        self._given_up.clear()
        with ThreadPoolExecutor(self.traits.concurrency) as pool, ExitStack() as leaving:
            leaving.callback(self._given_up.set)
            for question, cache_key in zip(questions, keys, strict=True):
                most = self._cost(question.most_input_tokens, question.most_output_tokens) or 0.0
                if not self.budget.hold(most):
                    send()
                    land(0)  # What was held for these was an upper bound: there may be room yet.
                    if not self.budget.hold(most):
                        break
                ticket = _Ticket(question, cache_key, most, Reply())
                tickets.append(ticket)
                if (twin := firsts.setdefault(cache_key, ticket)) is not ticket:
                    send()
                    land(0)
                    self._fill(ticket, twin.reply, twin.cost)
                    settle([ticket], cached=True)
                elif cache_key in stored:
                    record = json.loads(stored[cache_key])
                    self._fill(ticket, Reply(**record["reply"]), record["cost"])
                    settle([ticket], cached=True)
                else:
                    if batch and batch[0].question.labels != question.labels:
                        send()
                    batch.append(ticket)
                    if len(batch) == self.traits.batch_size:
                        send()
            send()
            land(0)
        return [ticket.reply for ticket in tickets]

    def _fetch(self, tickets: list[_Ticket]) -> list[_Ticket]:
        questions = [ticket.question for ticket in tickets]
        replies = retried(partial(self.backend.answer, questions), self._given_up)
        for ticket, reply in zip(tickets, replies, strict=True):
            self._fill(ticket, reply, None)
        if self.traits.identity:
            self.cache.put(
                (t.key, json.dumps({"reply": asdict(t.reply), "cost": t.cost}).encode())
                for t in tickets
                if t.reply.fault != TOO_LARGE  # It cost nothing, and the model may get more room.
            )
        return tickets

    def _fill(self, ticket: _Ticket, reply: Reply, first_cost: float | None) -> None:
        ticket.reply, ticket.cost = reply, first_cost
        if first_cost is None:
            ticket.cost = self._cost(reply.input_tokens, reply.output_tokens)

    def _cost(self, input_tokens: int, output_tokens: int) -> float | None:
        price = self.traits.price
        return None if price is None else price.of(input_tokens, output_tokens)

    def _key(self, question: Question) -> bytes:
        asked = question.prompt if self.traits.nodes is None else question.node
        soft = [] if question.soft is None else [question.soft.tobytes().hex()]
        length = [question.length] if question.length else []
        return key(self.traits.identity, asked, question.labels, *soft, *length)
