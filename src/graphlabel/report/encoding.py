"""Data on its way to the page."""

import json
from typing import Any

import numpy as np


def to_json(value: object) -> bytes:
    """Encode dataclasses, arrays and plain values as JSON that is safe inside a script element."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_plain)
    return text.replace("<", "\\u003c").encode(errors="replace")


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else vars(value)
