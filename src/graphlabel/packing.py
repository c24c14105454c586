"""Typed values as named arrays, which an .npz file can hold without pickle."""

import json
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from graphlabel.arrays import Arrays

Value = TypeVar("Value")


def pack(value: object, name: str) -> Arrays:
    """Store a value made of dataclasses, containers and arrays.

    Its structure is JSON in the array `name`, which refers to its arrays as `name.0` and so on.
    """
    arrays: Arrays = {}

    def stored(part: Any) -> object:
        if isinstance(part, np.generic):
            return part.item()
        arrays[key := f"{name}.{len(arrays)}"] = part
        return key

    structure = json.dumps(msgspec.to_builtins(value, enc_hook=stored))
    return {name: np.frombuffer(structure.encode(), np.uint8), **arrays}


def unpack(arrays: Mapping[str, NDArray[Any]], name: str, kind: type[Value]) -> Value:
    """Read what `pack` stored. Raise ValueError or KeyError if it is not a whole `kind`."""
    structure = json.loads(arrays[name].tobytes())
    return msgspec.convert(structure, kind, dec_hook=lambda _, key: arrays[key])
