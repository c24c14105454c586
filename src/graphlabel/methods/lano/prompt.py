"""Appendix D's prompt, with soft tokens or text in it, and its replies: [X][A], [N][A] or [-1]."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from graphlabel.annotate.parsing import without_thinking
from graphlabel.annotate.prompts import guidelines, joined
from graphlabel.annotate.templates import PromptInputs
from graphlabel.arrays import Floats, Ints
from graphlabel.classes import UNKNOWN
from graphlabel.llm.protocols import SOFT, Question, Reply
from graphlabel.llm.quoting import defused, quoted

CONFIDENCE = {"A": 0.99, "B": 0.75, "C": 0.5, "D": 0.25}
"""A reply states its confidence as a letter, and each letter counts as this probability."""
_UNSURE = "[-1]"
_REPLY = re.compile(r"\[\s*(\d{1,6}|N)\s*\]\s*\[\s*([A-D])\s*\]|\[\s*-1\s*\]", re.IGNORECASE)


@dataclass(frozen=True)
class LanoTemplate:
    """This prompt template asks for a node's class, or that it is new, with a confidence letter."""

    inputs: PromptInputs
    rules_last: bool
    width: int = 0
    """Each category and node is shown as this many soft tokens. With 0, names and text are."""
    soft: Mapping[int, Floats] = field(default_factory=dict)
    """Each node's prompt is filled with these soft tokens: the categories', then its own."""

    @property
    def by_text(self) -> bool:
        return not (self.width or self.inputs.recorded)

    @cached_property
    def replies(self) -> tuple[str, ...]:
        """The valid replies are each class with each letter, and then the one that abstains."""
        heads = [*map(str, range(len(self.inputs.classes))), *"N" * self.inputs.open_ended]
        return (*(f"[{head}][{letter}]" for head in heads for letter in CONFIDENCE), _UNSURE)

    def reply_for(self, classes: Ints, chances: Floats) -> Ints:
        """Give the index in `replies` of each class, with the letter that its probability earns."""
        letters = (chances[:, None] < list(CONFIDENCE.values())[:-1]).sum(1)
        positions: Ints = len(CONFIDENCE) * np.minimum(classes, len(self.inputs.classes)) + letters
        return positions

    def prompt(self, text: str = "") -> str:
        """Write the prompt about a node with this text, or with marks for the soft tokens."""
        inputs, marks = self.inputs, SOFT * self.width
        task = "Put the target node in the category that is closest to it in meaning"
        task += ", or find that it is of a new one." if inputs.open_ended else "."
        rules = (
            "If it clearly fits category X, where X is a number, reply [X][L]. "
            + "If it fits none but seems to be of a coherent new class, reply [N][L]. "
            * inputs.open_ended
            + "L is your confidence: A for over 99%, B for at least 75%, C for at least 50% and "
            f"D for at least 25%. If you cannot tell, reply {_UNSURE}. Give no explanation."
        )
        categories = "\n".join(
            f"category {index}: {marks or defused(item.text)};"
            for index, item in enumerate(inputs.classes)
        )
        shown = [
            f"The known categories:\n{categories}",
            f"The target node: {marks or quoted(text, inputs.traits.text_chars)};",
        ]
        advice = guidelines(inputs.instructions)
        return joined(task, advice, *([*shown, rules] if self.rules_last else [rules, *shown]))

    def question(self, node: int) -> Question:
        prompt = self.prompt(self.inputs.texts[node])
        return Question(self.inputs.ids[node], prompt, self.replies, self.soft.get(node))

    def read(self, reply: Reply) -> Floats | None:
        """Read a reply as a log-probability for each choice, or give None if it is unusable.

        A bare class name, as a recording has, counts as confidence B.
        """
        inputs, text = self.inputs, without_thinking(reply.text or "")
        if not text and reply.scores is not None and np.isfinite(np.max(reply.scores)):
            text = self._likeliest(np.array(reply.scores))
        found = {(head.upper(), letter.upper()) for head, letter in _REPLY.findall(text)}
        if not found:
            named = UNKNOWN if "[" in text else inputs.named(text)
            return None if named == UNKNOWN else inputs.only(named, CONFIDENCE["B"])
        head, letter = found.pop()
        if not head:
            return None if found else inputs.only(UNKNOWN)
        choice = len(inputs.classes) if head == "N" else int(head)
        if found or choice >= (len(inputs.choices) if head == "N" else len(inputs.classes)):
            return None
        return inputs.only(choice, CONFIDENCE[letter])

    def _likeliest(self, scores: Floats) -> str:
        """Choose a reply from the scores of all of them.

        The category is chosen first and then its letter, as in writing the reply token by token.
        """
        grid = scores[:-1].reshape(-1, len(CONFIDENCE))
        totals = logsumexp(grid, axis=1)
        best = int(totals.argmax())
        if scores[-1] > totals[best]:
            return _UNSURE
        return self.replies[len(CONFIDENCE) * best + int(grid[best].argmax())]
