"""The constants of LANO. Each ablation and sweep of the paper changes one."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.settings import between, one_of


@dataclass(frozen=True)
class Settings(Training):
    """LANO's settings add its experts, soft tokens and annotation to the shared trainer's."""

    epochs: int = between(1, default=40)
    batch_size: int = between(2, default=4096)
    batches: int = between(1, default=2)
    learning_rate: float = between(0, 10, default=0.004)
    warm_up: int = between(1, default=8)
    tokens: int = between(1, 64, default=3)
    """A node has this many soft tokens, one from each expert. It is the paper's n_token."""
    one_expert: bool = False
    """If this is set, a single GAT gives all the tokens, each by its own projector."""
    instance_weight: float = 1.0
    """This weighs the contrast between nodes, and is λ₁ of Eq. 6."""
    column_weight: float = 0.1
    """This weighs the contrast between the tokens' dimensions, and is λ₂ of Eq. 6."""
    token_weight: float = 1.0
    """This weighs the supervised contrast between projected tokens."""
    tau_llm: float = between(0.01, default=0.7)
    """This is the temperature of the supervised contrast between projected tokens."""
    learn_projector: bool = True
    """If this is off, the projector keeps its random initial weights."""
    soft_tokens: bool = True
    """If this is off, the prompts hold text even where the LLM could read soft tokens."""
    shuffle_tokens: bool = False
    """As a control, this gives each question the tokens of another node of its round."""
    rules_last: bool = False
    """This puts the prompt's rules last, as in the paper.

    Rules that come first are computed only once by a decoder-only model.
    """
    tuning_steps: int = 24
    """The projector is trained through the LLM for this many steps before the first round.

    It gets a sixth as many before each later round.
    """
    tuning_batch: int = between(1, default=16)
    """Each step of training through the LLM takes this many nodes."""
    tuning_rate: float = between(0, 10, default=0.01)
    """This is the projector's learning rate when it is trained through the LLM."""
    rounds: int = between(1, default=4)
    """Questions come in this many evenly spaced rounds.

    They share the budget, which sets the paper's K and L.
    """
    selection: str = one_of("both", "uncertainty", "influence", "random")
    """Nodes to ask about are chosen by uncertainty times influence, by either, or at random."""
    memory: int = 200
    """At most this many of the latest answers are kept. It is the paper's M."""
    decay: float = between(0, 1, default=0.7)
    """Each round multiplies the earlier answers' weights by this, which is γ of Eq. 13."""
    answer_weight: float = 0.25
    """An LLM's label has this weight in the cross-entropy, where a given label has 1."""

    def for_dry_run(self) -> Self:
        return replace(self, epochs=1, tuning_steps=0)
