"""Graph networks on their own: GraphSAGE, GraphSAINT, and a GCN."""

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


@dataclass(frozen=True)
class SaintSettings(Training):
    depth: int = between(1, default=3)
    learning_rate: float = 0.001
    roots: int = between(1, default=1000)
    walk_length: int = 3


@dataclass(frozen=True)
class GraphNetwork(InContextMethod[Training], NeedsLabels):
    """GraphSAGE (Hamilton et al., 2017), or with `gcn`, a GCN (Kipf and Welling, 2017)."""

    model_type = NetworkModel
    gcn: bool = False

    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        from graphlabel.methods.incontext.network import Network

        network = Network(episode, self.settings, gcn=self.gcn)
        network.fit(range(self.settings.epochs))
        return _solution(network, episode)


class GraphSaint(InContextMethod[SaintSettings], NeedsLabels):
    model_type = NetworkModel

    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        return _fit_on_walks(episode, self.settings)


def _fit_on_walks(episode: Episode, settings: SaintSettings) -> Solution:
    """Zeng et al. (2020): each step trains on the subgraph of some random walks, and a node's loss
    is divided by how often it is sampled. Labels are few, so half the walks start from them."""
    from graphlabel.methods.incontext.network import Network

    network, rng, count = Network(episode, settings), episode.rng, len(episode.ends)

    def sample() -> Ints:
        half = -(-settings.roots // 2)
        visited = [np.r_[rng.choice(episode.pool, half), rng.integers(count, size=half)]]
        for _ in range(settings.walk_length):
            visited.append(step(episode.edges, visited[-1], rng))
        return np.unique(visited)

    times = np.bincount(
        np.concatenate([sample() for _ in range(_SAMPLES_COUNTED)]), minlength=count
    )
    weights = (_SAMPLES_COUNTED / np.maximum(times, 1) / len(episode.pool)).astype(np.float32)

    def loss() -> Tensor:
        part = sample()
        items = np.intersect1d(part, episode.pool)
        return network.losses(network(items, part)[1], items) @ network.tensor(weights[items])

    network.fit(range(settings.epochs), loss)
    return _solution(network, episode)


def _solution(network: Network, episode: Episode) -> Solution:
    return Solution(network.embed(np.arange(len(episode.ends)))[1], network=network.trained())
