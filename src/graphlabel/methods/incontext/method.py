"""The methods that solve episodes, and so can label nodes, score links or complete texts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Arrays, Floats
from graphlabel.classes import UNKNOWN
from graphlabel.llm.protocols import TuningJob
from graphlabel.methods.base import Labeller, Method, Settings
from graphlabel.methods.incontext.episode import Episode, Solution
from graphlabel.methods.incontext.labels import node_episode, unsure_where_blind
from graphlabel.methods.incontext.links import PairEpisode
from graphlabel.methods.incontext.settings import Training
from graphlabel.methods.support import supporters
from graphlabel.methods.task import FittedModel, Outcome, Task
from graphlabel.run.evidence import Evidence


class LinkMethod(Method[Settings], ABC):
    """A link method scores pairs of nodes as links."""

    @abstractmethod
    def solve(self, episode: PairEpisode, asker: Asker | None) -> Solution:
        """Give each pair's probabilities of being apart and of being linked."""


class InContextMethod(Labeller[Settings], LinkMethod[Settings]):
    """An in-context method solves any episode. An answer changes only the item asked about."""

    @abstractmethod
    def solve(self, episode: Episode, asker: Asker | None) -> Solution:
        """Answer an episode's query items. The asker is None if there is no LLM."""

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        """Label every node, by solving the task as an episode."""
        episode = node_episode(task, annotator, getattr(self.settings, "prompt", "plain"))
        solution = self.solve(episode, annotator)
        beliefs = unsure_where_blind(task, episode, solution.beliefs)
        labels = np.where(task.given == UNKNOWN, beliefs.argmax(1), task.given)
        searched = episode.vectors if solution.embeddings is None else solution.embeddings
        cited = supporters(searched, labels, task.labelled)
        evidence = Evidence(embeddings=solution.embeddings, supporters=cited)
        model = NetworkModel(*solution.network, episode.centre) if solution.network else None
        return Outcome(task, beliefs, model, evidence, solution.diagnostics)


@runtime_checkable
class TunesLLM(Protocol):
    """A method of this kind fine-tunes a local LLM before it asks."""

    def tuning_job(self, episode: Episode, asker: Asker) -> TuningJob | None:
        """Give the examples to train on, or None if there are none."""


@dataclass(frozen=True, eq=False)
class NetworkModel(FittedModel):
    """This model is a trained graph network, which labels nodes with no LLM."""

    settings: Training
    gcn: bool
    weights: Arrays
    centre: Floats
    """This mean is subtracted from the nodes' vectors, as it was in training."""

    def predict(self, task: Task) -> Floats:
        from graphlabel.gnn.layers import restored
        from graphlabel.methods.incontext.network import Network

        episode = node_episode(task, None, "plain", self.centre)
        network = restored(Network(episode, self.settings, gcn=self.gcn), self.weights)
        return unsure_where_blind(task, episode, network.embed(episode.items)[1])
