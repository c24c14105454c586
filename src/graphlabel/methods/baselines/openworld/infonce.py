"""Three contrastive baselines: InfoNCE, supervised contrast, and that with cross-entropy."""

from torch import Tensor

from graphlabel.methods.openworld.objective import Batch, Objective, cross_entropy


class InfoNCE(Objective):
    """InfoNCE (Oord et al., 2018) takes a node's other view as its only positive."""

    def loss(self, batch: Batch) -> Tensor:
        return self.contrast(batch.embeddings[:, : batch.size]).instances()


class WithSupCon(Objective):
    """Supervised contrast also takes the nodes with the same given label as positives."""

    def loss(self, batch: Batch) -> Tensor:
        contrast = self.contrast(batch.embeddings[:, : batch.size])
        return contrast.supervised(batch.labels[: batch.size])


class WithCrossEntropy(WithSupCon):
    """This objective adds the given labels' cross-entropy to supervised contrast."""

    def loss(self, batch: Batch) -> Tensor:
        labelled = cross_entropy(self.head(batch.embeddings), batch.taught)
        return super().loss(batch) + self.settings.eta * labelled
