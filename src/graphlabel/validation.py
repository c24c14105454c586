"""The one check on a number that a user gives, as an option or as a method's setting."""

import math
from numbers import Integral, Real
from typing import Any

from graphlabel.errors import InputError


def check_number(
    name: str, value: Any, least: float = 0, most: float = math.inf, *, whole: bool = False
) -> None:
    """Raise InputError unless the value is a finite number from `least` to `most`."""
    typed = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (typed and least <= value <= most and value < math.inf):
        allowed = f"of {least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a {'whole ' * whole}number {allowed}; got {value!r}.")
