"""Graph networks that use no LLM: GraphSAGE, GraphSAINT, and a GCN."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Ints
from graphlabel.gnn.pairs import step
from graphlabel.methods.base import NeedsLabels
from graphlabel.methods.incontext.episode import Episode, Solution
from graphlabel.methods.incontext.method import InContextMethod, NetworkModel
from graphlabel.methods.incontext.settings import Training
from graphlabel.methods.settings import between

if TYPE_CHECKING:
    from torch import Tensor

    from graphlabel.methods.incontext.network import Network

_SAMPLES_COUNTED = 50
"""This many subgraphs are drawn to estimate how often each node is sampled."""


@dataclass(frozen=True)
class SaintSettings(Training):
    """The settings of GraphSAINT add its random walks to those of training."""

    depth: int = between(1, default=3)
    learning_rate: float = between(0, 10, default=0.001)
    roots: int = between(1, default=1000)
    """Each step's subgraph is made of this many random walks."""
    walk_length: int = 3
    """Each random walk takes this many steps."""


@dataclass(frozen=True)
class GraphNetwork(InContextMethod[Training], NeedsLabels):
    """This is GraphSAGE (Hamilton et al., 2017) or, with `gcn`, a GCN (Kipf and Welling, 2017)."""

    model_type = NetworkModel
    gcn: bool = False

    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        from graphlabel.methods.incontext.network import Network

        network = Network(episode, self.settings, gcn=self.gcn)
        self._train(network, episode)
        return Solution(network.embed(episode.items)[1], network=network.trained())

    def _train(self, network: Network, episode: Episode) -> None:
        network.fit(range(self.settings.epochs))


class GraphSaint(GraphNetwork):
    """GraphSAINT (Zeng et al., 2020) trains each step on the subgraph of some random walks.

    A node's loss is divided by how often it is sampled. Labels are few, so half the walks start
    from labelled nodes.
    """

    settings: SaintSettings

    def _train(self, network: Network, episode: Episode) -> None:
        settings, rng, count = self.settings, episode.rng, len(episode.ends)

        def sample() -> Ints:
            half = -(-settings.roots // 2)
            visited = [np.r_[rng.choice(episode.pool, half), rng.integers(count, size=half)]]
            for _ in range(settings.walk_length):
                visited.append(step(episode.edges, visited[-1], rng))
            return np.unique(visited)

        sampled = np.concatenate([sample() for _ in range(_SAMPLES_COUNTED)])
        times = np.bincount(sampled, minlength=count)
        weights = (_SAMPLES_COUNTED / np.maximum(times, 1) / len(episode.pool)).astype(np.float32)

        def loss() -> Tensor:
            part = sample()
            items = np.intersect1d(part, episode.pool)
            return network.losses(network(items, part)[1], items) @ network.tensor(weights[items])

        network.fit(range(settings.epochs), loss)
