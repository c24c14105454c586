"""All the labels laid out in one row of tokens, so that one forward pass scores them all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import torch
from torch import Tensor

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
    """For every token of every label: the slot that predicts it, its id, and its label."""
    target: Tensor
    label: Tensor
    count: int

    @classmethod
    def of(cls, labels: Sequence[Tokens], root: int, *, merge: bool) -> "PackedLabels":
        """Without `merge`, each label is a run of its own, as relative positions need."""
        slots: dict[tuple[int, ...], int] = {}
        tokens: Tokens = []
        paths: list[list[int]] = []
        picks = []
        for index, label in enumerate(labels):
            path: list[int] = []
            for depth, target in enumerate(label):
                slot = slots.setdefault((0 if merge else index, *label[:depth]), len(slots))
                path = [*path, slot]
                if slot == len(tokens):
                    tokens.append(label[depth - 1] if depth else root)
                    paths.append(path)
                picks.append((slot, target, index))
        sees = torch.zeros(len(tokens), len(tokens), dtype=torch.bool)
        for slot, path in enumerate(paths):
            sees[slot, path] = True
        slot_of, target_of, label_of = torch.tensor(picks).T
        depths = torch.tensor([len(path) - 1 for path in paths])
        return cls(torch.tensor(tokens), depths, sees, slot_of, target_of, label_of, len(labels))

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """From logits of prompts x slots x vocabulary to log-probabilities of prompts x labels."""
        totals = torch.stack([row.float().logsumexp(-1) for row in logits]).cpu()
        picked = logits[:, self.slot, self.target].float().cpu() - totals[:, self.slot]
        return torch.zeros(len(logits), self.count).index_add_(1, self.label, picked)


def additive(sees: Tensor, like: torch.nn.Module) -> Tensor:
    """The 4D float attention mask for a boolean one of rows x queries x keys."""
    weight = next(like.parameters())
    mask = weight.new_zeros(sees.shape)
    return mask.masked_fill_(~sees.to(weight.device), torch.finfo(weight.dtype).min)[:, None]


def padded(rows: Sequence[Tokens], *, left: bool) -> tuple[Tensor, Tensor]:
    """Rows of equal length, and which of their tokens are real."""
    width = max(map(len, rows))
    tokens = torch.zeros(len(rows), width, dtype=torch.long)
    real = torch.zeros(len(rows), width, dtype=torch.bool)
    for index, row in enumerate(rows):
        span = slice(width - len(row), width) if left else slice(len(row))
        tokens[index, span], real[index, span] = torch.tensor(row, dtype=torch.long), True
    return tokens, real


def common_opening(rows: Sequence[Tokens]) -> Tokens:
    columns = zip(*rows, strict=False)
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, columns)]


def telling_openings(rows: Sequence[Tokens]) -> list[Tokens]:
    """Each row up to the first token that no other row has there. The rest could only follow."""
    seen = Counter(tuple(row[:end]) for row in rows for end in range(1, len(row)))
    return [
        row[: 1 + sum(seen[tuple(row[:end])] > 1 for end in range(1, len(row)))] for row in rows
    ]
