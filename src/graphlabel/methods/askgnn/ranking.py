"""The retriever's loss (Eq. 8 and 9)."""

import numpy as np
from torch import Tensor

from graphlabel.arrays import Ints
from graphlabel.gnn.pattern import pick
from graphlabel.methods.askgnn.settings import Settings
from graphlabel.methods.incontext.network import Network

_NOWHERE = -1e4


def list_mle(similarities: Tensor, real: Tensor) -> Tensor:
    """Give the ranking loss of Eq. 8 as ListMLE, averaged over the examples that are not padding.

    `similarities` is queries x examples, best first, and `real` is false for padding. As the paper
    prints the equation, its denominator runs over all the examples, and so ignores their ranking.
    """
    similarities = similarities.masked_fill(~real, _NOWHERE)
    remaining = similarities.flip(1).logcumsumexp(1).flip(1)
    return ((remaining - similarities) * real).sum() / real.sum()


def mixed_loss(network: Network, rankings: Ints, settings: Settings) -> Tensor:
    """Give the loss of Eq. 9, which mixes the ranking loss with the supervised loss of a batch.

    Each row of `rankings` is a query and then its examples, best first, padded with -1.
    """
    taught, real = network.batch(), rankings >= 0
    items = np.union1d(taught, rankings[real])
    embeddings, outputs = network(items)
    vectors = network.retrieval_vectors(embeddings, outputs)
    rows = network.tensor(np.searchsorted(items, rankings))
    cosines = (pick(vectors, rows[:, 0]) @ vectors.T).gather(1, rows[:, 1:])
    ranking = list_mle(cosines / settings.temperature, network.tensor(real[:, 1:]))
    fit = network.losses(pick(outputs, network.tensor(np.searchsorted(items, taught))), taught)
    return settings.beta * ranking + (1 - settings.beta) * fit.mean()
