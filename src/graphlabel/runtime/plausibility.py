"""Whether the given labels can be what the user meant, in view of the listed classes."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from graphlabel.classes import Class, name_key, split_labels
from graphlabel.errors import InputError
from graphlabel.graph.contents import is_number
from graphlabel.graph.core import Graph
from graphlabel.graph.labels import joining_error
from graphlabel.graph.table import examples
from graphlabel.hierarchy import paths_to

_WORDS_FOR_MISSING = {"na", "n/a", "none", "unknown", "unlabeled", "unlabelled", "missing", "tbd"}
_WORDS_FOR_MISSING |= {"nan", "null"}
_WORDS_FOR_MISSING |= {"uncategorized", "uncategorised", "unassigned", "not set", "blank", "-", "?"}
_MARKS = re.compile(r"[;|,\n\t，、；]|(?<=\w)#(?=\w)")
_LOOSE_MARKS = re.compile(r" (?:and|or) |\s*[/&+:]+\s*| - | ")
_FEWEST_TO_JUDGE = 8
_LIST_IT = "If that is right, list it in --classes."
_OTHER_COLUMN = "name the column of classes with --label, or use --label none"

log = logging.getLogger(__name__)


def with_listed_signs(graph: Graph, names: Iterable[str]) -> Graph:
    """Give back the labels, such as `NA`, that were read as missing but are among these classes."""
    known = set(map(name_key, names))
    listed = {node: x for node, x in graph.read_as_missing.items() if name_key(x) in known}
    if not listed:
        return graph
    labels = [x or listed.get(node, "") for node, x in zip(graph.ids, graph.labels, strict=True)]
    return replace(graph, labels=labels)


def question_labels(graph: Graph, listed: Sequence[Class]) -> None:
    """Refuse labels that can hardly be classes, and warn of doubtful ones. Listed ones are safe."""
    counts, names = Counter(graph.labels), [item.name for item in listed]
    unlabelled, cells = counts.pop("", 0), len(counts)
    if several := graph.columns.multi_label:
        counts = Counter(name for cell in counts.elements() for name in split_labels(cell))
    known = {name_key(path) for name in names for path in paths_to(name)}
    unlisted = [label for label, _ in counts.most_common() if name_key(label) not in known]
    if cells == 1 and not unlabelled and len(graph) > 1:
        raise InputError(
            f"Every node has the label {examples(counts)}, so nothing is left to label: "
            f"{_OTHER_COLUMN}."
        )
    if not several and len(unlisted) >= max(_FEWEST_TO_JUDGE, len(graph) / 2 + 1):
        raise InputError(
            f"The labels give {len(graph):,} nodes {len(unlisted):,} classes "
            f"({examples(unlisted)}), so they look like names: {_OTHER_COLUMN}. If they are "
            "classes, list them in --classes."
        )
    joined = _joined(unlisted, [*names, *counts], is_listed=bool(listed))
    if joined := joined or _reordered(unlisted, [*names, *counts], "," if several else "[;|]"):
        raise InputError(f"{joining_error(joined, multi_label=several)} {_LIST_IT}")
    words = [
        x
        for x in unlisted
        if (name_key(x).strip("()<>[]-_ ") or x) in _WORDS_FOR_MISSING or x == "-1"
    ]
    if listed and counts and len(unlisted) == len(counts) and not words:
        are_codes = all(map(is_number, counts)) and not all(map(is_number, names))
        _object(
            f"None of the labels ({examples(counts)}) is a listed class ({examples(names)}): "
            f"{_OTHER_COLUMN}. If both are classes, list them all in --classes.",
            stop=are_codes or 2 * unlabelled < len(graph),
        )
    elif suspects := words or (unlisted if not unlabelled else []):
        _object(
            "No node is left to label. "
            * (not unlabelled)
            + f"Is {examples(suspects)} a class? If it means that a node's class is unknown, make "
            "those cells blank. If it is a class, list it in --classes.",
            stop=not unlabelled and (bool(words) or 2 * len(unlisted) <= len(counts)),
        )


def _object(message: str, *, stop: bool) -> None:
    if stop:
        raise InputError(message)
    log.warning(message)


def _joined(labels: Sequence[str], names: Sequence[str], *, is_listed: bool) -> list[str]:
    """Find the labels that are several of the `names` in one.

    A name such as "Health & Beauty" is suspect only if the user has listed the classes without it.
    """
    known = set(map(name_key, names))

    def is_joined(label: str) -> bool:
        parts = set(map(name_key, _MARKS.split(label))) - {""}
        if len(parts) > 1 and (
            parts <= known or (is_listed and parts & known and "," not in label)
        ):
            return True
        cuts = _LOOSE_MARKS.finditer(label) if is_listed else ()
        return any(
            {name_key(label[: x.start()]), name_key(label[x.end() :])} <= known for x in cuts
        )

    return list(filter(is_joined, labels))


def _reordered(labels: Sequence[str], names: Sequence[str], mark: str) -> list[str]:
    """Find the labels with a part that stands first in one name and later in another.

    That is so of lists, and not of paths or of phrases.
    """
    parts = {name: list(map(name_key, re.split(mark, name))) for name in names}
    first = {some[0] for some in parts.values()} - {""}
    return [label for label in labels if first.intersection(parts[label][1:])]
