"""The nodes most worth a person's time: doubtful ones that stand for many other doubtful ones."""

from itertools import islice

import numpy as np

from graphlabel.annotate.selection import covering_order
from graphlabel.arrays import Ints, unit
from graphlabel.classes import UNKNOWN
from graphlabel.result import DOUBTFUL, Labelling

_MOST_SUSPECTS = 10


def review_queue(result: Labelling, decided: Ints, count: int) -> Ints:
    """Given labels that look wrong come first, since each misleads the model."""
    frame, open_nodes = result.to_frame(), np.flatnonzero(result.given == UNKNOWN)
    suspects = frame["runner_up_confidence"][frame["note"] == DOUBTFUL].drop(
        decided, errors="ignore"
    )
    doubt = 1 - frame["confidence"].to_numpy()
    places = unit(np.asarray(result.model.get("places", result.probabilities), np.float32))
    offers = places * doubt[:, None].astype(np.float32) ** POWER
    rng, known = np.random.default_rng(len(decided)), np.zeros(0, np.int64)
    order = covering_order(offers, places, doubt, np.setdiff1d(open_nodes, decided), known, rng)
    return np.array([*suspects.nlargest(_MOST_SUSPECTS).index, *islice(order, count)], np.int64)[
        :count
    ]


POWER = 0.5
