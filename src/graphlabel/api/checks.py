"""Checks on what a call is asked to do, all made before any work or spend."""

import logging
import math
from collections.abc import Sequence
from numbers import Integral, Real

from graphlabel.annotate.budget import Budget
from graphlabel.classes import NONE_OF_THESE, Class, class_indices, merge_classes, name_key
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import SAME_IDS
from graphlabel.graph.table import examples
from graphlabel.io.classes import ClassSpec, read_classes
from graphlabel.limits import check_limit
from graphlabel.llm.protocols import NO_LLM, Backend, Traits
from graphlabel.methods.task import Method

MOST_DEFAULT_QUESTIONS = 400

log = logging.getLogger(__name__)


def check_graph(graph: object, *, predicting: bool = False) -> None:
    if not isinstance(graph, Graph):
        raise InputError(
            f"graph must be a Graph, from read_graph or Graph.from_pandas, from_networkx or "
            f"from_pyg; got {type(graph).__name__}."
        )
    if not predicting and graph.loose is not None and "problem" in graph.loose.attrs:
        raise InputError(f"{graph.loose.attrs['problem']}: {SAME_IDS}.")


def check_count(option: str, value: object, least: int = 0) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{option} must be a whole number of {least} or more; got {value!r}.")


def check_amount(option: str, value: object, most: float = math.inf) -> None:
    if not isinstance(value, Real) or not (0 <= float(value) <= most and math.isfinite(value)):
        allowed = "of 0 or more" if most == math.inf else f"from 0 to {most:g}"
        raise InputError(f"{option} must be a number {allowed}; got {value!r}.")


def check_agreement(share: object, method: Method, discover: bool, llm: Traits) -> None:
    if not isinstance(share, Real) or isinstance(share, bool) or not 0 < float(share) <= 1:
        raise InputError(f"--agreement must be above 0 and at most 1, as in 0.9; got {share!r}.")
    if not method.measures_llm:
        raise InputError("Only --method auto can ask until an --agreement is reached.")
    if llm is NO_LLM:
        raise InputError("--agreement is with an LLM: name one with --llm.")
    if discover:
        raise InputError(
            "--agreement cannot be tested on classes that the LLM was never offered: discover "
            "them first, then pass that run's classes.csv as --classes."
        )


def run_classes(
    graph: Graph, spec: ClassSpec, discover: bool, total: int | None
) -> tuple[Class, ...]:
    classes = merge_classes(read_classes(spec, graph.labels), graph.labels)
    mistaken = "check that --label and --classes name classes"
    check_limit("classes", len(classes), mistaken)
    check_limit("characters in a class's name", max([0, *(len(c.name) for c in classes)]), mistaken)
    check_limit("nodes times classes", len(graph) * len(classes), "split the graph")
    if total is not None:
        check_count("--num-classes", total)
        least, most = max(len(classes), 2), len(classes) + graph.labels.count("")
        if not least <= total <= most:
            raise InputError(
                f"--num-classes counts all classes, listed ({len(classes)}) and new, so here it "
                f"must be from {least} to {most:,}; got {total}."
            )
    if discover:
        check_limit("classes with discovery", total or len(classes), "look for fewer")
    if discover and name_key(NONE_OF_THESE) in {name_key(item.name) for item in classes}:
        raise InputError(f"--discover offers {NONE_OF_THESE!r} itself: rename or drop that class.")
    if len(classes) < 2 and not discover:
        found = f"only one class, {classes[0].name!r}" if classes else "no classes"
        raise InputError(
            f"The run has {found}: list two or more with --classes, give labels in a label "
            "column or with --labels, or let --discover propose them."
        )
    return classes


def run_budget(
    questions: int | None, dollars: float | None, default: int, backends: Sequence[Backend]
) -> Budget:
    """With neither cap, a small number of questions."""
    if questions is not None:
        check_count("--budget", questions)
    if dollars is not None:
        check_amount("--max-cost", dollars)
        for traits in (backend.traits for backend in backends if backend.traits.price is None):
            raise InputError(
                f"The price of {traits.name} is unknown, so --max-cost cannot hold: give "
                "it with --price IN,OUT, in dollars for a million tokens, or use --budget."
            )
    elif questions is None:
        questions = min(default, MOST_DEFAULT_QUESTIONS)
    return Budget(
        math.inf if questions is None else int(questions),
        math.inf if dollars is None else float(dollars),
    )


def check_evidence(graph: Graph, classes: Sequence[Class], can_ask: bool) -> None:
    """Class names mean nothing beside given features, so labels or answers must place them."""
    if graph.features is None or can_ask or not classes:
        return
    if not any(graph.labels):
        raise InputError(
            "Nothing ties the classes to the given features: give some labels, or give the nodes "
            "text and allow an LLM some questions, or leave out --features."
        )
    seen = set(class_indices(classes, graph.labels).tolist())
    if unseen := [item.name for index, item in enumerate(classes) if index not in seen]:
        log.warning(
            "With features and no LLM, a class needs a label: %s has none.", examples(unseen)
        )
