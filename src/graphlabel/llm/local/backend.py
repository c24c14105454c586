"""The public face of a local model. Weights load on first use, so a cached run loads none."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from graphlabel import pretrained
from graphlabel.arrays import Floats
from graphlabel.errors import InputError
from graphlabel.llm.protocols import FREE, Question, Reply, Traits

if TYPE_CHECKING:
    from graphlabel.llm.local.model import Model

DEFAULT_MODEL = "google/flan-t5-base"
"""Chosen by accuracy per second: see docs/results.md."""
_REPLY_TOKENS = 40


class LocalLLM:
    def __init__(self, model: str, dtype: str = "auto") -> None:
        if dtype not in pretrained.DTYPES:
            raise InputError(f"dtype must be one of {', '.join(pretrained.DTYPES)}; got {dtype!r}.")
        model = model or DEFAULT_MODEL
        self._name, self._dtype = model, dtype
        self._revision = pretrained.revision(model, "--llm")
        self.traits = Traits(
            name=f"local:{model}",
            identity=f"local {model} {self._revision} {dtype}",
            price=FREE,
            batch_size=10,
            text_chars=600,
            text_first=pretrained.is_encoder_decoder(model, "--llm"),
        )

    @cached_property
    def model(self) -> Model:
        from graphlabel.llm.local.model import Model

        return Model(self._name, pretrained.hub_revision(self._name, self._revision), self._dtype)

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """The log-probability of each label as the whole reply to each prompt: prompts x labels."""
        return self.model.score(prompts, labels)[0]

    def generate(self, prompts: Sequence[str], max_tokens: int = 64) -> list[str]:
        """The greedy reply to each prompt."""
        return self.model.generate(prompts, max_tokens)

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        prompts, labels = [question.prompt for question in questions], questions[0].labels
        if not labels:
            chat = self.model.chat
            texts, rows = self.generate(prompts, _REPLY_TOKENS), chat.prompts(prompts)
            return [
                Reply(text, None, len(row), len(written))
                for text, row, written in zip(texts, rows, chat.labels(texts), strict=True)
            ]
        scores, tokens = self.model.score(prompts, labels)
        return [
            Reply(scores=row.tolist(), input_tokens=count)
            for row, count in zip(scores, tokens, strict=True)
        ]
