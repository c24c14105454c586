"""label(): a graph to vectors, vectors and an annotator to a method, its outcome to a Result."""

import math
import os
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from graphlabel.annotate.annotator import Annotator
from graphlabel.annotate.dispatch import Dispatcher
from graphlabel.api import options
from graphlabel.api.llms import LLMSpec, as_backend
from graphlabel.api.methods import load_method
from graphlabel.cache import Cache
from graphlabel.classes import UNKNOWN, class_indices
from graphlabel.encode.sentence import DEFAULT_ENCODER, SentenceEncoder
from graphlabel.encode.text import Encoder, encode_texts
from graphlabel.errors import InputError
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.io.classes import ClassSpec
from graphlabel.io.files import PathLike
from graphlabel.methods.task import Task
from graphlabel.progress import Progress, silent
from graphlabel.result import OFF_THE_LIST, Result, Usage


def label(
    graph: Graph,
    classes: ClassSpec = None,
    *,
    llm: LLMSpec = "local",
    budget: int | None = None,
    max_cost: float | None = None,
    discover: bool = False,
    num_classes: int | None = None,
    instructions: str | None = None,
    min_confidence: float = 0.0,
    method: str = "auto",
    method_settings: Mapping[str, Any] | None = None,
    encoder: PathLike | Encoder | None = None,
    seed: int = 0,
    cache_dir: PathLike | None = None,
    base_url: str | None = None,
    progress: Progress = silent,
) -> Result:
    """Label every node of the graph. Each keyword is the command-line option of the same name.

    `classes` is a list of names, a mapping of names to descriptions, or a file; the classes of the
    graph's labels are added. `llm` is a spec, what `load_llm` returns, or your own object with
    `score(prompts, labels)` or `generate(prompts)`. `encoder` is a sentence-transformers model's
    name, or your own object with `encode(texts)`. `method_settings` overrides the method's
    constants, for experiments.
    """
    if not isinstance(graph, Graph):
        raise InputError(
            f"graph must be a Graph, from read_graph or Graph.from_pandas, from_networkx or "
            f"from_pyg; got {type(graph).__name__}."
        )
    options.check_amount("--min-confidence", min_confidence, most=1)
    options.check_count("--seed", seed)
    discover = bool(discover) or num_classes is not None
    chosen = load_method(method, method_settings or {}, discover)
    listed = options.run_classes(graph, classes, discover, num_classes)
    discover = discover and num_classes != len(listed)
    backend = as_backend(llm, base_url) if chosen.asks else None
    caps = options.run_budget(budget, max_cost, num_classes or len(listed) + 2 * discover, backend)
    text_encoder = _open_encoder(graph, encoder)
    folder = Path(cache_dir).expanduser() if cache_dir else user_cache_path("graphlabel")

    with (
        closing(Cache(folder / "answers.sqlite" if backend else None)) as answer_cache,
        closing(Cache(folder / "vectors.sqlite" if text_encoder else None)) as vector_cache,
    ):
        annotator = None
        if backend:
            asker = Dispatcher(backend, answer_cache, caps)
            soft = chosen.soft(chosen.settings, len(set(graph.labels) - {""}), len(listed))
            annotator = Annotator(
                graph, listed, instructions, asker, progress, open_ended=discover, soft=soft
            )
        options.check_evidence(graph, listed, can_ask=bool(annotator and not annotator.spent))
        started, encode, features = time.perf_counter(), None, graph.features
        if text_encoder:
            encode = partial(encode_texts, encoder=text_encoder, cache=vector_cache)
            features = encode(graph.texts, progress=progress)
        assert features is not None
        encoded, given = time.perf_counter(), class_indices(listed, graph.labels)
        links = Links(graph.adjacency, graph.groups)
        task = Task(
            links,
            graph.texts,
            features,
            encode,
            listed,
            given,
            seed,
            discover,
            num_classes,
            progress,
        )
        outcome = chosen.run(task, annotator, chosen.settings)

    asking = annotator.seconds if annotator else 0.0
    fitting = time.perf_counter() - encoded - asking
    seconds = {"encode": encoded - started, "ask": asking, "fit": fitting}
    answers, probabilities = np.full(len(graph), UNKNOWN), outcome.probabilities
    if annotator:
        choices = annotator.answers.scores.argmax(1)
        answers[annotator.answers.nodes] = np.where(choices < len(listed), choices, OFF_THE_LIST)
    probabilities[task.labelled] = np.eye(probabilities.shape[1])[given[task.labelled]]
    return Result(
        ids=graph.ids,
        classes=(*listed, *outcome.new_classes),
        probabilities=probabilities,
        given=given,
        answers=answers,
        evidence=outcome.evidence,
        usage=annotator.usage if annotator else Usage(),
        settings={
            "method": method,
            "llm": backend.traits.name if backend else "none",
            "budget": None if caps.questions == math.inf else caps.questions,
            "max_cost": None if caps.dollars == math.inf else caps.dollars,
            "discover": discover,
            "num_classes": num_classes and int(num_classes),
            "instructions": instructions,
            "min_confidence": float(min_confidence),
            "encoder": text_encoder and _name(text_encoder),
            "seed": int(seed),
            "columns": graph.columns,
            method: asdict(chosen.settings) | outcome.learned,
        },
        seconds={stage: round(spent, 3) for stage, spent in seconds.items()},
        model=outcome.model,
    )


def _open_encoder(graph: Graph, encoder: PathLike | Encoder | None) -> Encoder | None:
    if graph.features is not None:
        if encoder is not None:
            raise InputError("--features are used instead of an encoder: leave out one of the two.")
        return None
    if encoder is None or isinstance(encoder, str | os.PathLike):
        return SentenceEncoder(os.path.expanduser(encoder or DEFAULT_ENCODER))
    if not isinstance(encoder, Encoder):
        raise InputError(
            "encoder must be a model's name, or an object with encode(texts); "
            f"got {type(encoder).__name__}."
        )
    return encoder


def _name(encoder: Encoder) -> str:
    return encoder.name if isinstance(encoder, SentenceEncoder) else type(encoder).__name__
