"""From queued questions to requests: the cache first, then the cost cap, a batch and a slot."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from graphlabel.annotate import batching
from graphlabel.annotate.budget import Budget
from graphlabel.annotate.purse import Account
from graphlabel.annotate.requests import Requester
from graphlabel.annotate.store import AnswerStore, Paid
from graphlabel.annotate.tickets import Ticket
from graphlabel.llm.protocols import Backend, Question, TokenCount

_POLL_SECONDS = 0.05
_SILENT_SECONDS = 10
"""After waiting this long for another run's answer, the user is told."""

log = logging.getLogger(__name__)


class Feeder:
    """It takes tickets strictly in order, and answers each from the cache or puts it in a request.

    So the cost cap stops a run at the same question however many requests are in flight. Its
    threads are daemons: `close` waits for them, and a second Ctrl-C, which ends that wait, quits.
    """

    def __init__(self, backend: Backend, store: AnswerStore | None, budget: Budget) -> None:
        self._traits, self._store, self._purse = backend.traits, store, budget.purse
        self._requester = Requester(backend, store)
        self.in_background = bool(self._requester.service) or self._traits.concurrency > 1
        self.error: BaseException | None = None
        """This first error stopped the asking."""
        self._last_job: threading.Thread | None = None
        self._slots = threading.Semaphore(self._traits.concurrency)
        self._stopped = threading.Event()
        self._out_of_money = False
        self._batch: list[Ticket] = []
        self._account: Account | None = None
        self._firsts: dict[bytes, Ticket] = {}
        """This has the first ticket for each key, whose reply serves any repeat."""
        self._answered_kinds: set[str] = set()

    def feed(self, tickets: Sequence[Ticket]) -> None:
        """See that each ticket gets done: answered, or else declined with all that follow it."""
        self._in_turn(partial(self._admit_all, deque(tickets)))

    def restart(self) -> None:
        """Let later questions be tried again, since their cap may be higher."""

        def forget() -> None:
            self._out_of_money = False
            self._firsts.clear()

        self._in_turn(forget)

    def close(self) -> None:
        self._stopped.set()
        if self._purse.sending and not self.error:
            log.info("Waiting for the replies in flight, which are paid for. Ctrl-C drops them.")
        if self._last_job:
            self._last_job.join()
        for _ in range(self._traits.concurrency * self.in_background):
            self._slots.acquire()

    @property
    def _halted(self) -> bool:
        return self._out_of_money or self._stopped.is_set()

    def _in_turn(self, job: Callable[[], None]) -> None:
        """Do a job at once, or in the background when the jobs before it are done."""
        earlier = self._last_job

        def run() -> None:
            if earlier:
                earlier.join()
            job()

        if self.in_background:
            self._last_job = _started(run)
        else:
            job()

    def _admit_all(self, waiting: deque[Ticket]) -> None:
        with self._stopping_on_error():
            while waiting and not self._halted:
                self._admit_unclaimed(waiting)
                if waiting and not self._halted:
                    self._await_rival(waiting[0].key)
        for ticket in (*self._batch, *waiting):
            ticket.done.set()

    def _admit_unclaimed(self, waiting: deque[Ticket]) -> None:
        """Admit tickets as far as the first that another run has claimed.

        No claim is kept on the rest, so two runs never wait for each other.
        """
        stored, claimed = self._look_up([ticket.key for ticket in waiting])
        while waiting and not self._halted:
            ticket = waiting[0]
            if not (ticket.key in stored or ticket.key in claimed or ticket.key in self._firsts):
                break
            if self._admit(ticket, stored.get(ticket.key), len(waiting)):
                waiting.popleft()
            else:
                self._out_of_money = True
        self._flush()
        self._release([t.key for t in waiting if self._firsts.get(t.key, t) is t])

    def _await_rival(self, key: bytes) -> None:
        """Wait until the run that claimed a key has stored its answer, or has given it up."""
        tell_at = time.monotonic() + _SILENT_SECONDS
        while not (self._stopped.wait(_POLL_SECONDS) or any(self._look_up([key]))):
            if time.monotonic() > tell_at:
                log.info("Another run on this cache is asking the same question: waiting for it.")
                tell_at = math.inf

    def _look_up(self, keys: list[bytes]) -> tuple[dict[bytes, Paid], set[bytes]]:
        return self._store.get_or_claim(keys) if self._store else ({}, set(keys))

    def _release(self, keys: list[bytes]) -> None:
        if self._store:
            self._store.release(keys)

    def _admit(self, ticket: Ticket, stored: Paid | None, waiting: int) -> bool:
        """Serve a ticket, or put it in the next request. Tell whether the cost cap allowed it."""
        first = self._firsts.setdefault(ticket.key, ticket)
        if first is not ticket:
            self._flush()
            first.done.wait()
            return first.paid is not None and self._reuse(ticket, first.paid)
        if paid := stored or self._given_up(ticket):
            return self._reuse(ticket, paid)
        joinable = self._traits.batch_size > 1 and batching.is_joinable(ticket.question)
        if self._batch and not (self._may_batch(joinable) and self._can_add(ticket.question)):
            self._flush()

        def most(account: Account) -> float:
            joining = bool(self._batch)
            return account.cost(self._requester.most_tokens(ticket.question, joining=joining))

        if not self._hold(ticket, most):
            return False
        if joinable and self._requester.service:
            self._hold_any_trial(ticket, waiting)
        self._batch.append(ticket)
        if not self._may_batch(joinable) or len(self._batch) >= self._traits.batch_size:
            self._flush()
        return True

    def _given_up(self, ticket: Ticket) -> Paid | None:
        """Find what an earlier run spent on a ticket's question before the same cap stopped it."""
        if not (self._store and math.isfinite(ticket.cap)):
            return None
        paid = self._store.get([ticket.key_if_given_up]).get(ticket.key_if_given_up)
        if paid:
            self._release([ticket.key])
        return paid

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

    def _may_batch(self, joinable: bool) -> bool:
        """Tell whether a question may share a request. A service must have passed its trial."""
        return not self._requester.service or (joinable and bool(self._requester.aptitude.passed))

    def _can_add(self, question: Question) -> bool:
        batch = [ticket.question for ticket in self._batch]
        same = (batch[0].labels, batch[0].length) == (question.labels, question.length)
        return same and (not self._requester.service or batching.can_add(batch, question))

    def _hold_any_trial(self, payer: Ticket, waiting: int) -> None:
        """Hold the trial of batches if it is due. Its cost is stored with the payer's reply.

        The payer's own money is held by now, so the trial cannot crowd its question out.
        """
        if sample := self._requester.aptitude.sample_for_trial(payer, waiting):
            account = self._new_account(payer)
            trial = partial(self._requester.hold_trial, sample, account, payer)
            self._start(trial, account, [], wait=True)

    def _flush(self) -> None:
        """Send the request that is being put together."""
        batch, account, self._batch, self._account = self._batch, self._account, [], None
        if not (batch and account):
            if account:
                account.close()
            return
        # The first request of each kind goes alone. A bad key, model or option then fails only
        # once, and what a reply really costs is known before more are held.
        kind = "choice" if batch[0].question.labels else "free text"
        fetch, is_new = (
            partial(self._requester.fetch, batch, account),
            kind not in self._answered_kinds,
        )
        self._start(fetch, account, batch, wait=is_new)
        if is_new and batch[0].paid and not batch[0].paid.reply.fault:
            self._answered_kinds.add(kind)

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
        if wait or not self.in_background:
            run()
        else:
            _started(run)

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        """Keep the first error for the caller's thread to raise, and stop all asking."""
        try:
            yield
        except BaseException as error:
            self.error = self.error or error
            self._stopped.set()


def _started(job: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=job, daemon=True)
    thread.start()
    return thread
