"""A loaded transformers model that scores and generates text."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from graphlabel import pretrained
from graphlabel.arrays import Floats, batches
from graphlabel.errors import InputError
from graphlabel.llm.local.chat import Chat, Tokens
from graphlabel.llm.local.fused import fuse
from graphlabel.llm.local.packing import padded, telling_openings
from graphlabel.llm.local.scoring import LabelScorer
from graphlabel.llm.local.soft import SoftScorer
from graphlabel.llm.quoting import shortened

_GENERATION_TOKENS = 8192
_TEMPLATE_TOKENS = 500


class Model:
    """A frozen causal or encoder-decoder network with its tokenizer, on the best device."""

    def __init__(self, name: str, revision: str | None, dtype: str) -> None:
        device = pretrained.best_device()
        number_type = pretrained.best_dtype(device, dtype)

        def load(source: str, revision: str | None) -> tuple[Any, Any, Any]:
            config = AutoConfig.from_pretrained(source, revision=revision)
            kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            network = kind.from_pretrained(source, revision=revision, dtype=number_type)
            return config, network, AutoTokenizer.from_pretrained(source, revision=revision)

        config, network, tokenizer = pretrained.load(name, revision, "--llm", load)
        self.name = name
        self._context = getattr(config.get_text_config(), "max_position_embeddings", None)
        self.network = network.to(device).eval().requires_grad_(False)
        fuse(self.network)
        self.chat = Chat(tokenizer, config.is_encoder_decoder)
        self.scorer = LabelScorer(self.network)
        self.soft = SoftScorer(self.network)

    def score(self, prompts: Sequence[str], labels: Sequence[str]) -> tuple[Floats, list[int]]:
        """Give log-probabilities of prompts x labels, and the number of tokens in each prompt."""
        if not len(prompts) or not len(labels):
            return np.zeros((len(prompts), len(labels)), np.float32), [0] * len(prompts)
        endings = self.chat.labels(labels)
        rows = self.tokens(prompts, room=max(map(len, endings)))
        return self.scorer(rows, endings).numpy(), [len(row) for row in rows]

    def soft_pairs(
        self, prompt: str, fillings: Sequence[Sequence[int]], labels: Sequence[str]
    ) -> tuple[list[Tokens], list[Tokens]]:
        """Tokenise the prompt once for each filling of its marks, and tokenise the labels.

        A filling lists soft tokens by row; row k gets the id -1 - k. Each label is cut after the
        first token that tells it from the others.
        """
        *pieces, last = self.chat.around_marks(prompt)
        rows = [
            [*chain(*([*piece, -1 - k] for piece, k in zip(pieces, filling, strict=True))), *last]
            for filling in fillings
        ]
        openings = telling_openings(self.chat.labels(labels))
        self._check_room(rows, max(map(len, openings)))
        return rows, openings

    @torch.inference_mode()
    def generate(self, prompts: Sequence[str], max_tokens: int) -> list[str]:
        """Write a reply to each prompt by greedy decoding, in batches of similar length."""
        if not len(prompts):
            return []
        network, rows = self.network, self.tokens(prompts, room=max_tokens)
        causal = not network.config.is_encoder_decoder
        replies = [""] * len(rows)
        for batch in batches([len(row) + max_tokens for row in rows], _GENERATION_TOKENS):
            tokens, real = padded([rows[index] for index in batch], left=causal)
            written = network.generate(
                input_ids=tokens.to(network.device),
                attention_mask=real.long().to(network.device),
                max_new_tokens=max_tokens,
                do_sample=False,
                eos_token_id=self.chat.terminator,
                pad_token_id=self.chat.terminator,
            )
            for index, row in zip(batch, written[:, tokens.shape[1] * causal :], strict=True):
                replies[index] = self.chat.decode(row.tolist())
        return replies

    def fitted(self, prompt: str, room: int) -> str:
        """Cut a prompt's quoted texts as far as needed to leave `room` tokens for the reply.

        The prompt is still too long if its quotations cannot be cut enough.
        """
        most = self._context - room if self._context else math.inf
        while len(prompt.encode()) + _TEMPLATE_TOKENS > most < len(self.chat.prompts([prompt])[0]):
            if not (shorter := shortened(prompt)):
                break
            prompt = shorter
        return prompt

    def tokens(self, prompts: Sequence[str], room: int) -> list[Tokens]:
        """Tokenise prompts. Raise InputError if one leaves under `room` tokens for its reply."""
        rows = self.chat.prompts(prompts)
        self._check_room(rows, room)
        return rows

    def _check_room(self, rows: Sequence[Tokens], room: int) -> None:
        limit, needed = self._context, max(map(len, rows)) + room
        if limit and needed > limit:
            raise InputError(
                f"A prompt needs {needed:,} tokens and {self.name} reads at most {limit:,}: "
                "shorten the instructions or class descriptions, or name another model with --llm."
            )
