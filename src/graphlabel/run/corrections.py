"""A person's corrections to a run, and the log that holds them."""

import secrets
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise, repeat
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, structs
from scipy import sparse

from graphlabel.arrays import Floats
from graphlabel.graph.core import Graph


class ClassRef(Struct, frozen=True, omit_defaults=True, gc=False):
    """A class, as a correction names it."""

    name: Annotated[str, Meta(pattern=r"\S")]
    members: dict[str, str] = {}
    """The fingerprints of some nodes of a discovered class, by id. A later run may give the class
    another name, and finds it by these."""


class _Entry(Struct, frozen=True, kw_only=True, gc=False, tag_field="kind", tag=str.lower):
    id: Annotated[str, Meta(pattern=r"^\d{20}-")] = ""
    """The log gives each entry an id that is unique, and that sorts by time."""


class Relabel(_Entry, frozen=True):
    """Give a node a class, which is added to the run if it is not there."""

    node: str
    fingerprint: str
    """The correction applies only while the node's content has this fingerprint."""
    to: ClassRef


class Rename(_Entry, frozen=True):
    """Give a class another name. If `to` is another of the run's classes, merge it into that."""

    target: ClassRef
    to: ClassRef


class Dismiss(_Entry, frozen=True):
    """Remove a class, and give its nodes to the others."""

    target: ClassRef


class Describe(_Entry, frozen=True):
    """Change a class's description."""

    target: ClassRef
    before: str
    after: str


class Undo(_Entry, frozen=True):
    """Take a correction back. It stays in the log, so that no older copy can bring it back."""

    correction: str


Correction = Relabel | Rename | Dismiss | Describe
Step = tuple[Correction, ...]
"""Corrections that were made together, such as those of many rows, and are undone together."""


@dataclass(frozen=True)
class CorrectionLog:
    """The corrections and undos in the order made. A log only grows, so any two can be merged."""

    entries: tuple[Correction | Undo, ...] = ()

    def __post_init__(self) -> None:
        if len({entry.id for entry in self.entries} - {""}) < len(self.entries):
            raise ValueError("each correction needs an id of its own")

    @cached_property
    def active(self) -> tuple[Correction, ...]:
        """The corrections that have not been undone."""
        undone = {entry.correction for entry in self.entries if isinstance(entry, Undo)}
        return tuple(x for x in self.entries if not isinstance(x, Undo) and x.id not in undone)

    @cached_property
    def steps(self) -> list[Step]:
        """The active corrections, grouped. The ids of one step's corrections end alike."""
        groups = groupby(self.active, lambda correction: correction.id.partition("-")[2])
        return [tuple(group) for _, group in groups]

    def merged(self, other: "CorrectionLog") -> "CorrectionLog":
        by_id = {entry.id: entry for entry in (*other.entries, *self.entries)}
        return CorrectionLog(tuple(by_id[key] for key in sorted(by_id)))

    def extended(self, entries: Iterable[Correction | Undo]) -> "CorrectionLog":
        """Add entries as one step after all the others, even if the clock has been set back."""
        suffix = secrets.token_hex(4)
        now = max([time.time_ns(), *(int(last.id[:20]) + 1 for last in self.entries[-1:])])
        fresh = (
            structs.replace(entry, id=entry_id(now + turn, suffix))
            for turn, entry in enumerate(entries)
        )
        return CorrectionLog((*self.entries, *fresh))

    def undone(self, step: Step) -> "CorrectionLog":
        """Take a step's corrections back."""
        return self.extended(Undo(correction.id) for correction in step)


def entry_id(moment: int, suffix: str) -> str:
    return f"{moment:020d}-{suffix}"


def fingerprints(graph: Graph | None, encoder: str | None, nodes: Sequence[int]) -> list[str]:
    """Hash each node's content, in a run that used this encoder, or given features if None.

    The content is the node's text, apart from case and spacing, and any given features. A node
    that has neither is known by its neighbours' texts.
    """

    if graph is None or graph.features is None:
        return [checksum(b"")] * len(nodes)
    features = _feature_bytes(graph.features, nodes) if encoder is None else repeat(b"")

    def content(node: int, features: bytes) -> bytes:
        text = graph.texts[node]
        if encoder is not None and not text:
            text = " ".join(sorted(graph.texts[x] for x in graph.adjacency[[node]].indices))
        return " ".join(text.casefold().split()).encode(errors="replace") + features

    return list(map(checksum, map(content, nodes, features)))


def _feature_bytes(features: Floats | sparse.csr_array, nodes: Sequence[int]) -> Iterator[bytes]:
    """Give the columns of each node's non-zero features, and then their values, as bytes."""
    rows = sparse.csr_array(features[np.array(nodes, np.int64)]).sorted_indices()
    rows.eliminate_zeros()
    columns, values = (part.astype("<f4") for part in (rows.indices, rows.data))
    for start, end in pairwise(rows.indptr.tolist()):
        yield columns[start:end].tobytes() + values[start:end].tobytes()


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"
