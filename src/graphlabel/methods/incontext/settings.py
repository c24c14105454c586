"""The constants of in-context prompts, and of the network that retrieves or classifies."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.incontext.prompt import STYLES
from graphlabel.methods.settings import MethodSettings, between, one_of


@dataclass(frozen=True)
class Prompting(MethodSettings):
    examples: int = between(1, 200, default=3)
    prompt: str = one_of(*STYLES)
    """The wording, for labels."""
    answer: str = one_of("llm", "vote", "none")
    """Who answers: the LLM, the majority of the examples, or nobody."""


@dataclass(frozen=True)
class Training(MethodSettings):
    depth: int = between(1, default=2)
    width: int = between(1, default=256)
    dropout: float = between(0, 0.95, default=0.5)
    learning_rate: float = 0.01
    weight_decay: float = 5e-4
    smoothing: float = between(0, 1, default=0.1)
    """Of the labels. A few are soon learned by heart, and this keeps the confidence in bounds."""
    epochs: int = between(1, default=200)
    batch_size: int = between(1, default=2048)
    """An epoch is one step, on a sample of this size if there are more examples."""

    def for_dry_run(self) -> Self:
        return replace(self, epochs=1)
