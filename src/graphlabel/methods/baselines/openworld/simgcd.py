"""SimGCD (Wen et al., 2023): contrast, self-distillation between views, and mean entropy."""

from torch import Tensor

from graphlabel.methods.baselines.openworld.heads import SCALE, CosineClassifier, imbalance
from graphlabel.methods.openworld.objective import Batch, cross_entropy

_SUPERVISED_SHARE = 0.35
_ENTROPY_WEIGHT = 2.0
_TEACHER_TEMPERATURES = 0.07, 0.04
_WARM_UP_SHARE = 0.15


class SimGCD(CosineClassifier):
    """SimGCD mixes supervised losses with contrast and self-distillation between two views."""

    def loss(self, batch: Batch) -> Tensor:
        cosines, size = batch.embeddings @ self.prototypes, batch.size
        first, last = _TEACHER_TEMPERATURES
        warmth = min(batch.epoch / (_WARM_UP_SHARE * self.settings.epochs), 1)
        temperature = first + warmth * (last - first)
        teacher = (cosines[:, :size].detach().flip(0) / temperature).softmax(2)
        student = (SCALE * cosines[:, :size]).log_softmax(2)
        unsupervised = (
            self.contrast(batch.embeddings[:, :size], 1.0).instances()
            - (teacher * student).sum(2).mean()
            + _ENTROPY_WEIGHT * imbalance(student.exp())
        )
        labelled = self.contrast(batch.embeddings[:, size:], 0.07).supervised(batch.labels[size:])
        supervised = labelled + cross_entropy(SCALE * cosines, batch.taught)
        return (1 - _SUPERVISED_SHARE) * unsupervised + _SUPERVISED_SHARE * supervised
