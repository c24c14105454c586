"""JSON as a table: lines or an array of records, however nested, or a graph of nodes and links."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from graphlabel.errors import InputError
from graphlabel.graph.table import Table, column_key
from graphlabel.io.grid import known_names

_WRAPPERS = {"data", "fields", "properties", "attributes", "_source", "meta", "metadata"}
"""What is nested under one of these keys describes the record itself."""
_VALUE_KEYS = ("rendered", "$oid", "$date", "$numberLong", "$numberInt")
"""An object with one of these keys stands for that key's value."""
_EDGE_KEYS = ("links", "edges", "relationships", "rels")
_SPACE = re.compile(r"\s*")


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
        values = [_records_in(document, expected)]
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
    frame = pd.DataFrame(list(map(_flattened, records)), dtype=object)
    spellings: dict[str, str] = {}
    for column in list(frame.columns):  # Records may spell one key in several ways.
        first = spellings.setdefault(column_key(column), column)
        if first != column and not (frame[first].notna() & frame[column].notna()).any():
            frame[first] = frame[first].combine_first(frame.pop(column))
    return Table(name, frame)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Give nested values keys such as `user.name`, or their own if they are in a wrapper."""
    flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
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
    places = (document, document.get("graph"), document.get("elements"))
    found = (x for x in places if isinstance(x, dict) and isinstance(x.get("nodes"), list | dict))
    return next((document | graph for graph in found), None)


def _network(name: str, graph: dict[str, Any]) -> Table:
    links: list[Any] = next((graph[key] for key in _EDGE_KEYS if key in graph), [])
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


def _records_in(document: dict[str, Any], expected: Collection[str]) -> list[Any]:
    """Find the records in one object: in a list, by column as pandas writes them, or by id."""
    values, is_named = list(document.values()), known_names(list(document), expected)
    if {"columns", "data"} <= document.keys():
        return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
    lists = [
        x for x in _lists_of_objects(document) if known_names(list(_flattened(x[0])), expected)
    ]
    if lists:
        return max(lists, key=len)
    if is_named and all(isinstance(value, list | dict) for value in values):
        return list(pd.DataFrame(document, dtype=object).to_dict("records"))
    if values and all(isinstance(value, dict) for value in values):
        return _keyed(document)
    return [document]


def _lists_of_objects(document: dict[str, Any]) -> Iterator[list[Any]]:
    for value in document.values():
        if isinstance(value, dict):
            yield from _lists_of_objects(value)
        elif value and isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield value
