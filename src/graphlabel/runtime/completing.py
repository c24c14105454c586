"""Completing texts from end to end: a graph to an episode, and its solution to a table."""

from dataclasses import replace
from typing import Any

import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.errors import InputError
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.methods.incontext.method import InContextMethod
from graphlabel.methods.incontext.texts import cut, text_episode
from graphlabel.run.output import TEXTS, Output
from graphlabel.runtime.session import Session


def with_openings(graph: Graph, nodes: Ints, share: float) -> Graph:
    """Keep only the opening share of these nodes' words, so that nothing can see the rest."""
    texts = [*graph.texts]
    for node in nodes:
        texts[node] = cut(texts[node], share)[0]
    return replace(graph, texts=texts, features=None)


def complete_texts(graph: Graph, nodes: Ints, session: Session[InContextMethod[Any]]) -> Output:
    asker, given = session.asker(), session.resources
    if not asker or not asker.traits.writes:
        raise InputError(
            "Completing text needs an LLM that writes: name a service with --llm, or a local model."
        )
    edges, inputs = Links(graph.adjacency, graph.groups).listed(), session.prompt_inputs(graph, ())
    episode = text_episode(edges, session.encode, inputs, nodes, given.seed, given.progress)
    solution = session.method.solve(episode, asker)

    shown = (solution.contexts.get(node, []) for node in nodes)
    columns = {
        "id": [graph.ids[node] for node in nodes],
        "opening": [graph.texts[node] for node in nodes],
        "completion": [episode.said.get(node) for node in nodes],
        "examples": ["; ".join(graph.ids[item] for item, _ in row) or None for row in shown],
    }
    frame, record = pd.DataFrame(columns, dtype="str"), session.record(graph, solution.diagnostics)
    return Output(TEXTS, frame, session.usage, record, session.seconds())
