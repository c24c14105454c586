"""What a prediction keeps of the saved nodes that support or neighbour its new ones."""

from dataclasses import dataclass

from graphlabel.arrays import Ints

OPENING = 200
"""This many characters are kept of each saved node's text."""


@dataclass(frozen=True, eq=False)
class SavedNodes:
    """The lists have an entry for each id of `Run.cited`."""

    openings: list[str]
    labels: list[str]
    """Each one's label in the run that it belongs to, which may be blank."""
    links: Ints
    """A row for each edge to a saved node: the new node, and the saved one's place in the lists.
    The rows are sorted."""
