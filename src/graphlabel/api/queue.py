"""The nodes most worth a person's time: close calls that stand for many other close calls."""

from itertools import islice

import numpy as np

from graphlabel.annotate.selection import greedy_cover
from graphlabel.arrays import Floats, Ints, unit
from graphlabel.classes import UNKNOWN
from graphlabel.result import DISPUTED, DOUBTFUL, Labelling

_SUSPECT_EVERY = 25
_CANDIDATES = 2000
_SAMPLE = 4000
_SHARPNESS = 4


def review_queue(result: Labelling, decided: Ints, count: int) -> Ints:
    """Every other place goes to a disputed answer, while there are any. Now and then comes a given
    label that looks wrong: it misleads the model, but most are right."""
    frame, rng = result.to_frame().drop(decided), np.random.default_rng(len(decided))
    rival = frame["runner_up_confidence"].fillna(0)
    suspects = rival[frame["note"] == DOUBTFUL].nlargest(count).index
    disputed = frame["note"] == DISPUTED
    doubt = (1 - frame["confidence"] + rival)[(frame["source"] != "given") & ~disputed]
    closest = doubt.sort_values(ascending=False, kind="stable").index.to_numpy(copy=True)
    candidates = rng.permutation(closest[: max(_CANDIDATES, len(closest) // 3)])[:_CANDIDATES]
    sample = rng.permutation(closest)[:_SAMPLE]

    def likeness(nodes: Ints) -> Floats:
        first, second = (unit(result.places(rows)) for rows in (nodes, sample))
        return np.maximum(first @ second.T, 0) ** _SHARPNESS

    known = rng.permutation(np.r_[np.flatnonzero(result.given != UNKNOWN), decided])[:_SAMPLE]
    needs = doubt[sample].to_numpy(np.float32) * (1 - likeness(known).max(0, initial=0))
    service, worth = likeness(candidates), doubt[candidates].to_numpy() ** _SHARPNESS + 1e-9
    picked = [candidates[best] for best in islice(greedy_cover(service, needs, worth), count)]
    for turn, node in enumerate(frame["confidence"][disputed].nsmallest(count).index):
        picked.insert(2 * turn, node)
    for turn, node in enumerate(suspects):
        picked.insert(turn * _SUSPECT_EVERY - len(decided) % -_SUSPECT_EVERY, node)
    return np.array(picked, np.int64)[:count]
