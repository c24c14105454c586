"""complete(): write the rest of some nodes' texts."""

from dataclasses import replace
from typing import Any

import pandas as pd

from graphlabel.api import checks
from graphlabel.api.methods import TEXT_METHODS
from graphlabel.api.output import TEXTS, Output
from graphlabel.api.session import Options, Session
from graphlabel.errors import InputError
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.io.lists import read_nodes
from graphlabel.methods.incontext.texts import cut, text_episode


def complete(
    graph: Graph, ids: Any, *, opening: float = 1.0, method: str = "askgnn", **shared: Any
) -> Any:
    """Write the rest of these nodes' texts, giving an `Output`; with `dry_run`, an `Estimate`.

    `ids` is a file or a list. Each one's text is its opening, or with `opening` below 1, that
    share of its words: nothing sees the rest. The other keywords are those of `label`.
    """
    checks.check_graph(graph)
    checks.check_amount("--opening", opening, most=1)
    options, nodes, texts = (
        Options(method=method, **shared),
        read_nodes(ids, graph.ids),
        [*graph.texts],
    )
    for node in nodes:
        texts[node] = cut(texts[node], opening)[0]
    graph = replace(graph, texts=texts, features=None)
    with Session(graph, options, TEXT_METHODS, 2 * len(nodes)) as session:
        asker = session.open_asker()
        if not asker or not asker.traits.writes:
            raise InputError("Completing text needs an LLM that writes: use --llm local or openai.")
        edges, inputs = Links(graph.adjacency, graph.groups).listed(), session.inputs(())
        episode = text_episode(edges, session.encode, inputs, nodes, options.seed, options.progress)
        solution = session.method.run(episode, asker, session.method.settings)
    if session.rehearsal:
        return session.rehearsal.estimate(session.budget, session.seconds(), graph, graph)

    shown = (solution.contexts.get(node, []) for node in nodes)
    columns = {
        "id": [graph.ids[node] for node in nodes],
        "opening": [texts[node] for node in nodes],
        "completion": [episode.said.get(node) for node in nodes],
        "examples": ["; ".join(graph.ids[item] for item, _ in row) or None for row in shown],
    }
    frame, settings = pd.DataFrame(columns, dtype="str"), session.settings(solution.learned)
    return Output(TEXTS, frame, session.usage, settings, session.seconds())
