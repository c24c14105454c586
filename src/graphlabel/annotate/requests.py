"""One request to a back end: its questions, its money, and the storing of its replies."""

from collections.abc import Sequence
from dataclasses import replace

from graphlabel.annotate import batching
from graphlabel.annotate.aptitude import Aptitude
from graphlabel.annotate.purse import Account
from graphlabel.annotate.store import AnswerStore, Paid
from graphlabel.annotate.tickets import Ticket
from graphlabel.llm.protocols import (
    FILTERED,
    UNAFFORDABLE,
    Backend,
    Question,
    Reply,
    Service,
    TokenCount,
)

_JOINING_BYTES = 400
"""This covers a record's heading in a batch's prompt, and that prompt's longer instruction."""


class Requester:
    """It puts the questions of one request to a back end, and stores each reply as it comes."""

    def __init__(self, backend: Backend, store: AnswerStore | None) -> None:
        self._backend, self._store = backend, store
        self.service = backend if isinstance(backend, Service) else None
        self.aptitude = Aptitude()

    def most_tokens(self, question: Question, *, joining: bool) -> TokenCount:
        """Bound the tokens of a question, or those that it adds by `joining` others."""
        if not self.service:
            return question.most_tokens
        most = self.service.most_tokens(question)
        if joining and question.parts:
            return TokenCount(question.parts.own_bytes + _JOINING_BYTES, most.output)
        return most

    def fetch(self, tickets: Sequence[Ticket], account: Account) -> None:
        """Get and store a reply for each ticket. Those that a batch leaves out are asked alone."""
        if not self.service:
            replies = self._backend.answer([ticket.question for ticket in tickets])
            for ticket, reply in zip(tickets, replies, strict=True):
                account.charge(TokenCount(reply.input_tokens, reply.output_tokens))
                ticket.bill(account.take_used())
            self._finish(dict(zip(tickets, replies, strict=True)))
            return
        if len(tickets) > 1:
            together = self._ask_together(tickets, account, payers=tickets)
            if together is not None:
                self.aptitude.note(together)
                self._finish({t: x for t, x in zip(tickets, together, strict=True) if x})
        for ticket in tickets:
            if not ticket.done.is_set():
                self._finish({ticket: self._ask_alone(ticket, account)})

    def hold_trial(self, sample: Sequence[Ticket], account: Account, payer: Ticket) -> None:
        """Ask in one batch about the records that were asked about alone, and compare."""
        together = self._ask_together(sample, account, payers=[payer])
        account.close()  # The requests that the comparison waits for may be waiting for its money.
        if together is not None:
            self.aptitude.judge(sample, together)

    def _ask_together(
        self, tickets: Sequence[Ticket], account: Account, payers: Sequence[Ticket]
    ) -> list[Reply | None] | None:
        """Ask in one batch, whose tokens the `payers` share evenly.

        Give None if the batch failed for a reason that says nothing of the model's aptitude.
        """
        assert self.service
        batch = batching.joined([ticket.question for ticket in tickets])
        reply = self.service.ask(batch, account)
        used, count = account.take_used(), len(payers)
        for index, payer in enumerate(payers):
            payer.bill(TokenCount(*((tokens + index) // count for tokens in used)))
        return None if reply.fault in (FILTERED, UNAFFORDABLE) else batching.split(reply, batch)

    def _ask_alone(self, ticket: Ticket, account: Account) -> Reply:
        assert self.service
        question = ticket.question
        reply = self.service.ask(question, account)
        if reply.fault == FILTERED and question.bare_prompt:  # An example may be what was flagged.
            reply = self.service.ask(replace(question, prompt=question.bare_prompt), account)
        ticket.bill(account.take_used())
        return reply

    def _finish(self, replies: dict[Ticket, Reply]) -> None:
        price, paid = self._backend.traits.price, {}
        for ticket, reply in replies.items():
            read, written = ticket.tokens
            billed = replace(reply, input_tokens=read, output_tokens=written)
            if reply.scores and ticket.question.all_labels:
                billed = replace(billed, labels=list(ticket.question.labels))
            paid[ticket] = Paid(billed, price.of(ticket.tokens) if price else None)
        if self._store:
            kept = {t.key_for(x.reply): x for t, x in paid.items() if x.reply.cacheable}
            self._store.put(kept)
            self._store.release([ticket.key for ticket in paid if ticket.key not in kept])
        for ticket in replies:
            ticket.paid = paid[ticket]
            ticket.done.set()
