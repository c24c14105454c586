"""Two classic link scores, each turned into a probability on the quiz's examples."""

from graphlabel.annotate.asker import Asker
from graphlabel.gnn import pairs
from graphlabel.methods.incontext.episode import Solution
from graphlabel.methods.incontext.links import PairEpisode
from graphlabel.methods.incontext.method import LinkMethod
from graphlabel.methods.incontext.pair_model import link_beliefs
from graphlabel.methods.settings import MethodSettings


class AdamicAdar(LinkMethod[MethodSettings]):
    def solve(self, episode: PairEpisode, asker: Asker | None) -> Solution:
        return Solution(link_beliefs(episode, lambda *pair: [pairs.adamic_adar(*pair)]))


class Cosine(LinkMethod[MethodSettings]):
    def solve(self, episode: PairEpisode, asker: Asker | None) -> Solution:
        return Solution(
            link_beliefs(episode, lambda _, ends: [pairs.cosines(episode.vectors, ends)])
        )
