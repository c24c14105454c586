"""Whether the given labels can be what the user meant, in view of the listed classes."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from graphlabel.classes import Class, name_key
from graphlabel.errors import InputError
from graphlabel.graph.contents import is_number
from graphlabel.graph.core import Graph
from graphlabel.graph.labels import joined_names
from graphlabel.graph.table import examples

_WORDS_FOR_MISSING = {"na", "n/a", "none", "unknown", "unlabeled", "unlabelled", "missing", "tbd"}
_WORDS_FOR_MISSING |= {"uncategorized", "uncategorised", "(blank)", "-1", "-", "?"}
_FEWEST_TO_JUDGE = 8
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
    unlabelled, known = counts.pop("", 0), set(map(name_key, names))
    unlisted = [label for label in counts if name_key(label) not in known]
    list_it = "If that is right, list it in --classes."
    if len(counts) == 1 and not unlabelled and len(graph) > 1:
        raise InputError(
            f"Every node has the label {examples(counts)}, so nothing is left to label: "
            f"{_OTHER_COLUMN}."
        )
    if len(unlisted) >= max(_FEWEST_TO_JUDGE, len(graph) / 2 + 1):
        raise InputError(
            f"The labels give {len(graph):,} nodes {len(unlisted):,} classes "
            f"({examples(unlisted)}), so they look like names: {_OTHER_COLUMN}. If they are "
            "classes, list them in --classes."
        )
    # A name such as "Health & Beauty" is suspect only where the user has listed the classes.
    if joined := joined_names(unlisted, [*names, *counts], ";|,#\n" + "/&+" * bool(listed)):
        raise InputError(
            f"The label {examples(joined)} joins several classes, but a node has exactly one "
            f"class: keep one label a node. {list_it}"
        )
    if words := [label for label in unlisted if name_key(label) in _WORDS_FOR_MISSING]:
        doubt = (
            f"{examples(words)} would be a class, with {sum(counts[x] for x in words):,} node(s): "
            f"if it means that their class is unknown, make those cells blank. {list_it}"
        )
        if not unlabelled:
            raise InputError(f"No node is left to label, and {doubt}")
        log.warning(doubt.replace("would be", "is read as"))
    if listed and counts and len(unlisted) == len(counts):
        doubt = (
            f"None of the labels ({examples(counts)}) is a listed class ({examples(names)}): "
            f"{_OTHER_COLUMN}. If both are classes, list them all in --classes."
        )
        are_codes = all(map(is_number, counts)) and not all(map(is_number, names))
        if are_codes or 2 * unlabelled < len(graph):
            raise InputError(doubt)
        log.warning(doubt)
