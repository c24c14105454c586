"""Scoring links from end to end: a graph and pairs to an episode, and its solution to a table."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints, centred
from graphlabel.errors import InputError
from graphlabel.gnn.pairs import candidates
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.graph.features import reduce_features
from graphlabel.methods.auto.links import pair_beliefs
from graphlabel.methods.incontext.links import pair_episode
from graphlabel.methods.incontext.method import LinkMethod
from graphlabel.methods.incontext.prompt import LINK_CHOICES
from graphlabel.run.output import LINKS, Output
from graphlabel.runtime.session import Session


def score_links(
    graph: Graph, pairs: Ints | None, top: int, session: Session[LinkMethod[Any]]
) -> Output:
    """Score these pairs of nodes, or if there are none, the `top` likeliest missing links."""
    inputs, seed = session.prompt_inputs(graph, LINK_CHOICES), session.resources.seed
    if inputs.recorded:
        raise InputError("Recorded answers are about nodes, not pairs: name another --llm.")
    vectors = centred(reduce_features(session.features(graph), seed))[0]
    edges, rivals = Links(graph.adjacency, graph.groups).listed(), None
    episode_of = partial(pair_episode, edges, vectors, inputs, seed, session.resources.progress)
    if pairs is None:
        rivals = candidates(
            edges, Links(edges).smooth(vectors, 0.5, 3), np.random.default_rng(seed)
        )
        rivals = rivals[graph.groups[rivals[:, 0]].multiply(graph.groups[rivals[:, 1]]).sum(1) == 0]
        chances = pair_beliefs(episode_of(rivals, rivals))[: len(rivals), 1]
        pairs = rivals[np.argsort(-chances, kind="stable")[:top]]
    episode = episode_of(pairs, rivals)
    solution = session.method.solve(episode, session.asker())

    ids, scores = pd.array(graph.ids, "str"), solution.beliefs[: len(pairs), 1].astype(float)
    answers = (episode.said.get(item) for item in range(len(pairs)))
    names = [None if row is None else LINK_CHOICES[row.argmax()].name for row in answers]
    frame = pd.DataFrame(
        {
            "source": ids[pairs[:, 0]],
            "target": ids[pairs[:, 1]],
            "score": scores,
            "linked": scores > 0.5,
            "llm_answer": pd.array(names, "str"),
        }
    )
    if rivals is not None:
        frame = frame.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    record = session.record(graph, solution.diagnostics)
    return Output(LINKS, frame, session.usage, record, session.seconds())
