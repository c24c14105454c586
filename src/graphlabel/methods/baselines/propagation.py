"""Label spreading (Zhou et al., 2004): what the links alone say, given some labels."""

from dataclasses import dataclass

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, indicator, shares
from graphlabel.methods.base import Labeller, NeedsLabels
from graphlabel.methods.settings import MethodSettings, between
from graphlabel.methods.task import FittedModel, Outcome, Task


@dataclass(frozen=True)
class Settings(MethodSettings):
    """These settings control how far the labels spread."""

    damping: float = between(0, 0.9999, default=0.9)
    """A step moves along a link with this probability, and otherwise restarts."""
    steps: int = 30
    """The labels are propagated for this many iterations."""


@dataclass(frozen=True, eq=False)
class PropagationModel(FittedModel):
    """This model holds only its settings, and spreads a task's given labels afresh each time."""

    settings: Settings

    def predict(self, task: Task) -> Floats:
        seeds = indicator(task.given, len(task.classes)).T.toarray()
        return shares(task.links.smooth(seeds, self.settings.damping, self.settings.steps) + 1e-12)


class Propagation(Labeller[Settings], NeedsLabels):
    """Label spreading labels nodes from the links and the given labels, and ignores features."""

    model_type = PropagationModel

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        model = PropagationModel(self.settings)
        return Outcome(task, model.predict(task), model)
