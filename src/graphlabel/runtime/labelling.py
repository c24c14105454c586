"""One labelling from end to end: a graph to vectors, those to a method, its outcome to a run."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Bools, Floats, Ints, one_hot
from graphlabel.classes import UNKNOWN, Class, class_indices, first_of, label_sets
from graphlabel.encode.languages import has_foreign_letters
from graphlabel.errors import InputError, RunError
from graphlabel.graph.core import Graph
from graphlabel.graph.features import FeatureReducer
from graphlabel.graph.order import MOST_NODES, canonical_order
from graphlabel.graph.parts import subgraph
from graphlabel.hierarchy import Tree, is_hierarchy, parent_count
from graphlabel.llm.protocols import FREE
from graphlabel.methods.base import (
    AsksLLM,
    Discovers,
    Labeller,
    NeedsLabels,
    ReadsSoftTokens,
    SeeksAgreement,
    TakesStructure,
)
from graphlabel.methods.task import Outcome, Task
from graphlabel.run.data import Encoding, Run
from graphlabel.run.label_sets import LabelSets
from graphlabel.run.record import RunRecord, Usage
from graphlabel.run.verdicts import OFF_THE_LIST
from graphlabel.runtime import checks, dry_run
from graphlabel.runtime.languages import lower_confidence
from graphlabel.runtime.resources import Resources
from graphlabel.runtime.session import Session
from graphlabel.validation import check_number

_QUESTIONS_PER_CLASS = 20


@dataclass(frozen=True)
class Request:
    """What is to be labelled, and how. The last four fields are the keywords of `label`."""

    graph: Graph
    classes: tuple[Class, ...]
    shareable: Bools
    """Whether each node's text may reach the LLM."""
    discover: bool
    num_classes: int | None
    min_confidence: float
    agreement: float | None

    @cached_property
    def sets(self) -> Bools | None:
        return (
            label_sets(self.classes, self.graph.labels) if self.graph.columns.multi_label else None
        )

    @cached_property
    def given(self) -> Ints:
        return (
            class_indices(self.classes, self.graph.labels)
            if self.sets is None
            else first_of(self.sets)
        )

    @property
    def hierarchy(self) -> bool:
        return self.sets is None and is_hierarchy(item.name for item in self.classes)

    @property
    def _parents(self) -> int:
        return parent_count(self.classes) if self.hierarchy else 0

    @property
    def total_classes(self) -> int | None:
        """Give `num_classes` with a hierarchy's parents, which the user does not count."""
        return self.num_classes and self.num_classes + self._parents

    @property
    def default_questions(self) -> int:
        listed = len(self.classes) - self._parents
        return _QUESTIONS_PER_CLASS * (self.num_classes or listed + 2 * self.discover)

    @property
    def open_ended(self) -> bool:
        """Whether there may be classes that are not listed."""
        return self.discover and self.total_classes != len(self.classes)

    def take(self, nodes: Ints) -> "Request":
        return replace(self, graph=subgraph(self.graph, nodes), shareable=self.shareable[nodes])


def label_nodes(request: Request, session: Session[Labeller[Any]]) -> Run:
    """Label the nodes in a canonical order, so that no random choice depends on the file's."""
    if len(request.graph) > MOST_NODES:
        return _label(request, session)
    order = canonical_order(request.graph)
    return _label(request.take(order), session).take(np.argsort(order))


def estimate_labelling(request: Request, resources: Resources[Labeller[Any]]) -> dry_run.Estimate:
    """Do a dry run. Its answers are made up, so it uses the whole budget and tests no agreement."""
    part = replace(request.take(dry_run.sampled(request.given)), agreement=None)
    return dry_run.estimate(partial(label_nodes, part), resources, request.graph, part.graph)


def check_agreement(request: Request, resources: Resources[Labeller[Any]], capped: bool) -> None:
    """Refuse an agreement that cannot be tested. Unless `capped`, lift a free LLM's default cap."""
    check_number("--agreement", request.agreement, least=0.001, most=1)
    if not isinstance(resources.method, SeeksAgreement):
        raise InputError("Only --method auto can ask until an --agreement is reached.")
    if not resources.llm:
        raise InputError("--agreement is with an LLM: name one with --llm.")
    if request.discover:
        raise InputError(
            "--agreement cannot be tested on classes that the LLM was never offered: discover "
            "them first, then pass that run's classes.csv as --classes."
        )
    if not capped and resources.traits.price is FREE:
        resources.budget.questions = math.inf


def _fit_call(
    method: Labeller[Any], request: Request
) -> Callable[[Task, Annotator | None], Outcome]:
    """Find the call that does what is asked, or say why the method cannot."""
    structure = {
        "--multi-label": request.sets is not None,
        "--attributes": request.graph.attributes,
        "a hierarchy of classes, as ' > ' in their names asks for": request.hierarchy,
    }
    if (asked := [x for x, used in structure.items() if used]) and not isinstance(
        method, TakesStructure
    ):
        raise InputError(f"--method {method.name} cannot take {asked[0]}: use auto.")
    if request.sets is not None and (request.discover or request.agreement):
        raise InputError(
            "--multi-label cannot be combined with --discover or --agreement: leave one out."
        )
    if request.discover and not isinstance(method, Discovers):
        raise InputError(f"--method {method.name} finds no new classes: use auto to discover them.")
    if isinstance(method, NeedsLabels):
        method.check_labels(request.given)
    if request.agreement and isinstance(method, SeeksAgreement):
        return partial(method.fit_until_agreed, share=request.agreement)
    if request.open_ended and isinstance(method, Discovers):
        return partial(method.discover, total=request.total_classes)
    return method.fit


def _label(request: Request, session: Session[Labeller[Any]]) -> Run:
    graph, classes, given, method = request.graph, request.classes, request.given, session.method
    fit, annotator, resources = _fit_call(method, request), None, session.resources
    if isinstance(method, AsksLLM):
        soft = isinstance(method, ReadsSoftTokens) and method.uses_soft_tokens(given, len(classes))
        inputs = session.prompt_inputs(graph, classes, request.open_ended)
        annotator = session.annotator(inputs, request.shareable, method.askable(given), soft)
    checks.check_evidence(graph, classes, can_ask=bool(annotator and not annotator.spent))
    features = session.features(graph)
    if resources.encoder:
        texts, none = [item.text for item in classes], np.zeros((0, features.shape[1]), np.float32)
        encoding = Encoding(FeatureReducer(), session.encode(texts) if texts else none)
    else:
        encoding = Encoding(FeatureReducer.fit(features, resources.seed))
    task = Task(
        replace(graph, features=features, loose=None),
        encoding,
        classes,
        given,
        resources.seed,
        progress=resources.progress,
        encode=session.encode if resources.encoder else None,
        fit_topics=session.fit_topics,
        sets=request.sets,
        hierarchy=request.hierarchy,
    )
    outcome = fit(task, annotator)
    if annotator and not len(outcome.evidence.answers.nodes):
        outcome = replace(outcome, evidence=replace(outcome.evidence, answers=annotator.answers))
    record = replace(
        session.record(graph, outcome.diagnostics),
        discover=request.open_ended,
        num_classes=request.num_classes,
        min_confidence=request.min_confidence,
        agreement=request.agreement,
        hierarchy=request.hierarchy,
    )
    return as_run(outcome, record, session.usage, session.seconds())


def as_run(outcome: Outcome, record: RunRecord, usage: Usage, seconds: dict[str, float]) -> Run:
    """Make an outcome a run, in which every given label has the probability 1."""
    task, probabilities = outcome.task, outcome.probabilities
    if not np.isfinite(probabilities).all():
        raise RunError(
            "The fit gave no finite probabilities: go back to the method's usual settings."
        )
    choices = outcome.evidence.answers.by_node(len(task.given))
    classes, sets = (*task.classes, *outcome.new_classes), None
    if task.sets is not None and outcome.thresholds is not None:
        answers, answered = outcome.evidence.answers, np.zeros_like(task.sets)
        if len(answers.nodes):
            answered[answers.nodes] = answers.named[:, : len(classes)]
        sets = LabelSets(task.sets, answered, outcome.thresholds)
    if record.unread and record.diagnostics.confidence_checked_on in (None, "nothing"):
        lower_confidence(
            probabilities, has_foreign_letters(task.texts) & (choices == UNKNOWN), sets
        )
    make_certain(probabilities, task.given, sets, Tree.of(classes) if task.hierarchy else None)
    return Run(
        ids=task.graph.ids,
        classes=classes,
        probabilities=probabilities,
        given=task.given,
        answers=np.where(choices < len(task.classes), choices, OFF_THE_LIST),
        evidence=outcome.evidence,
        record=record,
        usage=usage,
        seconds=seconds,
        encoding=task.encoding,
        model=outcome.model,
        graph=task.graph,
        sets=sets,
    )


def make_certain(chances: Floats, given: Ints, sets: LabelSets | None, tree: Tree | None) -> None:
    """Give each given label the probability 1, in place. One at a parent leaves the rest open."""
    labelled = np.flatnonzero(given != UNKNOWN)
    if sets:
        chances[labelled] = sets.given[labelled]
    elif tree:
        chances[labelled] = tree.within(chances[labelled], given[labelled])
    else:
        chances[labelled] = one_hot(given[labelled], chances.shape[1])
