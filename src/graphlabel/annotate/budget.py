"""The caps on questions and on cost, and the account of what has counted against them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from graphlabel.llm.protocols import Reply
from graphlabel.run.record import Usage


@dataclass
class Budget:
    """A run's caps on questions and dollars, with what it has used and what it has reserved.

    A cached answer counts like a new one, at its first cost, so a rerun never goes further.
    """

    questions: float = math.inf
    dollars: float = math.inf
    usage: Usage = field(default_factory=Usage)
    _held: list[float] = field(default_factory=list)

    @contextmanager
    def lowered(self, questions: float, share: float) -> Iterator[None]:
        """Inside the block, allow only this many questions in all, and this share of the cost."""
        caps = self.questions, self.dollars
        self.questions, self.dollars = float(np.floor(questions)), share * self.dollars
        try:
            yield
        finally:
            self.questions, self.dollars = caps

    def hold(self, most_cost: float) -> bool:
        """Reserve a question and its greatest possible cost. Tell whether both caps allowed it."""
        if self.usage.llm_calls + len(self._held) >= self.questions:
            return False
        if (self.usage.cost or 0) + sum(self._held) + most_cost > self.dollars:
            return False
        self._held.append(most_cost)
        return True

    def settle(self, held: float, reply: Reply, cost: float | None, *, cached: bool) -> None:
        """Release a question's reservation, and count its actual tokens and cost."""
        self._held.remove(held)
        usage = self.usage
        self.usage = replace(
            usage,
            llm_calls=usage.llm_calls + 1,
            cached_calls=usage.cached_calls + cached,
            input_tokens=usage.input_tokens + reply.input_tokens,
            output_tokens=usage.output_tokens + reply.output_tokens,
            cost=_add(usage.cost, cost),
            new_cost=usage.new_cost if cached else _add(usage.new_cost, cost),
        )


def _add(total: float | None, cost: float | None) -> float | None:
    return None if total is None or cost is None else total + cost
