"""JSON as a table: lines or an array of records, however nested, or a graph of nodes and links."""

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.ends import SOURCE_NAMES, TARGET_NAMES
from graphlabel.graph.table import Table, column_key, examples
from graphlabel.io.grid import known_names

_WRAPPERS = {"data", "fields", "properties", "attributes", "_source", "meta", "metadata"}
"""What is nested under one of these keys describes the record itself."""
_VALUE_KEYS = ("rendered", "$oid", "$date", "$numberLong", "$numberInt")
"""An object with one of these keys stands for that key's value."""
_EDGE_KEYS = ("links", "edges", "relationships", "rels")
_RECORD_KEYS = ("data", "results", "items", "records", "hits", "rows")
_MOST_NESTED_KEYS = 200
_SPACE = re.compile(r"\s*")

log = logging.getLogger(__name__)


def json_values(name: str, text: str) -> list[Any]:
    """Parse one JSON value or several in a row. A decimal such as `3.10` stays as it was typed."""
    decoder = json.JSONDecoder(parse_float=_decimal, strict=False)
    values, at = [], 0
    while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            raise InputError(
                f"Line {error.lineno:,} of {name} is not JSON ({error.msg}): mend it, so that the "
                "file is one JSON value, or has one whole record on each line."
            ) from error
        values.append(value)
    return values


def read_json(name: str, text: str, expected: Collection[str]) -> Table:
    """Read JSON Lines, an array of records, an object that wraps those, or a node-link graph."""
    values = json_values(name, text)
    if len(values) == 1 and isinstance(document := values[0], dict):
        if graph := _graph_in(document):
            return _network(name, graph)
        values = [_records_in(name, document, expected)]
    return _table(
        name, [x for value in values for x in (value if isinstance(value, list) else [value])]
    )


def _decimal(typed: str) -> str | float:
    return float(typed) if typed.endswith(".0") else typed


def _table(name: str, records: list[Any]) -> Table:
    if all(isinstance(record, str) for record in records):
        records = [{"text": record} for record in records]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f'Each record of {name} must be an object, like {{"id": "a", ...}}.')
    records = list(_with_descendants(records))
    flat = list(map(_flattened, records))
    # An object whose keys are data, such as an index of words, would make endless columns.
    parents = Counter(key.partition(".")[0] for key in set().union(*flat))
    if wide := {parent for parent, count in parents.items() if count > _MOST_NESTED_KEYS}:
        flat = [_flattened(record, wide) for record in records]
    frame = pd.DataFrame(flat, dtype=object)
    spellings: dict[str, str] = {}
    for column in list(frame.columns):  # Records may spell one key in several ways.
        first = spellings.setdefault(column_key(column), column)
        if first != column and not (frame[first].notna() & frame[column].notna()).any():
            frame[first] = frame[first].combine_first(frame.pop(column))
    return Table(name, frame)


def _with_descendants(records: list[Any]) -> Iterator[dict[str, Any]]:
    """Yield each record, and then any that are nested in it as its children."""
    for record in records:
        if _is_records(record.get("children")):
            yield {key: value for key, value in record.items() if key != "children"}
            yield from _with_descendants(record["children"])
        else:
            yield record


def _flattened(record: dict[str, Any], whole: Collection[str] = ()) -> dict[str, Any]:
    """Give nested values keys such as `user.name`, or their own if they are in a wrapper."""
    flat = {
        key: value for key, value in record.items() if not isinstance(value, dict) or key in whole
    }
    if len(flat) == len(record):
        return record
    for key, nested in ((key, value) for key, value in record.items() if key not in flat):
        if inner := next((x for x in _VALUE_KEYS if x in nested), None):
            flat[key] = nested[inner]
            continue
        for part, value in _flattened(nested).items():
            is_own = key in _WRAPPERS and part not in flat and part not in record
            flat[part if is_own else f"{key}.{part}"] = value
    return flat


def _graph_in(document: dict[str, Any]) -> dict[str, Any] | None:
    """Find the object with a graph's nodes, as networkx, D3, Cytoscape and others write it."""
    graphs = document.get("graphs")
    inner = [*document.values(), *(graphs if isinstance(graphs, list) and len(graphs) == 1 else ())]
    for place in (x for x in (document, *inner) if isinstance(x, dict)):
        if isinstance(place.get("nodes"), list | dict):
            return document | place
        lists = [x for x in place.values() if _is_records(x)]
        links = [
            x for x in lists if all(known_names(x[0], y) for y in (SOURCE_NAMES, TARGET_NAMES))
        ]
        if len(links) == 1 and len(lists) > 1:
            return {
                "nodes": max((x for x in lists if x is not links[0]), key=len),
                "links": links[0],
            }
    return None


def _network(name: str, graph: dict[str, Any]) -> Table:
    links: list[Any] = next((graph[key] for key in _EDGE_KEYS if key in graph), [])
    links = [
        dict(zip(("source", "target"), x, strict=False)) if isinstance(x, list) else x
        for x in links
    ]
    if graph.get("directed") is False:
        links = [*links, *(_reversed(_flattened(link)) for link in links)]
    nodes = _table(
        name, _keyed(graph["nodes"]) if isinstance(graph["nodes"], dict) else graph["nodes"]
    )
    if "adjacency" in graph:
        rows = zip(nodes.raw(nodes.require(["id"])), graph["adjacency"], strict=True)
        links = [x | {"source": node, "target": x["id"]} for node, near in rows for x in near]
    return replace(nodes, edges=_table(f"the edges of {name}", links) if links else None)


def _reversed(link: dict[str, Any]) -> dict[str, Any]:
    other = {"source": "target", "target": "source", "from": "to", "to": "from"}
    return {other.get(key, key): value for key, value in link.items()}


def _keyed(records: Mapping[str, Any]) -> list[Any]:
    return [{"id": key} | record for key, record in records.items()]


def _records_in(name: str, document: dict[str, Any], expected: Collection[str]) -> list[Any]:
    """Find the records in one object: in a list, by column as pandas writes them, or by id."""
    values, is_named = list(document.values()), known_names(list(document), expected)
    if {"columns", "data"} <= document.keys():
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    if is_named and _is_records(document.get("children")):
        return [document]
    lists = {
        path: records
        for path, records in _lists_of_records(document)
        if known_names(list(_flattened(records[0])), expected)
    }
    depth = min(map(len, lists), default=0)
    paths = [path for path in lists if len(path) == depth]
    paths = [path for path in paths if path[-1] in _RECORD_KEYS] or paths
    if len(paths) > 1:
        raise InputError(
            f"{name} has several lists of records ({examples(map('.'.join, paths), 8)}): save the "
            "one to label in a file of its own."
        )
    if paths:
        log.info("%s: the records are those under %s.", name, ".".join(paths[0]))
        return lists[paths[0]]
    if is_named and all(isinstance(value, list | dict) for value in values):
        return list(pd.DataFrame(document, dtype=object).to_dict("records"))
    if values and all(isinstance(value, dict) for value in values):
        return _keyed(document)
    return [document]


def _lists_of_records(document: dict[str, Any]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Yield each list of objects, with the keys that lead to it."""
    for key, value in document.items():
        if isinstance(value, dict):
            yield from (((key, *path), found) for path, found in _lists_of_records(value))
        elif _is_records(value):
            yield (key,), value


def _is_records(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(x, dict) for x in value)
