"""One model from class names and examples: a kernel ridge, refined on its own predictions."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import softmax

from graphlabel.arrays import Floats, Ints, principal_axes
from graphlabel.hierarchy import Tree
from graphlabel.methods.auto.columns import relevance
from graphlabel.methods.auto.evidence import Weights, weigh
from graphlabel.methods.auto.kernel import KernelRidge, gram, scale
from graphlabel.methods.auto.model import LinearModel
from graphlabel.methods.auto.names import Names
from graphlabel.methods.auto.paths import shrunk_naive_bayes
from graphlabel.methods.auto.ridge import Examples, predict
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.smoothing import Smoothed
from graphlabel.methods.auto.views import (
    ENCODER,
    LIKE_TEXTS,
    SMOOTH,
    TOPICS,
    WORDS,
    Rows,
    Views,
    features,
)
from graphlabel.run.record import ATTRIBUTE_VIEW

_SAMPLE = 10_000
_MOST_WEIGHED = 500
"""The views are weighed on at most this many examples."""
_MOST_COMPONENTS = 256
_USUAL_SEPARATION = 10.0
"""The classes are taken to lie this far apart if there is no self-training to measure it."""
_SHARPNESS = 3
"""Self-training multiplies the scores by this before the softmax that gives its targets."""
_SIZE_FLOOR = 0.1
"""This share of the mean size is added to each, so that self-training starves no rare class."""
_CLUSTERED_VIEWS = (ENCODER, TOPICS, LIKE_TEXTS, SMOOTH)
"""In these views a class is a cloud of points, as discriminants assume."""


@dataclass(frozen=True)
class Fit:
    """A fit has the ridge, the self-trained discriminants, and their weighted sum.

    Each model's scores have a deviation of 1.
    """

    ridge: LinearModel
    discriminants: LinearModel
    both: LinearModel
    separation: float
    """The classes lie this far apart, by the deviation of the discriminants' log-likelihoods."""


class Sample:
    """A sample is the nodes that self-training and scaling look at: all, unless they are many."""

    def __init__(self, views: Views, space: Smoothed, settings: Settings, seed: int) -> None:
        self.views, self.space, self.settings, self.seed = views, space, settings, seed
        present = np.random.default_rng(seed).permutation(np.flatnonzero(space.smooth.any(1)))
        self.nodes = np.sort(present[:_SAMPLE]) if len(present) else np.arange(1)
        self._reduced: dict[tuple[str, int], tuple[Floats, Floats]] = {}

    def reduced(self, view: str, count: int) -> tuple[Floats, Floats]:
        """Give `count` principal axes of a dense view, and the sample's rows projected on them."""
        if (view, count) not in self._reduced:
            rows = np.asarray(self.views.rows([view], self.space)[view][self.nodes])
            axes = principal_axes(rows, count)
            self._reduced[view, count] = axes, rows @ axes
        return self._reduced[view, count]

    def weighed(self, examples: Examples, names: Names) -> Weights:
        """Find the views' weights, going by the first 500 of these examples."""
        examples, prior = examples[:_MOST_WEIGHED], self.views.prior
        nodes, views = examples.nodes, self.views.rows({SMOOTH, *prior}, self.space)
        residuals = examples.targets - examples.targets.mean(0)
        # With few labels, a column of noise would earn some weight by chance.
        prior = {
            name: weight
            for name, weight in prior.items()
            if not name.startswith(ATTRIBUTE_VIEW)
            or relevance(sparse.csr_array(views[name][nodes]), residuals)
        }
        kernels = {
            name: scale(name, views[name], nodes) * gram(name, views[name], nodes, nodes)
            for name in prior
        }
        by_names = {
            name: np.asarray(views[name][nodes] @ names.in_view(views[name].shape[1]))
            for name in (SMOOTH, LIKE_TEXTS, ENCODER)
            if name in views
        }
        return weigh(kernels, prior, examples, by_names, self.settings)


class Fitter:
    """A fitter fits to examples on a fixed list of nodes, whose weights may differ between fits."""

    def __init__(
        self, sample: Sample, names: Names, nodes: Ints, weights: Weights | None = None
    ) -> None:
        """Prepare a ridge on these nodes. Without `weights`, it uses only the smoothed vectors."""
        self._sample, settings, classes = sample, sample.settings, names.directions.shape[1]
        self.weights = weights or Weights({SMOOTH: 1.0}, {SMOOTH: settings.name_weight})
        self._views = sample.views.rows({SMOOTH: 0, **self.weights.views}, sample.space)
        rng = np.random.default_rng(sample.seed)
        self._ridge = KernelRidge(self._views, self.weights, nodes, rng)
        self.points = self._ridge.points
        self._rows = self.features(sample.nodes)
        self._axes, self._reduced = self._principal_components(classes)
        by_names = {
            name: factor * names.in_view(self._views[name].shape[1])
            for name, factor in self.weights.names.items()
        }
        self._prior = LinearModel(by_names, np.zeros(classes, np.float32))
        rows = {name: self._views[name][nodes] for name in by_names}
        self._expected = self._prior.scores(rows) + 1 / classes

    def features(self, nodes: Ints) -> dict[str, Rows]:
        return features(self._views, nodes, self.points)

    def scores(self, model: LinearModel) -> Floats:
        """Give a model's class scores for the sample's nodes."""
        return model.scores(self._rows)

    def __call__(self, examples: Examples, self_training: float) -> Fit:
        """Fit a ridge whose prior mean is the class names' scores, and refine it by self-training.

        `self_training` is the weight of the discriminants, beside 1 for the ridge.
        """
        settings, ridge = self._sample.settings, self._prior
        if len(examples.nodes):
            met = ((examples.weights > 0) @ examples.targets > 0.5).astype(np.float32)
            ridge += self._ridge(examples.targets - self._expected, examples.weights, met)
        ridge, first = _standardised(ridge, self.scores(ridge))
        refined, second, separation = ridge, first, _USUAL_SEPARATION
        for turn in range(settings.self_training_rounds):
            beliefs = self._taught(first + self_training * second if turn else first, examples)
            found = discriminants(self._reduced, beliefs, settings.shrinkage, settings.size_weight)
            on_views = {name: axes @ found[:-1] for name, axes in self._axes.items()}
            second = predict(found, self._reduced)
            separation = float(second.var(1).mean() ** 0.5)
            refined, second = _standardised(LinearModel(on_views, found[-1]), second)
        both = _standardised(ridge + refined * self_training, first + self_training * second)[0]
        return Fit(ridge, refined, both, separation)

    def by_words(self, fit: Fit, examples: Examples, tree: Tree) -> LinearModel:
        """Self-train on the words, among which a hierarchy's siblings share what they learn."""
        beliefs = self._taught(self.scores(fit.both), examples)
        weights = shrunk_naive_bayes(sparse.csr_array(self._rows[WORDS]), beliefs, tree)
        model = LinearModel({WORDS: weights}, np.zeros_like(fit.both.bias))
        return _standardised(model, self.scores(model))[0]

    def _taught(self, scores: Floats, examples: Examples) -> Floats:
        """Give self-training its targets for the sample: the examples', or else by these scores."""
        nodes, beliefs = self._sample.nodes, softmax(_SHARPNESS * scores, axis=1)
        heavy = examples.weights >= self._sample.settings.label_weight / 2
        taught = examples[heavy & np.isin(examples.nodes, nodes)]
        beliefs[np.searchsorted(nodes, taught.nodes)] = taught.targets
        return np.asarray(beliefs)

    def _principal_components(self, classes: int) -> tuple[Mapping[str, Floats], Floats]:
        """Find the principal components of the weighted views, set side by side.

        This gives each view's part of the axes, and the sample's rows projected on them.
        """
        count = max(self._sample.settings.components, min(2 * classes, _MOST_COMPONENTS))
        factors = {k: x**0.5 for k, x in self._ridge.factors.items() if k in _CLUSTERED_VIEWS}
        parts = {name: self._sample.reduced(name, count + 16) for name in factors}
        rows = np.hstack([factors[name] * part for name, (_, part) in parts.items()])
        joint = principal_axes(rows, count)
        shares = np.split(joint, np.cumsum([axes.shape[1] for axes, _ in parts.values()])[:-1])
        axes = {
            name: factors[name] * own @ share
            for (name, (own, _)), share in zip(parts.items(), shares, strict=True)
        }
        return axes, rows @ joint


def discriminants(rows: Floats, beliefs: Floats, shrinkage: float, size_weight: float) -> Floats:
    """Fit linear discriminant analysis, with a shrunk covariance, to soft class memberships.

    The result has the weights Σ⁻¹ μ, and then a row of biases.
    """
    sizes = beliefs.sum(0, dtype=np.float64) + 1
    means = (rows.T @ beliefs) / sizes
    within = (rows.T @ rows - (means * sizes) @ means.T) / len(rows)
    sphere = max(np.trace(within) / len(within), 1e-6) * np.eye(len(within))
    weights = np.linalg.solve((1 - shrinkage) * within + shrinkage * sphere, means)
    bias = size_weight * np.log(sizes + _SIZE_FLOOR * sizes.mean()) - (means * weights).sum(0) / 2
    return np.vstack([weights, bias]).astype(np.float32)


def _standardised(model: LinearModel, scores: Floats) -> tuple[LinearModel, Floats]:
    """Centre a model and its scores over the classes, and scale them to a deviation of 1."""
    scores = scores - scores.mean(1, keepdims=True)
    on_views = {name: x - x.mean(1, keepdims=True) for name, x in model.on_views.items()}
    factor = 1 / max(float(scores.std()), 1e-6)
    return LinearModel(on_views, model.bias - model.bias.mean()) * factor, scores * factor
