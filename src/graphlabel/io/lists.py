"""Lists of nodes and of pairs of nodes, from a file or from Python."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.errors import InputError
from graphlabel.graph.ends import SOURCE_NAMES, TARGET_NAMES, edge_ends
from graphlabel.graph.ids import ID_NAMES, locate, require_nodes
from graphlabel.graph.table import Table
from graphlabel.io.files import PathLike, format_suffix, read_text, reading
from graphlabel.io.grid import known_names
from graphlabel.io.tables import FORMATS, read_table

PairSpec = PathLike | pd.DataFrame | Iterable[Iterable[str | int]]


def read_pairs(spec: PairSpec, ids: Sequence[str]) -> Ints:
    """Read pairs of ids as a pairs x 2 array of node indices, in the order given.

    A table of pairs is laid out like a table of edges.
    """
    if isinstance(spec, str | os.PathLike):
        table = read_table(spec, [*SOURCE_NAMES, *TARGET_NAMES])
    else:
        frame = spec if isinstance(spec, pd.DataFrame) else pd.DataFrame(list(spec), dtype=object)
        table = Table("the pairs", frame)
    if table.columns:
        table, *ends = edge_ends(table, pd.Series(ids, dtype="str"))
    if table.frame.empty:
        raise InputError(f"{table.name} has no pairs: give a source and a target in each row.")
    pairs = np.column_stack([require_nodes(ids, table.text(end), table.name) for end in ends])
    if len(loops := pairs[pairs[:, 0] == pairs[:, 1], 0]):
        raise InputError(
            f"In {table.name}, {ids[loops[0]]!r} is paired with itself: drop that row."
        )
    return pairs


def read_nodes(spec: Any, ids: Sequence[str]) -> Ints:
    """Read a list of ids as distinct node indices, in the order given.

    A file has an id on each line, or an id column.
    """
    named = isinstance(spec, str | os.PathLike)
    name, wanted = (str(spec), _listed(spec, ids)) if named else ("ids", spec)
    nodes = pd.unique(require_nodes(ids, wanted, name))
    if not len(nodes):
        raise InputError(f"{name} names no node: give one id on each line.")
    return nodes


def _listed(path: Any, ids: Sequence[str]) -> Iterable[str]:
    if format_suffix(path) in FORMATS:
        table = read_table(path, ID_NAMES)
        if len(table.columns) != 1 or table.find(ID_NAMES):
            return table.text(table.require(ID_NAMES))
        return [*table.columns, *table.text(0)]
    with reading(path, "a list of ids") as file:
        lines = list(filter(None, map(str.strip, read_text(file, str(path)).splitlines())))
    first = pd.Series(lines[:1], dtype="str")
    return lines[bool(known_names(lines[:1], ID_NAMES) and locate(ids, first)[0] < 0) :]
