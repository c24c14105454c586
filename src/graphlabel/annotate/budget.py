"""The caps on questions and on cost, and the account of what has counted against them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from graphlabel.annotate.purse import Purse
from graphlabel.annotate.store import Paid
from graphlabel.run.record import Usage


@dataclass
class Budget:
    """A run's caps on questions and dollars, with what has counted against them.

    A cached answer counts like a new one, at its first cost, so a rerun never goes further.
    """

    questions: float = math.inf
    dollars: float = math.inf
    usage: Usage = field(default_factory=Usage)
    """This counts the replies in the order of their questions, whenever they arrived."""
    purse: Purse = field(default_factory=Purse)
    """This follows the spending from moment to moment."""
    pending: int = 0
    """This many questions have been sent, and their replies are not yet in `usage`."""

    @property
    def left(self) -> float:
        """Give the number of questions that may still be sent."""
        return self.questions - self.usage.llm_calls - self.pending

    @contextmanager
    def lowered(self, questions: float, share: float) -> Iterator[None]:
        """Inside the block, allow only this many questions in all, and this share of the cost."""
        caps = self.questions, self.dollars
        self.questions, self.dollars = float(np.floor(questions)), share * self.dollars
        try:
            yield
        finally:
            self.questions, self.dollars = caps

    def count(self, paid: Paid, *, cached: bool) -> None:
        """Count a question's reply, with its tokens and cost."""
        usage, reply = self._with_cost(paid.cost, cached), paid.reply
        self.usage = replace(
            usage,
            llm_calls=usage.llm_calls + 1,
            cached_calls=usage.cached_calls + cached,
            input_tokens=usage.input_tokens + reply.input_tokens,
            output_tokens=usage.output_tokens + reply.output_tokens,
        )

    def count_encoding(self, tokens: int, cost: float | None, *, cached: bool) -> None:
        """Count the tokens that a service's encoder read, and their cost."""
        usage = self._with_cost(cost, cached)
        self.usage = replace(usage, encoded_tokens=usage.encoded_tokens + tokens)

    def _with_cost(self, cost: float | None, cached: bool) -> Usage:
        new_cost = self.usage.new_cost if cached else _add(self.usage.new_cost, cost)
        return replace(self.usage, cost=_add(self.usage.cost, cost), new_cost=new_cost)


def _add(total: float | None, cost: float | None) -> float | None:
    return None if total is None or cost is None else total + cost
