"""The constants of `auto`, the same for every graph."""

from dataclasses import dataclass, replace
from typing import Self

from graphlabel.methods.settings import MethodSettings, between


@dataclass(frozen=True)
class Settings(MethodSettings):
    """These are the constants of `auto` that `--setting` can change."""

    describe: bool = True
    """If this is set, the LLM is asked to describe the classes that have no description."""
    word_weight: float = 0.8
    """A text's TF-IDF topics have this weight, beside 1 for the encoder's vector."""
    steps: int = 15
    """This many steps of personalised PageRank smooth the vectors."""
    text_link_weight: float = 0.015
    """A link between like texts in a sparse graph has this weight, beside 1 for an edge."""
    components: int = between(1, default=48)
    """Nodes are clustered, and discriminants are fitted, on this many principal components."""
    view_spread: float = 2.0
    """The logarithm of a view's weight has this prior deviation, which sets how far evidence may
    move it."""
    name_weight: float = 0.7
    """Before any evidence, a class's score is this times the cosine with its description."""
    label_weight: float = between(0.001, default=0.7)
    """A given label has this weight as an example, and so has an answer from a trusted LLM."""
    answer_weight: float = 0.1
    """An answer from an LLM that is not trusted has this weight as an example."""
    bias_removed: float = 0.75
    """This share of each class's mean log-probability is removed as the LLM's own bias."""
    catch_all_power: float = 2.5
    """The greater this is, the less an untrusted answer weighs when several classes could lie
    behind it."""
    saturation: float = 0.1
    """The greater this is, the sooner more answers from a confused LLM stop adding weight."""
    second_opinion: float = 3.0
    """This is how strongly names and labels weigh in on what an untrusted answer means."""
    self_training_rounds: int = 2
    """The discriminants are fitted to the model's own predictions this many times."""
    shrinkage: float = between(0.001, 1, default=0.3)
    """The discriminants' covariance is shrunk this far towards a multiple of the identity."""
    size_weight: float = 1.5
    """The logarithm of each class's size has this weight in the discriminants' biases."""
    folds: int = between(2, default=5)
    """Cross-validation divides the labels and answers into this many folds."""
    examples: int = 3
    """A prompt shows this many labelled nodes."""
    reuse: bool = True
    """If this is set, answers that were paid for under other given labels are used again."""
    ahead: float = 1.0
    """A service is sent this share of a round beyond each round, to answer during the fit. With 0,
    it waits for each fit."""
    first_round: int = between(1, default=20)
    """This many questions precede the first fit. Each later round adds as many, or a third of those
    asked so far if that is more."""
    covering_questions: int = 20
    """Until there are this many labels and answers, questions only cover the graph."""
    probes: int = 40
    """At most this many questions are about labelled nodes, to measure the LLM."""
    settling_round: int = 80
    """After this many questions, asking may stop because the answers are poor. It may stop because
    labels have settled after any round of at least half this size."""
    settled: float = 0.01
    """Labels have settled if a round changes fewer than this many for each question."""
    least_trust: float = 0.02
    """Answers are poor if their signal is below this, or if the trust in a confused LLM is."""
    clusterings: int = between(1, default=8)
    """This many k-means runs give the clusterings that vote on new classes."""
    least_novelty: float = 4.5
    """A new class needs a log-likelihood ratio above this in its favour."""

    def for_dry_run(self) -> Self:
        """Give settings under which asking never stops early."""
        return replace(self, settled=0.0, least_trust=0.0)
