"""Scoring replies to prompts that hold soft tokens, with gradients for those tokens."""

from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from graphlabel.llm.local.chat import Tokens
from graphlabel.llm.local.packing import PackedLabels, additive, common_opening, padded
from graphlabel.llm.local.prefix import PrefixCache
from graphlabel.llm.local.scoring import honours_mask
from graphlabel.llm.protocols import TokenSpace

_MOST_AXES = 1000


class SoftScorer:
    """A scorer of replies to prompts that mix words and soft tokens.

    A token id of -1 - k stands for row k of `soft`. The model's own weights stay frozen.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._prefix = PrefixCache(model)

    @cached_property
    def space(self) -> TokenSpace:
        """Find the mean, principal axes and scale of the model's token embeddings."""
        table = self._model.get_input_embeddings()
        rows = table(torch.arange(table.num_embeddings, device=self._model.device)).float()
        mean = rows.mean(0)
        rows -= mean
        axes = torch.linalg.eigh((rows.T @ rows).cpu().double()).eigenvectors.flip(1)
        length = float(rows.norm(dim=1).mean())
        return TokenSpace(mean.cpu().numpy(), axes[:, :_MOST_AXES].float().numpy(), length)

    def __call__(self, pairs: Sequence[tuple[Tokens, Tokens]], soft: Tensor) -> Tensor:
        """Give the log-probability of the reply in each pair of a prompt and a reply."""
        soft = soft.to(self._model.device, self._model.dtype)
        longest = max(len(prompt) + len(reply) for prompt, reply in pairs)
        run = self._as_a_tree if honours_mask(self._model, longest) else self._as_rows
        return run(pairs, soft).cpu()

    def _embed(self, tokens: Tensor, soft: Tensor) -> Tensor:
        tokens = tokens.to(soft.device)
        words = self._model.get_input_embeddings()(tokens.clamp(min=0))
        vectors = torch.nn.functional.embedding((-1 - tokens).clamp(min=0), soft)
        return torch.where(tokens[..., None] < 0, vectors, words)

    def _as_a_tree(self, pairs: Sequence[tuple[Tokens, Tokens]], soft: Tensor) -> Tensor:
        """Score all the pairs in one forward pass over a trie of their tokens.

        The words before the first soft token are cached. All that follows is one trie, so the soft
        tokens that the prompts share are computed once for the whole batch.
        """
        model, opening = self._model, common_opening([prompt[:-1] for prompt, _ in pairs])
        prefix = list(takewhile(lambda token: token >= 0, opening))
        prefix, skip = prefix[:-1], len(prefix) - 1  # Its last word is the trie's root.
        self._prefix.hold(prefix)
        paths = [prompt[skip + 1 :] + reply for prompt, reply in pairs]
        tree = PackedLabels.of(paths, opening[skip], merge=True)
        starts = torch.tensor([len(prompt) - skip - 1 for prompt, _ in pairs])
        replying = tree.depth[tree.slot] >= starts[tree.label]
        slots, rows = tree.slot[replying].unique(return_inverse=True)
        sees = torch.nn.functional.pad(tree.sees, (skip, 0), value=True)
        logits = model(
            inputs_embeds=self._embed(tree.tokens[None], soft),
            position_ids=(tree.depth[None] + skip).to(model.device),
            attention_mask=additive(sees[None], model),
            cache=self._prefix.state(skip, 1),
            use_cache=True,
            logits_to_keep=slots.to(model.device),
        ).logits[0]
        picked = logits.float().log_softmax(1)[rows, tree.target[replying]].cpu()
        return torch.zeros(len(pairs)).index_add(0, tree.label[replying], picked)

    def _as_rows(self, pairs: Sequence[tuple[Tokens, Tokens]], soft: Tensor) -> Tensor:
        """Score each pair in a row of its own, for the models that a trie doesn't suit.

        An encoder reads each distinct prompt once.
        """
        model = self._model
        targets, real = (x.to(model.device) for x in padded([p[1] for p in pairs], left=False))
        if model.config.is_encoder_decoder:
            distinct = list(dict.fromkeys(tuple(prompt) for prompt, _ in pairs))
            rows = [distinct.index(tuple(prompt)) for prompt, _ in pairs]
            tokens, mask = padded([list(prompt) for prompt in distinct], left=False)
            mask = mask.long().to(model.device)
            read = model.get_encoder()(inputs_embeds=self._embed(tokens, soft), attention_mask=mask)
            logits = model(
                encoder_outputs=(read[0][rows],), attention_mask=mask[rows], labels=targets
            ).logits
        else:
            tokens = padded([prompt + reply for prompt, reply in pairs], left=False)[0]
            logits = model(inputs_embeds=self._embed(tokens, soft), use_cache=False).logits
            starts = torch.tensor([len(prompt) - 1 for prompt, _ in pairs])
            positions = starts[:, None] + torch.arange(targets.shape[1])
            positions = positions.clamp(max=tokens.shape[1] - 1)
            logits = logits[torch.arange(len(pairs))[:, None], positions]
        picked: Tensor = logits.float().log_softmax(2).gather(2, targets[..., None])[..., 0]
        return (picked * real).sum(1)
