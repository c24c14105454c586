"""A method from its name. A new one is a package in `methods/` and one line in a table here."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from graphlabel.errors import InputError
from graphlabel.methods.askgnn.method import askgnn
from graphlabel.methods.askgnn.settings import Settings as AskSettings
from graphlabel.methods.auto import model
from graphlabel.methods.auto.links import auto_links
from graphlabel.methods.auto.method import auto
from graphlabel.methods.auto.settings import Settings
from graphlabel.methods.baselines import gcn, llm_gnn, propagation
from graphlabel.methods.baselines.incontext import heuristics, networks, prompting, tuned
from graphlabel.methods.baselines.openworld import method as open_world
from graphlabel.methods.incontext.labels import apply_network, label_by
from graphlabel.methods.incontext.settings import Prompting, Training
from graphlabel.methods.lano import method as lano
from graphlabel.methods.lano.settings import Settings as LanoSettings
from graphlabel.methods.settings import Checked
from graphlabel.methods.task import Method

_BRIEFLY = {"epochs": 1}


def _prompting(context: prompting.Context, needs_labels: bool = False) -> Method:
    return Method(partial(prompting.prompting, context), Prompting(), needs_labels=needs_labels)


def _tuned(context: prompting.Context) -> Method:
    return Method(
        partial(tuned.tuned, context), tuned.Settings(), needs_labels=True, trains_llm=True
    )


def _network(run: Any, settings: Any, apply: Any = apply_network) -> Method:
    return Method(run, settings, apply, asks=False, needs_labels=True, rehearsal=_BRIEFLY)


TEXT_METHODS = {
    "askgnn": Method(
        askgnn,
        AskSettings(),
        apply_network,
        needs_labels=True,
        takes_feedback=True,
        rehearsal=_BRIEFLY,
    ),
    "zero-shot": _prompting(prompting.nothing),
    "few-shot-random": _prompting(prompting.at_random, needs_labels=True),
    "few-shot-knn": _prompting(prompting.similar, needs_labels=True),
    "instruct-tuning": _tuned(prompting.nothing),
}
LINK_METHODS = {
    "auto": Method(auto_links, Checked()),
    **TEXT_METHODS,
    "gcn": _network(partial(networks.sage, gcn=True), Training(weight_decay=0.0)),
    "adamic-adar": Method(heuristics.adamic_adar, Checked(), asks=False),
    "cosine": Method(heuristics.cosine, Checked(), asks=False),
}
_QUIZZING = {
    **TEXT_METHODS,
    "k-hop": _prompting(prompting.two_hops),
    "graph-cot": _prompting(prompting.walked),
    "neighbours-llm": _prompting(prompting.labelled_by_llm),
    "neighbours-gnn": _prompting(prompting.labelled_by_gnn, needs_labels=True),
    "instruct-glm": _tuned(prompting.two_hops),
    "graphsage": _network(networks.sage, Training(depth=3)),
    "graphsaint": _network(networks.saint, networks.Saint()),
}
METHODS = {
    "auto": Method(
        auto,
        Settings(),
        model.apply,
        discovers=True,
        measures_llm=True,
        rehearsal={"settled": 0, "least_trust": 0},
    ),
    "lano": Method(
        lano.lano,
        LanoSettings(),
        lano.apply,
        discovers=True,
        soft=lano.soft,
        trains_llm=True,
        open_world=True,
        rehearsal={"epochs": 1, "tuning_steps": 0},
    ),
    **{
        name: replace(method, run=partial(label_by, method.run), in_context=True)
        for name, method in _QUIZZING.items()
    },
    "gcn": _network(gcn.gcn, gcn.Settings(), gcn.apply),
    "llm-gnn": Method(llm_gnn.llm_gnn, llm_gnn.SETTINGS, gcn.apply, rehearsal=_BRIEFLY),
    "propagation": Method(
        propagation.propagation,
        propagation.Settings(),
        propagation.apply,
        asks=False,
        needs_labels=True,
    ),
    **{
        name: replace(
            _network(partial(open_world.open_world, name), open_world.Settings()),
            apply=partial(open_world.apply, name),
            discovers=True,
            open_world=True,
        )
        for name in open_world.NAMES
    },
}


def load_method(methods: Mapping[str, Method], name: str, settings: Mapping[str, Any]) -> Method:
    if name not in methods:
        raise InputError(f"--method must be one of {', '.join(methods)}; got {name!r}.")
    method = methods[name]
    defaults = asdict(method.settings)
    try:
        changes = {key: _like(defaults[key], value) for key, value in settings.items()}
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(
            f"The settings of {name} are named {', '.join(defaults) or 'nothing'}; "
            f"got {dict(settings)}."
        ) from error
    return replace(method, settings=replace(method.settings, **changes))


def saved_method(record: Mapping[str, Any]) -> Method:
    """From the settings of a run, which also hold what it learned."""
    name = record["method"]
    constants = asdict(METHODS[name].settings).keys() & record[name].keys()
    return load_method(METHODS, name, {key: record[name][key] for key in constants})


def _like(default: Any, value: Any) -> Any:
    """A value, perhaps typed on a command line, in the type of the setting's default."""
    if isinstance(default, bool):
        return {"true": True, "1": True, "false": False, "0": False}[str(value).lower()]
    return type(default)(value)
