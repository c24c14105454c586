"""From queued questions to requests: the cache first, then the cost cap, a batch and a slot."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from graphlabel.annotate import batching
from graphlabel.annotate.budget import Budget
from graphlabel.annotate.purse import Account
from graphlabel.annotate.requests import Requester, Ticket
from graphlabel.annotate.store import AnswerStore, Paid
from graphlabel.errors import RunError
from graphlabel.llm.protocols import Backend, Question, TokenCount

_POLL_SECONDS = 0.05
_SILENT_SECONDS = 10
"""After waiting this long for another run's answer, the user is told."""
_FEWEST_FOR_A_TRIAL = 4
"""A trial of batches is not worth its request for fewer waiting questions than this."""

log = logging.getLogger(__name__)


class Feeder:
    """It takes tickets strictly in order, and answers each from the cache or puts it in a request.

    So the cost cap stops a run at the same question however many requests are in flight.
    """

    def __init__(self, backend: Backend, store: AnswerStore | None, budget: Budget) -> None:
        self._traits, self._store, self._purse = backend.traits, store, budget.purse
        self._requester = Requester(backend, store)
        threaded = bool(self._requester.service) or self._traits.concurrency > 1
        self.background = ThreadPoolExecutor(1) if threaded else None
        self._pool = ThreadPoolExecutor(self._traits.concurrency)
        self._slots = threading.Semaphore(self._traits.concurrency)
        self._stopped = threading.Event()
        self.error: BaseException | None = None
        """This first error stopped the asking."""
        self._out_of_money = False
        self._batch: list[Ticket] = []
        self._account: Account | None = None
        self._firsts: dict[bytes, Ticket] = {}
        """This has the first ticket for each key, whose reply serves any repeat."""
        self._proven: set[bool] = set()
        """This notes the kinds of question answered so far: with labels (True) or without.

        The two kinds are sent with different options.
        """
        self._trial: list[Ticket] = []

    def admit(self, tickets: Sequence[Ticket]) -> None:
        """See that each ticket gets done: answered, or else declined with all that follow it."""
        waiting = deque(tickets)
        with self._stopping_on_error():
            stored, claimed = self._look_up([] if self._halted else [t.key for t in tickets])
            while waiting and not self._halted and self._admit(waiting, stored, claimed):
                waiting.popleft()
            self._flush()
            self._out_of_money |= bool(waiting)
            if self._store:
                unsent = (t.key for t in waiting if self._firsts.get(t.key, t) is t)
                self._store.release(claimed.intersection(unsent))
        for ticket in (*self._batch, *waiting):
            ticket.done.set()

    def restart(self) -> None:
        """Let later questions be tried again, since their cap may be higher."""
        if self.background:
            self.background.submit(self._restart)
        else:
            self._restart()

    def close(self) -> None:
        self._stopped.set()
        if self._purse.sending and not self.error:
            log.info("Waiting for the replies that are in flight, since they are paid for.")
        if self.background:
            self.background.shutdown()
        self._pool.shutdown()

    @property
    def _halted(self) -> bool:
        return self._out_of_money or self._stopped.is_set()

    def _restart(self) -> None:
        self._out_of_money = False
        self._firsts.clear()

    def _look_up(self, keys: list[bytes]) -> tuple[dict[bytes, Paid], set[bytes]]:
        return self._store.get_or_claim(keys) if self._store else ({}, set(keys))

    def _admit(
        self, waiting: deque[Ticket], stored: dict[bytes, Paid], claimed: set[bytes]
    ) -> bool:
        """Admit the first of the waiting tickets. Tell whether the cost cap allowed it."""
        ticket = waiting[0]
        first = self._firsts.setdefault(ticket.key, ticket)
        if first is not ticket:
            self._flush()
            first.done.wait()
            return first.paid is not None and self._reuse(ticket, first.paid)
        if ticket.key not in stored and ticket.key not in claimed:
            self._await_rival(ticket.key, stored, claimed)
        if ticket.key in stored:
            return self._reuse(ticket, stored[ticket.key])
        joinable = self._is_joinable(ticket, len(waiting))
        if self._batch and not (joinable and self._has_room(ticket.question)):
            self._flush()

        def most(account: Account) -> float:
            joining = bool(self._batch)
            return account.cost(self._requester.most_tokens(ticket.question, joining=joining))

        if not self._hold(ticket, most):
            return False
        self._batch.append(ticket)
        if not joinable or len(self._batch) >= self._traits.batch_size:
            self._flush()
        return True

    def _await_rival(self, key: bytes, stored: dict[bytes, Paid], claimed: set[bytes]) -> None:
        """Wait until the run that claimed a key has stored its answer, or has given it up."""
        self._flush()
        tell_at = time.monotonic() + _SILENT_SECONDS
        while not (key in stored or key in claimed):
            if self._stopped.wait(_POLL_SECONDS):
                raise RunError("The run was stopped.")
            found, taken = self._look_up([key])
            stored |= found
            claimed |= taken
            if time.monotonic() > tell_at:
                log.info("Another run on this cache is asking the same question: waiting for it.")
                tell_at = float("inf")

    def _reuse(self, ticket: Ticket, paid: Paid) -> bool:
        """Serve an earlier reply, at its first cost, if the cost cap allows that."""
        reply, price = paid.reply, self._traits.price
        if paid.cost is None and price:
            paid = Paid(reply, price.of(TokenCount(reply.input_tokens, reply.output_tokens)))
        if not (account := self._hold(ticket, lambda _: paid.cost or 0)):
            return False
        account.pay(paid.cost or 0)
        if self._requester.service:
            self._requester.service.learn(reply)
        ticket.paid, ticket.cached = paid, True
        ticket.done.set()
        return True

    def _hold(self, ticket: Ticket, amount: Callable[[Account], float]) -> Account | None:
        """Hold an amount in the next request's account. Give that, or None if the cap forbids."""
        account = self._account = self._account or self._new_account(ticket)
        if account.hold(lambda: amount(account)):
            return account
        if not self._batch:
            return None
        self._flush()  # What it held was an upper bound, so there may be room once it is paid.
        return self._hold(ticket, amount)

    def _new_account(self, ticket: Ticket) -> Account:
        return Account(self._purse, self._traits.price, ticket.cap, self._stopped)

    def _has_room(self, question: Question) -> bool:
        batch = [ticket.question for ticket in self._batch]
        same = (batch[0].labels, batch[0].length) == (question.labels, question.length)
        return same and (not self._requester.service or batching.has_room(batch, question))

    def _is_joinable(self, ticket: Ticket, waiting: int) -> bool:
        """Tell whether a ticket may share a request. A service must first pass a trial of that."""
        if not self._requester.service:
            return True
        aptitude = self._requester.aptitude
        if self._traits.batch_size == 1 or not batching.is_joinable(ticket.question):
            return False
        if aptitude.passed is None and len(self._trial) < batching.TRIAL_SIZE:
            self._trial.append(ticket)
        elif aptitude.passed is None and waiting >= _FEWEST_FOR_A_TRIAL:
            self._hold_trial(payer=ticket)
        return bool(aptitude.passed)

    def _hold_trial(self, payer: Ticket) -> None:
        """Ask again, in one batch, about the records that were asked about alone, and compare."""
        trial, account, self._trial = self._trial, self._new_account(payer), []

        def compare() -> None:
            together = self._requester.ask_together(trial, account, payers=[payer])
            account.close()
            alone = [t.paid.reply for t in trial if t.done.wait() and t.paid]
            if together is not None and len(alone) == len(trial):
                self._requester.aptitude.judge(payer.question.labels, alone, together)

        self._start(compare, account, [], wait=True)

    def _flush(self) -> None:
        """Send the request that is being put together."""
        batch, account, self._batch, self._account = self._batch, self._account, [], None
        if not (batch and account):
            if account:
                account.close()
            return
        # The first request goes alone. A bad key, model or option then fails only once, and what a
        # reply really costs is known before more are held.
        kind, fetch = bool(batch[0].question.labels), partial(self._requester.fetch, batch, account)
        self._start(fetch, account, batch, wait=kind not in self._proven)
        if kind not in self._proven and batch[0].paid and not batch[0].paid.reply.fault:
            self._proven.add(kind)

    def _start(
        self, work: Callable[[], None], account: Account, tickets: Sequence[Ticket], *, wait: bool
    ) -> None:
        """Do a request's work once a slot is free, in this thread if it is to `wait` for it.

        Its tickets get done, whatever happens.
        """

        def run() -> None:
            with self._stopping_on_error():
                if not self._stopped.is_set():
                    work()
            account.close()
            self._slots.release()
            for ticket in tickets:
                ticket.done.set()

        self._slots.acquire()
        account.open()
        if wait or not self.background:
            run()
        else:
            self._pool.submit(run)

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        """Keep the first error for the caller's thread to raise, and stop all asking."""
        try:
            yield
        except BaseException as error:
            self.error = self.error or error
            self._stopped.set()
