"""The nodes most worth a person's time: close calls that stand for many other close calls."""

from itertools import islice

import numpy as np

from graphlabel.annotate.selection import doubtful_order
from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN
from graphlabel.run.data import DISPUTED, DOUBTFUL, Run

_SUSPECT_EVERY = 25
_DOUBT_POWER = 2


def review_queue(run: Run, decided: Ints, count: int) -> Ints:
    """Choose `count` nodes to check, leaving out those already `decided`.

    Every second one is a disputed answer, while there are any. A given label that looks wrong
    comes only now and then: it misleads the model, but most such labels are right.
    """
    frame, rng = run.frame.drop(decided), np.random.default_rng(len(decided))
    rival = frame["runner_up_confidence"].fillna(0)
    suspects = rival[frame["note"] == DOUBTFUL].nlargest(count).index
    disputed = frame["note"] == DISPUTED
    doubt = (1 - frame["confidence"] + rival)[(frame["source"] != "given") & ~disputed]
    candidates = doubt.index.to_numpy(copy=True)
    weights = doubt.reindex(range(len(run.ids)), fill_value=0).to_numpy() ** _DOUBT_POWER + 1e-9
    known = np.r_[np.flatnonzero(run.given != UNKNOWN), decided]
    picked = list(islice(doubtful_order(run.embeddings, weights, candidates, known, rng), count))
    for turn, node in enumerate(frame["confidence"][disputed].nsmallest(count).index):
        picked.insert(2 * turn, node)
    for turn, node in enumerate(suspects):
        picked.insert(turn * _SUSPECT_EVERY - len(decided) % -_SUSPECT_EVERY, node)
    return np.array(picked, np.int64)[:count]
