"""The constants of `auto`, the same for every graph."""

from dataclasses import dataclass

from graphlabel.errors import InputError


@dataclass(frozen=True)
class Settings:
    word_weight: float = 0.8
    """Of a text's TF-IDF topics, beside 1 for the encoder's vector."""
    steps: int = 15
    """Of personalised PageRank."""
    text_link_weight: float = 0.015
    """Of a link between like texts in a sparse graph, beside 1 for an edge."""
    components: int = 48
    """Principal components, on which nodes are chosen and clustered, and discriminants fitted."""
    name_weight: float = 0.7
    """The ridge's prior mean is this times each class's name vector."""
    label_weight: float = 0.7
    answer_weight: float = 0.25
    """A given label's and a fully trusted answer's weight, against a ridge penalty of 1."""
    bias_removed: float = 0.75
    """The share of each class's mean log-probability that is taken as the LLM's own lean."""
    catch_all_power: float = 2.5
    """How sharply an answer's weight falls as more classes could lie behind it."""
    saturation: float = 0.1
    """How soon more answers from a confused LLM stop adding weight."""
    second_opinion: float = 1.0
    """How strongly names and labels weigh in on what each answer means."""
    self_training_rounds: int = 2
    shrinkage: float = 0.3
    """Of the discriminants' covariance, towards a sphere."""
    size_weight: float = 1.5
    """Of the log of each class's size, in the discriminants."""
    folds: int = 5
    examples: int = 3
    """Labelled nodes shown in a prompt."""
    first_round: int = 20
    """Questions before the first fit. Each later round doubles the total."""
    covering_questions: int = 80
    """Questions that only cover the graph. Later ones lean towards doubtful labels."""
    settling_round: int = 80
    settled: float = 0.01
    least_trust: float = 0.02
    """Asking stops once a round of `settling_round` questions or more changes fewer than `settled`
    labels a question, or leaves the LLM with less than this trust."""
    clusterings: int = 8
    """K-means runs that vote on new classes."""
    least_novelty: float = 4.5
    """The log-likelihood ratio that a new class needs in its favour."""

    def __post_init__(self) -> None:
        counts = self.components, self.folds - 1, self.first_round, self.clusterings
        if min(counts) < 1 or min(vars(self).values()) < 0 or not 0 < self.shrinkage <= 1:
            raise InputError(
                "The settings of auto must be 0 or more; components, first_round and clusterings "
                "1 or more; folds 2 or more; and shrinkage above 0 and at most 1."
            )
