"""Nodes as centred directions, in which texts can be compared with groups of them."""

from dataclasses import dataclass

from graphlabel.arrays import Floats, unit


@dataclass(frozen=True)
class Space:
    """The nodes as unit vectors about their mean, before and after smoothing over the links."""

    own: Floats
    """Each row is a node's own vector, centred and of unit length, or zero if it has none."""
    smooth: Floats
    """Each row is a node's vector after smoothing, centred and of unit length. It is zero if
    neither the node nor any near it has a vector."""
    centre: Floats
    """This is the mean of the encoder's vectors, the first columns of `own` and `smooth`."""

    def closeness(self, rows: Floats, encoded: Floats) -> Floats:
        """Give the cosine of each row, laid out as in `smooth`, with each encoded text.

        The direction that all the nodes share is first projected out of the texts.
        """
        shared = unit(self.centre[None])
        directions = unit(encoded - (encoded @ shared.T) * shared)
        return unit(rows[:, : len(self.centre)]) @ directions.T
