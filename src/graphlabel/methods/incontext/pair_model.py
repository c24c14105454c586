"""From measures of each pair to the chance of a link, by logistic regression on the examples."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from graphlabel.arrays import Floats, Ints
from graphlabel.methods.incontext.links import PairQuiz

Measures = Callable[[sparse.csr_array, Ints], list[Floats]]


def link_beliefs(quiz: PairQuiz, measures: Measures) -> Floats:
    """The examples are measured without their own edges. The other pairs may use those."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    examples = np.column_stack(measures(quiz.edges, quiz.ends[quiz.pool]))
    others = np.column_stack(measures(quiz.whole, quiz.ends[: quiz.pool[0]]))
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(
        examples, quiz.truth[quiz.pool]
    )
    beliefs: Floats = model.predict_proba(np.vstack([others, examples]).astype(np.float64))
    return beliefs
