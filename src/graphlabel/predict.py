"""New nodes joined to a run's graph, and labelled by its model as it is."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphlabel.annotate import merging
from graphlabel.annotate.shortlist import offering
from graphlabel.annotate.templates import ClassTemplate
from graphlabel.arrays import Bools, Floats, Ints, indicator, shares, unit
from graphlabel.classes import UNKNOWN, first_of, names_in
from graphlabel.errors import InputError
from graphlabel.evaluation.outliers import find_outliers
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import locate
from graphlabel.graph.parts import joined
from graphlabel.graph.table import column_key, examples
from graphlabel.methods.base import AsksLLM, Method
from graphlabel.methods.registry import check_installed
from graphlabel.methods.settings import MethodSettings
from graphlabel.methods.support import supporters
from graphlabel.methods.task import FittedModel, Outcome, Task
from graphlabel.review.replay import Replay
from graphlabel.run.data import Run
from graphlabel.run.evidence import Answers, Evidence
from graphlabel.run.saved_nodes import OPENING, SavedNodes
from graphlabel.runtime import dry_run
from graphlabel.runtime.encoders import EncoderSpec, check_encoder, saved_encoder
from graphlabel.runtime.labelling import as_run
from graphlabel.runtime.plausibility import with_listed_signs
from graphlabel.runtime.resources import Resources
from graphlabel.runtime.session import Session

log = logging.getLogger(__name__)


class LeastCertainFirst(Method[MethodSettings], AsksLLM):
    """How a prediction uses an LLM: it asks about the least certain of the new nodes."""


class Prediction:
    """The labelling of some new nodes from a run. Making it checks that this can be done."""

    def __init__(self, run: Run, new: Graph) -> None:
        if run.record.predicted:
            raise InputError(
                "This run is itself a prediction: predict from the run that it came from."
            )
        if new.several_labels and not run.sets:
            raise InputError(new.several_labels)
        wanted, found = list(run.require_graph().attributes), set(map(column_key, new.attributes))
        if lacking := [name for name in wanted if column_key(name) not in found]:
            raise InputError(
                f"The run has the attributes {examples(lacking)}, which the new nodes lack: give "
                "them those columns, blank where unknown."
            )
        new = with_listed_signs(new, (item.name for item in run.classes))
        new = replace(new, columns=replace(new.columns, multi_label=bool(run.sets)))
        self._run, self._old, self._new = run, run.require_graph(), new
        self._fitted = run if run.class_map is None else run.original
        if not isinstance(self._fitted.model, FittedModel):
            raise InputError(
                f"--method {run.record.method} learns no model: label again with auto."
            )
        check_installed(self._fitted.record.method)
        self._model, self._label_sets = self._fitted.model, _given_labels(run, new)
        self._labels = first_of(self._label_sets)
        self._endings = run.tree.endings(run.given) if run.tree else None

    def encoder(self, passed: EncoderSpec) -> EncoderSpec:
        """Give the encoder for the new nodes, which must have features only if the run had."""
        assert self._old.features is not None
        features, width = self._new.features, self._old.features.shape[1]
        if self._run.record.encoder is None:
            if features is None or features.shape[1] != width:
                raise InputError(
                    f"The run used {width:,} features: give the new nodes' with --features."
                )
            return passed
        if features is not None:
            raise InputError("The run encoded the nodes' text: leave out --features.")
        return saved_encoder(self._run.record, passed)

    def estimate(self, resources: Resources[LeastCertainFirst]) -> dry_run.Estimate:
        level = np.ones((len(self._new), len(self._run.classes)))
        return dry_run.estimate(partial(self._ask, shares(level)), resources, self._new)

    def run(self, session: Session[LeastCertainFirst], min_confidence: float) -> Run:
        """Give a run of the new nodes alone."""
        run, old, new, by_text = self._run, self._old, self._new, bool(session.resources.encoder)
        if by_text:
            check_encoder(session.encode, old)
        encoded = replace(new, features=session.features(new))
        graph, rows = joined(old, _told_apart(old, encoded, by_text))
        changed = _changed(old, graph, rows, by_text)
        given = _padded(run.given, len(graph))
        given[changed] = UNKNOWN
        given[rows[self._labels >= 0]] = self._labels[self._labels >= 0]
        task = Task(graph, run.encoding, run.classes, given, seed=0, hierarchy=bool(run.tree))
        if run.sets:
            sets = np.pad(run.sets.given, [(0, len(graph) - len(old)), (0, 0)])
            sets[changed] = False
            sets[rows[self._labels >= 0]] = self._label_sets[self._labels >= 0]
            task = replace(task, sets=sets)
        chances = self._apply_model(task, session)
        outliers, disputed = np.zeros((2, len(graph)), bool)
        # What the LLM said of a saved node still holds while its text does.
        asked = np.setdiff1d(np.flatnonzero(run.answers != UNKNOWN), changed)
        chances[asked] = run.probabilities[asked]
        if run.evidence.disputed is not None:
            disputed[asked] = run.evidence.disputed[asked]
        fresh = np.flatnonzero(given[len(old) :] == UNKNOWN) + len(old)
        outliers[fresh] = find_outliers(task.vectors, run.probabilities.argmax(1), fresh)
        even = np.ones(chances.shape[1]) if self._endings is None else self._endings
        chances[outliers] = (chances[outliers] + even / even.sum()) / 2

        answers, merged, doubted = self._ask(chances[rows], session)
        answers = replace(answers, nodes=rows[answers.nodes])
        chances[answers.nodes], disputed[answers.nodes] = merged, doubted
        labels = np.where(given == UNKNOWN, chances.argmax(1), given)
        cited = supporters(unit(task.vectors), labels, task.labelled)
        evidence = Evidence(answers=answers, supporters=cited, outliers=outliers, disputed=disputed)
        record = replace(
            session.record(new, run.record.diagnostics),
            constants=run.record.constants,
            discover=run.record.discover,
            min_confidence=min_confidence,
            hierarchy=run.record.hierarchy,
            predicted=True,
        )
        outcome = Outcome(
            task, chances, None, evidence, thresholds=run.sets.thresholds if run.sets else None
        )
        whole = as_run(outcome, record, session.usage, session.seconds())
        earlier = np.setdiff1d(asked, answers.nodes)
        whole.answers[earlier] = run.answers[earlier]
        if run.sets and whole.sets:
            whole.sets.answered[earlier] = run.sets.answered[earlier]
        edges = graph.adjacency[rows].tocoo()
        others = np.setdiff1d(np.r_[cited[rows].ravel(), edges.col], np.r_[rows, UNKNOWN])
        made = replace(whole.take(rows, others), saved=_saved_nodes(run, others, edges))
        own = replace(made.require_graph(), ids=new.ids, typed_ids=new.typed_ids, table=new.table)
        return replace(made, ids=new.ids, graph=own)

    def _apply_model(self, task: Task, session: Session[LeastCertainFirst]) -> Floats:
        """Give the model's probabilities, with any class changes that it was not refitted to."""
        fitted, class_map = self._fitted, self._run.class_map
        if class_map is None:
            return np.array(session.call(self._model.predict, task))
        before = replace(task, classes=fitted.classes, given=_padded(fitted.given, len(task.given)))
        chances = session.call(self._model.predict, before)
        return shares(chances @ indicator(class_map, len(task.classes)).T + 1e-9)

    def _ask(
        self, chances: Floats, session: Session[LeastCertainFirst]
    ) -> tuple[Answers, Floats, Bools]:
        """Give the answers about new nodes, those nodes' new chances, and which are disputed.

        An answer stands, unless the model is small or the run showed that it is better overruled.
        """
        record, inputs = self._run.record, session.prompt_inputs(self._new, self._run.classes)
        annotator = session.annotator(inputs, np.ones(len(chances), bool), self._labels < 0)
        if annotator and not annotator.spent:
            nodes = annotator.askable
            order = map(int, nodes[np.argsort(chances[nodes].max(1), kind="stable")])
            offer = offering(inputs.choices, self._endings, chances.__getitem__)
            annotator.ask(order, len(nodes), ClassTemplate(inputs, rated=True, offer=offer))
        answers = annotator.answers_with_copies if annotator else Answers.none(chances.shape[1])
        untold, traits = chances[answers.nodes], inputs.traits
        overruled = traits.small or (traits.name == record.llm and record.diagnostics.overruling)
        if sets := self._run.sets:
            merged = merging.merged_sets(untold, answers, sets.thresholds, stand=not overruled)
            return answers, merged, merging.disputes_sets(untold, answers)
        choices = answers.scores.argmax(1)
        named = merging.named_classes(choices, chances.shape[1], self._run.tree, self._endings)
        if overruled and len(untold):
            said = merging.shared_under_parents(np.exp(answers.scores), named, untold)
            merged = merging.weighed_against(untold, said, shared=0)
        else:
            right = merging.chance_right(
                untold, named, merging.sureness(answers), merging.USUAL_ACCURACY
            )
            merged = merging.standing(untold, named, right)
        return answers, merged, merging.disputes(untold, named)


def _saved_nodes(run: Run, nodes: Ints, edges: sparse.coo_array) -> SavedNodes:
    """Keep what a report shows of these sorted nodes of the run. `edges` are the new nodes'."""
    texts, is_to_saved = run.require_graph().texts, np.isin(edges.col, nodes)
    return SavedNodes(
        openings=[texts[node][:OPENING] for node in nodes.tolist()],
        labels=run.labels_of(nodes),
        links=np.c_[edges.row[is_to_saved], np.searchsorted(nodes, edges.col[is_to_saved])],
    )


def _given_labels(run: Run, new: Graph) -> Bools:
    """Mark each new node's given classes. A class's former name still means that class."""
    now, cells = Replay(run, run.record.corrections), pd.Series(new.labels, dtype="str")
    codes, distinct = pd.factorize(cells)
    names = [names_in(cell, multi_label=bool(run.sets)) for cell in distinct]
    if unknown := sorted({x for some in names for x in some if now.index(x) == UNKNOWN}):
        raise InputError(
            f"The new nodes have labels that the run has no class for ({examples(unknown)}): "
            "ignore them with --label none, or label the whole graph again."
        )
    marks = np.zeros((len(distinct), len(run.classes)), bool)
    for row, some in enumerate(names):
        marks[row, list(map(now.index, some))] = True
    return np.asarray(marks[codes])


def _padded(given: Ints, count: int) -> Ints:
    return np.pad(given, (0, count - len(given)), constant_values=UNKNOWN)


def _told_apart(old: Graph, new: Graph, by_text: bool) -> Graph:
    """Give passing ids to new nodes whose row numbers only happen to be the ids of other nodes."""
    is_numbered = new.typed_ids is not None and pd.api.types.is_integer_dtype(new.typed_ids)
    if new.columns.id or not is_numbered:
        return new
    saved = locate(old.ids, pd.Series(new.ids, dtype="str"))
    again, ids = np.flatnonzero(saved >= 0), [*new.ids]
    clashing = again[_differ(old, saved[again], new, again, by_text)]
    if len(clashing) and new.loose is not None:
        raise InputError(
            "The new nodes have no ids, and their edges cannot tell their row numbers from the ids "
            "of saved nodes: add an id column."
        )
    for node in clashing.tolist():
        ids[node] = f"\0{ids[node]}"
    return replace(new, ids=ids)


def _differ(first: Graph, these: Ints, second: Graph, those: Ints, by_text: bool) -> Bools:
    """Tell, for pairs of nodes in two graphs, whether their contents differ."""
    if by_text:
        pairs = zip(these.tolist(), those.tolist(), strict=True)
        return np.array([first.texts[a] != second.texts[b] for a, b in pairs], bool)
    features: list[Any] = [first.features, second.features]
    gaps = sparse.csr_array(features[0][these]) - sparse.csr_array(features[1][those])
    return np.asarray(gaps.count_nonzero(1) > 0)


def _changed(old: Graph, graph: Graph, rows: Ints, by_text: bool) -> Ints:
    """Find the saved nodes that come again with other content, and so lose their labels."""
    again = rows[rows < len(old)]
    differ = _differ(old, again, graph, again, by_text)
    if differ.any():
        log.warning(
            "%d new node(s) have a saved node's id and other content. They take its place and its "
            "edges: if they are other records, give them ids of their own.",
            differ.sum(),
        )
    return np.asarray(again[differ])
