"""A run with a person's decisions in it: learned from by `auto`'s model, or only laid over it."""

import logging
from dataclasses import asdict, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphlabel.annotate.annotator import Answers
from graphlabel.api.decisions import Decided, about_node, anchored, decided
from graphlabel.api.encoders import check_encoder, open_encoder, saved_encoder
from graphlabel.api.evaluation import label_table, truth_by_id
from graphlabel.api.labelling import fitted
from graphlabel.api.methods import saved_method
from graphlabel.api.result import Result
from graphlabel.arrays import Floats, indicator, packed, shares, unpacked
from graphlabel.cache import Cache
from graphlabel.classes import UNKNOWN, merge_classes, name_key
from graphlabel.encode.text import Encoder, encode_texts
from graphlabel.errors import InputError
from graphlabel.graph.ids import require_nodes
from graphlabel.graph.table import Table, examples
from graphlabel.io.classes import ClassSpec, read_classes
from graphlabel.limits import check_limit
from graphlabel.methods.auto.discovery.search import members_weight
from graphlabel.methods.auto.refit import Refitter
from graphlabel.methods.auto.ridge import Examples
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.task import Task
from graphlabel.result import OFF_THE_LIST, Evidence
from graphlabel.store.corrections import Decision

_EDITS, _EDIT_VECTORS = "edits.texts", "edits.vectors"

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


def descriptions_from(result: Result, classes: ClassSpec, made: list[Decision]) -> list[Decision]:
    """The edits in a class list, beside the run with the decisions `made` so far."""
    now = decided(result.unreviewed or result, made)
    listed = merge_classes(read_classes(classes, [item.name for item in now.classes]), [])
    if unknown := [item.name for item in listed if now.names.get(name_key(item.name), -1) < 0]:
        raise InputError(
            f"The run has no class called {examples(unknown)}. A refit changes only descriptions: "
            "rename classes in review, or label again with the new list."
        )
    if not any(item.description for item in listed):
        raise InputError("--classes has no descriptions: give a name and a description in a row.")
    check_limit(
        "characters of instructions and classes", sum(len(x.text) for x in listed), "shorten them"
    )
    edits = [
        anchored(result, {"describe": old.name, "was": old.description, "now": item.description})
        for item in listed
        for old in [now.classes[now.names[name_key(item.name)]]]
        if item.description.split() != old.description.split()
    ]
    log.info("The class list changes %d description(s).", len(edits))
    return edits


class Reviser:
    """Always starts from the run without corrections, so any decision can be undone."""

    def __init__(self, result: Result, encoder: Encoder | None = None) -> None:
        """`encoder` is needed only for new descriptions, if the run used the user's own."""
        self._encoder, model = encoder or result.encoder, result.model
        self._vectors: dict[str, Floats] = {}
        """Of the edited descriptions. The model keeps them, so a later refit encodes nothing."""
        if _EDITS in model:
            self._vectors = dict(zip(unpacked(model[_EDITS]), model[_EDIT_VECTORS], strict=True))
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
            task, outcome, answers = self._refitter(
                change.classes, given, merge, self.encoded(change)
            )
            fields = fitted(task, outcome, answers)
            if self._vectors:
                vectors = np.array(list(self._vectors.values()))
                fields["model"] |= {_EDITS: packed(list(self._vectors)), _EDIT_VECTORS: vectors}
            settings |= {"method": "auto", "auto": asdict(self._settings) | outcome.learned}
        else:
            chances = shares(first.probabilities @ merge + 1e-9)
            chances[given != UNKNOWN] = np.eye(len(change.classes))[given[given != UNKNOWN]]
            fields = {
                "classes": change.classes,
                "probabilities": chances,
                "given": given,
                "evidence": Evidence(
                    first.evidence.supporters,
                    strange=first.evidence.strange,
                    disputed=first.evidence.disputed,
                ),
                "model": first.model | {"moves": change.moves},
            }
        fields["answers"] = np.r_[change.moves, OFF_THE_LIST, UNKNOWN][first.answers]
        return replace(first, **fields, settings=settings, unreviewed=first)

    def encoded(self, change: Decided) -> dict[int, tuple[str, Floats]]:
        """The text and vector of each class with an edited description, if the run encoded text."""
        settings = self.first.settings
        texts = {index: change.classes[index].text for index in change.described}
        if settings["encoder"] is None or not self.can_learn:
            return {}
        if missing := [text for text in texts.values() if text not in self._vectors]:
            assert self.first.graph
            encoder = open_encoder(saved_encoder(settings, self._encoder))
            encode = partial(encode_texts, encoder=encoder, cache=Cache(None))
            check_encoder(encode, self.first.graph)
            self._vectors |= zip(missing, encode(missing), strict=True)
        return {index: (text, self._vectors[text]) for index, text in texts.items()}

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
        assert evidence.stated is not None
        task = Task.on(
            graph,
            features=graph.features,
            names=first.model.get("names"),
            classes=tuple(item for item in first.classes if not item.new),
            given=first.given,
            seed=first.settings["seed"],
            agreement=first.settings.get("agreement"),
            model={k: x for k, x in first.model.items() if k.startswith(("words.", "features."))},
        )
        members = Examples.from_nodes(first.model.get("members"), len(first.classes))
        if not self._auto and len(first.classes) > len(task.classes):
            members = Examples.of(first.probabilities.argmax(1), len(first.classes), 1)
            members = replace(members, weights=members_weight(first.probabilities, self._settings))
        answers = Answers(evidence.asked, evidence.said, evidence.stated)
        return Refitter(task, answers, members, "small_llm" in first.settings, self._settings)
