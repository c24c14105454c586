"""How a question about one node is put, and how its reply is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import log_softmax

from graphlabel.annotate.parsing import split_confidence
from graphlabel.annotate.prompts import Hints, class_parts, class_prompt
from graphlabel.annotate.verdicts import ReplyParser
from graphlabel.arrays import Floats
from graphlabel.classes import NONE_OF_THESE, UNKNOWN, Class
from graphlabel.llm.protocols import Question, Reply, Traits

_NOT_OFFERED = -99.0
_NEAR_THE_BEST = np.log(2)
"""Where names are scored, each that is at least half as likely as the best is one of the labels."""


@dataclass(frozen=True)
class PromptInputs:
    """The nodes, classes, instructions and LLM traits that any prompt template draws on."""

    ids: Sequence[str]
    texts: Sequence[str]
    classes: Sequence[Class]
    open_ended: bool
    instructions: str | None
    traits: Traits
    multi_label: bool = False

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

    def several(self, text: str) -> list[int]:
        """Give the indices of all the choices that a reply lists."""
        return self._parse.several(text)

    def scores_of(self, reply: Reply) -> Floats:
        """Give each choice's log-probability. One that was not offered has a very low one."""
        scores = log_softmax(np.array(reply.scores, np.float64))
        if reply.labels is None:
            return scores
        offered = dict(zip(reply.labels, scores.tolist(), strict=True))
        return np.array([offered.get(name, _NOT_OFFERED) for name in self.names])

    def unrated(self, reply: Reply) -> Reply:
        """Move any confidence that ends a reply's text to the reply's `confidence` field."""
        if self.multi_label:
            lines = (split_confidence(f" {x}")[1] for x in (reply.text or "").splitlines())
            stated = next((x for x in lines if x is not None), None)
            return replace(reply, confidence=stated) if reply.confidence is None else reply
        whole = self._parse.verdict(reply.text or "")
        text, confidence = split_confidence(whole)
        if confidence is None or self.named(text) == UNKNOWN:
            return reply
        if self._parse.ends_with_name(whole, self.named(text)):
            return reply
        return replace(reply, text=text, confidence=confidence)

    def only(self, named: int | Sequence[int], chance: float = 1.0) -> Floats:
        """Give the log-probabilities of an answer that names some choices, or abstains with -1."""
        marks = np.isin(np.arange(len(self.choices)), named)
        return np.where(marks, np.log(chance / max(marks.sum(), 1)), -np.inf)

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
    """If true, a cached answer about a text serves whichever hints and offer it was given with."""
    offer: Callable[[int], Sequence[Class]] | None = None
    """This gives the choices to show for a node, if those are not all of them."""

    @property
    def by_text(self) -> bool:
        return not self.inputs.recorded

    def question(self, node: int) -> Question:
        inputs, rated = self.inputs, self.rated and self.inputs.traits.rates
        text, chars = inputs.texts[node], inputs.traits.text_chars
        hints = self.hints(node) if self.hints and not inputs.recorded else Hints()
        offered = self.offer(node) if self.offer and not inputs.recorded else inputs.choices
        is_partial = offered is not inputs.choices
        # A model that scores the names can only rank them, so it is asked for the best.
        multiple = inputs.multi_label and not inputs.traits.scores

        def write(classes: Sequence[Class], shown: Hints) -> str:
            options = {"text_first": inputs.traits.text_first, "rated": rated, "multiple": multiple}
            return class_prompt(
                text, classes, inputs.instructions, shown, most_chars=chars, **options
            )

        is_reused = self.reuse and (is_partial or hints != Hints())
        about = text, offered, inputs.instructions, hints
        return Question(
            inputs.ids[node],
            write(offered, hints),
            tuple(item.name for item in offered) if is_partial else inputs.names,
            rated=rated,
            bare_prompt=write(inputs.choices, Hints()) if is_reused else None,
            # A batch gives no log-probabilities, so a stated confidence must take their place.
            parts=class_parts(*about, most_chars=chars) if rated else None,
            multiple=multiple,
            all_labels=inputs.names if is_partial else (),
        )

    def read(self, reply: Reply) -> Floats | None:
        inputs = self.inputs
        if reply.scores is not None and np.isfinite(np.max(reply.scores)):
            scores = inputs.scores_of(reply)
            return (
                inputs.only(np.flatnonzero(scores >= scores.max() - _NEAR_THE_BEST).tolist())
                if inputs.multi_label
                else scores
            )
        if inputs.multi_label:
            listed = inputs.several(reply.text or "")
            return inputs.only(listed) if listed else None
        named = inputs.named(reply.text or "")
        return None if named == UNKNOWN else inputs.only(named)
