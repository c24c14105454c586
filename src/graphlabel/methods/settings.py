"""Methods' constants, checked against their ranges when they are made."""

import math
from dataclasses import dataclass, field, fields
from typing import TypeVar

from graphlabel.errors import InputError

Value = TypeVar("Value")


def between(least: float, most: float = math.inf, *, default: Value) -> Value:
    return field(default=default, metadata={"range": (least, most)})


def one_of(default: str, *others: str) -> str:
    return field(default=default, metadata={"choices": (default, *others)})


@dataclass(frozen=True)
class Checked:
    """A number with no range of its own must be 0 or more."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value, (least, most) = (
                getattr(self, item.name),
                item.metadata.get("range", (0, math.inf)),
            )
            if isinstance(value, str):
                fits = value in item.metadata["choices"]
                allowed = f"one of {', '.join(item.metadata['choices'])}"
            else:
                fits = least <= value <= most and math.isfinite(value)
                allowed = f"{least} or more" if most == math.inf else f"from {least} to {most}"
            if not fits:
                raise InputError(f"The setting {item.name} must be {allowed}; got {value!r}.")
