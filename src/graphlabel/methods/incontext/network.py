"""A graph network over an episode's items: AskGNN's retriever, and the plain GNN baselines."""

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
    """This is GraphSAGE, or a GCN with `gcn`, with a linear head that gives each item's outputs.

    A pair's embedding is the product of its nodes' embeddings. With `by_outputs`, retrieval
    compares the items' log-probabilities instead of their embeddings, if the episode has choices.
    """

    def __init__(
        self, episode: Episode, settings: Training, *, gcn: bool = False, by_outputs: bool = False
    ) -> None:
        super().__init__()
        self._episode, self._settings, self._gcn = episode, settings, gcn
        self._by_outputs = by_outputs and bool(episode.inputs.names)
        edges = convolution(episode.edges) if gcn else episode.edges
        self.graph = TensorGraph(episode.vectors, edges)
        seed = int(episode.rng.integers(2**31))
        self._random = torch.Generator(self.graph.device).manual_seed(seed)
        outputs = len(episode.inputs.names) or self.graph.width
        widths = [self.graph.width, *[settings.width] * settings.depth]
        if headless := gcn and episode.ends.shape[1] == 1:
            widths[-1] = outputs  # As published, a GCN's last layer gives a node's class scores.
        self.layers = Sage(widths, settings.dropout, not gcn, self._random)
        self.head = nn.Identity() if headless else Linear(widths[-1], outputs, self._random)
        rate, decay = settings.learning_rate, settings.weight_decay
        self._optimiser = torch.optim.Adam(self.parameters(), rate, weight_decay=decay, fused=True)

    def forward(self, items: Ints, part: Ints | None = None) -> tuple[Tensor, Tensor]:
        """Give the items' embeddings and outputs, using only the subgraph of `part` if given."""
        episode, graph, ends = self._episode, self.graph, self._episode.ends[items]
        if part is not None:
            edges = sparse.csr_array(episode.edges[part][:, part])
            graph, ends = TensorGraph(episode.vectors[part], edges), np.searchsorted(part, ends)
        rows = self.layers(graph.field(self.tensor(ends.ravel()), self.layers.depth, self._random))
        first, *second = rows.view(*ends.shape, -1).unbind(1)
        embeddings = first * second[0] if second else first
        outputs = self.head(embeddings)
        if episode.inputs.names:
            return embeddings, outputs
        outputs = outputs + self.tensor(episode.vectors[episode.ends[items, 0]])
        return outputs, outputs

    def losses(self, outputs: Tensor, items: Ints) -> Tensor:
        """Give each item's supervised loss, which is the cross-entropy of AskGNN's Eq. 10.

        A text to complete has no class, so its loss is the cosine distance to the whole text's
        vector.
        """
        truth = self.tensor(self._episode.truth[items])
        if not self._episode.inputs.names:
            return 1 - functional.cosine_similarity(outputs, truth)
        smoothing = self._settings.smoothing
        return functional.cross_entropy(outputs, truth, reduction="none", label_smoothing=smoothing)

    def batch(self) -> Ints:
        """Draw a random batch of the items whose answers are known."""
        return self._episode.rng.permutation(self._episode.pool)[: self._settings.batch_size]

    def fit(self, epochs: range, loss: Callable[[], Tensor] | None = None) -> None:
        """Take one step for each epoch, on `loss` or else on the supervised loss of a batch."""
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
    def embed(self, items: Ints) -> tuple[Floats, Floats]:
        """Give the items' vectors for retrieval, and their probabilities, without dropout."""
        vectors, beliefs, choices = [], [], len(self._episode.inputs.names)
        kept = np.float16 if len(items) > _AT_ONCE else np.float32
        for part in np.array_split(items, len(items) // _AT_ONCE + 1):
            embeddings, outputs = self.eval()(part)
            vectors.append(self.retrieval_vectors(embeddings, outputs).cpu().numpy().astype(kept))
            beliefs.append(outputs[:, :choices].softmax(1).cpu().numpy())
        return np.concatenate(vectors), np.concatenate(beliefs)

    def retrieval_vectors(self, embeddings: Tensor, outputs: Tensor) -> Tensor:
        """Give the unit vectors whose cosines rank the examples."""
        return unit_length(outputs.log_softmax(1) if self._by_outputs else embeddings)

    def tensor(self, values: NDArray[Any]) -> Tensor:
        return torch.as_tensor(values, device=self.graph.device)

    def trained(self) -> TrainedNetwork:
        return TrainedNetwork(self._settings, self._gcn, weights_of(self))
