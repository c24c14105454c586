"""Two classic link scores, each turned into a probability on the quiz's examples."""

from graphlabel.annotate.asker import Asker
from graphlabel.gnn import pairs
from graphlabel.methods.incontext.episode import Solution
from graphlabel.methods.incontext.links import PairEpisode
from graphlabel.methods.incontext.pair_model import link_beliefs
from graphlabel.methods.settings import Checked


def adamic_adar(episode: PairEpisode, _: Asker | None, settings: Checked) -> Solution:
    return Solution(link_beliefs(episode, lambda edges, ends: [pairs.adamic_adar(edges, ends)]))


def cosine(episode: PairEpisode, _: Asker | None, settings: Checked) -> Solution:
    return Solution(link_beliefs(episode, lambda _, ends: [pairs.cosines(episode.vectors, ends)]))
