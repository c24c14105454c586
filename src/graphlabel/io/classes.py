"""The class list, from a file, a comma-separated string, a list or a mapping."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from graphlabel.classes import Class, name_key
from graphlabel.errors import InputError
from graphlabel.graph.table import Table, cell_text
from graphlabel.io.files import PathLike, format_suffix, read_text, reading
from graphlabel.io.grid import known_names
from graphlabel.io.records import json_values
from graphlabel.io.tables import FORMATS, read_table

ClassSpec = PathLike | Iterable[str] | Mapping[str, str] | None

_NAME_COLUMNS = ("name", "class", "classes", "class_name", "label", "labels", "category")
_DESCRIPTION_COLUMNS = ("description", "definition")
_BULLET = re.compile(r"^[-*•]\s+")
# A colon opens a description unless it is inside one word, as in `dc:title`.
_DESCRIBED = re.compile(r"(.+?)(?::(?=\s|$|\S+\s)|：|\t)(.*)", re.DOTALL)


def read_classes(spec: ClassSpec, labels: Iterable[str]) -> list[Class]:
    """Read the classes from a file, a comma-separated string, a list or a mapping.

    An entry may be `name: description`. But one that is among the nodes' `labels` is taken whole as
    a name, even if it holds a colon.
    """
    if isinstance(spec, str | os.PathLike) and format_suffix(spec) == ".json":
        spec = _plain_json(spec) or spec
    if isinstance(spec, Mapping):
        classes = [Class(cell_text(name), cell_text(about)) for name, about in spec.items()]
    else:
        whole = set(map(name_key, set(labels)))
        if not isinstance(spec, str | os.PathLike):
            classes = _parse(map(cell_text, [] if spec is None else spec), whole)
        elif isinstance(spec, str) and "," in spec and not os.path.exists(spec):
            classes = _parse(spec.split(","), whole)
        elif format_suffix(spec) in FORMATS:
            classes = _from_table(read_table(spec, _NAME_COLUMNS + _DESCRIPTION_COLUMNS), whole)
        else:
            classes = _from_lines(spec, whole)
    classes = [item for item in classes if item.name]
    if not classes and isinstance(spec, str | os.PathLike):
        raise InputError(f"{spec} lists no class: give one name on each line.")
    return classes


def _plain_json(path: PathLike) -> list[str] | dict[str, str] | None:
    """Read a JSON list of names, or a mapping of names to descriptions. Records give None."""
    with reading(path, "JSON") as file:
        values = json_values(str(path), read_text(file, str(path)))
    value = values[0] if len(values) == 1 else None
    if isinstance(value, dict) and known_names(list(value), _DESCRIPTION_COLUMNS):
        return None
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()  # As in {"classes": [...]}.
    if not isinstance(value, list | dict):
        return None
    items = list(value.values() if isinstance(value, dict) else value)
    if any(isinstance(item, list | dict) for item in items):
        return None
    return list(value) if all(isinstance(item, int) for item in items) else value


def _from_lines(path: PathLike, whole: Collection[str]) -> list[Class]:
    if not Path(path).expanduser().exists():
        raise InputError(
            f"--classes takes a file, or names between commas; {path} does not exist and has no "
            "comma."
        )
    with reading(path, "a list of classes") as file:
        lines = [line.strip() for line in read_text(file, str(path)).splitlines()]
    lines = [_BULLET.sub("", line) for line in lines if line and not line.startswith("# ")]
    if lines and name_key(lines[0]).rstrip(":") in ("classes", "labels", "categories"):
        del lines[0]
    return _parse(lines[0].split(",") if len(lines) == 1 else lines, whole)


def _from_table(table: Table, whole: Collection[str]) -> list[Class]:
    headed = known_names(table.columns, _NAME_COLUMNS + _DESCRIPTION_COLUMNS)
    if not headed and (len(table.columns) == 1 or table.frame.empty):  # A bare list.
        rest = table.text(0).tolist() if len(table.frame) else []
        return _parse([*table.columns, *rest], whole)
    names, about = table.text(table.require(_NAME_COLUMNS)), table.find(_DESCRIPTION_COLUMNS)
    return list(map(Class, names, table.text(about) if about else [""] * len(names)))


def _parse(entries: Iterable[str], whole: Collection[str]) -> list[Class]:
    classes = []
    for entry in entries:
        described = name_key(entry) not in whole and _DESCRIBED.fullmatch(entry.strip())
        name, description = described.groups() if described else (entry, "")
        classes.append(Class(name.strip(), description.strip()))
    return classes
