"""A method from its name. A new one is a package in `methods/` and one line in METHODS."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from graphlabel.errors import InputError
from graphlabel.methods.auto.method import auto
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.baselines import gcn, llm_gnn, propagation
from graphlabel.methods.task import Method

METHODS = {
    "auto": Method(auto, Settings(), discovers=True),
    "gcn": Method(gcn.gcn, gcn.Settings(), asks=False),
    "llm-gnn": Method(llm_gnn.llm_gnn, llm_gnn.SETTINGS),
    "propagation": Method(propagation.propagation, propagation.Settings(), asks=False),
}


def load_method(name: str, settings: Mapping[str, Any], discover: bool) -> Method:
    if name not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}; got {name!r}.")
    method = METHODS[name]
    if discover and not method.discovers:
        raise InputError(f"--method {name} finds no new classes: use auto to discover them.")
    defaults = asdict(method.settings)
    try:
        changes = {key: type(defaults[key])(value) for key, value in settings.items()}
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"The settings of {name} are numbers named {', '.join(defaults)}; got {dict(settings)}."
        ) from error
    return replace(method, settings=replace(method.settings, **changes))
