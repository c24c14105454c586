"""A run with a person's decisions in it: learned from by `auto`'s model, or only laid over it."""

import logging
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphlabel.annotate.annotator import Answers
from graphlabel.api.decisions import about_node, decided
from graphlabel.api.evaluation import label_table, truth_by_id
from graphlabel.api.labelling import fitted
from graphlabel.api.methods import saved_method
from graphlabel.api.result import Result
from graphlabel.arrays import indicator, shares
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.propagate import Links
from graphlabel.graph.ids import require_nodes
from graphlabel.graph.table import Table
from graphlabel.methods.auto.discovery.search import members_weight
from graphlabel.methods.auto.model import saved_members
from graphlabel.methods.auto.refit import Refitter
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.task import Task
from graphlabel.result import OFF_THE_LIST, Evidence
from graphlabel.store.corrections import Decision

log = logging.getLogger(__name__)


def decisions_from(result: Result, labels: Any) -> list[Decision]:
    """In a labels.csv, only the rows whose label was changed are corrections."""
    table = label_table(labels, None, None)
    if {"label", "best_guess", "source"} <= set(table.columns):
        changed = (table.text("label") != table.text("best_guess")).to_numpy()
        table = Table(table.name, table.frame[changed])
    known = truth_by_id(table, None, None)
    if known.empty:
        raise InputError(f"{table.name} has no corrections: give an id and a new label in a row.")
    log.info("%s has %d correction(s).", table.name, len(known))
    nodes = require_nodes(result.ids, known.index, table.name)
    return [about_node(result, node, label) for node, label in zip(nodes, known, strict=True)]


class Reviser:
    """Always starts from the run without corrections, so any decision can be undone."""

    def __init__(self, result: Result) -> None:
        self.first = first = result.unreviewed or result
        self.can_learn = bool(first.graph) and "predicted" not in first.settings
        self._auto = first.settings["method"] == "auto"
        self._settings = saved_method(first.settings).settings if self._auto else Settings()

    def revised(self, decisions: list[Decision], *, learn: bool = True) -> Result:
        first = replace(self.first, saved_decisions=None)
        if not decisions:
            return first
        change = decided(first, decisions)
        if change.passed_over:
            log.warning(
                "%d of the %d corrections are about other nodes or classes, and are passed over.",
                change.passed_over,
                len(decisions),
            )
        given = np.append(change.moves, UNKNOWN)[first.given]
        given[list(change.labels)] = list(change.labels.values())
        merge = indicator(change.moves, len(change.classes)).T.toarray()
        settings = first.settings | {"corrections": decisions}
        if learn and self.can_learn:
            task, outcome, answers = self._refitter(change.classes, given, merge)
            fields = fitted(task, outcome, answers)
            settings |= {"method": "auto", "auto": asdict(self._settings) | outcome.learned}
        else:
            chances = shares(first.probabilities @ merge + 1e-9)
            chances[given != UNKNOWN] = np.eye(len(change.classes))[given[given != UNKNOWN]]
            fields = {
                "classes": change.classes,
                "probabilities": chances,
                "given": given,
                "evidence": Evidence(first.evidence.supporters, strange=first.evidence.strange),
                "model": first.model | {"moves": change.moves},
            }
        fields["answers"] = np.r_[change.moves, OFF_THE_LIST, UNKNOWN][first.answers]
        return replace(first, **fields, settings=settings, unreviewed=first)

    def prepare(self) -> object:
        """Do the slow part of a first refit ahead of time."""
        return self.can_learn and self._refitter

    @cached_property
    def _refitter(self) -> Refitter:
        first, graph, evidence = self.first, self.first.graph, self.first.evidence
        assert graph
        assert graph.features is not None
        assert evidence.asked is not None
        assert evidence.said is not None
        task = Task(
            Links(graph.adjacency, graph.groups),
            graph.texts,
            graph.features,
            first.model.get("names"),
            tuple(item for item in first.classes if not item.new),
            first.given,
            first.settings["seed"],
            model={k: x for k, x in first.model.items() if k.startswith(("words.", "features."))},
        )
        members = saved_members(first.model, len(first.classes))
        if not self._auto and len(first.classes) > len(task.classes):
            members = Examples.of(first.probabilities.argmax(1), len(first.classes), 1)
            members = replace(members, weights=members_weight(first.probabilities, self._settings))
        return Refitter(task, Answers(evidence.asked, evidence.said), members, self._settings)
