"""Labelling as a quiz: an item is a node, and the examples are the labelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.asker import Asker
from graphlabel.annotate.templates import ClassTemplate, PromptInputs
from graphlabel.arrays import Floats, Ints, centred
from graphlabel.classes import UNKNOWN
from graphlabel.llm.protocols import NO_LLM, Question
from graphlabel.methods.incontext.episode import Contexts, Episode, Example, Solution
from graphlabel.methods.incontext.prompt import STYLES, Style, label_prompt
from graphlabel.methods.incontext.settings import Training
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Outcome, Task
from graphlabel.result import Evidence

Solver = Callable[[Any, Asker | None, Any], Solution]


@dataclass(kw_only=True)
class NodeEpisode(Episode):
    style: Style
    names: Floats | None
    """Each class's name, as a vector like the nodes'."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        inputs = self.inputs
        prompt = label_prompt(
            inputs, self.style, inputs.texts[item], self.shown(examples), most_chars
        )
        return Question(inputs.ids[item], prompt, inputs.names)

    def ask(self, asker: Asker, contexts: Contexts) -> bool:
        assert isinstance(asker, Annotator)
        before = len(asker.answers.nodes)
        asker.ask(iter(contexts), len(contexts), _Template(self, contexts))
        nodes, scores = asker.answers.nodes[before:], asker.answers.scores[before:]
        self.said |= dict(zip(nodes.tolist(), scores, strict=True))
        return not asker.spent


class _Template:
    by_text = False

    def __init__(self, episode: NodeEpisode, contexts: Contexts) -> None:
        self._episode, self._contexts, self.read = (
            episode,
            contexts,
            ClassTemplate(episode.inputs).read,
        )

    def question(self, node: int) -> Question:
        return self._episode.question(
            node, self._contexts[node], self._episode.inputs.traits.text_chars
        )


def node_episode(task: Task, annotator: Annotator | None, style: str) -> NodeEpisode:
    unasked = PromptInputs([], task.texts, task.classes, False, None, NO_LLM)
    return NodeEpisode(
        edges=task.links.listed(),
        vectors=task.centred("centre", task.vectors),
        inputs=annotator.inputs if annotator else unasked,
        ends=np.arange(len(task.given))[:, None],
        truth=task.given,
        pool=task.labelled,
        training=np.array([node for node in task.labelled if task.texts[node]], np.int64),
        wanted=annotator.askable if annotator else np.zeros(0, np.int64),
        rng=np.random.default_rng(task.seed),
        progress=task.progress,
        style=STYLES[style],
        names=None if task.names is None else centred(task.names)[0],
    )


def label_by(solve: Solver, task: Task, annotator: Annotator | None, settings: Any) -> Outcome:
    episode = node_episode(task, annotator, getattr(settings, "prompt", "plain"))
    solution = solve(episode, annotator, settings)
    beliefs = _unsure_where_blind(task, episode, solution.beliefs)
    labels: Ints = np.where(task.given == UNKNOWN, beliefs.argmax(1), task.given)
    embeddings = solution.model.get("places", episode.vectors)
    evidence = Evidence(supporters(embeddings, labels, task.labelled))
    return Outcome(beliefs, solution.model, solution.learned, (), evidence)


def apply_network(task: Task, settings: Training) -> Floats:
    from graphlabel.gnn.layers import restored
    from graphlabel.methods.incontext.network import Network

    episode = node_episode(task, None, "plain")
    network = restored(Network(episode, settings), task.model, "network.")
    return _unsure_where_blind(task, episode, network.embed(np.arange(len(episode.ends)))[1])


def _unsure_where_blind(task: Task, episode: Episode, beliefs: Floats) -> Floats:
    present = np.asarray(episode.vectors.any(1, keepdims=True), np.float32)
    blind = task.links.smooth(present, 0.5, 2)[:, 0] == 0
    blind[list(episode.said)] = False
    beliefs[blind] = 1 / len(task.classes)
    return beliefs
