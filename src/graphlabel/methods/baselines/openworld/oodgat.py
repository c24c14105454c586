"""OODGAT (Song and Wang, 2022): attention that keeps known and unknown nodes apart."""

import math
from collections import deque
from functools import cached_property

import torch
from torch import Tensor
from torch.nn import functional

from graphlabel.gnn.field import Hop
from graphlabel.gnn.gat import Attention
from graphlabel.gnn.pattern import pick
from graphlabel.methods.baselines.openworld.heads import Rejecting, entropy
from graphlabel.methods.openworld.objective import Batch, cross_entropy

_CONSISTENCY, _ENTROPY, _DISCREPANCY = 2.0, 0.05, 0.005
_OUTLIER = 0.6
_DECAY_PER_EPOCH = 0.9**0.1


class OODAttention(Attention):
    """OODGAT's attention gives each node a probability w of being an outlier.

    An edge's logit is 1 - |w_i - w_j|.
    """

    @cached_property
    def latest(self) -> deque[tuple[Tensor, Hop]]:
        """This holds the target nodes' outlier probabilities from the last pass, and its hop."""
        return deque(maxlen=1)

    def logits(self, values: Tensor, hop: Hop) -> Tensor:
        chances = torch.sigmoid(values.flatten(1) @ torch.block_diag(*self.source).T)
        own = pick(chances, hop.own)
        self.latest.append((own.mean(1), hop))
        return 1 - (hop.edges.spread(chances, by_column=True) - hop.edges.spread(own)).abs()


class OODGAT(Rejecting):
    """OODGAT adds three regularisers to the cross-entropy, with a weight that decays by epoch.

    The outlier scores should agree with the predictions' entropy, the outliers' predictions should
    be uniform, and the two layers' outlier scores should agree with each other.
    """

    def loss(self, batch: Batch) -> Tensor:
        first, last = self.encoder.stacks[0]
        assert isinstance(first, OODAttention)
        assert isinstance(last, OODAttention)
        late, hop = last.latest.pop()
        early = pick(pick(first.latest.pop()[0], hop.own), batch.rows)
        late, logits = pick(late, batch.rows), self.logits(batch.embeddings)
        doubt = entropy(logits[1].softmax(1))
        doubt = torch.sigmoid((doubt - doubt.mean()) / (doubt.var(correction=0) + 1e-8).sqrt())
        consistency = -(_cosine(early, doubt) + _cosine(late, doubt)) / 2
        outliers = (early + late) / 2 > _OUTLIER
        unevenness = -logits[1].log_softmax(1).mean(1) - math.log(logits.shape[2])
        regulariser = (
            _CONSISTENCY * consistency
            + _ENTROPY * (unevenness * outliers).sum() / outliers.sum().clamp(min=1)
            - _DISCREPANCY * _cosine(early, late)
        )
        return cross_entropy(logits, batch.taught) + _DECAY_PER_EPOCH**batch.epoch * regulariser


def _cosine(first: Tensor, second: Tensor) -> Tensor:
    return functional.cosine_similarity(first, second, dim=0)
