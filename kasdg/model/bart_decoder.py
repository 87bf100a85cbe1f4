"""BART's decoder, opened up for style attention and style routing. Its weights are the library's own modules.

Shapes: B rows, T new tokens, P past tokens, S context tokens, C model width.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers.models.bart.modeling_bart import BartAttention, BartDecoder, BartDecoderLayer

from kasdg.model.attention import attend, padding_bias
from kasdg.model.exported import Exported, Input
from kasdg.model.sequences import Padded
from kasdg.model.style_attention import StyleAttention, StyleMemory

KeysValues = tuple[Tensor, Tensor]


@dataclass
class Reading:
    """All that the decoder attends to, a row for each reply."""

    context: list[KeysValues]  # for each layer
    bias: Tensor  # (B, 1, 1, S), minus infinity at padding
    style: Tensor  # (B, 1, C), the style's embedding
    memories: dict[int, StyleMemory]
    past: dict[int, KeysValues] = field(default_factory=dict)  # of the reply's own tokens so far

    @classmethod
    def of(cls, decoder: BartDecoder, context: Padded, style: Tensor, memories: dict[int, StyleMemory]) -> "Reading":
        layers = [_keys_values(layer.encoder_attn, context.values) for layer in _layers(decoder)]
        return cls(layers, padding_bias(context.mask, layers[0][0].dtype), style[:, None], memories)

    def select(self, rows: Tensor) -> "Reading":
        def pick(pair: KeysValues) -> KeysValues:
            return pair[0].index_select(0, rows), pair[1].index_select(0, rows)

        memories = {depth: memory.select(rows) for depth, memory in self.memories.items()}
        past = {depth: pick(pair) for depth, pair in self.past.items()}
        return Reading([pick(pair) for pair in self.context], self.bias[rows], self.style[rows], memories, past)


class StyledLayer(nn.Module):
    """A decoder layer, with its style attention if it has one."""

    def __init__(self, layer: BartDecoderLayer, block: StyleAttention | None, routed: bool) -> None:
        super().__init__()
        self.layer, self.block, self.routed = layer, block, routed

    def forward(
        self, x: Tensor, style: Tensor, causal: Tensor, bias: Tensor, keys: Tensor, values: Tensor, *read: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`keys` and `values` are the past's. `read` has the context's, and then any `StyleMemory`."""
        layer, context, memory = self.layer, (read[0], read[1]), read[2:]
        new = _keys_values(layer.self_attn, x)
        own = torch.cat([keys, new[0]], dim=2), torch.cat([values, new[1]], dim=2)
        previous = _attended(layer, layer.self_attn, x, own, causal)
        if self.routed:
            # SRJT averages the two attentions. Pretrained ones expect to be added, so the mean is doubled.
            post = _attended(layer, layer.encoder_attn, x, context, bias)
            x = layer.self_attn_layer_norm(x + 2 * ((previous + post) / 2 + style))
        else:
            x = layer.self_attn_layer_norm(x + previous)
            x = x + _attended(layer, layer.encoder_attn, x, context, bias)
        x = layer.encoder_attn_layer_norm(x)
        if self.block and memory:
            x, _ = self.block(x, *memory)
        return layer.final_layer_norm(x + _dropped(layer, layer.fc2(layer.activation_fn(layer.fc1(x))))), *own

    def exported(self) -> Exported:
        number, width, attention = torch.float32, self.layer.fc1.in_features, self.layer.self_attn
        past: Input = (number, "B", attention.num_heads, "P", attention.head_dim)
        context: Input = (number, "B", attention.num_heads, "S", attention.head_dim)
        states: list[Input] = [(number, "B", "T", width), (number, "B", 1, width)]
        biases: list[Input] = [(number, "T", "P+T"), (number, "B", 1, 1, "S")]
        memory = self.block.memory_inputs() if self.block else []
        return Exported(self, [*states, *biases, past, past, context, context, *memory])


def styled_layers(decoder: BartDecoder, blocks: Sequence[StyleAttention], routed: bool) -> list[StyledLayer]:
    return [StyledLayer(layer, block, routed) for layer, block in zip_longest(_layers(decoder), blocks)]


def run_decoder(decoder: BartDecoder, layers: Sequence[nn.Module], tokens: Tensor, reading: Reading) -> Tensor:
    """The (B, T, C) states of `tokens`, which are added to `reading`."""
    done, T = reading.past[0][0].shape[2] if reading.past else 0, tokens.shape[1]
    positions = decoder.embed_positions.weight[decoder.embed_positions.offset + done :][:T]
    x = decoder.layernorm_embedding(decoder.embed_tokens(tokens) + positions)
    style = reading.style.to(x.dtype)
    x = x + style
    causal = reading.bias.new_full((T, done + T), -torch.inf).triu(done + 1)
    for depth, (layer, context) in enumerate(zip(layers, reading.context, strict=True)):
        past = reading.past.get(depth) or (context[0][:, :, :0].detach(),) * 2
        x, keys, values = layer(x, style, causal, reading.bias, *past, *context, *reading.memories.get(depth, ()))
        reading.past[depth] = keys, values
    return x


def _layers(decoder: BartDecoder) -> list[BartDecoderLayer]:
    return cast(list[BartDecoderLayer], decoder.layers)


def _keys_values(attention: BartAttention, x: Tensor) -> KeysValues:
    return _heads(attention, attention.k_proj(x)), _heads(attention, attention.v_proj(x))


def _attended(layer: BartDecoderLayer, attention: BartAttention, x: Tensor, read: KeysValues, bias: Tensor) -> Tensor:
    result = attend(_heads(attention, attention.q_proj(x)), *read, bias)
    return _dropped(layer, attention.out_proj(result.transpose(1, 2).flatten(2)))


def _heads(attention: BartAttention, x: Tensor) -> Tensor:
    return x.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)


def _dropped(layer: BartDecoderLayer, x: Tensor) -> Tensor:
    return F.dropout(x, layer.dropout or 0.0) if layer.training else x
