"""links(): score given pairs of nodes, or propose the likeliest missing links."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from graphlabel.api import checks
from graphlabel.api.methods import LINK_METHODS
from graphlabel.api.output import LINKS, Output
from graphlabel.api.session import Options, Session
from graphlabel.arrays import centred
from graphlabel.encode.features import reduce_features
from graphlabel.errors import InputError
from graphlabel.gnn.pairs import candidates
from graphlabel.gnn.propagate import Links
from graphlabel.graph.core import Graph
from graphlabel.io.lists import read_pairs
from graphlabel.methods.auto.links import auto_links
from graphlabel.methods.incontext.links import pair_episode
from graphlabel.methods.incontext.prompt import LINK_CHOICES
from graphlabel.methods.settings import Checked

_DEFAULT_TOP = 100
_DEFAULT_QUESTIONS = 100


def links(
    graph: Graph, pairs: Any = None, *, top: int | None = None, method: str = "auto", **shared: Any
) -> Any:
    """Score pairs of nodes as links, giving an `Output`; with `dry_run`, an `Estimate`.

    `pairs` is a file or a DataFrame laid out like the edges, or pairs of ids. Any edge between
    them is hidden from the method. Without `pairs`, the `top` likeliest missing links are
    proposed. The other keywords are those of `label`.
    """
    checks.check_graph(graph)
    options = Options(method=method, **shared)
    if top is not None:
        checks.check_count("--top", top, least=1)
        if pairs is not None:
            raise InputError("--top proposes links, and --pairs scores yours: give one of the two.")
    ends = None if pairs is None else read_pairs(pairs, graph.ids)
    with Session(graph, options, LINK_METHODS, _DEFAULT_QUESTIONS) as session:
        if session.inputs(()).recorded:
            raise InputError("Recorded answers are about nodes, not pairs: name another --llm.")
        vectors = centred(reduce_features(session.features(), options.seed))[0]
        edges, rivals = Links(graph.adjacency, graph.groups).listed(), None
        pose = partial(
            pair_episode,
            edges,
            vectors,
            session.inputs(LINK_CHOICES),
            options.seed,
            options.progress,
        )
        if ends is None:
            smooth = Links(edges).smooth(vectors, 0.5, 3)
            rivals = candidates(edges, smooth, np.random.default_rng(options.seed))
            grouped = graph.groups[rivals[:, 0]].multiply(graph.groups[rivals[:, 1]]).sum(1) > 0
            rivals = rivals[~grouped]
            chances = auto_links(pose(rivals, rivals), None, Checked()).beliefs[: len(rivals), 1]
            ends = rivals[np.argsort(-chances, kind="stable")[: top or _DEFAULT_TOP]]
        episode = pose(ends, rivals)
        solution = session.method.run(episode, session.open_asker(), session.method.settings)
    if session.rehearsal:
        return session.rehearsal.estimate(session.budget, session.seconds(), graph, graph)

    ids, scores = pd.array(graph.ids, "str"), solution.beliefs[: len(ends), 1].astype(float)
    answers = [episode.said.get(item) for item in range(len(ends))]
    frame = pd.DataFrame(
        {
            "source": ids[ends[:, 0]],
            "target": ids[ends[:, 1]],
            "score": scores,
            "linked": scores > 0.5,
            "llm_answer": pd.array(
                [None if row is None else LINK_CHOICES[row.argmax()].name for row in answers], "str"
            ),
        }
    )
    if pairs is None:
        frame = frame.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    return Output(
        LINKS, frame, session.usage, session.settings(solution.learned), session.seconds()
    )
