"""How long work reports itself. The library never prints: notes go to the `graphlabel` logger."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""A progress callback takes a stage's name, the items done, and the items in all."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""
