"""The nodes that earlier runs asked about, so that a change of labels does not change the choice.

Active learning is chaotic: with one more label it picks other nodes, and would pay for them all. So
a run whose labels alone are new first goes over the nodes that its predecessors paid for.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from graphlabel.annotate.prompts import class_lines
from graphlabel.annotate.templates import PromptInputs
from graphlabel.arrays import Bools, Ints
from graphlabel.cache import Cache, key
from graphlabel.classes import UNKNOWN

_ENTRY = np.dtype([("node", "<u8"), ("labelled", "?")])
"""An entry is a hash of a node's id and text, and whether it was labelled when asked about."""


class History:
    """The cache's record of the nodes asked about by all runs that differ only in their labels."""

    def __init__(
        self,
        cache: Cache,
        inputs: PromptInputs,
        answerable: Bools,
        given: Ints,
        options: Sequence[object],
    ) -> None:
        """Find the record of these nodes, this LLM and prompt, and these other `options`."""
        nodes = pd.DataFrame({"id": inputs.ids, "text": inputs.texts}, dtype=object)
        self._hashes = pd.util.hash_pandas_object(nodes, index=False, categorize=False).to_numpy()
        self._cache, self._labelled = cache, given != UNKNOWN
        prompt = inputs.traits.identity, class_lines(inputs.choices), inputs.instructions
        graph = int(self._hashes.sum()), int(self._hashes[answerable].sum())
        self._key = key("history", prompt, graph, options)
        labels = int((self._hashes * (given + 1).astype(np.uint64)).sum())
        # What is inherited is fixed at the first run with these labels, so that a rerun repeats it.
        inherited_key = key("inherited", self._key.hex(), labels)
        stored = cache.get([self._key, inherited_key])
        if inherited_key not in stored:
            stored[inherited_key] = stored.get(self._key, b"")
            cache.put([(inherited_key, stored[inherited_key])])
        self._inherited = np.frombuffer(stored[inherited_key], _ENTRY)

    def inherited(self) -> Ints:
        """Give the nodes that runs with other labels asked about, in their order.

        Nodes that have been labelled since are left out. They are often those that the LLM got
        wrong, so they must not be used to measure it.
        """
        order = np.argsort(self._hashes) if len(self._inherited) else np.zeros(0, np.int64)
        nodes = order[np.searchsorted(self._hashes[order], self._inherited["node"])]
        return np.asarray(nodes[self._inherited["labelled"] | ~self._labelled[nodes]])

    def record(self, asked: Sequence[int]) -> None:
        """Add these nodes to the record, after those that it has."""
        known = np.frombuffer(self._cache.get([self._key]).get(self._key, b""), _ENTRY)
        nodes = np.array(asked, np.int64)
        nodes = nodes[~np.isin(self._hashes[nodes], known["node"])]
        if len(nodes):
            entries = np.rec.fromarrays([self._hashes[nodes], self._labelled[nodes]], dtype=_ENTRY)
            self._cache.put([(self._key, known.tobytes() + entries.tobytes())])
