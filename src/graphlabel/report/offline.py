"""The data of report.html: as many records, and as much of their text, as one small file holds."""

from typing import Any

import numpy as np
import pandas as pd

from graphlabel.arrays import Ints
from graphlabel.classes import UNKNOWN
from graphlabel.report import records
from graphlabel.report.encoding import to_json
from graphlabel.report.summary import summarise
from graphlabel.run.data import Run

_MOST_BYTES = 9_500_000
"""The page's own code takes the rest of 10 MB."""
_LEAST_TEXT_BYTES = 3_500_000
"""Records are left out until their texts have this much room."""
_MOST_RECORDS = 40_000
_NEIGHBOURS_PER_RECORD = 6
"""The page holds this many neighbours a record, on average over `_MOST_RECORDS`."""
_MOST_SAVED = 5_000
_FEWEST_OF_A_CLASS = 5


def report_data(run: Run) -> dict[str, bytes]:
    """Give each part of the report's data, as JSON."""
    order, texts = _worthiest_first(run), records.texts_of(run)
    count, summary = min(len(order), _MOST_RECORDS), to_json(summarise(run))
    share = 1.0
    while True:
        nodes = np.sort(order[: max(int(share * count), 1)])
        parts = {name: to_json(part) for name, part in _about(run, nodes, share).items()}
        room = _MOST_BYTES - len(summary) - sum(map(len, parts.values()))
        if room >= _LEAST_TEXT_BYTES or len(nodes) == 1:
            break
        share *= 0.7
    return {"summary": summary, **parts, "texts": _openings([texts[x] for x in nodes], room)}


def _worthiest_first(run: Run) -> Ints:
    """Order the nodes for a report that cannot hold all: a few of each class, then those that
    support other labels or have a note, and then the rest at random."""
    count = len(run.ids)
    if count <= _MOST_RECORDS // 10:
        return np.arange(count)
    shuffled = np.random.default_rng(0).permutation(count)
    guesses = pd.Series(run.probabilities.argmax(1)[shuffled])
    firsts = shuffled[(guesses.groupby(guesses).cumcount() < _FEWEST_OF_A_CLASS).to_numpy()]
    cited = run.evidence.supporters
    supporting = _most_frequent(np.zeros(0, np.int64) if cited is None else cited[cited < count])
    noted = shuffled[run.frame["note"].notna().to_numpy()[shuffled]]
    some = [group[: _MOST_RECORDS // 4] for group in (firsts, noted, supporting)]
    return np.asarray(pd.unique(np.concatenate([*some, shuffled])))


def _about(run: Run, nodes: Ints, share: float) -> dict[str, Any]:
    """Give all but the texts of these nodes. `share` scales the number of links and saved nodes."""
    count, saved = len(run.ids), _saved_to_hold(run, nodes)[: int(share * _MOST_SAVED)]
    numbers = np.full(count + len(run.cited), UNKNOWN)
    numbers[np.r_[nodes, count + saved]] = np.arange(len(nodes) + len(saved))
    degrees = np.diff(run.graph.adjacency.indptr)[nodes] if run.graph else np.zeros(1, np.int64)
    most = _common_cap(degrees, int(share * _MOST_RECORDS * _NEIGHBOURS_PER_RECORD))
    return {
        "records": records.columns(run, nodes),
        "details": records.details(run, nodes, numbers, most),
        "saved": records.saved_records(run, saved),
    }


def _saved_to_hold(run: Run, nodes: Ints) -> Ints:
    """Order the saved nodes that a prediction cites: supporters first, and the most cited first."""
    if not run.cited or (cited := run.evidence.supporters) is None:
        return np.zeros(0, np.int64)
    links = run.saved.links[:, 1] if run.saved else np.zeros(0, np.int64)
    ranked = np.r_[_most_frequent(cited[nodes] - len(run.ids)), _most_frequent(links)]
    return np.asarray(pd.unique(ranked))


def _most_frequent(values: Ints) -> Ints:
    """List the distinct values that are not negative, with the most frequent first."""
    counts = np.bincount(values[values >= 0])
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]


def _openings(texts: list[str], room: int) -> bytes:
    """Cut the longest texts until all fit in `room` bytes of JSON. Say which were cut."""
    lengths, characters = np.array(list(map(len, texts))), room
    while True:
        cap = _common_cap(lengths, characters)
        cut = np.flatnonzero(lengths > (room if cap is None else cap))
        encoded = to_json({"text": [text[:cap] for text in texts], "cut": cut, "cap": cap})
        if len(encoded) <= room or cap == 0:
            return encoded
        characters = int(0.97 * min(characters, lengths.sum()) * room / len(encoded))


def _common_cap(sizes: Ints, total: int) -> int | None:
    """Find the largest cap under which the sizes add up to at most `total`, if they need one."""
    if sizes.sum() <= total:
        return None
    rising = np.sort(sizes)
    before = np.cumsum(rising) - rising
    caps = (total - before) // np.arange(len(rising), 0, -1)
    return max(int(caps[np.argmax(caps < rising)]), 0)
