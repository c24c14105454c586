"""Whether a model answers as well in a batch as it does one record at a time."""

import threading
from collections.abc import Sequence

from graphlabel.annotate.parsing import split_confidence
from graphlabel.annotate.tickets import Ticket
from graphlabel.annotate.verdicts import ReplyParser
from graphlabel.classes import UNKNOWN
from graphlabel.llm.protocols import Reply

_TRIAL_SIZE = 8
"""This many records are asked about both alone and together, before any other batch is sent."""
_FEWEST_WAITING = 4
"""A trial is not worth its request for fewer waiting questions than this."""
_LEAST_AGREEMENT = 0.75
_FORGIVEN_FAILURES = 1


class Aptitude:
    """A model's trial at batches, and its record at them since."""

    def __init__(self) -> None:
        self.passed: bool | None = None
        """This is None until the trial, and becomes False if too many later batches fail."""
        self._sample: list[Ticket] = []
        self._good = self._failed = 0
        self._lock = threading.Lock()

    def sample_for_trial(self, ticket: Ticket, waiting: int) -> list[Ticket] | None:
        """Note a ticket that could be batched. Give the earlier ones if it is time for a trial."""
        if self.passed is not None:
            return None
        if len(self._sample) < _TRIAL_SIZE:
            self._sample.append(ticket)
            return None
        if waiting < _FEWEST_WAITING:
            return None
        sample, self._sample = self._sample, []
        return sample

    def judge(self, sample: Sequence[Ticket], together: Sequence[Reply | None]) -> None:
        """Pass the model if it answered the whole trial, and mostly as it had one at a time.

        A schema makes even a weak model's reply look right, so only the comparison can tell.
        """
        alone = [ticket.paid.reply for ticket in sample if ticket.done.wait() and ticket.paid]
        if len(alone) < len(sample):
            return
        parse, multiple = ReplyParser(sample[0].question.labels), sample[0].question.multiple

        def named(reply: Reply) -> set[int]:
            if multiple:
                return set(parse.several(reply.text or ""))
            whole = parse(text := parse.verdict(reply.text or ""))
            return {whole if whole != UNKNOWN else parse(split_confidence(text)[0])} - {UNKNOWN}

        pairs = [(named(a), named(b)) for a, b in zip(alone, together, strict=True) if b]
        agreed = [2 * len(a & b) >= len(a | b) for a, b in pairs if a]
        complete = len(pairs) == len(alone) and 2 * len(agreed) >= len(alone)
        self.passed = complete and sum(agreed) >= _LEAST_AGREEMENT * len(agreed)

    def note(self, replies: Sequence[Reply | None]) -> None:
        """Count a batch as failed if it left over a quarter of its records unanswered."""
        with self._lock:
            failed = 4 * replies.count(None) > len(replies)
            self._good, self._failed = self._good + (not failed), self._failed + failed
            if self._failed > _FORGIVEN_FAILURES + self._good / 4:
                self.passed = False
