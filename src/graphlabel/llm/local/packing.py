"""All the labels laid out in one row of tokens, so that one forward pass scores them all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from graphlabel.llm.local.chat import Tokens


@dataclass(frozen=True)
class PackedLabels:
    """A trie of label tokens. Each slot sees only its ancestors and predicts its children.

    A root slot holds the token before the label. Terminators are predicted but take no slot.
    """

    tokens: Tensor
    depth: Tensor
    sees: Tensor
    slot: Tensor
    """Each token of each label is predicted by a `slot`, has the id `target`, and has a `label`."""
    target: Tensor
    label: Tensor
    count: int

    @classmethod
    def of(cls, labels: Sequence[Tokens], root: int, *, merge: bool) -> "PackedLabels":
        """Build the trie of these labels, with the token `root` at its root.

        Without `merge`, each label is a run of its own, as relative positions need.
        """
        # A slot's path is the number of its trie, then the tokens that lead from the root to it.
        slots: dict[tuple[int, ...], int] = {}
        picks = []
        for index, label in enumerate(labels):
            for depth, target in enumerate(label):
                slot = slots.setdefault((0 if merge else index, *label[:depth]), len(slots))
                picks.append((slot, target, index))
        sees = torch.eye(len(slots), dtype=torch.bool)
        for path, slot in slots.items():
            if len(path) > 1:  # A slot sees itself and all that its parent sees.
                sees[slot] |= sees[slots[path[:-1]]]
        tokens = torch.tensor([path[-1] if len(path) > 1 else root for path in slots])
        slot_of, target_of, label_of = torch.tensor(picks).T
        return cls(tokens, sees.sum(1) - 1, sees, slot_of, target_of, label_of, len(labels))

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Turn logits of prompts x slots x vocabulary into log-probabilities: prompts x labels."""
        totals = torch.stack([row.float().logsumexp(-1) for row in logits]).cpu()
        picked = logits[:, self.slot, self.target].float().cpu() - totals[:, self.slot]
        return torch.zeros(len(logits), self.count).index_add_(1, self.label, picked)


def additive(sees: Tensor, like: torch.nn.Module) -> Tensor:
    """Turn a boolean mask of rows x queries x keys into a 4D additive attention mask."""
    weight = next(like.parameters())
    mask = weight.new_zeros(sees.shape)
    return mask.masked_fill_(~sees.to(weight.device), torch.finfo(weight.dtype).min)[:, None]


def padded(rows: Sequence[Tokens], *, left: bool) -> tuple[Tensor, Tensor]:
    """Pad rows with zeros to equal length. Give them, and a mask of their real tokens."""
    pad = partial(pad_sequence, batch_first=True, padding_side="left" if left else "right")
    tokens = [torch.tensor(row, dtype=torch.long) for row in rows]
    return pad(tokens), pad([torch.ones_like(row, dtype=torch.bool) for row in tokens])


def common_opening(rows: Sequence[Tokens]) -> Tokens:
    """Give the longest prefix that all the rows share."""
    columns = zip(*rows, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def telling_openings(rows: Sequence[Tokens]) -> list[Tokens]:
    """Cut each row to its shortest prefix that no other row has, which decides the rest."""
    seen = Counter(tuple(row[:end]) for row in rows for end in range(1, len(row)))
    return [
        row[: 1 + sum(seen[tuple(row[:end])] > 1 for end in range(1, len(row)))] for row in rows
    ]
