"""How much each view counts: the weights under which the examples best predict one another.

A Gaussian process has the kernel K = Σ w_v K_v + w_bias + w_noise / weights, and its mean is a
multiple of the class descriptions' scores. Its leave-one-out predictions come in closed form
(Rasmussen and Williams, 2006, section 5.4.2). Their cross-entropy is minimised under a log-normal
prior, so a few examples barely move the weights and many overrule it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from graphlabel.arrays import Floats
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.threads import one_thread

_BIAS, _NOISE = 0.15, 0.35
_NAME_SPREAD = 0.3
_USUAL_SHARPNESS = 2.0
_ENOUGH_EXAMPLES = 80
_STEPS = 12


@dataclass(frozen=True)
class Weights:
    views: Mapping[str, float]
    """Each view's share of the kernel. They sum to 1."""
    names: float
    """The factor on the class descriptions' scores, which are the prior mean."""
    bias: float = _BIAS
    noise: float = _NOISE


def weigh(
    kernels: Mapping[str, Floats],
    prior: Mapping[str, float],
    examples: Examples,
    by_names: Floats,
    settings: Settings,
) -> Weights:
    """`kernels` are between the examples, and `by_names` is the descriptions' scores for them."""
    from scipy.optimize import minimize

    shares = np.array(list(prior.values())) / sum(prior.values())
    best = start = np.r_[np.log([*shares, _BIAS, _NOISE]), settings.name_weight]
    if len(examples.nodes) > 1 and examples.classes > 1 and settings.view_spread:
        counts = examples.weights / settings.label_weight
        # The fewer the examples, the more their leave-one-out predictions depend on one another.
        narrowed = settings.view_spread * min(counts.sum() / _ENOUGH_EXAMPLES, 1) ** 0.5
        spread = np.r_[np.full(len(start) - 1, narrowed), _NAME_SPREAD]
        ones = np.ones((len(examples.nodes),) * 2)
        stack = np.array([*map(kernels.get, prior), ones, np.diag(1 / examples.weights)], float)

        def loss(steps: Floats) -> tuple[float, Floats]:
            """`steps` is the distance from the prior's centre, in its deviations."""
            value, slopes = _loss(start + spread * steps, stack, examples.targets, counts, by_names)
            return value + float(steps @ steps) / 2, spread * slopes + steps

        bounds = [*[(-4, 4)] * (len(start) - 1), (-settings.name_weight / _NAME_SPREAD, 4)]
        with one_thread():
            found = minimize(loss, 0 * start, jac=True, bounds=bounds, options={"maxiter": _STEPS})
        best = start + spread * found.x
    *views, bias, noise = (np.exp(best[:-1]) / np.exp(best[:-3]).sum()).tolist()
    return Weights(dict(zip(prior, views, strict=True)), float(best[-1]), bias, noise)


def _loss(
    parameters: Floats, kernels: Floats, targets: Floats, counts: Floats, by_names: Floats
) -> tuple[float, Floats]:
    """The leave-one-out cross-entropy, and its gradient in the log-weights and the names' factor."""
    weights, centred = np.exp(parameters[:-1]), targets - 1 / targets.shape[1]
    inverse = _inverse(np.tensordot(weights, kernels, 1))
    dual, diagonal = inverse @ (centred - parameters[-1] * by_names), np.diag(inverse)[:, None]
    scores = centred - dual / diagonal
    scores -= scores.mean(1, keepdims=True)
    deviation = scores.std() + 1e-9
    scores /= deviation
    sharpness = _sharpness(scores, targets, counts)
    logs = log_softmax(sharpness * scores, axis=1)
    value = (sharpness - _USUAL_SHARPNESS) ** 2 - counts @ (targets * logs).sum(1)

    by_scores = sharpness * counts[:, None] * (np.exp(logs) - targets)
    by_scores = (by_scores - scores * np.mean(by_scores * scores)) / deviation / diagonal
    carried = inverse @ by_scores
    by_kernel = carried @ dual.T - (inverse * (by_scores * dual / diagonal).sum(1)) @ inverse
    by_weights = weights * np.tensordot(kernels, by_kernel, 2)
    return float(value), np.r_[by_weights, np.vdot(carried, by_names)]


def _sharpness(scores: Floats, targets: Floats, counts: Floats) -> float:
    """The factor on the scores that minimises the loss, by Newton's method."""
    sharpness = _USUAL_SHARPNESS
    for _ in range(6):
        chances = softmax(sharpness * scores, axis=1)
        expected = (chances * scores).sum(1, keepdims=True)
        slope = counts @ ((chances - targets) * scores).sum(1) + 2 * (sharpness - _USUAL_SHARPNESS)
        curvature = counts @ (chances * (scores - expected) ** 2).sum(1) + 2
        sharpness = float(np.clip(sharpness - np.clip(slope / curvature, -0.7, 0.7), 0.1, 8))
    return sharpness


def _inverse(kernel: Floats) -> Floats:
    """By Cholesky factors, which is three times as fast as a general inverse."""
    from scipy.linalg import lapack

    lower = np.tril(lapack.dpotri(lapack.dpotrf(kernel, lower=True)[0], lower=True)[0])
    return np.asarray(lower + np.tril(lower, -1).T)
