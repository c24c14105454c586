"""A method's settings, which are checked against their ranges whenever they are made."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypeVar

import msgspec

from graphlabel.errors import InputError
from graphlabel.validation import check_number

Value = TypeVar("Value")
SettingValues = Mapping[str, bool | int | float | str]


def between(least: float, most: float = math.inf, *, default: Value) -> Value:
    return field(default=default, metadata={"range": (least, most)})


def one_of(default: str, *others: str) -> str:
    return field(default=default, metadata={"choices": (default, *others)})


def parse_settings(assignments: Iterable[str]) -> dict[str, str]:
    """Read settings that are written as NAME=VALUE."""
    return dict(text.partition("=")[::2] for text in assignments)


@dataclass(frozen=True)
class MethodSettings:
    """The base of each method's settings. A number with no range of its own must be 0 or more."""

    def __post_init__(self) -> None:
        for item in fields(self):
            name, value = f"The setting {item.name}", getattr(self, item.name)
            if (kind := type(item.default)) in (int, float):
                check_number(name, value, *item.metadata.get("range", ()), whole=kind is int)
            elif value not in (choices := item.metadata.get("choices", (True, False))):
                raise InputError(
                    f"{name} must be one of {', '.join(map(str, choices))}; got {value!r}."
                )

    def updated(self, changes: SettingValues) -> Self:
        """Change some settings. A value may be text, as it is on a command line."""
        defaults = vars(self)
        if unknown := changes.keys() - defaults.keys():
            raise InputError(
                f"This method has no setting {min(unknown)!r}: its settings are named "
                f"{', '.join(defaults) or 'nothing'}."
            )
        return replace(self, **{k: _typed(x, type(defaults[k])) for k, x in changes.items()})

    def for_dry_run(self) -> Self:
        """Give settings that ask as many questions as these could, with the least training."""
        return self


def _typed(value: object, kind: type) -> Any:
    """Convert a value to a setting's type. One that does not fit is left for the check to name."""
    try:
        return (
            float(str(value)) if kind is float else msgspec.convert(str(value), kind, strict=False)
        )
    except ValueError:
        return value
