"""The open-world baselines as labelling methods. All use OpenIMA's encoder (LANO's Table 1)."""

from dataclasses import dataclass, replace
from functools import partial

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats
from graphlabel.methods.base import Discovers, Labeller, NeedsLabels
from graphlabel.methods.baselines.openworld.settings import Settings
from graphlabel.methods.openworld.readout import Classifier
from graphlabel.methods.task import FittedModel, Outcome, Task

NAMES = (
    *("oodgat", "openwgl", "orca", "orca-zm", "simgcd", "openldn", "opencon", "opencon-kmeans"),
    *("infonce", "infonce-supcon", "infonce-supcon-ce", "openima"),
)


@dataclass(frozen=True, eq=False)
class BaselineModel(FittedModel):
    """A trained open-world baseline is saved as its name, its settings and its classifier."""

    name: str
    settings: Settings
    classifier: Classifier

    def predict(self, task: Task) -> Floats:
        from graphlabel.methods.baselines.openworld.objectives import encoder
        from graphlabel.methods.openworld.outcome import classify

        return classify(task, self.classifier, partial(encoder, self.name, self.settings))


class OpenWorldBaseline(Labeller[Settings], NeedsLabels, Discovers):
    """An open-world baseline trains the objective that has its name, and asks no LLM."""

    model_type = BaselineModel

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        from graphlabel.methods.baselines.openworld.objectives import OBJECTIVES, encoder
        from graphlabel.methods.openworld.outcome import conclude, prepare

        build = partial(encoder, self.name, self.settings)
        inputs, trainer = prepare(task, self.settings, build, OBJECTIVES[self.name])
        outcome, classifier = conclude(task, inputs, trainer, trainer.fit(task.progress), None)
        return replace(outcome, model=BaselineModel(self.name, self.settings, classifier))
