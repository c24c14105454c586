"""What a method is, and the protocols by which it says what it can do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, runtime_checkable

from graphlabel.annotate.annotator import Annotator
from graphlabel.arrays import Bools, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.errors import InputError
from graphlabel.methods.settings import MethodSettings
from graphlabel.methods.task import FittedModel, Outcome, Task

Settings = TypeVar("Settings", bound=MethodSettings)


@dataclass(frozen=True)
class Method(Generic[Settings]):
    """An algorithm with its settings."""

    name: str
    settings: Settings


SomeMethod = TypeVar("SomeMethod", bound=Method[Any])


class Labeller(Method[Settings], ABC):
    """A method that labels nodes."""

    model_type: ClassVar[type[FittedModel] | None] = None
    """The type of the model that it fits, if it fits one."""

    @abstractmethod
    def fit(self, task: Task, annotator: Annotator | None) -> Outcome:
        """Label every node. The annotator is None unless the method asks an LLM."""


@runtime_checkable
class AsksLLM(Protocol):
    """A method that puts questions to an LLM. For any other, no LLM is opened."""

    def askable(self, given: Ints) -> Bools:
        """Tell which nodes it may ask about, from each node's given class or -1."""
        askable: Bools = given == UNKNOWN
        return askable


@runtime_checkable
class NeedsLabels(Protocol):
    """A method that cannot label nodes by class names and answers alone."""

    def check_labels(self, given: Ints) -> None:
        if (given == UNKNOWN).all():
            raise InputError("This --method learns from labels: give some, or use auto.")


@runtime_checkable
class Discovers(Protocol):
    """A method that can find classes that are not listed."""

    def fit(self, task: Task, annotator: Annotator | None) -> Outcome: ...

    def discover(self, task: Task, annotator: Annotator | None, total: int | None) -> Outcome:
        """Label every node, with new classes too. `total` counts all classes, if that is known."""
        return self.fit(replace(task, discover=True, total_classes=total), annotator)


@runtime_checkable
class SeeksAgreement(Protocol):
    """A method that can test how often its labels agree with the LLM."""

    def fit_until_agreed(self, task: Task, annotator: Annotator | None, share: float) -> Outcome:
        """Ask until the labels agree with the LLM on this share of the nodes."""


class TakesStructure:
    """A method that takes several labels a node, classes in a hierarchy, and attributes."""


@runtime_checkable
class ReadsSoftTokens(Protocol):
    """A method that trains through a local LLM, and shows it vectors in the place of text."""

    def uses_soft_tokens(self, given: Ints, classes: int) -> bool: ...


@runtime_checkable
class TakesFeedback(Protocol):
    """A method that learns from how an LLM scores examples."""

    def without_answers(self) -> Self:
        """Give the same method for a run whose only LLM is there to give feedback."""
