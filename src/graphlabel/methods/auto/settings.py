"""The constants of `auto`, the same for every graph."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.settings import MethodSettings, between


@dataclass(frozen=True)
class Settings(MethodSettings):
    describe: bool = True
    """Whether the LLM is asked to describe the classes that have no description."""
    word_weight: float = 0.8
    """The weight of a text's TF-IDF topics, beside 1 for the encoder's vector."""
    steps: int = 15
    """How many steps of personalised PageRank smooth the vectors."""
    text_link_weight: float = 0.015
    """The weight of a link between like texts in a sparse graph, beside 1 for an edge."""
    components: int = between(1, default=48)
    """The principal components on which nodes are clustered and discriminants are fitted."""
    view_spread: float = 2.0
    """How far evidence may move a view's weight: the prior deviation of its logarithm."""
    name_weight: float = 0.7
    """Before any evidence, a class's score is this times the cosine with its description."""
    label_weight: float = between(0.001, default=0.7)
    """The weight of a given label, and of an answer from a trusted LLM."""
    answer_weight: float = 0.1
    """The weight of an answer from an LLM that is not trusted."""
    bias_removed: float = 0.75
    """The share of each class's mean log-probability that is taken as the LLM's own lean."""
    catch_all_power: float = 2.5
    """How sharply an untrusted answer's weight falls as more classes could lie behind it."""
    saturation: float = 0.1
    """How soon more answers from a confused LLM stop adding weight."""
    second_opinion: float = 3.0
    """How strongly names and labels weigh in on what an untrusted answer means."""
    self_training_rounds: int = 2
    shrinkage: float = between(0.001, 1, default=0.3)
    """How far the discriminants' covariance is shrunk towards a sphere."""
    size_weight: float = 1.5
    """The weight of the logarithm of each class's size, in the discriminants."""
    folds: int = between(2, default=5)
    examples: int = 3
    """How many labelled nodes a prompt shows."""
    first_round: int = between(1, default=20)
    """The questions before the first fit. Each later round adds a third of those asked so far."""
    covering_questions: int = 20
    """Until there are this many labels and answers, questions only cover the graph."""
    probes: int = 40
    """The most questions about labelled nodes, which measure the LLM."""
    settling_round: int = 80
    settled: float = 0.01
    least_trust: float = 0.02
    """After `settling_round` questions, asking stops if a round changes fewer than `settled`
    labels a question, or if the answers' signal is below `least_trust`."""
    clusterings: int = between(1, default=8)
    """How many k-means runs vote on new classes."""
    least_novelty: float = 4.5
    """The log-likelihood ratio that a new class needs in its favour."""

    def for_dry_run(self) -> Self:
        return replace(self, settled=0.0, least_trust=0.0)
