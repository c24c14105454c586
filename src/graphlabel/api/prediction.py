"""Result.predict(): new nodes joined to a run's graph, and labelled by its model as it is."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from graphlabel.annotate import merging
from graphlabel.annotate.annotator import Annotator, Answers
from graphlabel.annotate.templates import ClassTemplate
from graphlabel.api import checks
from graphlabel.api.decisions import decided
from graphlabel.api.encoders import check_encoder, saved_encoder
from graphlabel.api.labelling import fitted
from graphlabel.api.methods import saved_method
from graphlabel.api.result import Result
from graphlabel.api.session import Options, Session
from graphlabel.arrays import Bools, Floats, Ints, indicator, shares, unit
from graphlabel.classes import UNKNOWN, name_key
from graphlabel.errors import InputError
from graphlabel.evaluation.outliers import find_outliers
from graphlabel.graph.core import Graph
from graphlabel.graph.parts import joined
from graphlabel.graph.table import examples
from graphlabel.methods.settings import Checked
from graphlabel.methods.support import supporters
from graphlabel.methods.task import Method, Outcome, Task
from graphlabel.result import Evidence

_ASKING = {"predict": Method(list, Checked())}
_DEFAULT_QUESTIONS = 100
_TRUST = 0.7
"""In the answer of an LLM that may be overruled."""
_OF_REVIEW = ("corrections", "earlier_audit")

log = logging.getLogger(__name__)


def predict(run: Result, new: Graph, *, min_confidence: float | None = None, **shared: Any) -> Any:
    checks.check_graph(new, predicting=True)
    least = run.settings["min_confidence"] if min_confidence is None else min_confidence
    checks.check_amount("--min-confidence", least, most=1)
    old, corrections = _saved_graph(run), run.settings.get("corrections", [])
    names = decided(run.unreviewed or run, corrections).names
    index = {label: names.get(name_key(label), UNKNOWN) for label in set(new.labels)}
    labels = np.array([index[label] for label in new.labels])
    if unknown := sorted(label for label in index if label and index[label] == UNKNOWN):
        raise InputError(
            f"The new nodes have labels that the run has no class for ({examples(unknown)}): "
            "ignore them with --label none, or label the whole graph again."
        )
    defaults = {
        "llm": "none",
        "instructions": run.settings["instructions"],
        "seed": run.settings["seed"],
    }
    shared["encoder"] = _encoder(run, new, shared.get("encoder"))
    options = Options(method="predict", **defaults | shared)
    with Session(new, options, _ASKING, _DEFAULT_QUESTIONS) as session:
        if session.encoder and not session.rehearsal:
            check_encoder(session.encode, old)
        annotator = session.open_asker(Annotator, session.inputs(run.classes), labels < 0, False)
        if session.rehearsal:
            _ask(annotator, np.ones((len(new), len(run.classes))), run)
            return session.rehearsal.estimate(session.budget, session.seconds(), new, new)
        graph, places = joined(old, replace(new, features=session.features()))
        given = np.r_[run.given, np.full(len(graph) - len(old), UNKNOWN)]
        changed = _changed(old, graph, places, bool(session.encoder))
        given[changed] = UNKNOWN
        given[places[labels >= 0]] = labels[labels >= 0]
        task, chances = _applied(run, graph, given, session)
        # What the LLM said of a saved node still holds while its text does.
        asked = np.setdiff1d(np.flatnonzero(run.answers != UNKNOWN), changed)
        chances[asked] = run.probabilities[asked]
        strange = np.zeros(len(graph), bool)
        fresh = np.flatnonzero(given[len(old) :] == UNKNOWN) + len(old)
        strange[fresh] = find_outliers(task.vectors, run.probabilities.argmax(1), fresh)
        chances[strange] = (chances[strange] + 1 / chances.shape[1]) / 2
        own = chances[places]
        answers, doubted = _ask(annotator, own, run)
        chances[places] = own

    disputed = np.zeros(len(graph), bool)
    if run.evidence.disputed is not None:
        disputed[asked] = run.evidence.disputed[asked]
    disputed[places[answers.nodes]] = doubted

    best = np.where(given == UNKNOWN, chances.argmax(1), given)
    cited = supporters(unit(task.vectors), best, task.labelled)
    outcome = Outcome(chances, {}, evidence=Evidence(cited, strange=strange, disputed=disputed))
    fields = fitted(task, outcome, replace(answers, nodes=places[answers.nodes]))
    fields["model"] = {}
    earlier = np.setdiff1d(asked, places[answers.nodes])
    fields["answers"][earlier] = run.answers[earlier]
    spent = {k: v for k, v in session.settings({}).items() if k in ("llm", "budget", "max_cost")}
    settings = {name: value for name, value in run.settings.items() if name not in _OF_REVIEW}
    settings |= spent | {"min_confidence": float(least), "predicted": True}
    whole = Result(
        **fields,
        ids=graph.ids,
        graph=graph,
        usage=session.usage,
        settings=settings,
        seconds=session.seconds(),
    )
    return whole.taken(places)


def _saved_graph(run: Result) -> Graph:
    if "predicted" in run.settings:
        raise InputError("This run is itself a prediction: predict from the run that it came from.")
    if not run.graph:
        raise InputError(
            "This run was saved without its graph: run the same label command again, which takes "
            "its answers from the cache."
        )
    if not saved_method(run.settings).apply:
        raise InputError(
            f"--method {run.settings['method']} learns no model: label again with auto."
        )
    return run.graph


def _changed(old: Graph, graph: Graph, places: Ints, by_text: bool) -> Ints:
    """The saved nodes that come again with other content, and so lose their labels."""
    again: Any = places[places < len(old)]
    if by_text:
        differ = np.array([graph.texts[node] != old.texts[node] for node in again], bool)
    else:
        before, now = (sparse.csr_array(x.features[again]) for x in (old, graph))  # type: ignore[index]
        differ = (before - now).count_nonzero(1) > 0
    if differ.any():
        log.warning(
            "%d new node(s) have a saved node's id and other content. They take its place and its "
            "edges: if they are other records, give them ids of their own.",
            differ.sum(),
        )
    return np.asarray(again[differ])


def _encoder(run: Result, new: Graph, named: Any) -> Any:
    assert run.graph
    assert run.graph.features is not None
    width = run.graph.features.shape[1]
    if run.settings["encoder"] is None:
        if new.features is None or new.features.shape[1] != width:
            raise InputError(
                f"The run used {width:,} features: give the new nodes' with --features."
            )
        return named
    if new.features is not None:
        raise InputError("The run encoded the nodes' text: leave out --features.")
    return saved_encoder(run.settings, named or run.encoder)


def _applied(run: Result, graph: Graph, given: Ints, session: Session) -> tuple[Task, Floats]:
    """If corrections were laid over the model without a refit, they are laid over this too."""
    assert graph.features is not None
    method, model = saved_method(run.settings), dict(run.model)
    moves = model.pop("moves", None)
    names = model.get("names")
    if names is not None:
        names = np.zeros((len(run.classes), names.shape[1]), np.float32)
    task = Task.on(
        graph,
        features=graph.features,
        names=names,
        classes=run.classes,
        given=given,
        seed=0,
        model=model,
    )
    assert method.apply
    if moves is None or run.unreviewed is None:
        return task, np.array(session.call(method.apply, task, method.settings))
    first = run.unreviewed
    labels = np.r_[first.given, np.full(len(graph) - len(first.ids), UNKNOWN)]
    chances = session.call(
        method.apply, replace(task, classes=first.classes, given=labels), method.settings
    )
    return task, shares(chances @ indicator(moves, len(run.classes)).T + 1e-9)


def _ask(annotator: Annotator | None, chances: Floats, run: Result) -> tuple[Answers, Bools]:
    """Ask about the least certain nodes first, and change their chances in place.

    An answer stands, unless the model is small or the run showed that it is better overruled.
    Gives the answers, and whether each is disputed.
    """
    if not annotator or annotator.spent:
        return Answers.none(chances.shape[1]), np.zeros(0, bool)
    nodes, traits = annotator.askable, annotator.traits
    order = map(int, nodes[np.argsort(chances[nodes].max(1), kind="stable")])
    annotator.ask(order, len(nodes), ClassTemplate(annotator.inputs, rated=True))
    answers = annotator.answers_with_copies
    untold = chances[answers.nodes]
    named = np.arange(chances.shape[1]) == answers.scores.argmax(1)[:, None]
    overruled = traits.name == run.settings["llm"] and run.settings.get("auto", {}).get(
        "overruling"
    )
    if traits.small or overruled:
        likelihood = _TRUST * np.exp(answers.scores) + (1 - _TRUST) / chances.shape[1]
        chances[answers.nodes] = shares(untold * likelihood)
    else:
        sure = merging.sureness(answers)
        chances[answers.nodes] = merging.standing(untold, named, sure, merging.USUAL_ACCURACY)
    return answers, merging.disputes(untold, named)
