"""Each label's log-probability, from the likeliest tokens at each step of one reply."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from graphlabel.llm.protocols import CONFIDENCE_KEY

_AROUND_A_LABEL = " \t\n\"'`*:{}."
_LEAST = 1e-9
_STATED_CONFIDENCE = re.compile(rf',\s*"{CONFIDENCE_KEY}"\s*:[^:]*$')


def label_scores(
    tokens: Sequence[Mapping[str, Any]], answer: str, labels: Sequence[str]
) -> list[float] | None:
    """Estimate each label's log-probability from the top tokens at each step of a reply.

    Give None unless the reply's `answer` is a label and the tokens spell it.

    Where another token could have turned the reply towards other labels, they share its
    probability. A label that no listed token leads to is unknown, not impossible: it gets an even
    share of what is left, and no more than the least likely token listed.
    """
    names = [label.lower() for label in labels]
    answer = answer.lower()
    written = "".join(token["token"] for token in tokens).lower()
    # A short label may occur again in the confidence that follows it.
    start = _STATED_CONFIDENCE.sub("", written).rfind(answer)
    if answer not in names or start < 0:
        return None
    mass, along, unlisted, end = [0.0] * len(names), 1.0, 1.0, 0
    for token in tokens:
        begin, end = end, end + len(token["token"].lower())
        if end <= start or begin > start + len(answer):
            continue
        others = {t["token"]: _probability(t) for t in token.get("top_logprobs") or []}
        unlisted = min([unlisted, *others.values()]) if begin <= start else unlisted
        others.pop(token["token"], None)
        for other, probability in others.items():
            reached = _reached(written[start:begin] + other.lower(), names)
            for index in reached:
                mass[index] += along * probability / len(reached)
        along *= _probability(token)
    mass[names.index(answer)] += along
    share = min(unlisted, max(1 - sum(mass), 0) / max(mass.count(0), 1))
    return [math.log(max(value or share, _LEAST)) for value in mass]


def _reached(spelled: str, names: Sequence[str]) -> list[int]:
    """Find the labels that begin with the `spelled` text, or else the one that it completes."""
    opening, whole = spelled.lstrip(_AROUND_A_LABEL), spelled.strip(_AROUND_A_LABEL)
    begun = [index for index, name in enumerate(names) if opening and name.startswith(opening)]
    return begun or [index for index, name in enumerate(names) if name == whole]


def _probability(token: Mapping[str, Any]) -> float:
    logprob = token.get("logprob")  # JSON has no minus infinity, so it can arrive as null.
    return 0.0 if logprob is None else math.exp(min(logprob, 0))
