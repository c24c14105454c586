"""A run with a person's decisions in it, learned from by `auto`'s model with no LLM."""

import logging
import zlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from graphlabel.annotate.annotator import Answers
from graphlabel.api.evaluation import truth_by_id
from graphlabel.api.labelling import fitted
from graphlabel.api.methods import saved_method
from graphlabel.api.result import Result
from graphlabel.arrays import Floats, Ints, indicator, shares, unit
from graphlabel.classes import UNKNOWN, Class, name_key
from graphlabel.gnn.propagate import Links
from graphlabel.graph.ids import locate, require_nodes
from graphlabel.methods.auto.discovery.search import members_weight
from graphlabel.methods.auto.method import further_by_answers, refit
from graphlabel.methods.auto.model import saved_members
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.auto.views import Views, build_views, smoothed_further
from graphlabel.methods.task import Task
from graphlabel.result import OFF_THE_LIST, Evidence
from graphlabel.store.corrections import Decision

log = logging.getLogger(__name__)


def about_node(result: Result, node: int, label: str) -> Decision:
    return {"node": result.ids[node], "label": label, "text": _text_mark(result, node)}


def decisions_from(result: Result, labels: Any) -> list[Decision]:
    known = truth_by_id(labels, None, None)
    nodes = require_nodes(result.ids, known.index, "The table of corrections")
    return [about_node(result, node, label) for node, label in zip(nodes, known, strict=True)]


def _text_mark(result: Result, node: int) -> str:
    return f"{zlib.crc32(result.graph.texts[node].encode()) if result.graph else 0:08x}"


@dataclass(frozen=True)
class Decided:
    classes: tuple[Class, ...]
    moves: Ints
    """Where each of the run's classes went; -1 if it was dismissed."""
    labels: dict[int, int]
    """Each decided node's class."""


def decided(result: Result, decisions: list[Decision]) -> Decided:
    """A decision on a node of another text and an unknown class is about some other graph."""
    classes: list[Class] = [*result.classes]
    live = {name_key(item.name): index for index, item in enumerate(classes)}
    fate, labels = np.arange(len(classes)), {}
    nodes = locate(result.ids, pd.Series([x.get("node", "") for x in decisions], dtype="str"))
    for node, decision in zip(nodes.tolist(), decisions, strict=True):
        if "label" in decision:
            key = name_key(decision["label"])
            if node < 0 or (key not in live and decision["text"] != _text_mark(result, node)):
                continue
            if key not in live:
                live[key], fate = len(classes), np.append(fate, len(classes))
                classes.append(Class(decision["label"]))
            labels[node] = live[key]
        elif (key := name_key(decision.get("rename") or decision["dismiss"])) in live:
            if "to" in decision:
                index = live.pop(key)
                fate[fate == index] = target = live.setdefault(name_key(decision["to"]), index)
                classes[target] = replace(classes[target], name=decision["to"])
            elif len(live) > 1:
                fate[fate == live.pop(key)] = UNKNOWN
    kept = sorted(live.values())
    fate = np.where(fate == UNKNOWN, UNKNOWN, np.searchsorted(kept, fate))
    return Decided(
        tuple(classes[index] for index in kept),
        fate[: len(result.classes)],
        {node: int(fate[index]) for node, index in labels.items() if fate[index] != UNKNOWN},
    )


class Reviser:
    """Always starts from the run without corrections, so any decision can be undone."""

    def __init__(self, result: Result) -> None:
        self.first = first = result.unreviewed or result
        self.can_learn = bool(first.graph) and "predicted" not in first.settings
        self._auto = first.settings["method"] == "auto"

    def revised(self, decisions: list[Decision], *, learn: bool = True) -> Result:
        first = self.first
        if not decisions:
            return first
        change = decided(first, decisions)
        given = np.append(change.moves, UNKNOWN)[first.given]
        given[list(change.labels)] = list(change.labels.values())
        merge = indicator(change.moves, len(change.classes)).T.toarray()
        settings = first.settings | {"corrections": decisions}
        if learn and self.can_learn:
            fields, learned = self._refitted(change, given, merge)
            settings |= {"method": "auto", "auto": asdict(self._settings) | learned}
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
        log.info("%d correction(s) are applied.", len(decisions))
        answers = np.r_[change.moves, OFF_THE_LIST, UNKNOWN][first.answers]
        return replace(first, **fields | {"answers": answers}, settings=settings, unreviewed=first)

    def _refitted(self, change: Decided, given: Ints, merge: Floats) -> tuple[dict[str, Any], Any]:
        views, answers, listed = self.views, self._answers, len(self._task.classes)
        task = replace(self._task, classes=change.classes, given=given, discover=False)
        views = replace(views, names=views.name_strength * unit((views.names @ merge[:listed]).T).T)
        if not len(self._task.labelled):
            labels = Examples.of(given, len(change.classes), self._settings.label_weight)
            views = smoothed_further(views, task, labels, self._settings)

        members = self._members
        targets = members.targets @ merge
        kept = targets.any(1) & (given[members.nodes] == UNKNOWN)
        members = Examples(members.nodes[kept], targets[kept], members.weights[kept])

        # An answer for a dismissed class, like "none of these", teaches no class.
        taught = merge[:listed].any(0)
        choices = np.pad(merge[:listed], [(0, answers.scores.shape[1] - listed), (0, 0)])
        choices = np.column_stack([choices, ~choices.any(1)])
        with np.errstate(divide="ignore"):
            scores = logsumexp(answers.scores[:, :, None], axis=1, b=choices)
        graded = np.isfinite(answers.scores).all(1, keepdims=True)
        scores = np.where(graded & np.isinf(scores), -99, scores)
        strangers = members.nodes[members.targets[:, ~taught].any(1)]
        useful = (given[answers.nodes] == UNKNOWN) & ~np.isin(answers.nodes, strangers)
        answers = Answers(answers.nodes[useful], scores[useful])
        outcome = refit(task, views, answers, members, self._settings)
        return fitted(task, outcome, answers), outcome.learned

    @cached_property
    def _settings(self) -> Settings:
        settings: Settings = (
            saved_method(self.first.settings).settings if self._auto else Settings()
        )
        return settings

    @cached_property
    def _task(self) -> Task:
        first, graph = self.first, self.first.graph
        assert graph
        assert graph.features is not None
        fitted_before = ("words.", "features.")
        return Task(
            Links(graph.adjacency, graph.groups),
            graph.texts,
            graph.features,
            first.model.get("names"),
            tuple(item for item in first.classes if not item.new),
            first.given,
            first.settings["seed"],
            model={name: x for name, x in first.model.items() if name.startswith(fitted_before)},
        )

    @cached_property
    def _answers(self) -> Answers:
        asked, said = self.first.evidence.asked, self.first.evidence.said
        assert asked is not None
        assert said is not None
        return Answers(asked, said)

    @cached_property
    def views(self) -> Views:
        """The slow part of a refit, which is done once."""
        views = build_views(self._task, self._settings)
        return further_by_answers(views, self._task, self._answers, self._settings)

    @cached_property
    def _members(self) -> Examples:
        first, classes = self.first, len(self.first.classes)
        if self._auto or classes == len(self._task.classes):
            return saved_members(first.model, classes)
        members = Examples.of(first.probabilities.argmax(1), classes, 1)
        return replace(members, weights=members_weight(first.probabilities, self._settings))
