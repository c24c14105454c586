"""An open-world baseline from its name. All use OpenIMA's encoder, as in Table 1."""

from dataclasses import dataclass
from functools import partial

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats
from graphlabel.methods.openworld.settings import Training
from graphlabel.methods.settings import between
from graphlabel.methods.task import Outcome, Task

NAMES = (
    *("oodgat", "openwgl", "orca", "orca-zm", "simgcd", "openldn", "opencon", "opencon-kmeans"),
    *("infonce", "infonce-supcon", "infonce-supcon-ce", "openima"),
)


@dataclass(frozen=True)
class Settings(Training):
    width: int = between(1, default=128)
    heads: int = between(1, default=8)
    dropout: float = between(0, 0.95, default=0.5)


def open_world(name: str, task: Task, _: Annotator | None, settings: Settings) -> Outcome:
    from graphlabel.methods.baselines.openworld.objectives import OBJECTIVES, encoder
    from graphlabel.methods.openworld.outcome import conclude, prepare

    inputs, trainer = prepare(
        task,
        settings,
        partial(encoder, name, settings),
        lambda problem, experts, random: OBJECTIVES[name](problem, settings, experts, random),
    )
    return conclude(task, inputs, trainer, trainer.fit(task.progress), None)


def apply(name: str, task: Task, settings: Settings) -> Floats:
    from graphlabel.methods.baselines.openworld.objectives import encoder
    from graphlabel.methods.openworld.outcome import applied

    return applied(task, partial(encoder, name, settings))
