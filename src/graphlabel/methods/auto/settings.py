"""The constants of `auto`, the same for every graph."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    steps: int = 15
    """Of personalised PageRank."""
    components: int = 48
    """Principal components, on which nodes are chosen and discriminants are fitted."""
    name_weight: float = 0.5
    """The ridge's prior mean is this times each class's name vector."""
    label_weight: float = 0.5
    answer_weight: float = 0.2
    """A given label's and a fully trusted answer's weight, against a ridge penalty of 1."""
    self_training_rounds: int = 2
    shrinkage: float = 0.3
    """Of the discriminants' covariance, towards a sphere."""
    first_round: int = 20
    """Questions before the first fit. Each later round doubles the total."""
    settling_round: int = 80
    settled: float = 0.01
    least_trust: float = 0.02
    """Asking stops once a round of `settling_round` questions or more changes fewer than `settled`
    labels a question, or leaves the LLM with less than this trust."""
