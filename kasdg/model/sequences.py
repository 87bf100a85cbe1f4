"""Batches of sequences of unequal length."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kasdg.progress import in_chunks


@dataclass(frozen=True)
class Padded:
    values: Tensor  # (batch, length, ...)
    mask: Tensor  # (batch, length), false at padding

    @classmethod
    def of(cls, rows: Sequence[Tensor], device: torch.device, side: Literal["left", "right"] = "right") -> "Padded":
        masks = [torch.ones(len(row), dtype=torch.bool) for row in rows]
        values, mask = (pad_sequence(part, batch_first=True, padding_side=side) for part in (list(rows), masks))
        return cls(values.to(device), mask.to(device))

    @classmethod
    def of_tokens(
        cls, rows: Sequence[Sequence[int]], device: torch.device, side: Literal["left", "right"] = "right"
    ) -> "Padded":
        return cls.of([torch.tensor(row) for row in rows], device, side)

    def select(self, rows: Tensor) -> "Padded":
        return Padded(self.values[rows], self.mask[rows])

    def mean(self) -> Tensor:
        """One vector a row, in 32 bits."""
        return (self.values.float() * self.mask[..., None]).sum(dim=1) / self.mask.sum(dim=1, keepdim=True)


def by_length(rows: Sequence[Sequence[int]], read: Callable[[Padded], Tensor], device: torch.device) -> list[Tensor]:
    """`read`'s states for each row of tokens. Rows of like length are read together."""
    states: dict[int, Tensor] = {}
    for chunk in in_chunks(sorted(range(len(rows)), key=lambda i: len(rows[i])), 48, "Encoding style"):
        batch = read(Padded.of_tokens([rows[i] for i in chunk], device))
        states |= {i: own[: len(rows[i])] for i, own in zip(chunk, batch, strict=True)}
    return [states[i] for i in range(len(rows))]
