"""Label spreading (Zhou et al., 2004): what the links alone say, given some labels."""

from dataclasses import dataclass

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Floats, shares
from graphlabel.methods.task import Outcome, Task


@dataclass(frozen=True)
class Settings:
    damping: float = 0.9
    steps: int = 30


def propagation(task: Task, _: Annotator | None, settings: Settings) -> Outcome:
    return Outcome(apply(task, settings), {})


def apply(task: Task, settings: Settings) -> Floats:
    seeds = np.zeros((len(task.given), len(task.classes)), np.float32)
    seeds[task.labelled, task.given[task.labelled]] = 1
    return shares(task.links.smooth(seeds, settings.damping, settings.steps) + 1e-12)
