"""The classes that a question offers: where paths end, and of hundreds, only the likeliest."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from graphlabel.arrays import Bools, Floats
from graphlabel.classes import Class

_MOST_OFFERED = 100
"""A hierarchy with more endings than this is offered as a shortlist."""
_SHORTLIST_BYTES, _DESCRIPTION_BYTES = 1500, 200
"""The names on a shortlist take about the first many bytes, and descriptions the second."""
_FEWEST_SHORTLISTED, _USUALLY_SHORTLISTED = 12, 40
_LEFT_FOR_LAST = 0.25
"""This share of the nodes, whose class a shortlist is likeliest to miss, is asked about last."""


def needs_shortlist(endings: Bools | None) -> bool:
    return endings is not None and bool(endings.sum() > _MOST_OFFERED)


def is_well_offered(beliefs: Floats, endings: Bools | None) -> Bools:
    """Mark the nodes that are worth a question. One whose class is not offered is not."""
    if not needs_shortlist(endings):
        return np.ones(len(beliefs), bool)
    offered = -np.partition(-beliefs, _USUALLY_SHORTLISTED, axis=1)[:, :_USUALLY_SHORTLISTED].sum(1)
    return np.asarray(offered >= np.quantile(offered, _LEFT_FOR_LAST))


def offering(
    choices: Sequence[Class], endings: Bools | None, beliefs: Callable[[int], Floats]
) -> Callable[[int], Sequence[Class]] | None:
    """Make the function that gives the choices to show for a node, or None to show them all.

    `endings` marks the classes that an answer should be one of. `beliefs` gives a node's class
    probabilities. Any choice after the classes is "None of these", which is always offered.
    """
    if endings is None:
        return None
    candidates, rest = np.flatnonzero(endings), choices[len(endings) :]
    everything = [*(choices[index] for index in candidates.tolist()), *rest]

    def shortlist(node: int) -> list[Class]:
        ranked = candidates[np.argsort(-beliefs(node)[candidates], kind="stable")].tolist()
        shown, names, descriptions = dict[int, Class](), 0, 0
        for index in ranked:
            item = choices[index]
            names += len(item.name.encode())
            descriptions += len(item.description.encode())
            if names > _SHORTLIST_BYTES and len(shown) >= _FEWEST_SHORTLISTED:
                break
            shown[index] = (
                item if descriptions <= _DESCRIPTION_BYTES else replace(item, description="")
            )
        # In the order of their names, siblings stand together and our own guess does not show.
        return [*sorted(shown.values(), key=lambda item: item.name), *rest]

    return shortlist if needs_shortlist(endings) else lambda _: everything
