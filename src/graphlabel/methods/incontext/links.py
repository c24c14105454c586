"""Link prediction as an episode: an item is a pair of nodes, which are linked or apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphlabel.annotate.templates import PromptInputs
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.gnn.pairs import edge_list, unlinked, without
from graphlabel.llm.protocols import Question
from graphlabel.methods.incontext.episode import Episode, Example
from graphlabel.methods.incontext.prompt import link_prompt
from graphlabel.progress import Progress

_HELD_SHARE = 0.15
_MOST_HELD = 5000
_FEWEST_HELD = 2


@dataclass(kw_only=True)
class PairEpisode(Episode):
    """A pair episode asks whether pairs of nodes are linked. The pairs to score come first."""

    whole: sparse.csr_array
    """This graph is `edges` plus the examples' edges, but still without the pairs to score."""

    def question(self, item: int, examples: Sequence[Example], most_chars: int) -> Question:
        prompt = link_prompt(self.inputs, self.texts(item), self.shown(examples), most_chars)
        return Question("", prompt, self.inputs.names)


def pair_episode(
    edges: sparse.csr_array,
    vectors: Floats,
    inputs: PromptInputs,
    seed: int,
    progress: Progress,
    pairs: Ints,
    rivals: Ints | None,
) -> PairEpisode:
    """Make the episode that scores `pairs` as links.

    The examples are some edges, which are hidden from the retriever like the pairs to score, and as
    many unlinked pairs. Those are drawn from `rivals`, or at random if it is None.
    """
    rng, whole = np.random.default_rng(seed), without(edges, pairs)
    linked = rng.permutation(edge_list(whole))
    linked = linked[: int(np.clip(_HELD_SHARE * len(linked), _FEWEST_HELD, _MOST_HELD))]
    if rivals is None:
        rivals = unlinked(whole, rng.integers(len(vectors), size=(4 * len(linked) + 20, 2)))
        # No example may be a pair to score, in either order. Each pair is coded as one number.
        both = np.column_stack([[len(vectors), 1], [1, len(vectors)]])
        rivals = rivals[~np.isin(rivals @ both[:, 0], pairs @ both)]
    rivals = rng.permutation(rivals)[: len(linked)]
    if min(len(linked), len(rivals)) < _FEWEST_HELD:
        raise InputError(
            "Links are learned from the graph, which needs two edges besides the pairs to score, "
            "and two pairs without one: give more nodes and edges."
        )
    ends = np.vstack([pairs, linked, rivals])
    pool = np.arange(len(pairs), len(ends))
    readable = np.array([all(inputs.texts[node] for node in pair) for pair in ends], bool)
    return PairEpisode(
        edges=without(whole, linked),
        whole=whole,
        vectors=vectors,
        inputs=inputs,
        ends=ends,
        truth=np.repeat([UNKNOWN, 1, 0], [len(pairs), len(linked), len(rivals)]),
        pool=pool,
        training=pool[readable[pool]],
        wanted=np.flatnonzero(readable[: len(pairs)]),
        rng=rng,
        progress=progress,
    )
