"""Several labels a node: from each class's share of a node's labels to its own probability.

The model is fitted as for one label, with a node's labels sharing its target evenly. Its held-out
shares then train a logistic regression for each class (stacking). That also sees the node's
attributes and the other classes' shares, and so learns which labels rule one another in or out.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit

from graphlabel.arrays import Bools, Floats
from graphlabel.methods.auto.columns import relevance
from graphlabel.methods.auto.optimise import lbfgs

_USUAL_CURVE = np.array([1.6, 0.0, 2.4])
"""Before any evidence, a class's log-odds are these times the three features of its share."""
_CURVE_SPREAD, _BIAS_SPREAD, _ATTRIBUTE_SPREAD, _OTHERS_SPREAD = 0.5, 0.4, 1.3, 1.0
"""These are the prior deviations of those factors, and of each class's bias and own weights."""
_MOST_RELATED = 300
"""With more classes than this, no class sees the shares of the others."""
_OWN_THRESHOLD = 0.3
"""A threshold goes this far from the best one for micro-F1 to the best for the class's own F1."""
_THRESHOLDS = np.linspace(0.1, 0.6, 26)
_SAMPLE, _STEPS, _FOLDS = 5000, 60, 4


@dataclass(frozen=True)
class Tagged:
    """Some nodes' shares and attributes, with their labels if those are known."""

    shares: Floats
    attributes: list[sparse.csr_array]
    truth: Bools
    counts: Floats
    """Each node counts this many times."""

    def __getitem__(self, kept: Bools | slice) -> "Tagged":
        attributes = [sparse.csr_array(rows[kept]) for rows in self.attributes]
        return Tagged(self.shares[kept], attributes, self.truth[kept], self.counts[kept])


@dataclass(frozen=True)
class Tagging:
    """The regression that gives each class's probability, and the threshold for choosing it."""

    curve: Floats
    """These factors on the features of a class's own share are the same for all classes."""
    weights: Floats
    """Each class has a column of weights, for the attributes and the roots of all the shares."""
    biases: Floats
    thresholds: Floats

    @classmethod
    def fit(cls, known: Tagged) -> "Tagging":
        """Fit the regression to held-out shares. The thresholds are left at one half."""
        known = known[:: len(known.truth) // _SAMPLE + 1]
        plain = cls._fitted(known, [0.0] * len(known.attributes))
        if not known.attributes:
            return plain
        gaps = known.truth - plain.chances(known.shares, known.attributes)
        trust = [relevance(rows, known.counts[:, None] * gaps) for rows in known.attributes]
        return cls._fitted(known, trust)

    @classmethod
    def cross_fitted(cls, known: Tagged) -> Floats:
        """Give these nodes' probabilities, each from a regression that has not seen its labels."""
        chances, folds = np.zeros_like(known.shares), np.arange(len(known.truth)) % _FOLDS
        for fold in np.unique(folds):
            held = known[folds == fold]
            chances[folds == fold] = cls.fit(known[folds != fold]).chances(
                held.shares, held.attributes
            )
        return chances

    def with_thresholds(self, chances: Floats) -> "Tagging":
        """Choose the thresholds that give the best F1 to be expected from these probabilities.

        For calibrated probabilities the best is half of that F1 (Lipton, Elkan and Narayanaswamy,
        2014), so it needs no labels of its own.
        """
        chances = chances[:: len(chances) // _SAMPLE + 1]
        hits = np.array([(chances * (chances >= least)).sum(0) for least in _THRESHOLDS])
        sizes = np.array([(chances >= least).sum(0) for least in _THRESHOLDS]) + chances.sum(0)
        overall, own = (hits.sum(1) / sizes.sum(1)).max(), (hits / sizes).max(0)
        thresholds = (overall + _OWN_THRESHOLD * (own - overall)).clip(*_THRESHOLDS[[0, -1]])
        return replace(self, thresholds=thresholds.astype(np.float32))

    def chances(self, shares: Floats, attributes: list[sparse.csr_array]) -> Floats:
        """Give each class's probability, from the nodes' shares and attributes."""
        chances = np.zeros(shares.shape, np.float32)
        for part in (slice(at, at + _SAMPLE) for at in range(0, len(shares), _SAMPLE)):
            rows = _context(shares[part], [sparse.csr_array(x[part]) for x in attributes])
            odds = _features(shares[part]) @ self.curve + rows @ self.weights + self.biases
            chances[part] = expit(odds)
        return chances

    @classmethod
    def _fitted(cls, known: Tagged, trust: list[float]) -> "Tagging":
        """Find the most probable weights. Each attribute's prior is as wide as its `trust`."""
        features, rows = (
            _features(known.shares).astype(float),
            _context(known.shares, known.attributes),
        )
        centre, classes = rows.sum(0) / max(len(rows), 1), known.shares.shape[1]
        spread = np.repeat(
            _ATTRIBUTE_SPREAD * np.array(trust), [x.shape[1] for x in known.attributes]
        )
        spread = np.r_[spread, np.full(rows.shape[1] - len(spread), _OTHERS_SPREAD)]
        used = np.flatnonzero(spread * rows.any(0))
        design = np.c_[(rows - centre)[:, used] * spread[used], np.full(len(rows), _BIAS_SPREAD)]
        counts, split = known.counts[:, None], len(_USUAL_CURVE)

        def loss(steps: Floats) -> tuple[float, Floats]:
            curve = _USUAL_CURVE + _CURVE_SPREAD * steps[:split]
            odds = features @ curve + design @ steps[split:].reshape(-1, classes)
            value = -np.sum(counts * log_expit(np.where(known.truth, odds, -odds)))
            gaps = counts * (expit(odds) - known.truth)
            slopes = np.r_[
                _CURVE_SPREAD * np.tensordot(gaps, features, 2), (design.T @ gaps).ravel()
            ]
            return float(value + steps @ steps / 2), slopes + steps

        steps = lbfgs(loss, np.zeros(split + design.shape[1] * classes), steps=_STEPS)
        own, weights = steps[split:].reshape(-1, classes), np.zeros((len(spread), classes))
        weights[used] = spread[used, None] * own[:-1]
        biases = _BIAS_SPREAD * own[-1] - centre @ weights
        curve = _USUAL_CURVE + _CURVE_SPREAD * steps[:split]
        return cls(curve, weights, biases, np.full(classes, 0.5, np.float32))


def _features(shares: Floats) -> Floats:
    """Describe each share by its logarithm, how far that is below the node's largest, and 1."""
    logs = np.log(shares + 1e-6)
    return np.stack([logs, logs - logs.max(1, keepdims=True), np.ones_like(logs)], axis=2)


def _context(shares: Floats, attributes: list[sparse.csr_array]) -> Floats:
    others = np.sqrt(shares) if shares.shape[1] <= _MOST_RELATED else shares[:, :0]
    return np.hstack([*(rows.toarray() for rows in attributes), others])
