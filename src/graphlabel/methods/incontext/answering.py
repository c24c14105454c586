"""In-context prediction (AskGNN's Eq. 11 and 12), on the least certain items first."""

from collections.abc import Callable

import numpy as np

from graphlabel.annotate.asker import Asker
from graphlabel.arrays import Floats, Ints
from graphlabel.gnn.nearest import nearest_among
from graphlabel.methods.incontext.episode import Contexts, Episode
from graphlabel.methods.incontext.settings import Prompting

Chooser = Callable[[Ints], Contexts]
"""A chooser gives the examples to show for each of some items."""

_FIRST_STRETCH = 100


def retrieve(episode: Episode, embeddings: Floats, items: Ints, count: int) -> Contexts:
    """Find each item's `count` nearest examples by cosine, nearest first (AskGNN's Eq. 3).

    An item never retrieves itself.
    """
    found = nearest_among(embeddings, items, episode.showable, count)
    return {
        int(item): [episode.known(other) for other in row[row >= 0]]
        for item, row in zip(items, found, strict=True)
    }


def answer(
    episode: Episode,
    asker: Asker | None,
    beliefs: Floats,
    choose: Chooser,
    settings: Prompting,
    cost: int,
) -> tuple[Floats, Contexts]:
    """Answer the episode's query items, least certain first, while the budget lasts.

    Give `beliefs`, the items' probabilities, with the answers merged in, and the examples that were
    chosen for each item. An item may take `cost` questions, as choosing its examples can need the
    LLM too.
    """
    if settings.answer == "vote" and episode.inputs.names:
        return _vote(episode, beliefs, choose)
    waiting = episode.wanted[np.argsort(beliefs[episode.wanted].max(1, initial=0), kind="stable")]
    contexts: Contexts = {}
    while asker and settings.answer == "llm" and len(waiting) and asker.left >= 1:
        count = int(min(max(_FIRST_STRETCH // cost, len(contexts)), max(asker.left / cost, 1)))
        chosen, waiting = choose(waiting[:count]), waiting[count:]
        contexts |= chosen
        # The best example goes last, next to the request.
        if not episode.ask(asker, {item: shown[::-1] for item, shown in chosen.items()}):
            break
    if asker:
        asker.check_usable()
    return episode.with_answers(beliefs) if episode.inputs.names else beliefs, contexts


def _vote(episode: Episode, beliefs: Floats, choose: Chooser) -> tuple[Floats, Contexts]:
    """Answer each item outside the pool by its examples' majority. The nearest breaks a tie."""
    contexts = choose(np.setdiff1d(episode.items, episode.pool))
    votes = np.full_like(beliefs, 0.5 / beliefs.shape[1])
    for item, examples in contexts.items():
        for rank, example in enumerate(examples):
            votes[item, episode.inputs.names.index(example.answer)] += 1 + 0.01 * 0.5**rank
    return votes / votes.sum(1, keepdims=True), contexts
