"""Every method, by name. A new one is a package in `methods/` and one line in a table here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from graphlabel.errors import InputError
from graphlabel.extras import require_local
from graphlabel.methods.askgnn.method import AskGNN
from graphlabel.methods.askgnn.settings import Settings as AskSettings
from graphlabel.methods.auto.links import AutoLinks
from graphlabel.methods.auto.method import Auto
from graphlabel.methods.auto.settings import Settings as AutoSettings
from graphlabel.methods.base import Labeller, SomeMethod
from graphlabel.methods.baselines import propagation
from graphlabel.methods.baselines.incontext import prompting, tuned
from graphlabel.methods.baselines.incontext.heuristics import AdamicAdar, Cosine
from graphlabel.methods.baselines.incontext.networks import GraphNetwork, GraphSaint, SaintSettings
from graphlabel.methods.baselines.incontext.prompting import FewShot, Prompted
from graphlabel.methods.baselines.llm_gnn import LlmGnn
from graphlabel.methods.baselines.openworld.method import NAMES, OpenWorldBaseline
from graphlabel.methods.baselines.openworld.settings import Settings as BaselineSettings
from graphlabel.methods.incontext.method import InContextMethod, LinkMethod
from graphlabel.methods.incontext.settings import Prompting, Training
from graphlabel.methods.lano.method import Lano
from graphlabel.methods.lano.settings import Settings as LanoSettings
from graphlabel.methods.settings import MethodSettings, SettingValues


def _by_name(*methods: SomeMethod) -> dict[str, SomeMethod]:
    return {method.name: method for method in methods}


TEXT_METHODS: dict[str, InContextMethod[Any]] = _by_name(
    AskGNN("askgnn", AskSettings()),
    Prompted("zero-shot", Prompting(), prompting.nothing),
    FewShot("few-shot-random", Prompting(), prompting.at_random),
    FewShot("few-shot-knn", Prompting(), prompting.similar),
    tuned.Tuned("instruct-tuning", tuned.Settings(), prompting.nothing),
)
LINK_METHODS: dict[str, LinkMethod[Any]] = _by_name(
    AutoLinks("auto", MethodSettings()),
    *TEXT_METHODS.values(),
    GraphNetwork("gcn", Training(weight_decay=0.0), gcn=True),
    AdamicAdar("adamic-adar", MethodSettings()),
    Cosine("cosine", MethodSettings()),
)
METHODS: dict[str, Labeller[Any]] = _by_name(
    Auto("auto", AutoSettings()),
    Lano("lano", LanoSettings()),
    *TEXT_METHODS.values(),
    Prompted("k-hop", Prompting(), prompting.two_hops),
    Prompted("graph-cot", Prompting(), prompting.walked),
    Prompted("neighbours-llm", Prompting(), prompting.labelled_by_llm),
    FewShot("neighbours-gnn", Prompting(), prompting.labelled_by_gnn),
    tuned.Tuned("instruct-glm", tuned.Settings(), prompting.two_hops),
    GraphNetwork("graphsage", Training(depth=3)),
    GraphSaint("graphsaint", SaintSettings()),
    GraphNetwork("gcn", Training(width=128, epochs=100, smoothing=0.0), gcn=True),
    # It stops after few epochs, before the network has learned the LLM's errors by heart.
    LlmGnn("llm-gnn", Training(width=64, epochs=30, smoothing=0.0)),
    propagation.Propagation("propagation", propagation.Settings()),
    *(OpenWorldBaseline(name, BaselineSettings()) for name in NAMES),
)
_WITHOUT_TORCH = {
    *("auto", "propagation", "adamic-adar", "cosine"),
    *("zero-shot", "few-shot-random", "few-shot-knn", "k-hop", "graph-cot", "neighbours-llm"),
}
"""These methods train no network, and so run in a plain install."""


def check_installed(name: str) -> None:
    """Raise InputError if a method needs the extra `local`, and that is missing."""
    if name in METHODS and name not in _WITHOUT_TORCH:
        require_local(
            f"The method {name}", "use one that trains no network, as auto or few-shot-knn"
        )


def find_method(
    methods: Mapping[str, SomeMethod], name: str, settings: SettingValues | None = None
) -> SomeMethod:
    """Look a method up in one of the tables, and change some of its settings."""
    if name not in methods:
        raise InputError(f"--method must be one of {', '.join(methods)}; got {name!r}.")
    check_installed(name)
    return replace(methods[name], settings=methods[name].settings.updated(settings or {}))
