"""Whom to ask: an order of nodes in which every opening stretch covers the graph well."""

import heapq
from collections.abc import Iterator

import numpy as np

from graphlabel.arrays import Floats, Ints

_SAMPLE = 4000
_GREEDY_PICKS = 500


def covering_order(
    offers: Floats,
    needs: Floats,
    doubt: Floats,
    candidates: Ints,
    known: Ints,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Greedy facility location, where node i serves node j by `doubt[j] * offers[i] · needs[j]`.

    The `known` nodes serve from the start. On a large graph the search runs on a sample. After the
    first picks an answer teaches little about other nodes, so the rest go by their own doubt.
    """
    shuffled = rng.permutation(candidates)
    pool = np.sort(shuffled[:_SAMPLE])
    sample = np.sort(rng.permutation(len(needs))[:_SAMPLE])
    clients = needs[sample].T * doubt[sample].astype(np.float32)
    served = (offers[rng.permutation(known)[:_SAMPLE]] @ clients).max(0, initial=0)
    service = offers[pool] @ clients

    def entry(place: int) -> tuple[float, int]:
        return -float(np.maximum(service[place] - served, 0).sum()), place

    picked: set[int] = set()
    queue = sorted(map(entry, range(len(pool) * (len(known) < _SAMPLE))))
    while queue and len(picked) < _GREEDY_PICKS:
        # Gains only fall, so a node that stays first once its gain is updated is the best.
        fresh = entry(queue[0][1])
        heapq.heapreplace(queue, fresh)
        if queue[0] == fresh:
            place = heapq.heappop(queue)[1]
            np.maximum(served, service[place], out=served)
            picked.add(int(pool[place]))
            yield int(pool[place])
    rest = shuffled[np.argsort(-doubt[shuffled], kind="stable")]
    yield from (node for node in rest.tolist() if node not in picked)
