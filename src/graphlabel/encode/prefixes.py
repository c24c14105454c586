"""The words that some encoders were trained to find before each text, as their cards say."""

import re
from pathlib import PurePath

# The first pattern that a model's name has gives its prefix, or the one that is for classifying.
_PREFIXES = {
    r"\be5\b.*instruct": "Instruct: Identify the topic of the given text\nQuery: ",
    r"\be5-(?:small|base|large)\b": "query: ",
    r"\bnomic-embed-text\b": "classification: ",
    r"\bembeddinggemma\b": "task: classification | query: ",
}


def required_prefix(model: str) -> str:
    """Give the prefix for a model's name on the hub or at a service, or for its folder's name."""
    name = PurePath(model).name.lower().replace("_", "-")
    return next((x for pattern, x in _PREFIXES.items() if re.search(pattern, name)), "")
