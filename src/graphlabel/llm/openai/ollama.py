"""What is particular to Ollama, which cuts a prompt that is too long and does not say so."""

import os
import re

from graphlabel.errors import InputError
from graphlabel.llm.quoting import shortened

_CONTEXT_VARIABLE = "OLLAMA_CONTEXT_LENGTH"
_DEFAULT_CONTEXT = 4096
_SAFE_BYTES_A_TOKEN, _MOST_BYTES_A_TOKEN = 2.7, 4.5
_LEAST_CHARS = 200


def context_tokens() -> int:
    """Give the length of the context, from the variable that also sets it for the server."""
    given = os.environ.get(_CONTEXT_VARIABLE, "").strip()
    return (int(given) if given.isdecimal() else 0) or _DEFAULT_CONTEXT


def fits(prompt: str) -> bool:
    """Tell whether a prompt is safely inside the context."""
    return len(prompt.encode()) <= _SAFE_BYTES_A_TOKEN * context_tokens()


def fitted(prompt: str) -> str:
    """Cut a prompt's quoted texts until it fits. Raise InputError if it cannot be made to."""
    while not fits(prompt) and (shorter := shortened(prompt, _LEAST_CHARS)):
        prompt = shorter
    if len(prompt.encode()) > _MOST_BYTES_A_TOKEN * context_tokens():
        raise InputError(
            f"The instructions and classes alone are too long for Ollama's context of "
            f"{context_tokens():,} tokens, and it would cut them without a word: shorten them, or "
            f"set {_CONTEXT_VARIABLE} higher, both for the server and for this command."
        )
    return prompt


def tagged_weights(model: str) -> float | None:
    """Read a model's number of weights from a tag such as `qwen3:4b`, or give None."""
    found = re.search(r":(\d+(?:\.\d+)?)([bm])\b", model.lower())
    return float(found[1]) * {"b": 1e9, "m": 1e6}[found[2]] if found else None
