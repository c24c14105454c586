"""What is to be measured: a case for each combination of the command's choices."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from graphlabel.benchmark.datasets import CHANGES, find_sets
from graphlabel.errors import InputError
from graphlabel.methods.settings import parse_settings

# Each protocol's default LLM and labels.
PROTOCOLS = {
    "label-free": ("local", "0"),
    "few-labels": ("none", "3,20"),
    "open-world": ("none", "50"),
    "in-context": ("local", "1%"),
    "links": ("local", "0"),
    "complete": ("local", "0"),
}
_PATTERNS = {
    "budget": r"\d*",
    "labels": r"\d+(:random|:one-class)?|\d+(\.\d+)?%",
    "change": "|".join(CHANGES),
}


@dataclass(frozen=True)
class Case:
    protocol: str
    folder: str
    method: str
    llm: str
    budget: str = ""
    """Blank for the default."""
    labels: str = "0"
    change: str = "none"
    hidden: int | None = None
    unknown_count: bool = False
    settings: tuple[str, ...] = ()
    """Each as NAME=VALUE, or with several values between commas to choose among."""
    test: int = 1000
    """The nodes or pairs tested, where each takes a question."""
    scorer: str | None = None
    described: bool = False
    """Whether the classes have the descriptions in the set's `llm_classes` file."""
    link_by: tuple[str, ...] = ()
    agreement: float | None = None


def each_value(setting: str) -> list[str]:
    """From NAME=A,B to NAME=A and NAME=B."""
    ((name, values),) = parse_settings([setting]).items()
    return [f"{name}={value}" for value in values.split(",")]


def plan(
    protocol: str,
    data: Sequence[Path],
    llms: Sequence[str] | None,
    choices: Mapping[str, str | None],
    settings: Sequence[str],
    sweeps: Sequence[str],
    **fixed: Any,
) -> list[Case]:
    """`choices` holds the methods, budgets, labels and changes, each list between commas."""
    if protocol not in PROTOCOLS:
        raise InputError(f"The protocol must be one of {', '.join(PROTOCOLS)}; got {protocol!r}.")
    llm, labels = PROTOCOLS[protocol]
    method = choices["method"] or ("askgnn" if protocol in ("in-context", "complete") else "auto")
    texts = {**choices, "labels": choices["labels"] or labels, "method": method}
    lists = {name: (text or "").replace(" ", "").split(",") for name, text in texts.items()}
    for name, pattern in _PATTERNS.items():
        if not all(re.fullmatch(pattern, value) for value in lists[name]):
            raise InputError(
                f"--{name} cannot be {texts[name]!r}: see graphlabel benchmark --help."
            )
    folders = [str(folder) for path in data for folder in find_sets(path)]
    swept = [[choice] for sweep in sweeps for choice in each_value(sweep)] or [[]]
    axes = product(folders, lists["method"], llms or [llm], *(lists[x] for x in _PATTERNS))
    cases = (
        Case(
            protocol,
            folder,
            method,
            spec,
            budget * (spec != "none"),
            given,
            change,
            settings=(*settings, *varied),
            **fixed,
        )
        for folder, method, spec, budget, given, change in axes
        for varied in swept
    )
    return list(dict.fromkeys(cases))
