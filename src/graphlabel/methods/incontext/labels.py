"""Labelling as a quiz: an item is a node, and the examples are the labelled ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.asker import Asker
from graphlabel.annotate.forms import ClassForm, Sheet
from graphlabel.arrays import Floats, Ints, centred
from graphlabel.classes import UNKNOWN
from graphlabel.llm.protocols import NO_LLM, Question
from graphlabel.methods.incontext.prompt import STYLES, Style, label_prompt
from graphlabel.methods.incontext.quiz import Contexts, Example, Quiz, Solution
from graphlabel.methods.incontext.settings import Training
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Outcome, Task
from graphlabel.result import Evidence

Solver = Callable[[Any, Asker | None, Any], Solution]


@dataclass(kw_only=True)
class NodeQuiz(Quiz):
    style: Style
    names: Floats | None
    """Each class's name, as a vector like the nodes'."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        sheet = self.sheet
        prompt = label_prompt(
            sheet, self.style, sheet.texts[item], self.shown(examples), most_chars
        )
        return Question(sheet.ids[item], prompt, sheet.names)

    def ask(self, asker: Asker, contexts: Contexts) -> bool:
        assert isinstance(asker, Annotator)
        before = len(asker.answers.nodes)
        asker.ask(iter(contexts), len(contexts), _Form(self, contexts))
        nodes, scores = asker.answers.nodes[before:], asker.answers.scores[before:]
        self.said |= dict(zip(nodes.tolist(), scores, strict=True))
        return not asker.spent


class _Form:
    by_text = False

    def __init__(self, quiz: NodeQuiz, contexts: Contexts) -> None:
        self._quiz, self._contexts, self.read = quiz, contexts, ClassForm(quiz.sheet).read

    def question(self, node: int) -> Question:
        return self._quiz.question(node, self._contexts[node], self._quiz.sheet.traits.text_chars)


def node_quiz(task: Task, annotator: Annotator | None, style: str) -> NodeQuiz:
    unasked = Sheet([], task.texts, task.classes, False, None, NO_LLM)
    return NodeQuiz(
        edges=task.links.listed(),
        vectors=task.centred("centre", task.vectors),
        sheet=annotator.sheet if annotator else unasked,
        ends=np.arange(len(task.given))[:, None],
        truth=task.given,
        pool=task.labelled,
        practice=np.array([node for node in task.labelled if task.texts[node]], np.int64),
        wanted=annotator.askable if annotator else np.zeros(0, np.int64),
        rng=np.random.default_rng(task.seed),
        progress=task.progress,
        style=STYLES[style],
        names=None if task.names is None else centred(task.names)[0],
    )


def label_by(solve: Solver, task: Task, annotator: Annotator | None, settings: Any) -> Outcome:
    quiz = node_quiz(task, annotator, getattr(settings, "prompt", "plain"))
    solution = solve(quiz, annotator, settings)
    beliefs = _unsure_where_blind(task, quiz, solution.beliefs)
    labels: Ints = np.where(task.given == UNKNOWN, beliefs.argmax(1), task.given)
    places = solution.model.get("places", quiz.vectors)
    evidence = Evidence(supporters(places, labels, task.labelled))
    return Outcome(beliefs, solution.model, solution.learned, (), evidence)


def apply_network(task: Task, settings: Training) -> Floats:
    from graphlabel.gnn.layers import restored
    from graphlabel.methods.incontext.network import Network

    quiz = node_quiz(task, None, "plain")
    network = restored(Network(quiz, settings), task.model, "network.")
    return _unsure_where_blind(task, quiz, network.survey(np.arange(len(quiz.ends)))[1])


def _unsure_where_blind(task: Task, quiz: Quiz, beliefs: Floats) -> Floats:
    present = np.asarray(quiz.vectors.any(1, keepdims=True), np.float32)
    blind = task.links.smooth(present, 0.5, 2)[:, 0] == 0
    blind[list(quiz.said)] = False
    beliefs[blind] = 1 / len(task.classes)
    return beliefs
