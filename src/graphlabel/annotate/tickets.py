"""A question from when it is queued until its reply is received."""

import threading
from dataclasses import dataclass, field

from graphlabel.annotate.store import Paid
from graphlabel.cache import key
from graphlabel.llm.protocols import UNAFFORDABLE, Question, Reply, TokenCount


@dataclass(eq=False)
class Ticket:
    """One question on its way."""

    question: Question
    key: bytes
    cap: float
    """This cap on the run's spending held when the question was sent."""
    done: threading.Event = field(default_factory=threading.Event)
    paid: Paid | None = None
    """This stays None if the cost cap, or an error, kept the question from being asked."""
    cached: bool = False
    tokens: TokenCount = field(default_factory=TokenCount)
    """These have been spent on it so far."""

    @property
    def key_if_given_up(self) -> bytes:
        """Give the key that notes what was spent on the question before its cap ran out.

        So the same command does not spend that again, while a higher cap asks anew.
        """
        return key("given up", self.key.hex(), self.cap)

    def key_for(self, reply: Reply) -> bytes:
        return self.key_if_given_up if reply.fault == UNAFFORDABLE else self.key

    def bill(self, used: TokenCount) -> None:
        self.tokens = TokenCount(self.tokens.input + used.input, self.tokens.output + used.output)
