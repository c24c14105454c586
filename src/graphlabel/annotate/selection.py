"""Active learning: orders in which to ask about nodes, such that every prefix is a good choice."""

import heapq
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

import numpy as np

from graphlabel.arrays import Floats, Ints, unit

_SAMPLE = 4000
_GREEDY_PICKS = 500
_CANDIDATES = 2000
_LIKENESS_POWER = 6


def covering_order(
    offers: Floats,
    needs: Floats,
    doubt: Floats,
    candidates: Ints,
    known: Ints,
    rng: np.random.Generator,
) -> Iterator[int]:
    """Order the candidates by lazy greedy facility location.

    Node i serves node j by `doubt[j] * offers[i] · needs[j]`, and the `known` nodes serve from the
    start. On a large graph the search runs on a sample. After the first picks an answer teaches
    little about other nodes, so the rest go by their own doubt.
    """
    shuffled = rng.permutation(candidates)
    pool = np.sort(shuffled[:_SAMPLE])
    sample = np.sort(rng.permutation(len(needs))[:_SAMPLE])
    clients = needs[sample].T * doubt[sample].astype(np.float32)
    served = (offers[rng.permutation(known)[:_SAMPLE]] @ clients).max(0, initial=0)
    service = offers[pool] @ clients

    def gain(position: int) -> float:
        return float(np.maximum(service[position] - served, 0).sum())

    picked: set[int] = set()
    gains = {position: gain(position) for position in range(len(pool) * (len(known) < _SAMPLE))}
    for position in islice(lazy_greedy(gains, gain), _GREEDY_PICKS):
        np.maximum(served, service[position], out=served)
        picked.add(int(pool[position]))
        yield int(pool[position])
    yield from _by_doubt(shuffled, doubt, picked)


def doubtful_order(
    embeddings: Floats, doubt: Floats, candidates: Ints, known: Ints, rng: np.random.Generator
) -> Iterator[int]:
    """Put first the doubtful nodes that lie among other doubtful ones, and apart from one another.

    This is uncertainty sampling weighted by density (Settles and Craven, 2008). Each pick, like
    each `known` node, settles the doubt around it.
    """
    shuffled = rng.permutation(candidates)
    closest = shuffled[np.argsort(-doubt[shuffled], kind="stable")]
    pool = rng.permutation(closest[: max(_CANDIDATES, len(closest) // 3)])[:_CANDIDATES]
    sample = rng.permutation(len(embeddings))[:_SAMPLE]
    clients = unit(embeddings[sample].astype(np.float32)).T

    def likeness(nodes: Ints) -> Floats:
        cosines = unit(embeddings[nodes].astype(np.float32)) @ clients
        return np.maximum(cosines, 0) ** _LIKENESS_POWER

    unsettled = 1 - likeness(rng.permutation(known)[:_SAMPLE]).max(0, initial=0)
    needs, service = doubt[sample].astype(np.float32) * unsettled, likeness(pool)
    worth = doubt[pool] / np.sqrt(service.sum(1) + 1e-6)
    picked: set[int] = set()
    for best in islice(_greedy_cover(service, needs, worth), _GREEDY_PICKS):
        picked.add(int(pool[best]))
        yield int(pool[best])
    yield from _by_doubt(shuffled, doubt, picked)


def lazy_greedy(gains: Mapping[int, float], gain: Callable[[int], float]) -> Iterator[int]:
    """Yield the item with the greatest gain again and again, by Minoux's lazy greedy method.

    `gains` has each item's first gain, and `gain` gives its present one. Gains may only fall as
    items are taken, so an item that stays first once its gain is updated is the best.
    """
    queue = sorted((-first, item) for item, first in gains.items())
    while queue:
        fresh = -gain(queue[0][1]), queue[0][1]
        heapq.heapreplace(queue, fresh)
        if queue[0] == fresh:
            yield heapq.heappop(queue)[1]


def _greedy_cover(service: Floats, needs: Floats, worth: Floats) -> Iterator[int]:
    """Order the rows of `service` by greedy weighted coverage.

    The next row is the one with the most `worth` times the needs that it would still meet.
    `service` is candidates x clients: the share of each client's need that a candidate meets.
    """
    needs, free = np.maximum(needs, 0), np.ones(len(service), bool)
    for _ in range(len(service)):
        best = int(np.where(free, (service @ needs + 1e-9) * worth, -1).argmax())
        needs *= np.maximum(1 - service[best], 0)
        free[best] = False
        yield best


def _by_doubt(nodes: Ints, doubt: Floats, taken: set[int]) -> Iterator[int]:
    ordered = nodes[np.argsort(-doubt[nodes], kind="stable")]
    return (node for node in ordered.tolist() if node not in taken)
