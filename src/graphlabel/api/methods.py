"""A method from its name. A new one is a package in `methods/` and one line in METHODS."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from graphlabel.errors import InputError
from graphlabel.methods.auto.method import auto
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.baselines import gcn, llm_gnn, propagation
from graphlabel.methods.baselines.openworld import method as open_world
from graphlabel.methods.lano import method as lano
from graphlabel.methods.lano.settings import Settings as LanoSettings
from graphlabel.methods.task import Method

METHODS = {
    "auto": Method(auto, Settings(), discovers=True),
    "lano": Method(lano.lano, LanoSettings(), discovers=True, soft=lano.soft, open_world=True),
    "gcn": Method(gcn.gcn, gcn.Settings(), asks=False),
    "llm-gnn": Method(llm_gnn.llm_gnn, llm_gnn.SETTINGS),
    "propagation": Method(propagation.propagation, propagation.Settings(), asks=False),
    **{
        name: Method(
            partial(open_world.open_world, name),
            open_world.Settings(),
            discovers=True,
            asks=False,
            open_world=True,
        )
        for name in open_world.NAMES
    },
}


def load_method(name: str, settings: Mapping[str, Any], discover: bool) -> Method:
    if name not in METHODS:
        raise InputError(f"--method must be one of {', '.join(METHODS)}; got {name!r}.")
    method = METHODS[name]
    if discover and not method.discovers:
        raise InputError(f"--method {name} finds no new classes: use auto to discover them.")
    defaults = asdict(method.settings)
    try:
        changes = {key: _like(defaults[key], value) for key, value in settings.items()}
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"The settings of {name} are named {', '.join(defaults)}; got {dict(settings)}."
        ) from error
    return replace(method, settings=replace(method.settings, **changes))


def _like(default: Any, value: Any) -> Any:
    """A value, perhaps typed on a command line, in the type of the setting's default."""
    if isinstance(default, bool):
        return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
    return type(default)(value)
