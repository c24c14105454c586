"""What an example is worth to the LLM (Eq. 5 to 7)."""

from collections import defaultdict

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Ints
from graphlabel.llm.protocols import Reply
from graphlabel.methods.incontext.episode import Contexts, Episode


def utility(reply: Reply, right: int) -> float:
    """The right label's share of the inverse perplexities; with no rivals, its own."""
    scores = np.array(reply.scores) / (reply.label_tokens or 1)
    return float(softmax(scores)[right] if len(scores) > 1 else np.exp(scores[0]))


class Feedback:
    def __init__(self, episode: Episode, asker: Asker) -> None:
        self._episode, self._asker = episode, asker
        self.utilities: dict[int, dict[int, float]] = defaultdict(dict)
        """By query, then example. A pair is asked about once."""

    def gather(self, candidates: Contexts) -> None:
        scorer = self._asker.scorer
        assert scorer
        pairs = [
            (query, example)
            for query, examples in candidates.items()
            for example in examples
            if example.item not in self.utilities[query]
        ]
        pairs = pairs[: int(min(len(pairs), self._asker.left))]
        trials = [self._episode.trial(*pair, scorer.traits.text_chars) for pair in pairs]
        replies = self._asker.put([trial[0] for trial in trials], "Gathering feedback", scorer)
        for (query, example), (_, right), reply in zip(pairs, trials, replies, strict=False):
            if np.isfinite(worth := utility(reply, right)):
                self.utilities[query][example.item] = worth

    def rankings(self) -> Ints:
        """Eq. 7. Each row is a query and then its examples, best first, padded with -1."""
        rows = [
            [query, *sorted(worth, key=worth.__getitem__, reverse=True)]
            for query, worth in self.utilities.items()
            if len(set(worth.values())) > 1
        ]
        width = max(map(len, rows), default=1)
        return np.array([row + [-1] * (width - len(row)) for row in rows], np.int64).reshape(
            -1, width
        )
