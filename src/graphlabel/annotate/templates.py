"""How a question about one node is put, and how its reply is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Protocol

import numpy as np
from scipy.special import log_softmax

from graphlabel.annotate.parsing import split_confidence
from graphlabel.annotate.prompts import Hints, class_parts, class_prompt
from graphlabel.annotate.verdicts import ReplyParser
from graphlabel.arrays import Floats
from graphlabel.classes import NONE_OF_THESE, UNKNOWN, Class
from graphlabel.llm.protocols import Question, Reply, Traits


@dataclass(frozen=True)
class PromptInputs:
    """The nodes, classes, instructions and LLM traits that any prompt template draws on."""

    ids: Sequence[str]
    texts: Sequence[str]
    classes: Sequence[Class]
    open_ended: bool
    instructions: str | None
    traits: Traits

    @property
    def recorded(self) -> bool:
        """Tell whether the back end replays answers by node id, and so reads no prompt."""
        return self.traits.nodes is not None

    @cached_property
    def choices(self) -> list[Class]:
        """Give the classes, then "None of these" if the list of classes is open-ended."""
        return [*self.classes, *[Class(NONE_OF_THESE)] * self.open_ended]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.choices)

    def named(self, text: str) -> int:
        """Give the index of the choice that a reply names, or -1."""
        named = self._parse(self._parse.verdict(text))
        if named == UNKNOWN and self.open_ended and self._parse.is_another_name(text):
            return len(self.classes)
        return named

    def unrated(self, reply: Reply) -> Reply:
        """Move any confidence that ends a reply's text to the reply's `confidence` field."""
        whole = self._parse.verdict(reply.text or "")
        text, confidence = split_confidence(whole)
        if confidence is None or self.named(text) == UNKNOWN:
            return reply
        if self._parse.ends_with_name(whole, self.named(text)):
            return reply
        return replace(reply, text=text, confidence=confidence)

    def only(self, choice: int, chance: float = 1.0) -> Floats:
        """Give the log-probabilities of an answer that names one choice, or abstains with -1."""
        return np.where(np.arange(len(self.choices)) == choice, np.log(chance), -np.inf)

    @cached_property
    def _parse(self) -> ReplyParser:
        return ReplyParser(self.names, bare_is_exact=self.recorded)


class Template(Protocol):
    """A way to word the question about a node, and to read its reply."""

    @property
    def by_text(self) -> bool:
        """Tell whether nodes with the same text would get the same answer."""

    def question(self, node: int) -> Question: ...

    def read(self, reply: Reply) -> Floats | None:
        """Give each choice's log-probability: all -inf to abstain, or None if it is unusable."""


@dataclass(frozen=True)
class ClassTemplate:
    """The usual template, which shows a node's text and the classes and asks for a class name."""

    inputs: PromptInputs
    hints: Callable[[int], Hints] | None = None
    rated: bool = False
    """If true, a back end that can state its confidence is asked for that too."""
    reuse: bool = True
    """If true, a cached answer about a text serves whichever hints it was given with."""

    @property
    def by_text(self) -> bool:
        return not self.inputs.recorded

    def question(self, node: int) -> Question:
        inputs, rated = self.inputs, self.rated and self.inputs.traits.rates
        about = inputs.texts[node], inputs.choices, inputs.instructions
        hints = self.hints(node) if self.hints and not inputs.recorded else Hints()
        chars, text_first = inputs.traits.text_chars, inputs.traits.text_first
        write = partial(class_prompt, *about, most_chars=chars, text_first=text_first, rated=rated)
        return Question(
            inputs.ids[node],
            write(hints),
            inputs.names,
            rated=rated,
            bare_prompt=write(Hints()) if self.reuse and hints != Hints() else None,
            # A batch gives no log-probabilities, so a stated confidence must take their place.
            parts=class_parts(*about, hints, most_chars=chars) if rated else None,
        )

    def read(self, reply: Reply) -> Floats | None:
        if reply.scores is not None and np.isfinite(np.max(reply.scores)):
            return log_softmax(np.array(reply.scores, np.float64))
        named = self.inputs.named(reply.text or "")
        return None if named == UNKNOWN else self.inputs.only(named)
