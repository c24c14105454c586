"""What a list of corrections comes to in a given run."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
from msgspec import structs

from graphlabel.classes import (
    BETWEEN_LABELS,
    BETWEEN_LEVELS,
    UNKNOWN,
    Class,
    name_key,
    split_labels,
)
from graphlabel.graph.ids import locate
from graphlabel.hierarchy import is_under, levels, with_ancestors
from graphlabel.run.corrections import (
    ClassRef,
    Correction,
    Describe,
    Dismiss,
    Relabel,
    Rename,
    checksum,
    fingerprints,
)
from graphlabel.run.data import Run

_MEMBERS = 9


class Replay:
    """The classes and labels that result from applying corrections, in order, to a run."""

    def __init__(self, run: Run, corrections: Sequence[Correction] | None = None) -> None:
        """Replay corrections, by default the log's active ones, on the run's original."""
        corrections = run.log.active if corrections is None else corrections
        self._run = run.original
        # A class keeps its slot in these lists. `_fate` has the slot that it was merged into,
        # which at first is its own, or -1 once it is dismissed.
        self._slots, self._fate = [*self._run.classes], np.arange(len(self._run.classes))
        self._names = {name_key(item.name): slot for slot, item in enumerate(self._slots)}
        self._labels: dict[int, list[int]] = {}
        self._described: set[int] = set()
        self._nodes: dict[tuple[str, str], int] = {}
        self._replayed: tuple[Correction, ...] = ()
        self.set_aside: list[Correction] = []
        """The corrections that are about records or classes that the run does not have."""
        self._go_on(corrections)

    def brought_up_to(self, corrections: tuple[Correction, ...]) -> "Replay":
        """Give the replay of these corrections. If they go on from this one's, it is reused."""
        done = len(self._replayed)
        if corrections[:done] != self._replayed:
            return Replay(self._run, corrections)
        if len(corrections) > done:
            self._go_on(corrections[done:])
        return self

    def _go_on(self, corrections: Sequence[Correction]) -> None:
        self._replayed += tuple(corrections)
        self._nodes |= _nodes_by_content(self._run, corrections)
        self.set_aside += [correction for correction in corrections if not self._apply(correction)]

        live = self._live()
        index = np.where(np.isin(self._fate, live), np.searchsorted(live, self._fate), UNKNOWN)
        self.classes = tuple(self._slots[slot] for slot in live)
        if self._run.tree:
            self.classes += tuple(x for x in with_ancestors(self.classes) if x not in self.classes)
        self.class_map = index[: len(self._run.classes)]
        """For each of the run's classes, its index in `classes`, or -1 if it was dismissed."""
        place = index.tolist()
        kept = {
            node: sorted({place[x] for x in slots} - {UNKNOWN})
            for node, slots in self._labels.items()
        }
        self.labels = {node: classes for node, classes in kept.items() if classes}
        """The classes of each corrected node. There is just one, unless a node may have several."""
        self.described = [live.index(slot) for slot in sorted(self._described) if slot in live]
        """The classes whose descriptions were edited."""
        self._index = {key: int(index[slot]) for key, slot in self._names.items()}
        self._index |= {
            name_key(item.name): at for at, item in enumerate(self.classes) if at >= len(live)
        }

    def index(self, name: str) -> int:
        """Find the class that has this name or once had it, or give -1."""
        return self._index.get(name_key(name), UNKNOWN)

    def label(self, node: int) -> str:
        """Give a corrected node's label as it is written."""
        return BETWEEN_LABELS.join(self.classes[index].name for index in self.labels[node])

    def reference(self, name: str) -> ClassRef:
        """Refer to a class for a new correction: a discovered one by some of its surest nodes."""
        run, index = self._run, self.index(name)
        if index == UNKNOWN or not self.classes[index].new:
            return ClassRef(name if index == UNKNOWN else self.classes[index].name)
        found = (self.class_map == index) & [item.new for item in run.classes]
        nodes = np.flatnonzero(found[run.probabilities.argmax(1)] & (run.given == UNKNOWN))
        surest = nodes[np.argsort(-run.probabilities[nodes].max(1), kind="stable")]
        some = surest[:: max(len(nodes) // (2 * _MEMBERS), 1)][:_MEMBERS].tolist()
        marks = zip(some, fingerprints(run.graph, run.record.encoder, some), strict=True)
        return ClassRef(self.classes[index].name, {run.ids[node]: mark for node, mark in marks})

    def _apply(self, correction: Correction) -> bool:
        """Apply one correction, and tell whether it could be."""
        if isinstance(correction, Relabel):
            return self._relabel(correction)
        if (slot := self._find(correction.target)) not in self._live():
            # A parent that only the paths of added classes imply has no slot of its own.
            return isinstance(correction, Rename) and self._move(
                correction.target.name, correction.to
            )
        match correction:
            case Describe():
                return self._describe(slot, correction)
            case Rename():
                self._rename_subtree(slot, correction.to)
            case Dismiss() if len(self._live()) > 1:
                self._fate[self._fate == slot] = UNKNOWN
            case _:
                return False
        return True

    def _relabel(self, correction: Relabel) -> bool:
        node, to = self._nodes.get((correction.node, correction.fingerprint)), correction.to
        wanted = list(map(ClassRef, split_labels(to.name))) if self._run.sets else [to]
        if node is None or any(self._find(x) == UNKNOWN != self._holder(x.name) for x in wanted):
            return False
        self._labels[node] = list(map(self._found_or_added, wanted))
        return True

    def _found_or_added(self, wanted: ClassRef) -> int:
        if (slot := self._find(wanted)) == UNKNOWN:
            slot = self._names[name_key(wanted.name)] = len(self._slots)
            self._fate = np.append(self._fate, slot)
            self._slots.append(Class(wanted.name))
        return slot

    def _describe(self, slot: int, edit: Describe) -> bool:
        """Edit a description, unless the user has since listed yet another one for this run."""
        item = self._slots[slot]
        listed = not (item.model_written or item.new or slot in self._described)
        if listed and item.description not in ("", edit.before, edit.after):
            return False
        self._described.add(slot)
        self._slots[slot] = replace(item, description=edit.after, model_written=False)
        return True

    def _rename_subtree(self, slot: int, to: ClassRef) -> None:
        """Rename or merge a class. In a hierarchy, the classes under it go with it."""
        old = self._slots[slot].name
        self._rename(slot, to)
        self._move(old, to)

    def _move(self, parent: str, to: ClassRef) -> bool:
        """In a hierarchy, put the classes under a parent under another. Tell if there were any."""
        if not self._run.tree or is_under(to.name, parent):
            return False
        slots = [x for x in self._live() if is_under(self._slots[x].name, parent)]
        for slot in slots:
            rest = levels(self._slots[slot].name)[len(levels(parent)) :]
            self._rename(slot, ClassRef(BETWEEN_LEVELS.join([to.name, *rest])))
        return bool(slots)

    def _rename(self, slot: int, to: ClassRef) -> None:
        other = self._find(to) if to.members else self._holder(to.name)
        kept = slot if other == UNKNOWN else other
        if self._holder(to.name) in (UNKNOWN, kept) and (kept == slot or not to.members):
            self._names[name_key(to.name)] = kept
            self._slots[kept] = replace(self._slots[kept], name=to.name)
        self._fate[self._fate == slot] = kept

    def _find(self, wanted: ClassRef) -> int:
        """Find a class's slot, or give -1. A discovered one is found by most of its members."""
        if nodes := [self._nodes[key] for key in wanted.members.items() if key in self._nodes]:
            most = np.bincount(self._run.probabilities[nodes].argmax(1)).argmax()
            if self._slots[most].new or self._slots[self._fate[most]].new:
                return int(self._fate[most])
        slot = self._names.get(name_key(wanted.name))
        if slot is None or (wanted.members and self._slots[slot].new):
            return UNKNOWN
        return int(self._fate[slot])

    def _live(self) -> list[int]:
        """List the slots in use. A class that a correction added lasts while a node has it."""
        used = self._fate[[*range(len(self._run.classes)), *chain(*self._labels.values())]]
        return sorted(set(used.tolist()) - {UNKNOWN})

    def _holder(self, name: str) -> int:
        """Find the slot of the class that has this name now, or give -1."""
        holders = (x for x in self._live() if name_key(self._slots[x].name) == name_key(name))
        return next(holders, UNKNOWN)


def is_merge(run: Run, change: Rename) -> bool:
    """Tell whether a rename in the run's log joined two classes."""
    then = Replay(run, [x for x in run.log.active if x.id < change.id])
    return then.index(change.to.name) not in (UNKNOWN, then.index(change.target.name))


def _nodes_by_content(run: Run, corrections: Sequence[Correction]) -> dict[tuple[str, str], int]:
    """Find the run's nodes that the corrections mention, by their id and their fingerprint."""
    ids = {x.node for x in corrections if isinstance(x, Relabel)}
    for correction in corrections:
        ids.update(*(x.members for x in structs.astuple(correction) if isinstance(x, ClassRef)))
    nodes = locate(run.ids, pd.Series(list(ids), dtype="str"))
    found = nodes[nodes >= 0].tolist()
    marks = [*zip(found, fingerprints(run.graph, run.record.encoder, found), strict=True)]
    if run.graph and run.record.encoder:  # Version 1 of the log hashed a text just as it was.
        texts = ((node, run.graph.texts[node].encode(errors="replace")) for node in found)
        marks += [(node, checksum(text)) for node, text in texts if text]
    return {(run.ids[node], mark): node for node, mark in marks}
