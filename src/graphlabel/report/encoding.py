"""Data on its way to the page."""

import json
from dataclasses import fields
from typing import Any

import numpy as np


def to_json(value: object) -> bytes:
    """Encode dataclasses, arrays and plain values as JSON that is safe inside a script element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return text.replace("<", "\\u003c").encode(errors="replace")


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return {field.name: getattr(value, field.name) for field in fields(value)}
