"""label(): a graph to vectors, vectors and an annotator to a method, its outcome to a Result."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from graphlabel.annotate.annotator import Annotator, Answers
from graphlabel.api import checks
from graphlabel.api.methods import METHODS
from graphlabel.api.rehearsal import sampled
from graphlabel.api.result import Result
from graphlabel.api.session import Options, Session
from graphlabel.classes import UNKNOWN, class_indices
from graphlabel.errors import InputError
from graphlabel.graph.core import Graph
from graphlabel.graph.ids import require_nodes
from graphlabel.graph.order import MOST_NODES, canonical_order
from graphlabel.graph.parts import subgraph
from graphlabel.io.classes import ClassSpec
from graphlabel.methods.task import Outcome, Task
from graphlabel.result import OFF_THE_LIST

_QUESTIONS_PER_CLASS = 20


def label(
    graph: Graph,
    classes: ClassSpec = None,
    *,
    discover: bool = False,
    num_classes: int | None = None,
    min_confidence: float = 0.0,
    agreement: float | None = None,
    ask_about: Iterable[Any] | None = None,
    method: str = "auto",
    **shared: Any,
) -> Any:
    """Label every node of the graph, giving a `Result`; with `dry_run`, an `Estimate`.

    `classes` is a list of names, a mapping of names to descriptions, or a file; the classes of the
    graph's labels are added. `ask_about` limits the questions to those ids. With `agreement`,
    asking goes on, within the caps, until the labels agree with the LLM on that share of the nodes.

    The other keywords are the command-line options of the same name: `llm`, `scorer_llm`,
    `base_url`, `budget`, `max_cost`, `instructions`, `encoder`, `seed`, `cache_dir`, `ray` and
    `dry_run`.
    `llm` is a spec, what `load_llm` returns, or your own object with `score(prompts, labels)` or
    `generate(prompts)`. `encoder` is a sentence-transformers model's name, or your own object with
    `encode(texts)`. `method_settings` overrides the method's constants, and `progress` is called
    as work ends.
    """
    checks.check_graph(graph)
    checks.check_amount("--min-confidence", min_confidence, most=1)
    options, whole = Options(method=method, **shared), graph
    discover = bool(discover) or num_classes is not None
    listed = checks.run_classes(graph, classes, discover, num_classes)
    given = class_indices(listed, graph.labels)
    allowed = np.ones(len(graph), bool)
    if ask_about is not None:
        allowed &= np.isin(np.arange(len(graph)), require_nodes(graph.ids, ask_about, "ask_about"))
    # Random choices go by a node's place, so the places must not depend on the file.
    order = canonical_order(graph) if len(graph) <= MOST_NODES else None
    if options.dry_run:
        order = sampled(np.arange(len(graph)) if order is None else order, given)
    if order is not None:
        graph, given, allowed = subgraph(graph, order), given[order], allowed[order]

    questions = _QUESTIONS_PER_CLASS * (num_classes or len(listed) + 2 * discover)
    session = Session(graph, options, METHODS, questions)
    chosen = session.method
    if not chosen.measures_llm:
        allowed &= given == UNKNOWN
    if agreement is not None:
        checks.check_agreement(agreement, chosen, discover, session.inputs(listed).traits)
        session.lift_free_default_cap()
    if discover and not chosen.discovers:
        raise InputError(f"--method {method} finds no new classes: use auto to discover them.")
    if chosen.needs_labels and not any(graph.labels):
        raise InputError(f"--method {method} learns from labels: give some, or use auto.")
    discover = discover and num_classes != len(listed)
    with session:
        soft = chosen.soft(chosen.settings, len(set(given.tolist()) - {UNKNOWN}), len(listed))
        annotator = session.open_asker(Annotator, session.inputs(listed, discover), allowed, soft)
        checks.check_evidence(graph, listed, can_ask=bool(annotator and not annotator.spent))
        features, names = session.features(), None
        if session.encoder:
            texts = [item.text for item in listed]
            names = session.encode(texts) if texts else np.zeros((0, features.shape[1]), np.float32)
        task = Task.on(
            graph,
            features=features,
            names=names,
            classes=listed,
            given=given,
            seed=options.seed,
            discover=discover,
            total_classes=num_classes,
            progress=options.progress,
            encode=session.encode if session.encoder else None,
            words=session.words,
            # A dry run's answers are made up, so it reckons with the whole budget instead.
            agreement=None if session.rehearsal else agreement,
        )
        outcome = chosen.run(task, annotator, chosen.settings)
    if session.rehearsal:
        return session.rehearsal.estimate(session.budget, session.seconds(), graph, whole)
    settings = session.settings(
        outcome.learned,
        discover=discover,
        num_classes=num_classes and int(num_classes),
        min_confidence=float(min_confidence),
        agreement=agreement and float(agreement),
    )
    answers = annotator.answers if annotator else Answers.none(len(listed) + discover)
    result = Result(
        **fitted(task, outcome, outcome.answers or answers),
        ids=graph.ids,
        graph=replace(graph, features=features, loose=None),
        usage=session.usage,
        settings=settings,
        seconds=session.seconds(),
        encoder=session.encoder,
    )
    return result if order is None else result.taken(np.argsort(order))


def fitted(task: Task, outcome: Outcome, answers: Answers) -> dict[str, Any]:
    """The fields of a result that a fit decides."""
    choices, probabilities = answers.by_node(len(task.given)), outcome.probabilities
    choices[choices >= len(task.classes)] = OFF_THE_LIST
    probabilities[task.labelled] = np.eye(probabilities.shape[1])[task.given[task.labelled]]
    return {
        "classes": (*(outcome.described or task.classes), *outcome.new_classes),
        "probabilities": probabilities,
        "given": task.given,
        "answers": choices,
        "evidence": replace(
            outcome.evidence, asked=answers.nodes, said=answers.scores, stated=answers.stated
        ),
        "model": task.model | ({} if task.names is None else {"names": task.names}) | outcome.model,
    }
