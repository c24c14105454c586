"""What the review page may ask. It names nodes by their indices, and classes by their names."""

from typing import Annotated

from msgspec import Meta, Struct

from graphlabel.report.search import Located
from graphlabel.review.desk import USUAL_PRECISION

Node = Annotated[int, Meta(ge=0)]


class _Tagged(Struct, kw_only=True, tag_field="action", tag=str.lower):
    version: int
    """The version of the run that the tab shows, which gives its indices their meaning."""


class Texts(_Tagged):
    """Give these nodes' texts, each cut to `most` characters."""

    nodes: list[Node] | None
    """None stands for all of them."""
    most: Annotated[int, Meta(ge=0)] | None = None


class Details(_Tagged):
    """Give the evidence about a node."""

    node: Node


class Find(_Tagged):
    """Search the texts, with the arguments of `TextSearch.find`."""

    words: list[str]
    misses: int
    located: list[Located]


class Command(_Tagged, kw_only=True):
    """A request whose reply has the review's state, as this tab is to show it."""

    seen: str = ""
    """The id of the log's last entry when the tab was last told of it."""
    skipped: list[Node] = []
    asked: Node | None = None
    """The queue's node that the tab shows. It stays first until it is decided or skipped."""
    auditing: bool = False
    precision: float = USUAL_PRECISION


class State(Command):
    """Change nothing."""


class Refit(Command):
    """Learn from the corrections."""


class Undo(Command):
    step: str
    """The id of the step's first correction."""


class Relabel(Command):
    nodes: Annotated[list[Node], Meta(min_length=1)]
    label: str


class ClassChange(Command):
    name: str


class Rename(ClassChange):
    to: str


class Merge(ClassChange):
    to: str


class Dismiss(ClassChange):
    pass


class Describe(ClassChange):
    description: str


Question = Texts | Details | Find
Request = Question | State | Refit | Undo | Relabel | Rename | Merge | Dismiss | Describe
