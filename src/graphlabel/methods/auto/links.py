"""`auto` for links: text and structure in one logistic model, and the LLM if it proves useful."""

import logging

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Floats, Ints, centred
from graphlabel.encode.words import fit_topics
from graphlabel.gnn import pairs
from graphlabel.gnn.propagate import Links
from graphlabel.methods.base import AsksLLM
from graphlabel.methods.incontext.episode import Solution
from graphlabel.methods.incontext.links import PairEpisode
from graphlabel.methods.incontext.method import LinkMethod
from graphlabel.methods.incontext.pair_model import link_beliefs
from graphlabel.methods.settings import MethodSettings
from graphlabel.run.record import Diagnostics

_SMOOTHINGS = ((0.5, 3), (0.9, 10))
"""Each pair is the damping and the number of steps of one smoothing of the vectors."""
_MOST_TRIALS = 100
"""The LLM is tried on at most this many known pairs."""
_LEAST_Z = 2.0
"""The LLM's answers are used only if their score test gives at least this z."""

log = logging.getLogger(__name__)


class AutoLinks(LinkMethod[MethodSettings], AsksLLM):
    """This method predicts links by logistic regression on the likeness and structure of pairs."""

    def solve(self, episode: PairEpisode, asker: Asker | None) -> Solution:
        beliefs = pair_beliefs(episode)
        weight = _consult(episode, asker, beliefs) if asker else 0.0
        return Solution(beliefs, diagnostics=Diagnostics(llm_weight=weight))


def pair_beliefs(episode: PairEpisode) -> Floats:
    """Give each pair's chances of being apart and of being linked, with no LLM."""
    words = fit_topics(episode.inputs.texts, 0).rows
    views = [episode.vectors, *([] if words is None else [centred(words)[0]])]

    def measures(edges: sparse.csr_array, ends: Ints) -> list[Floats]:
        links, degrees = Links(edges), np.log1p(np.sort(np.diff(edges.indptr)[ends], axis=1))
        smooth = (centred(links.smooth(view, *how))[0] for view in views for how in _SMOOTHINGS)
        common = pairs.adamic_adar(edges, ends)
        likeness = [pairs.cosines(rows, ends) for group in (views, smooth) for rows in group]
        return [np.log1p(common), np.sign(common), *degrees.T, np.sign(degrees[:, 0]), *likeness]

    return link_beliefs(episode, measures)


def _consult(episode: PairEpisode, asker: Asker, beliefs: Floats) -> float:
    """Test the LLM on known pairs, use it if it helps, and give the weight that it earned.

    It is tried on doubtful examples, with half the budget. If it knows what the model doesn't, its
    answers move the most doubtful pairs' beliefs, in place, by that weight.
    """
    odds = logit(beliefs[:, 1].clip(1e-6, 1 - 1e-6))

    def opinions(items: Ints, most: float) -> tuple[Ints, Floats]:
        items = items[np.argsort(np.abs(odds[items]), kind="stable")][: int(min(most, len(items)))]
        episode.ask(asker, {item: [] for item in items.tolist()})
        items = np.array([item for item in items if item in episode.said], np.int64)
        return items, np.array([np.diff(episode.said[item])[0] for item in items]).clip(-4, 4)

    with asker.budget.lowered(asker.budget.questions / 2, 0.5):
        trials = _MOST_TRIALS if len(episode.wanted) else 0
        tried, said = opinions(episode.training, min(asker.left, trials))
    asker.check_usable()
    usual, chances = said.sum() / max(len(said), 1), beliefs[tried, 1]
    # One Newton step from no weight, which is also the score test for any.
    slope = float((episode.truth[tried] - chances) @ (said - usual))
    curvature = float(chances * (1 - chances) @ (said - usual) ** 2) + 1e-9
    if slope < _LEAST_Z * curvature**0.5:
        log.info("On %d known pairs the LLM added nothing, so it is asked no more.", len(tried))
        return 0.0
    asked, said = opinions(episode.wanted, asker.left)
    beliefs[asked, 1] = expit(odds[asked] + slope / curvature * (said - usual))
    beliefs[:, 0] = 1 - beliefs[:, 1]
    return slope / curvature
