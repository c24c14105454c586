"""A graph network over a quiz's items: AskGNN's retriever, and the plain GNN baselines."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from graphlabel.arrays import Floats, Ints
from graphlabel.gnn.field import TensorGraph
from graphlabel.gnn.layers import Linear, unit_length, weights_of
from graphlabel.gnn.propagate import convolution
from graphlabel.gnn.sage import Sage
from graphlabel.methods.incontext.episode import Episode, TrainedNetwork
from graphlabel.methods.incontext.settings import Training

_AT_ONCE = 50_000


class Network(nn.Module):
    """A pair's embedding is the product of its nodes'. A linear head gives each item's outputs."""

    def __init__(self, episode: Episode, settings: Training, *, gcn: bool = False) -> None:
        super().__init__()
        self._episode, self._settings, self._gcn = episode, settings, gcn
        self.graph = TensorGraph(
            episode.vectors, convolution(episode.edges) if gcn else episode.edges
        )
        self._random = torch.Generator(self.graph.device).manual_seed(
            int(episode.rng.integers(2**31))
        )
        widths = [self.graph.width, *[settings.width] * settings.depth]
        self.layers = Sage(widths, settings.dropout, not gcn, self._random)
        self.head = Linear(
            settings.width, len(episode.inputs.names) or self.graph.width, self._random
        )
        self._optimiser = torch.optim.Adam(
            self.parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )

    def forward(self, items: Ints, part: Ints | None = None) -> tuple[Tensor, Tensor]:
        """The items' embeddings and outputs; within a `part` of the nodes, if one is given."""
        episode, graph, ends = self._episode, self.graph, self._episode.ends[items]
        if part is not None:
            graph = TensorGraph(
                episode.vectors[part], sparse.csr_array(episode.edges[part][:, part])
            )
            ends = np.searchsorted(part, ends)
        rows = self.layers(graph.field(self.tensor(ends.ravel()), self.layers.depth, self._random))
        first, *second = rows.view(*ends.shape, -1).unbind(1)
        embeddings = first * second[0] if second else first
        outputs = self.head(embeddings)
        if episode.inputs.names:
            return embeddings, outputs
        outputs = outputs + self.tensor(episode.vectors[episode.ends[items, 0]])
        return outputs, outputs

    def losses(self, outputs: Tensor, items: Ints) -> Tensor:
        """Eq. 10 for each item. A text has no class, so its outputs aim at its whole vector."""
        truth = self.tensor(self._episode.truth[items])
        if not self._episode.inputs.names:
            return 1 - functional.cosine_similarity(outputs, truth)
        return functional.cross_entropy(
            outputs, truth, reduction="none", label_smoothing=self._settings.smoothing
        )

    def batch(self) -> Ints:
        return self._episode.rng.permutation(self._episode.pool)[: self._settings.batch_size]

    def fit(self, epochs: range, loss: Callable[[], Tensor] | None = None) -> None:
        self.train()
        for epoch in epochs:
            self._optimiser.zero_grad()
            torch.autograd.backward((loss or self._plain_loss)())
            self._optimiser.step()
            self._episode.progress("Training", epoch + 1, self._settings.epochs)

    def _plain_loss(self) -> Tensor:
        items = self.batch()
        return self.losses(self(items)[1], items).mean()

    @torch.no_grad()
    def embed(self, items: Ints, by_outputs: bool = False) -> tuple[Floats, Floats]:
        """The items' places for retrieval, and their probabilities, without dropout."""
        vectors, beliefs, choices = [], [], len(self._episode.inputs.names)
        kept = np.float16 if len(items) > _AT_ONCE else np.float32
        for part in np.array_split(items, len(items) // _AT_ONCE + 1):
            embeddings, outputs = self.eval()(part)
            vectors.append(
                self.retrieval_vectors(embeddings, outputs, by_outputs).cpu().numpy().astype(kept)
            )
            beliefs.append(outputs[:, :choices].softmax(1).cpu().numpy())
        return np.concatenate(vectors), np.concatenate(beliefs)

    def retrieval_vectors(self, embeddings: Tensor, outputs: Tensor, by_outputs: bool) -> Tensor:
        by_outputs = by_outputs and bool(self._episode.inputs.names)
        return unit_length(outputs.log_softmax(1) if by_outputs else embeddings)

    def tensor(self, values: NDArray[Any]) -> Tensor:
        return torch.as_tensor(values, device=self.graph.device)

    def trained(self) -> TrainedNetwork:
        return TrainedNetwork(self._settings, self._gcn, weights_of(self))
