"""Gated style attention: how the filtered features h_f enter the decoder."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.model.attention import attend, padding_bias
from kasdg.model.exported import Exported, Input
from kasdg.model.sequences import Padded

_STEP = 0.5  # of the states' size; it keeps early updates gentle


class StyleMemory(NamedTuple):
    """What one block reads while a reply is written. It is worked out once a reply."""

    keys: Tensor  # (B, heads, context tokens, head width)
    values: Tensor
    bias: Tensor  # (B, 1, 1, context tokens), minus infinity at padding
    corpus: Tensor  # (B, 1, width)
    strength: Tensor  # (B, 1, 1)

    def select(self, rows: Tensor) -> "StyleMemory":
        return StyleMemory(*(part.index_select(0, rows) for part in self))


class StyleAttention(nn.Module):
    def __init__(self, backbone_width: int, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.width = heads, width
        self.read = nn.Linear(backbone_width, 2 * width + 1)  # the query, a modulation, the content's say in the gate
        self.key_value = nn.Linear(width, 2 * width)
        self.corpus = nn.Linear(width, width, bias=False)
        self.write = nn.Linear(width, backbone_width + 1, bias=False)  # the style result, and its say in the gate
        nn.init.zeros_(self.write.weight)  # so the untrained model equals the pretrained one

    def remember(self, filtered: Padded, strength: Tensor, corpus: Tensor | None = None) -> StyleMemory:
        keys, values = (self._split(t) for t in self.key_value(filtered.values).chunk(2, dim=-1))
        steady = keys.new_zeros(len(keys), self.width) if corpus is None else self.corpus(corpus)
        return StyleMemory(
            keys, values, padding_bias(filtered.mask, keys.dtype), steady[:, None], strength[:, None, None]
        )

    def forward(
        self, x: Tensor, keys: Tensor, values: Tensor, bias: Tensor, corpus: Tensor, strength: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Given a `StyleMemory`: the (B, T, C) states with the style mixed in, and the (B, T) gate that let it in."""
        size = x.detach().square().mean(dim=-1, keepdim=True).sqrt()  # a layer's states can be of any size
        query, modulation, content_say = self.read(F.rms_norm(x, x.shape[-1:])).split(self.width, dim=-1)
        attended = attend(self._split(query), keys, values, bias)
        signal = attended.transpose(1, 2).flatten(2) + corpus
        style, style_say = self.write(signal * F.silu(modulation + 1)).split(x.shape[-1], dim=-1)
        gate = torch.sigmoid(content_say + style_say) * strength
        return x + (gate * size * _STEP * style).to(x.dtype), gate[..., 0]

    def export(self) -> None:
        """`forward` takes the fast path."""
        inputs: list[Input] = [(torch.float32, "B", "T", self.read.in_features), *self.memory_inputs()]
        vars(self)["forward"] = Exported(self, inputs).forward

    def memory_inputs(self) -> list[Input]:
        number = torch.float32
        read: Input = (number, "B", self.heads, "M", self.width // self.heads)
        return [read, read, (number, "B", 1, 1, "M"), (number, "B", 1, self.width), (number, "B", 1, 1)]

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)
