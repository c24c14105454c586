"""Label scoring for each kind of model: packed where the model allows it, else a row per label."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from graphlabel.arrays import batches
from graphlabel.llm.local.chat import Tokens
from graphlabel.llm.local.packing import PackedLabels, additive, common_opening, padded
from graphlabel.llm.local.prefix import PrefixCache

_RELATIVE_DECODERS = ("t5", "mt5", "umt5")
_SHORTEST_PREFIX = 8


class LabelScorer:
    """A scorer of tokenised labels, which keeps a KV cache of the prompts' shared prefix."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._most_tokens = 1024 if model.device.type == "cpu" else 8192
        self._prefix = PrefixCache(model)
        self._previous: Tokens = []

    @torch.inference_mode()
    def __call__(self, prompts: Sequence[Tokens], labels: Sequence[Tokens]) -> Tensor:
        """Give each label's log-probability after each prompt: prompts x labels."""
        config, longest = self._model.config, max(map(len, prompts)) + max(map(len, labels))
        skip = 0
        if config.model_type in _RELATIVE_DECODERS:
            packed = PackedLabels.of(labels, config.decoder_start_token_id, merge=False)
            run = self._encoder_decoder
        elif honours_mask(self._model, longest):
            packed, run = PackedLabels.of(labels, 0, merge=True), self._causal
            skip = self._share_prefix(prompts)
        else:
            return torch.stack([self.row_per_label(prompt, labels) for prompt in prompts])
        scores = torch.empty(len(prompts), len(labels))
        lengths = [len(prompt) - skip + len(packed.tokens) for prompt in prompts]
        for batch in batches(lengths, self._most_tokens):
            logits = run([prompts[index] for index in batch], packed, skip)
            scores[batch] = packed.log_probabilities(logits)
        return scores

    @torch.inference_mode()
    def row_per_label(self, prompt: Tokens, labels: Sequence[Tokens]) -> Tensor:
        """Score one prompt with a row for each label, which every architecture supports."""
        model, scores = self._model, torch.empty(len(labels))
        for batch in batches([len(prompt) + len(label) for label in labels], self._most_tokens):
            targets, real = padded([labels[index] for index in batch], left=False)
            targets, width = targets.to(model.device), targets.shape[1]
            inputs = torch.tensor([prompt] * len(batch), device=model.device)
            if model.config.is_encoder_decoder:
                logits = model(input_ids=inputs, labels=targets).logits
            else:
                inputs = torch.cat([inputs, targets[:, :-1]], dim=1)
                keep = {"logits_to_keep": width} if _takes(model, "logits_to_keep") else {}
                logits = model(input_ids=inputs, use_cache=False, **keep).logits[:, -width:]
            picked = logits.float().log_softmax(-1).gather(2, targets[..., None])[..., 0]
            scores[batch] = (picked.cpu() * real).sum(1)
        return scores

    def _share_prefix(self, prompts: Sequence[Tokens]) -> int:
        """Cache the opening that the prompts share, and return how many tokens it covers.

        A lone prompt is compared with the one before it.
        """
        alike = prompts if len(prompts) > 1 else [*prompts, self._previous]
        shared, self._previous = common_opening([prompt[:-1] for prompt in alike]), prompts[-1]
        known = len(common_opening([shared, self._prefix.tokens]))
        if len(shared) - known < _SHORTEST_PREFIX:
            return known
        self._prefix.hold(shared)
        return len(shared)

    def _causal(self, prompts: Sequence[Tokens], packed: PackedLabels, skip: int) -> Tensor:
        """Give a causal model's logits at the trie's slots: prompts x slots x vocabulary.

        Each row is the cached prefix, padding, the rest of the prompt, then the trie.
        """
        model, rows, slots = self._model, len(prompts), len(packed.tokens)
        text, real = padded([prompt[skip:] for prompt in prompts], left=True)
        width = text.shape[1]  # The prompt's last token is the trie's root.
        tokens = torch.cat([text, packed.tokens[1:].expand(rows, -1)], dim=1)
        positions = (real.cumsum(1) - 1).clamp(min=0) + skip
        positions = torch.cat([positions, positions[:, -1:] + packed.depth[1:]], dim=1)

        total = tokens.shape[1]
        sees = torch.ones(total, skip + total, dtype=torch.bool).tril(skip)
        sees[-slots:, -slots:] = packed.sees
        sees = sees.to(model.device).repeat(rows, 1, 1)
        sees[:, :, skip : skip + width] &= real[:, None].to(model.device)
        sees.diagonal(skip, 1, 2).fill_(True)  # Padding must see something.

        logits: Tensor = model(
            input_ids=tokens.to(model.device),
            position_ids=positions.to(model.device),
            attention_mask=additive(sees, model),
            cache=self._prefix.state(skip, rows) if skip else None,
            use_cache=bool(skip),
            logits_to_keep=slots,
        ).logits
        return logits

    def _encoder_decoder(
        self, prompts: Sequence[Tokens], packed: PackedLabels, skip: int
    ) -> Tensor:
        """Give an encoder-decoder's logits at the trie's slots: prompts x slots x vocabulary.

        The encoder reads each prompt once, and one decoder row holds every label.
        """
        model, rows = self._model, len(prompts)
        text, real = padded(prompts, left=False)
        logits: Tensor = model(
            input_ids=text.to(model.device),
            attention_mask=real.long().to(model.device),
            decoder_input_ids=packed.tokens.expand(rows, -1).to(model.device),
            decoder_attention_mask=additive(packed.sees.expand(rows, -1, -1), model),
            use_cache=False,
        ).logits
        return logits


def _takes(model: Any, argument: str) -> bool:
    return argument in inspect.signature(model.forward).parameters


def honours_mask(model: Any, length: int) -> bool:
    """Tell whether a model obeys a trie's attention mask on an input of `length` tokens.

    Recurrent layers, ALiBi and a window shorter than the input all ignore such a mask.
    """
    config = model.config.get_text_config()
    window = getattr(config, "sliding_window", None) or length
    kinds = set(getattr(config, "layer_types", None) or [])
    return (
        not model.config.is_encoder_decoder
        and model.is_backend_compatible()
        and not getattr(model, "_is_stateful", False)
        and _takes(model, "position_ids")
        and _takes(model, "logits_to_keep")
        and kinds <= {"full_attention", "sliding_attention"}
        and length <= window
    )
