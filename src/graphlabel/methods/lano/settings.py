"""The constants of LANO. Each ablation and sweep of the paper changes one."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.settings import between, one_of


@dataclass(frozen=True)
class Settings(Training):
    epochs: int = between(1, default=40)
    batch_size: int = between(2, default=4096)
    batches: int = between(1, default=2)
    learning_rate: float = 0.004
    warm_up: int = between(1, default=8)
    tokens: int = between(1, 64, default=3)
    """n_token: the number of experts."""
    one_expert: bool = False
    """Whether a single GAT gives all the tokens, each by its own projector."""
    instance_weight: float = 1.0
    column_weight: float = 0.1
    """λ₁ and λ₂ of Eq. 6."""
    token_weight: float = 1.0
    tau_llm: float = between(0.01, default=0.7)
    """The temperature of the contrast between projected tokens."""
    learn_projector: bool = True
    soft_tokens: bool = True
    shuffle_tokens: bool = False
    """A control: each question holds the tokens of another node of its round."""
    rules_last: bool = False
    """The paper's order. Rules that come first are computed only once by a decoder-only model."""
    tuning_steps: int = 24
    """Of the projector through the LLM, before the first round; a sixth of this before the rest."""
    tuning_batch: int = between(1, default=16)
    tuning_rate: float = 0.01
    rounds: int = between(1, default=4)
    """Of questions, evenly spaced. They share the budget, which sets K and L."""
    selection: str = one_of("both", "uncertainty", "influence", "random")
    memory: int = 200
    """M: the most answers kept."""
    decay: float = between(0, 1, default=0.7)
    """γ of Eq. 13."""
    answer_weight: float = 0.25
    """Of the LLM's labels in the cross-entropy, beside 1 for the given ones."""

    def for_dry_run(self) -> Self:
        return replace(self, epochs=1, tuning_steps=0)
