"""InfoNCE (Oord et al., 2018), then with the labels as positives, then with cross-entropy too."""

from torch import Tensor

from graphlabel.methods.openworld.objective import Batch, Objective, cross_entropy


class InfoNCE(Objective):
    def loss(self, batch: Batch) -> Tensor:
        return self.contrast(batch.embeddings[:, : batch.size]).instances()


class WithSupCon(Objective):
    def loss(self, batch: Batch) -> Tensor:
        contrast = self.contrast(batch.embeddings[:, : batch.size])
        return contrast.supervised(batch.labels[: batch.size])


class WithCrossEntropy(WithSupCon):
    def loss(self, batch: Batch) -> Tensor:
        labelled = cross_entropy(self.head(batch.embeddings), batch.taught)
        return super().loss(batch) + self.settings.eta * labelled
