"""Link probabilities by logistic regression on features of each pair."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints
from graphlabel.methods.incontext.links import PairEpisode

Measures = Callable[[sparse.csr_array, Ints], list[Floats]]
"""A function of this type takes a graph and some pairs, and gives columns of pair features."""


def link_beliefs(episode: PairEpisode, measures: Measures) -> Floats:
    """Fit a logistic regression on the examples, and give every pair's two probabilities.

    The examples are measured without their own edges. The other pairs may use those edges.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    examples = np.column_stack(measures(episode.edges, episode.ends[episode.pool]))
    others = np.column_stack(measures(episode.whole, episode.ends[: episode.pool[0]]))
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit(examples, episode.truth[episode.pool])
    beliefs: Floats = model.predict_proba(np.vstack([others, examples]).astype(np.float64))
    return beliefs
