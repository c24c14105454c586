"""A table from a file of any format, or a folder of its parts. Text stays exactly that text."""

import json
import logging
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from graphlabel.errors import InputError
from graphlabel.graph.foreign import frame_table
from graphlabel.graph.table import Table, as_typed, examples
from graphlabel.io.delimited import read_delimited
from graphlabel.io.files import PathLike, format_suffix, read_text, reading
from graphlabel.io.grid import TOP_ROWS, known_names, table_of
from graphlabel.io.networks import read_gexf, read_graphml
from graphlabel.io.records import read_json
from graphlabel.run.spreadsheet import OUR_HEADERS, unescaped

_OPENS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_NOT_TABLES = {
    "XML or HTML": r"\A<[?!]?\w[^<>]*>\s*<",
    "BibTeX": r"^@\w+\{[^,\n]*,\s+\w+\s*=",
    "a list of tagged fields, such as RIS": r"^(?:TY  - |PMID- |%0 |VR 1\.0\s)",
    "a graph in GML, DOT, GDF or Pajek's format": (
        r"^graph\s*\[\s|\A(?:strict )?(?:di)?graph\b[^\n,]*\{|\Anodedef>|^\*[Vv]ertices \d"
    ),
    "a Matrix Market file": r"\A%%MatrixMarket",
    "a mailbox": r"\AFrom \S+ .*\n[\w-]+: ",
    "SQL": r"^(?:CREATE TABLE|INSERT INTO) ",
}
"""Files that begin like these would be misread as tables."""

log = logging.getLogger(__name__)


def read_table(path: PathLike, expected: Collection[str]) -> Table:
    """Read a table in the format that its suffix names, or as CSV if the suffix is unknown.

    `expected` holds the names that its columns may have, by which the header is found.
    """
    if Path(path).expanduser().is_dir():
        return _read_parts(Path(path).expanduser(), expected)
    kind, reader = FORMATS.get(format_suffix(path), FORMATS[".csv"])
    with reading(path, kind) as file:
        table = reader(str(path), file, expected)
    is_ours = tuple(table.columns[:4]) in OUR_HEADERS
    frame = unescaped(table.frame) if is_ours and reader is _read_text_table else table.frame
    return replace(table, frame=frame, is_file=True, is_ours=is_ours)


def _read_parts(folder: Path, expected: Collection[str]) -> Table:
    """Join the parts of one table, as Spark writes them. A folder `NAME=VALUE` adds a column."""

    def in_order(file: Path) -> list[Any]:
        return [int(x) if x.isdecimal() else x for x in re.split(r"(\d+)", str(file))]

    inside = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    shown = (file for file in inside if not any(x[0] in "._" for x in file.parts))
    files = sorted((x for x in shown if format_suffix(x) in FORMATS), key=in_order)
    parts = []
    for file in files if len(set(map(format_suffix, files))) == 1 else ():
        part = read_table(folder / file, expected)
        pairs = (unquote(name).partition("=") for name in file.parts[:-1] if "=" in name)
        more = {k: None if v == "__HIVE_DEFAULT_PARTITION__" else v for k, _, v in pairs}
        if part.columns:
            parts.append(replace(part, frame=part.frame.assign(**more)))
    if len({frozenset(part.columns) for part in parts}) != 1 or any(x.edges for x in parts):
        raise InputError(
            f"{folder} is a folder, and its files ({examples(files) or 'none'}) are not the parts "
            "of one table: name the file inside it."
        )
    log.info("%s: %d part(s) are read as one table.", folder, len(parts))
    frame = pd.concat([part.frame for part in parts])
    is_named = frame.index.is_unique and frame.index.name
    return replace(
        parts[0], name=str(folder), frame=frame if is_named else frame.reset_index(drop=True)
    )


def _read_text_table(name: str, file: IO[bytes], expected: Collection[str]) -> Table:
    text = read_text(file, name)
    if _OPENS_AS_JSON.match(text):
        return read_json(name, text, expected)
    lines = text[:2000].lstrip().splitlines(keepends=True)
    # Below a header, any of these may be a part of a record's text.
    if not known_names(re.split("[,;|\t]", "".join(lines[:1])), expected):
        for kind, pattern in _NOT_TABLES.items():
            if re.search(pattern, "".join(lines), re.MULTILINE):
                raise InputError(
                    f"{name} is {kind}, which graphlabel does not read: export the records as CSV, "
                    "a workbook or JSON, or a graph as GraphML."
                )
    return read_delimited(name, text, expected)


def _read_json(name: str, file: IO[bytes], expected: Collection[str]) -> Table:
    return read_json(name, read_text(file, name), expected)


def _read_parquet(name: str, file: IO[bytes], _: Collection[str]) -> Table:
    """Read Parquet. Hugging Face numbers the classes, and has their names in the metadata."""
    from pyarrow import parquet

    def kept_in_arrow(kind: Any) -> Any:
        """Leave alone the types that pandas might fail to convert, in a column that is not used."""
        return pd.ArrowDtype(kind) if pa.types.is_date(kind) or pa.types.is_time(kind) else None

    stored = parquet.ParquetFile(file).read()
    frame = stored.to_pandas(integer_object_nulls=True, types_mapper=kept_in_arrow)
    about = json.loads((stored.schema.metadata or {}).get(b"huggingface", "{}"))
    for column, feature in about.get("info", {}).get("features", {}).items():
        if isinstance(feature, dict) and feature.get("names") and column in frame:
            frame[column] = frame[column].map(dict(enumerate(feature["names"])))
    return frame_table(name, frame)


def _read_workbook(name: str, file: IO[bytes], expected: Collection[str]) -> Table:
    """Read the visible sheet whose header has the most expected names, or the first in a tie."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    sheets = {}
    with CalamineWorkbook.from_filelike(file) as book:
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                rows = book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
                sheets[sheet.name] = [[as_typed(cell) or "" for cell in row] for row in rows]

    def fit(sheet: str) -> int:
        return max((known_names(row, expected) for row in sheets[sheet][:TOP_ROWS]), default=-1)

    best = max(sheets, key=fit)
    name = f"{name} (sheet {best})" if len(sheets) > 1 else name
    return table_of(name, pd.DataFrame(sheets[best], dtype="str"), expected)


FORMATS: dict[str, tuple[str, Callable[[str, IO[bytes], Collection[str]], Table]]] = {
    **dict.fromkeys((".csv", ".tsv"), ("a CSV or TSV table", _read_text_table)),
    **dict.fromkeys((".parquet", ".pq"), ("Parquet", _read_parquet)),
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".cyjs"), ("JSON", _read_json)),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ("a workbook", _read_workbook)),
    ".graphml": ("GraphML", read_graphml),
    ".gexf": ("GEXF", read_gexf),
}
