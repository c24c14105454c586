"""The LLM's feedback on how useful each example is to a query (Eq. 5 to 7)."""

from collections import defaultdict

import numpy as np
from scipy.special import softmax

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Ints
from graphlabel.llm.protocols import Reply
from graphlabel.methods.incontext.episode import Contexts, Episode


def utility(reply: Reply, right: int) -> float:
    """Give an example's utility: the right label's share of the inverse perplexities.

    If the reply scores only one label, the utility is that label's own inverse perplexity.
    """
    scores = np.array(reply.scores) / (reply.label_tokens or 1)
    return float(softmax(scores)[right] if len(scores) > 1 else np.exp(scores[0]))


class Feedback:
    """The utilities that the scorer LLM has given to pairs of a query and an example."""

    def __init__(self, episode: Episode, asker: Asker) -> None:
        self._episode, self._asker = episode, asker
        self.utilities: dict[int, dict[int, float]] = defaultdict(dict)
        """The utilities are keyed by query, then by example. A pair is asked about once."""

    def gather(self, candidates: Contexts) -> None:
        """Ask the scorer about each new pair of a query and a candidate, while budget lasts."""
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
        """Rank each query's examples by utility (Eq. 7), unless they are all equally useful.

        Each row is a query and then its examples, best first, padded with -1.
        """
        rows = [
            [query, *sorted(worth, key=worth.__getitem__, reverse=True)]
            for query, worth in self.utilities.items()
            if len(set(worth.values())) > 1
        ]
        width = max(map(len, rows), default=1)
        padded = [row + [-1] * (width - len(row)) for row in rows]
        return np.array(padded, np.int64).reshape(-1, width)
