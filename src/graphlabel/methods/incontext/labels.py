"""Node labelling as an episode: an item is a node, and the examples are the labelled ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.asker import Asker
from graphlabel.annotate.templates import ClassTemplate, PromptInputs
from graphlabel.arrays import Floats, centred, indicator, unit
from graphlabel.llm.protocols import NO_LLM, Question, Reply
from graphlabel.methods.incontext.episode import Contexts, Episode, Example
from graphlabel.methods.incontext.prompt import STYLES, Style, label_prompt
from graphlabel.methods.task import Task

_SHARPNESS = 10


@dataclass(kw_only=True)
class NodeEpisode(Episode):
    """A node episode asks for the class of each query node."""

    style: Style
    names: Floats | None
    """Each class's name is encoded here as a vector like the nodes'."""
    centre: Floats
    """This mean was subtracted from the nodes' vectors."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        inputs, shown = self.inputs, self.shown(examples)
        prompt = label_prompt(inputs, self.style, inputs.texts[item], shown, most_chars)
        return Question(inputs.ids[item], prompt, inputs.names)

    def ask(self, asker: Asker, contexts: Contexts) -> bool:
        """Ask through the run's annotator, so that it records each node's answer too."""
        assert isinstance(asker, Annotator)
        before = len(asker.answers.nodes)
        asker.ask(iter(contexts), len(contexts), _Template(self, contexts))
        nodes, scores = asker.answers.nodes[before:], asker.answers.scores[before:]
        self.said |= dict(zip(nodes.tolist(), scores, strict=True))
        return not asker.spent

    def first_guess(self) -> Floats:
        """Guess each node's class by its similarity to each class's name and mean example."""
        centres = indicator(self.truth, len(self.inputs.names)) @ self.vectors
        centres += 0 if self.names is None else self.names
        guesses: Floats = softmax(_SHARPNESS * self.vectors @ unit(centres).T, axis=1)
        return guesses


@dataclass(frozen=True)
class _Template:
    """This prompt template asks about each node of an episode with that node's own examples."""

    episode: NodeEpisode
    contexts: Contexts
    by_text = False

    def question(self, node: int) -> Question:
        chars = self.episode.inputs.traits.text_chars
        return self.episode.question(node, self.contexts[node], chars)

    def read(self, reply: Reply) -> Floats | None:
        return ClassTemplate(self.episode.inputs).read(reply)


def node_episode(
    task: Task, annotator: Annotator | None, style: str, centre: Floats | None = None
) -> NodeEpisode:
    """Make the episode for a labelling task, with the prompt style that `style` names.

    `centre` is a saved model's mean vector, to subtract instead of these nodes' own.
    """
    vectors, centre = centred(task.vectors, centre)
    unasked = PromptInputs([], task.texts, task.classes, False, None, NO_LLM)
    return NodeEpisode(
        edges=task.links.listed(),
        vectors=vectors,
        centre=centre,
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
    """Make the probabilities uniform, in place, for the nodes about which nothing is known.

    Those have no answer from the LLM, and no features within two hops.
    """
    present = np.asarray(episode.vectors.any(1, keepdims=True), np.float32)
    blind = task.links.smooth(present, 0.5, 2)[:, 0] == 0
    blind[list(episode.said)] = False
    beliefs[blind] = 1 / len(task.classes)
    return beliefs
