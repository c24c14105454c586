"""Nodes as centred directions, in which texts can be compared with groups of them."""

from dataclasses import dataclass

from graphlabel.arrays import Floats, unit


@dataclass(frozen=True)
class Space:
    own: Floats
    """Each node's own vector, centred, of unit length; zero where it has none."""
    smooth: Floats
    """Likewise, after smoothing; zero where neither the node nor any near it has a vector."""
    centre: Floats
    """Of the encoder's vectors, which are the first columns of `own` and `smooth`."""

    def closeness(self, rows: Floats, encoded: Floats) -> Floats:
        """The cosines of rows like `smooth` with encoded texts, less what all the nodes share."""
        shared = unit(self.centre[None])
        directions = unit(encoded - (encoded @ shared.T) * shared)
        return unit(rows[:, : len(self.centre)]) @ directions.T
