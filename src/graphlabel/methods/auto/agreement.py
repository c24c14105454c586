"""How often the labels agree with the LLM: an estimate, and a test on a fresh random sample."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.templates import Template
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.methods.auto.learner import Learned
from graphlabel.run.evidence import Answers

_FEWEST_ANSWERS = 10
_SAMPLE = 50_000
_RISK, _RISK_CARRIED = 0.05, 0.4
"""Each test takes three fifths of the risk that is left, so all together stay within 5%."""
_TEST_SIZES = 30, 45, 60, 90, 120, 160, 200, 250, 300, 400, 600, 900, 1500, 2500
_SAFETY = 0.7
"""A test is tried when it would pass with this many deviations more errors than expected."""


def held_out_agreement(learned: Learned, answers: Answers, given: Ints) -> float | None:
    """Estimate the share of the nodes not asked about that the LLM would give their label.

    Questions go to the doubtful nodes, so the plain share among held-out answers is too low.
    Agreement is therefore fitted as a logistic curve of the confidence, by Newton's method, and
    averaged over the others. The result is None if too few answers were held out.
    """
    choices = answers.by_node(len(given))
    asked = (choices[learned.tested] != UNKNOWN) & (given[learned.tested] == UNKNOWN)
    if asked.sum() < _FEWEST_ANSWERS:
        return None
    held_out = learned.held_out[asked]
    agreed = held_out.argmax(1) == choices[learned.tested[asked]]
    others = np.flatnonzero((choices == UNKNOWN) & (given == UNKNOWN))
    if not len(others):
        return float(agreed.mean())
    # The curve starts as the model's own confidence, and the answers move it.
    rows, prior = _log_odds(held_out), np.array([0.0, 1.0])
    weights, stiffness = prior.copy(), np.diag([0.5, 10.0])
    for _ in range(25):
        chances = expit(rows @ weights)
        slope = rows.T @ (chances - agreed) + stiffness @ (weights - prior)
        curvature = (rows.T * chances * (1 - chances)) @ rows + stiffness
        weights -= np.linalg.solve(curvature, slope).clip(-0.5, 0.5)
    rest = learned.beliefs[others[:: len(others) // _SAMPLE + 1]]
    return float(expit(_log_odds(rest) @ weights).mean())


def _log_odds(beliefs: Floats) -> Floats:
    """Give two features for each row: a constant, and the log-odds of its likeliest class."""
    top = beliefs.max(1).astype(np.float64).clip(0.01, 0.995)
    return np.column_stack([np.ones(len(top)), np.log(top / (1 - top))])


@dataclass
class AgreementTest:
    """This tests whether the labels agree with the LLM on the share `wanted` of `nodes`.

    The labels are fixed first, and then a random sample of the nodes with no answer is asked about.
    The bound is exact, by the hypergeometric distribution. An answer that names no class counts as
    a disagreement.
    """

    wanted: float
    nodes: Ints
    annotator: Annotator
    template: Template
    rng: np.random.Generator
    tests: int = 0
    errors: float = 2.0
    expected_errors: float = 3.0
    """The estimates led one to expect this many errors in the samples so far, against the actual
    `errors`. Both start from a prior, since an estimate from doubtful nodes is usually too
    gloomy."""

    @property
    def _unanswered(self) -> Ints:
        return np.setdiff1d(self.nodes, self.annotator.answers_with_copies.nodes)

    @property
    def _risk(self) -> float:
        return _RISK * (1 - _RISK_CARRIED) * _RISK_CARRIED**self.tests

    def certain_bound(self) -> float:
        """Give the agreement that needs no test: the share of the nodes whose answer stands."""
        return 1 - len(self._unanswered) / max(len(self.nodes), 1)

    def size(self, estimate: float) -> int | None:
        """Find the smallest sample size that is likely to pass, if one is worth its questions."""
        count = len(self._unanswered)
        affordable = min(max(_TEST_SIZES[2], len(self.annotator.answers.nodes) / 3), count)
        for size in (size for size in _TEST_SIZES if size <= affordable):
            errors = size * (1 - estimate) * self.errors / self.expected_errors
            errors = min(round(errors + _SAFETY * errors**0.5), size)
            if self._bound(errors, size, count, errors) >= self.wanted:
                return size
        return None

    def run(self, labels: Ints, size: int, estimate: float) -> float:
        """Ask about a sample, and give the lower bound that it shows; 0 if it is cut short."""
        annotator, unanswered = self.annotator, self._unanswered
        pool = unanswered[annotator.answerable[unanswered]]
        sample = self.rng.permutation(pool)[:size]
        fresh = sample[np.isin(sample, annotator.askable)]
        if not len(sample) or not annotator.ask_all(fresh, self.template):
            return 0.0
        choices = annotator.answers_with_copies.by_node(len(labels))
        wrong = choices[sample] != labels[sample]
        mended = np.sum(wrong & (choices[sample] != UNKNOWN))
        bound = self._bound(int(wrong.sum()), len(sample), len(unanswered), int(mended))
        self.tests += 1
        self.errors += float(wrong.sum())
        self.expected_errors += len(sample) * (1 - estimate)
        return bound

    def _bound(self, errors: int, size: int, count: int, mended: int) -> float:
        """Bound the agreement from below, given `errors` in a sample of `size` of `count` nodes.

        `mended` of those errors no longer count, since the LLM's answer replaced the label.
        """
        from scipy.stats import hypergeom

        def is_unlikely(total: int) -> bool:
            return bool(hypergeom.cdf(errors, count, total, size) <= self._risk)

        # The most errors in all under which so few were not unlikely.
        totals = range(errors + 1, count - size + errors + 1)
        most = errors + bisect_left(totals, True, key=is_unlikely)
        return 1 - (most - mended) / len(self.nodes)
