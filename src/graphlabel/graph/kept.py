"""The user's own columns and ids, which go back into the table of labels as they came."""

import io
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from graphlabel.graph.nodes import Names, listed
from graphlabel.graph.table import Table, column_key, text_cells

_ALL = "all"
_PREFIX = "input_"
_STORABLE_OBJECTS = ("string", "bytes", "integer", "boolean", "date", "decimal")


def chosen_columns(table: Table, keep: Names, key: str | None) -> pd.DataFrame:
    """Pick the columns to keep: those named, or "all" but an id column that is called `id`."""
    names = listed(keep)
    if list(map(column_key, names)) == [_ALL]:
        positions = [at for at, x in enumerate(table.columns) if x != key or x != "id"]
    else:
        wanted = table.all_named(names, "--keep")
        positions = [at for name in wanted for at, x in enumerate(table.columns) if x == name]
    return table.frame.iloc[:, positions].reset_index(drop=True)


def beside(ours: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """Put the kept columns after ours. One whose name is taken gets a prefix or a number."""
    own, names = set(map(column_key, ours.columns)), list[str]()
    for given in map(str, kept.columns):
        first = _PREFIX + given if column_key(given) in own else given
        options = chain([first], (f"{first} ({number})" for number in count(2)))
        taken = {*names, *map(str, kept.columns)} - ({given} - set(names))
        names.append(next(name for name in options if name not in taken))
    return pd.concat([ours, kept.set_axis(names, axis=1)], axis=1)


def storable(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn into text each column that Parquet would not give back unchanged."""
    frame = frame.copy(deep=False)
    frame.attrs = {}
    for at in range(frame.shape[1]):
        if not is_storable(cells := frame.iloc[:, at]):
            frame.isetitem(at, text_cells(cells))
    return frame


def is_storable(cells: "pd.Series[Any]") -> bool:
    values = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    kind = pd.api.types.infer_dtype(values)
    if kind == "interval" or (values.dtype == object and kind not in _STORABLE_OBJECTS):
        return False
    try:
        pa.Table.from_pandas(cells.to_frame("cells"))
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return False
    return True


def to_bytes(frame: pd.DataFrame) -> NDArray[np.uint8]:
    """Store a frame as Parquet, with its columns numbered, since their names may repeat."""
    numbered = storable(frame).set_axis(list(map(str, range(frame.shape[1]))), axis=1)
    numbered.attrs = {"names": list(map(str, frame.columns))}
    return np.frombuffer(numbered.to_parquet(index=False), np.uint8)


def from_bytes(stored: NDArray[Any]) -> pd.DataFrame:
    options = {"integer_object_nulls": True}
    frame = pd.read_parquet(io.BytesIO(stored.tobytes()), "pyarrow", to_pandas_kwargs=options)
    return frame.set_axis(frame.attrs.pop("names"), axis=1)
