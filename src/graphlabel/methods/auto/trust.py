"""How good the LLM is, as far as a run can tell: what it may teach, and if it may be overruled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, betaln, expit

from graphlabel.arrays import Bools, Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.run.evidence import Answers

_GOOD_DISSENT, _WEAK_DISSENT = (0.7, 11.3), (2.0, 6.0)
"""These Beta distributions give the share of clear cases that a good and a weak LLM contradict."""
_GOOD_ERRORS, _WEAK_ERRORS = 0.15, 0.35
"""A good and a weak LLM get these shares of the probes wrong."""
_LOG_ODDS_IF_RATED, _LOG_ODDS_OTHERWISE = 2.5, -2.0
"""These are the prior log-odds that an LLM is good, if it states its confidence and if not."""
_LOG_ODDS_IF_NEGLECTING = -6.0
_ENOUGH_CLEAR_SHARE, _SOME_CLEAR_SHARE = (0.15, 0.3), (0.03, 0.08)
"""Between these shares of nodes as clear cases, names go from no second opinion to a full one."""
_ENOUGH_PLAIN_SHARE, _SOME_PLAIN_SHARE = (0.5, 0.75), (0.1, 0.3)
_EARLY_ANSWERS, _TYPICAL_ANSWERS = 100, 20
_DECISIVE, _FEWEST_GRADED = 0.8, 5
"""An LLM is indecisive if its first answers have a mean probability below the first of these. At
least the second number of them must come with log-probabilities."""
_ENOUGH_PROBES = 20
_MODEL_WINS = 0.2, 0.7
"""The model is right in these shares of disagreements, if answers should stand and if not."""
_UNCHECKED_DISPUTE = 0.25
"""A disagreement that a person left uncorrected counts as this much of a win for the LLM."""


@dataclass(frozen=True)
class LLMStats:
    """These statistics show how good the LLM is, from nodes whose class is clear or given.

    A clear case is a node that fits one class's name well, and far better than any other.
    """

    clear_cases: int
    dissents: int
    """The LLM put this many of the clear cases in another class."""
    probes: int
    errors: int
    """This many of the probes, which are answers about nodes with a given label, were wrong."""
    rated: bool
    """This is set if the LLM states its confidence, as the weak models of earlier years did not."""
    indecisive: bool
    """This is set if its log-probabilities waver as a small model's do, whatever the LLM states."""
    neglected: list[int]
    """The LLM hardly ever names these classes, even for nodes that are typical of them."""

    @classmethod
    def of(
        cls, answers: Answers, choices: Ints, clear: Ints, given: Ints, neglected: list[int]
    ) -> "LLMStats":
        """Count the statistics. `choices`, `clear` and `given` have each answer's class, or -1."""
        probed, clear_case = (given != UNKNOWN) & (choices != UNKNOWN), clear != UNKNOWN
        clear_case &= (given == UNKNOWN) & (choices != UNKNOWN)
        clear_case[_EARLY_ANSWERS:] = False  # Later questions seek out the names' mistakes.
        first = answers.scores[:_TYPICAL_ANSWERS]
        tops = np.exp(first[np.isfinite(first).all(1)].max(1, initial=-np.inf))
        return cls(
            int(clear_case.sum()),
            int(np.sum(clear_case & (choices != clear))),
            int(probed.sum()),
            int(np.sum(probed & (choices != given))),
            bool(np.isfinite(answers.stated).sum() > len(answers.nodes) / 2),
            bool(len(tops) >= _FEWEST_GRADED and tops.mean() < _DECISIVE),
            neglected,
        )

    @property
    def log_odds_by_names(self) -> float:
        """Give the log-odds that the LLM is a good one, from all the evidence but the probes."""
        wrong, right = self.dissents, self.clear_cases - self.dissents
        good, weak = (
            betaln(a + wrong, b + right) - betaln(a, b) for a, b in (_GOOD_DISSENT, _WEAK_DISSENT)
        )
        # Even a weak LLM gets most clear cases right, so they can only count against it.
        evidence = min(good - weak, 0) + _LOG_ODDS_IF_NEGLECTING * bool(self.neglected)
        rated = self.rated and not self.indecisive
        return float((_LOG_ODDS_IF_RATED if rated else _LOG_ODDS_OTHERWISE) + evidence)

    def trust(self, clear_share: float, linked_share: float, plain_share: float) -> float:
        """Give the trust in the LLM, from 0 to 1.

        At 0 its answers must be read with care, and at 1 they teach as labels do. Care means
        relying on names and labels, which must then be worth relying on. That takes many clear
        cases, and links, which tell the model what the LLM cannot see; or an LLM that is confused
        about what clear cases there are; or probes. Classes that are plain from the text alone earn
        half of it, or all against an indecisive LLM.
        """
        by_probes = _log_ratio(self.errors, self.probes - self.errors, _GOOD_ERRORS, _WEAK_ERRORS)
        doubt = expit(-2 * (self.log_odds_by_names + by_probes))
        second_opinion = max(
            np.interp(clear_share, _ENOUGH_CLEAR_SHARE, (0, 1)) * linked_share,
            np.interp(clear_share, _SOME_CLEAR_SHARE, (0, 1)) * self.is_confused,
            np.interp(plain_share, _ENOUGH_PLAIN_SHARE, (0, 0.5)),
            bool(self.neglected),
            self.indecisive * np.interp(plain_share, _SOME_PLAIN_SHARE, (0, 1)),
            self.probes / _ENOUGH_PROBES,
        )
        return float(1 - doubt * min(second_opinion, 1))

    @property
    def is_confused(self) -> bool:
        """Tell whether a binomial test has the LLM contradict over a fifth of the clear cases."""
        return bool(self.dissents and bdtrc(self.dissents - 1, self.clear_cases, 0.2) < 0.05)


def overruling_pays(
    stats: LLMStats, choices: Ints, held_out: Floats, given: Ints, corrected: Bools
) -> bool:
    """Tell whether labels show that the model is likelier to be right where it and the LLM differ.

    This is a sign test on the labelled nodes that were asked about. `held_out` is the model's
    belief about each answered node, when it has seen neither that node's answer nor its label.
    """
    guesses = held_out.argmax(1)
    differ = (guesses != choices) & (choices != UNKNOWN)
    wins, losses = np.sum(differ & (guesses == given)), float(np.sum(differ & (choices == given)))
    if corrected.any() and not np.any((choices == given) & corrected):
        # A person who only records errors has passed over many answers that were right.
        losses += _UNCHECKED_DISPUTE * np.sum(differ & (given == UNKNOWN))
    by_labels = _log_ratio(wins, losses, _MODEL_WINS[1], _MODEL_WINS[0])
    return bool(wins >= 2 and by_labels > stats.log_odds_by_names)


def _log_ratio(hits: float, misses: float, rate: float, other_rate: float) -> float:
    """Give the log-likelihood ratio of one binomial rate to another."""
    return float(hits * np.log(rate / other_rate) + misses * np.log((1 - rate) / (1 - other_rate)))
