"""Labelling as a quiz: an item is a node, and the examples are the labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.asker import Asker
from graphlabel.annotate.templates import ClassTemplate, PromptInputs
from graphlabel.arrays import Floats, centred, indicator, unit
from graphlabel.llm.protocols import NO_LLM, Question
from graphlabel.methods.incontext.episode import Contexts, Episode, Example
from graphlabel.methods.incontext.prompt import STYLES, Style, label_prompt
from graphlabel.methods.task import Task

_SHARPNESS = 10


@dataclass(kw_only=True)
class NodeEpisode(Episode):
    style: Style
    names: Floats | None
    """Each class's name, as a vector like the nodes'."""
    centre: Floats
    """The mean that was taken from the nodes' vectors."""
    annotator: Annotator | None

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        inputs = self.inputs
        prompt = label_prompt(
            inputs, self.style, inputs.texts[item], self.shown(examples), most_chars
        )
        return Question(inputs.ids[item], prompt, inputs.names)

    def ask(self, asker: Asker, contexts: Contexts) -> bool:
        assert self.annotator
        asker = self.annotator
        before = len(asker.answers.nodes)
        asker.ask(iter(contexts), len(contexts), _Template(self, contexts))
        nodes, scores = asker.answers.nodes[before:], asker.answers.scores[before:]
        self.said |= dict(zip(nodes.tolist(), scores, strict=True))
        return not asker.spent

    def first_guess(self) -> Floats:
        """Go by each class's name and mean example."""
        centres = indicator(self.truth, len(self.inputs.names)) @ self.vectors
        centres += 0 if self.names is None else self.names
        guesses: Floats = softmax(_SHARPNESS * self.vectors @ unit(centres).T, axis=1)
        return guesses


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


def node_episode(
    task: Task, annotator: Annotator | None, style: str, centre: Floats | None = None
) -> NodeEpisode:
    vectors, centre = centred(task.vectors, centre)
    unasked = PromptInputs([], task.texts, task.classes, False, None, NO_LLM)
    return NodeEpisode(
        edges=task.links.listed(),
        vectors=vectors,
        centre=centre,
        annotator=annotator,
        inputs=annotator.inputs if annotator else unasked,
        ends=np.arange(len(task.given))[:, None],
        truth=task.given,
        pool=task.labelled,
        training=np.array([node for node in task.labelled if task.texts[node]], np.int64),
        wanted=annotator.askable if annotator else np.zeros(0, np.int64),
        rng=np.random.default_rng(task.seed),
        progress=task.progress,
        style=STYLES[style],
        names=None if task.class_vectors is None else centred(task.class_vectors)[0],
    )


def unsure_where_blind(task: Task, episode: Episode, beliefs: Floats) -> Floats:
    present = np.asarray(episode.vectors.any(1, keepdims=True), np.float32)
    blind = task.links.smooth(present, 0.5, 2)[:, 0] == 0
    blind[list(episode.said)] = False
    beliefs[blind] = 1 / len(task.classes)
    return beliefs
