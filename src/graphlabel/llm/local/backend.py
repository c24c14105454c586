"""The public face of a local model. Weights load on first use, so a cached run loads none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from graphlabel import pretrained
from graphlabel.arrays import Floats
from graphlabel.cache import key
from graphlabel.errors import InputError
from graphlabel.extras import require_local
from graphlabel.llm.protocols import (
    FEWEST_TRUSTED_WEIGHTS,
    FREE,
    TOO_LARGE,
    Question,
    Reply,
    TokenSpace,
    Traits,
    TuningJob,
)

if TYPE_CHECKING:
    from torch import Tensor

    from graphlabel.llm.local.model import Model
    from graphlabel.llm.local.size import Size

DEFAULT_MODEL = "google/flan-t5-base"
"""The default model was chosen by accuracy per second: see docs/results.md."""
_REPLY_TOKENS = 40


class LocalLLM:
    """A back end that runs a transformers model in this process, fine-tuned by `job` if given."""

    def __init__(self, model: str, dtype: str = "auto", job: TuningJob | None = None) -> None:
        if dtype not in pretrained.DTYPES:
            raise InputError(f"dtype must be one of {', '.join(pretrained.DTYPES)}; got {dtype!r}.")
        require_local("A local LLM", "name a service with --llm")
        model = model or DEFAULT_MODEL
        self._name, self._dtype, self._job = model, dtype, job
        self._revision = pretrained.revision(model, "--llm")
        adapter = f" {key(astuple(job)).hex()}" if job else ""
        config = pretrained.model_config(model, "--llm")
        # Caches of 0.2.0 hold scores for these models that were taken outside the reply's channel.
        channel = " final channel" * (config.get("model_type") == "gpt_oss")
        self.traits = Traits(
            name=f"local:{model}",
            identity=f"local {model} {self._revision} {dtype}{adapter}{channel}",
            price=FREE,
            batch_size=10,
            text_chars=600,
            scores=True,
            portable=True,
            text_first=bool(config.get("is_encoder_decoder")),
            small=pretrained.rough_weights(config) < FEWEST_TRUSTED_WEIGHTS,
        )

    def __getstate__(self) -> dict[str, object]:
        """Leave the loaded model out of a pickle: another machine loads the weights itself."""
        return {name: part for name, part in vars(self).items() if name not in ("model", "size")}

    @cached_property
    def model(self) -> Model:
        """Load the model on first use, and fine-tune it if there is a tuning job."""
        from graphlabel.llm.local.model import Model

        model = Model(self._name, pretrained.hub_revision(self._name, self._revision), self._dtype)
        if self._job:
            from graphlabel.llm.local.lora import fine_tune

            fine_tune(model, self._job)
        return model

    @cached_property
    def size(self) -> Size:
        """Load only the tokenizer and configuration, which are all that a dry run needs."""
        from graphlabel.llm.local.size import Size

        return Size(self._name, pretrained.hub_revision(self._name, self._revision), self._dtype)

    def count_tokens(self, prompt: str) -> int:
        return self.size.count_tokens(prompt)

    def seconds_per_token(self) -> float:
        return self.size.seconds_per_token()

    def tuned(self, job: TuningJob) -> LocalLLM:
        return LocalLLM(self._name, self._dtype, job)

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> Floats:
        """Give each label's log-probability as the whole reply to each prompt: prompts x labels."""
        return self.model.score(prompts, labels)[0]

    def generate(self, prompts: Sequence[str], max_tokens: int = 64) -> list[str]:
        """Write a reply to each prompt by greedy decoding."""
        return self.model.generate(prompts, max_tokens)

    def token_space(self) -> TokenSpace:
        return self.model.soft.space

    def soft_loss(
        self, prompt: str, shared: Tensor, own: Tensor, labels: Sequence[str], wanted: Sequence[int]
    ) -> Tensor:
        """Give the mean loss of the `wanted` labels, as `SoftReader.soft_loss` specifies."""
        import torch

        positions = len(shared) + np.arange(own.shape[0] * own.shape[1]).reshape(own.shape[:2])
        fillings = [[*range(len(shared)), *row] for row in positions.tolist()]
        rows, replies = self.model.soft_pairs(prompt, fillings, labels)
        pairs = [(row, replies[index]) for row, index in zip(rows, wanted, strict=True)]
        return -self.model.soft(pairs, torch.cat([shared, own.flatten(0, 1)])).mean()

    def _answer_soft(self, questions: Sequence[Question]) -> list[Reply]:
        """Score questions that differ only in their soft tokens.

        Equal soft tokens share an id, and so share their part of the forward pass.
        """
        import torch

        vectors = np.array([question.soft for question in questions])
        soft, ids = np.unique(vectors.reshape(-1, vectors.shape[2]), axis=0, return_inverse=True)
        fillings, first = ids.reshape(len(questions), -1).tolist(), questions[0]
        rows, replies = self.model.soft_pairs(first.prompt, fillings, first.labels)
        scores = self.model.soft(list(product(rows, replies)), torch.from_numpy(soft))
        return [
            Reply(scores=chances, input_tokens=len(row))
            for row, chances in zip(rows, scores.view(len(rows), -1).tolist(), strict=True)
        ]

    def answer(self, questions: Sequence[Question]) -> list[Reply]:
        """Score the questions' labels, or generate text if they have none."""
        if questions[0].soft is not None:
            return self._answer_soft(questions)
        chat, labels = self.model.chat, questions[0].labels
        lengths = list(map(len, chat.labels(labels)))
        limit = max(lengths, default=questions[0].length or _REPLY_TOKENS)
        prompts = [self.model.fitted(question.prompt, limit) for question in questions]
        try:
            rows = self.model.tokens(prompts, room=limit)
        except InputError:
            if not questions[0].optional:
                raise
            return [Reply(fault=TOO_LARGE, cacheable=False)] * len(questions)
        if not labels:
            texts = self.generate(prompts, limit)
            return [
                Reply(text, None, len(row), len(written))
                for text, row, written in zip(texts, rows, chat.labels(texts), strict=True)
            ]
        scores, tokens = self.model.score(prompts, labels)
        return [
            Reply(scores=row.tolist(), input_tokens=count, label_tokens=lengths)
            for row, count in zip(scores, tokens, strict=True)
        ]
