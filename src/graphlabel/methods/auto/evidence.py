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
from graphlabel.methods.auto.optimise import lbfgs
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import ENCODER, LIKE_TEXTS, SMOOTH

_BIAS, _NOISE = 0.15, 0.35
_NAME_SHARES = {SMOOTH: 0.7, LIKE_TEXTS: 0.15, ENCODER: 0.15}
"""Before any evidence, the descriptions' weight is divided among the views in these shares."""
_NAME_SPREAD = 0.3
"""The descriptions' weight in each view has this prior deviation."""
_USUAL_SHARPNESS = 2.0
_ENOUGH_EXAMPLES = 100
_STEPS = 12


@dataclass(frozen=True)
class Weights:
    """These are the kernel ridge's hyperparameters: the weights in its kernel and prior mean."""

    views: Mapping[str, float]
    """Each view has this share of the kernel. The shares sum to 1."""
    names: Mapping[str, float]
    """The prior mean is the sum of the descriptions' scores in each view, times these factors."""
    bias: float = _BIAS
    noise: float = _NOISE


def weigh(
    kernels: Mapping[str, Floats],
    prior: Mapping[str, float],
    examples: Examples,
    by_names: Mapping[str, Floats],
    settings: Settings,
) -> Weights:
    """Find the weights that minimise the examples' leave-one-out cross-entropy, under the prior.

    `kernels` are between the examples, and `by_names` has the descriptions' scores for them.
    """
    shares = np.array(list(prior.values())) / sum(prior.values())
    of_names = np.array([_NAME_SHARES[view] for view in by_names])
    of_names, logs = settings.name_weight * of_names / of_names.sum(), len(prior) + 2
    best = start = np.r_[np.log([*shares, _BIAS, _NOISE]), of_names]
    if len(examples.nodes) > 1 and examples.classes > 1 and settings.view_spread:
        counts = examples.weights / settings.label_weight
        # The fewer the examples, the more their leave-one-out predictions depend on one another.
        narrowed = settings.view_spread * min(counts.sum() / _ENOUGH_EXAMPLES, 1) ** 0.5
        spread = np.r_[np.full(logs, narrowed), np.full(len(of_names), _NAME_SPREAD)]
        means = np.array(list(by_names.values()), float)
        ones = np.ones((len(examples.nodes),) * 2)
        stack = np.array([*map(kernels.get, prior), ones, np.diag(1 / examples.weights)], float)

        def loss(steps: Floats) -> tuple[float, Floats]:
            """Give the loss and its gradient at `steps` deviations from the prior's centre."""
            value, slopes = _loss(start + spread * steps, stack, examples.targets, counts, means)
            return value + float(steps @ steps) / 2, spread * slopes + steps

        bounds = [*[(-4, 4)] * logs, *((-weight / _NAME_SPREAD, 4) for weight in of_names)]
        best = start + spread * lbfgs(loss, 0 * start, bounds, _STEPS)
    *views, bias, noise = (np.exp(best[:logs]) / np.exp(best[: len(prior)]).sum()).tolist()
    names = dict(zip(by_names, best[logs:].tolist(), strict=True))
    return Weights(dict(zip(prior, views, strict=True)), names, bias, noise)


def _loss(
    parameters: Floats, kernels: Floats, targets: Floats, counts: Floats, means: Floats
) -> tuple[float, Floats]:
    """Give the leave-one-out cross-entropy and its gradient.

    The parameters are the logarithms of the kernels' weights, and then the factors on the `means`.
    """
    weights, centred = np.exp(parameters[: len(kernels)]), targets - 1 / targets.shape[1]
    mean = np.tensordot(parameters[len(kernels) :], means, 1)
    inverse = _inverse(np.tensordot(weights, kernels, 1))
    dual, diagonal = inverse @ (centred - mean), np.diag(inverse)[:, None]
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
    return float(value), np.r_[by_weights, np.tensordot(means, carried, 2)]


def _sharpness(scores: Floats, targets: Floats, counts: Floats) -> float:
    """Find the factor on the scores that minimises the loss, by Newton's method."""
    sharpness = _USUAL_SHARPNESS
    for _ in range(6):
        chances = softmax(sharpness * scores, axis=1)
        expected = (chances * scores).sum(1, keepdims=True)
        slope = counts @ ((chances - targets) * scores).sum(1) + 2 * (sharpness - _USUAL_SHARPNESS)
        curvature = counts @ (chances * (scores - expected) ** 2).sum(1) + 2
        sharpness = float(np.clip(sharpness - np.clip(slope / curvature, -0.7, 0.7), 0.1, 8))
    return sharpness


def _inverse(kernel: Floats) -> Floats:
    """Invert a kernel by its Cholesky factors, three times as fast as by a general inverse."""
    from scipy.linalg import lapack

    lower = np.tril(lapack.dpotri(lapack.dpotrf(kernel, lower=True)[0], lower=True)[0])
    return np.asarray(lower + np.tril(lower, -1).T)
