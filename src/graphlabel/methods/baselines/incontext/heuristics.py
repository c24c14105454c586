"""Two classic link scores, each calibrated to a probability on the episode's examples."""

from graphlabel.annotate.asker import Asker
from graphlabel.gnn import pairs
from graphlabel.methods.incontext.episode import Solution
from graphlabel.methods.incontext.links import PairEpisode
from graphlabel.methods.incontext.method import LinkMethod
from graphlabel.methods.incontext.pair_model import link_beliefs
from graphlabel.methods.settings import MethodSettings


class AdamicAdar(LinkMethod[MethodSettings]):
    """Adamic-Adar scores a pair by the sum of 1 / log(degree) over its common neighbours."""

    def solve(self, episode: PairEpisode, asker: Asker | None) -> Solution:
        return Solution(link_beliefs(episode, lambda *pair: [pairs.adamic_adar(*pair)]))


class Cosine(LinkMethod[MethodSettings]):
    """This baseline scores a pair by the cosine similarity of its two nodes' vectors."""

    def solve(self, episode: PairEpisode, asker: Asker | None) -> Solution:
        beliefs = link_beliefs(episode, lambda _, ends: [pairs.cosines(episode.vectors, ends)])
        return Solution(beliefs)
