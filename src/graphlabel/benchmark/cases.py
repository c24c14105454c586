"""What is to be measured: a case for each combination of the command's choices."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
    """One combination of protocol, data set, method and options, which is run for each seed."""

    protocol: str
    folder: str
    method: str
    llm: str
    budget: str = ""
    """The cap on questions, which is blank for the default."""
    labels: str = "0"
    """The labels to give: `N` for each class, `N%`, or `N:random` or `N:one-class` in all."""
    change: str = "none"
    """The ablation to apply, which is one of `CHANGES`."""
    hidden: int | None = None
    """The number of classes that the open-world protocol hides, or None for half of them."""
    unknown_count: bool = False
    """Whether the open-world protocol withholds the number of classes from the method."""
    settings: tuple[str, ...] = ()
    """The method's settings, each as NAME=VALUE, or as NAME=A,B to choose among values."""
    test: int = 1000
    """The number of nodes or pairs tested, in the protocols where each takes a question."""
    scorer: str | None = None
    """The spec of the LLM that gives feedback, for the methods that take it."""
    described: bool = False
    """Whether the classes have the descriptions in the set's `llm_classes` file."""
    link_by: tuple[str, ...] = ()
    agreement: float | None = None


def each_value(setting: str) -> list[str]:
    """Expand a setting such as NAME=A,B into a list of NAME=A and NAME=B."""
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
    """List a case for each distinct combination of data set, LLM, choice and swept value.

    `choices` holds the methods, budgets, labels and changes, each as a comma-separated list.
    `fixed` holds the fields of `Case` that are the same for all.
    """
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
    cases = []
    for folder, method, spec, budget, given, change in axes:
        case = Case(protocol, folder, method, spec, budget * (spec != "none"), given, change)
        cases += [replace(case, settings=(*settings, *varied), **fixed) for varied in swept]
    return list(dict.fromkeys(cases))
