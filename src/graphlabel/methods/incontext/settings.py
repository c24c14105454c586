"""The constants of in-context prompts, and of the network that retrieves or classifies."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.incontext.prompt import STYLES
from graphlabel.methods.settings import MethodSettings, between, one_of


@dataclass(frozen=True)
class Prompting(MethodSettings):
    """These settings say what a prompt shows, and who answers it."""

    examples: int = between(1, 200, default=3)
    """A prompt shows at most this many examples."""
    prompt: str = one_of(*STYLES)
    """This names the wording of the prompts that ask for a node's class."""
    answer: str = one_of("llm", "vote", "none")
    """An item is answered by the LLM, by the majority of its examples, or by nobody."""


@dataclass(frozen=True)
class Training(MethodSettings):
    """These settings give the graph network's shape, and how it is trained."""

    depth: int = between(1, default=2)
    """The network has this many graph layers."""
    width: int = between(1, default=256)
    """Each layer has this many hidden units."""
    dropout: float = between(0, 0.95, default=0.5)
    learning_rate: float = between(0, 10, default=0.01)
    weight_decay: float = 5e-4
    smoothing: float = between(0, 1, default=0.1)
    """This is the label smoothing.

    A few labels are soon learned by heart, and smoothing keeps the confidence in bounds.
    """
    epochs: int = between(1, default=200)
    batch_size: int = between(1, default=2048)
    """An epoch is one step, on a sample of this size if there are more examples."""

    def for_dry_run(self) -> Self:
        return replace(self, epochs=1)
