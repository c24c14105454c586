"""A person's decisions: how each is written down, and what they come to in a given run."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN, Class, class_indices, name_key
from graphlabel.graph.ids import locate
from graphlabel.result import Labelling
from graphlabel.store.corrections import NAMING_PARTS, Decision

_MEMBERS = 9


def about_node(result: Labelling, node: int, label: str) -> Decision:
    decision = {"node": result.ids[node], "label": label, "text": _text_mark(result, node)}
    return anchored(result, decision)


def anchored(result: Labelling, decision: Decision) -> Decision:
    """A later run may give a discovered class another name, so some of its nodes are noted."""
    members, best = {}, None
    for part in decision.keys() & NAMING_PARTS:
        (index,) = class_indices(result.classes, [decision[part]])
        if index != UNKNOWN and result.classes[index].new:
            best = result.probabilities.argmax(1) if best is None else best
            nodes = np.flatnonzero((best == index) & (result.given == UNKNOWN))
            surest = nodes[np.argsort(-result.probabilities[nodes, index], kind="stable")]
            some = surest[:: max(len(nodes) // (2 * _MEMBERS), 1)][:_MEMBERS]
            members[part] = [result.ids[node] for node in some]
    return decision | ({"members": json.dumps(members)} if members else {})


def _text_mark(result: Labelling, node: int) -> str:
    text = result.graph.texts[node] if result.graph else ""
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"


@dataclass(frozen=True)
class Decided:
    classes: tuple[Class, ...]
    moves: Ints
    """Where each of the run's classes went; -1 if it was dismissed."""
    labels: dict[int, int]
    """Each decided node's class."""
    names: dict[str, int]
    """The class that each name means, by its key: present names and former ones."""
    passed_over: int
    described: list[int]
    """The classes whose descriptions were edited."""


def decided(result: Labelling, decisions: Sequence[Decision]) -> Decided:
    return _Replay(result, decisions).outcome()


class _Replay:
    def __init__(self, result: Labelling, decisions: Sequence[Decision]) -> None:
        self._result, self._classes = result, [*result.classes]
        self._names = {name_key(item.name): index for index, item in enumerate(result.classes)}
        self._fate, self._passed_over = np.arange(len(result.classes)), 0
        self._labels: dict[int, int] = {}
        self._described: set[int] = set()
        members = [json.loads(decision.get("members", "{}")) for decision in decisions]
        ids = {x.get("node", "") for x in decisions}.union(
            *(y for x in members for y in x.values())
        )
        places = locate(result.ids, pd.Series(list(ids), dtype="str")).tolist()
        self._place = dict(zip(ids, places, strict=True))
        for decision, noted in zip(decisions, members, strict=True):
            kinds = {"label": self._label, "describe": self._describe}
            apply = next((kinds[part] for part in kinds if part in decision), self._change)
            self._passed_over += not apply(decision, noted)

    def _meant(self, name: str, members: Sequence[str] | None) -> int:
        """A discovered class is found by most of its nodes, whatever it is called now."""
        nodes = [self._place[node] for node in members or () if self._place[node] >= 0]
        if nodes:
            most = np.bincount(self._result.probabilities[nodes].argmax(1)).argmax()
            if self._result.classes[most].new:
                return int(self._fate[most])
        index = self._names.get(name_key(name))
        return (
            UNKNOWN
            if index is None or (nodes and self._classes[index].new)
            else int(self._fate[index])
        )

    def _label(self, decision: Decision, members: dict[str, list[str]]) -> bool:
        """If a node's text has changed, it may be another node: then only a known class is taken,
        and only where the input gives none."""
        result, node, name = self._result, self._place[decision["node"]], decision["label"]
        if node < 0:
            return False
        index = self._meant(name, members.get("label"))
        changed = decision["text"] != _text_mark(result, node)
        if changed and (index == UNKNOWN or result.given[node] != UNKNOWN):
            return False
        if index == UNKNOWN:
            if self._holder(name) != UNKNOWN:
                return False
            index = self._names[name_key(name)] = len(self._classes)
            self._fate = np.append(self._fate, index)
            self._classes.append(Class(name))
        self._labels[node] = index
        return True

    def _describe(self, decision: Decision, members: dict[str, list[str]]) -> bool:
        """An edit gives way to another description that the user has listed for a later run."""
        index = self._meant(decision["describe"], members.get("describe"))
        if index == UNKNOWN:
            return False
        item = self._classes[index]
        listed = not (item.model_written or item.new or index in self._described)
        if listed and item.description not in ("", decision["was"], decision["now"]):
            return False
        self._described.add(index)
        self._classes[index] = replace(item, description=decision["now"], model_written=False)
        return True

    def _change(self, decision: Decision, members: dict[str, list[str]]) -> bool:
        part = "rename" if "to" in decision else "dismiss"
        index, target = self._meant(decision[part], members.get(part)), UNKNOWN
        if index == UNKNOWN or (part == "dismiss" and len(self._live) < 2):
            return False
        if name := decision.get("to"):
            target = self._meant(name, members["to"]) if "to" in members else self._holder(name)
            target = index if target == UNKNOWN else target
            if "to" not in members or (target == index and self._holder(name) in (UNKNOWN, index)):
                self._names[name_key(name)] = target
                self._classes[target] = replace(self._classes[target], name=name)
        self._fate[self._fate == index] = target
        return True

    @property
    def _live(self) -> list[int]:
        return sorted(set(self._fate.tolist()) - {UNKNOWN})

    def _holder(self, name: str) -> int:
        live = self._live
        (found,) = class_indices([self._classes[index] for index in live], [name])
        return UNKNOWN if found == UNKNOWN else live[found]

    def outcome(self) -> Decided:
        """A class that was added, and that no node has any more, is left out."""
        count = len(self._result.classes)
        used = {*self._fate[:count].tolist(), *self._fate[list(self._labels.values())].tolist()}
        kept = sorted(used - {UNKNOWN})
        fate = np.where(np.isin(self._fate, kept), np.searchsorted(kept, self._fate), UNKNOWN)
        return Decided(
            tuple(self._classes[index] for index in kept),
            fate[:count],
            {node: int(fate[index]) for node, index in self._labels.items() if fate[index] >= 0},
            {key: int(fate[index]) for key, index in self._names.items()},
            self._passed_over,
            [kept.index(index) for index in sorted(self._described) if index in kept],
        )
