"""KASDG on a chat backbone.

The context is read once, with no style. The style blocks act on the reply's tokens only, so replies in
several styles, or several candidates, share one context.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from kasdg.config import ModelConfig
from kasdg.model.chat_format import SENTENCE_TOKENS, ChatFormat
from kasdg.model.checkpoint import Checkpoint, restore
from kasdg.model.critic import untrained_critic
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch
from kasdg.model.lexicon import PAIR_SLOTS, count_features
from kasdg.model.llama import PROJECTIONS, Cache, Llama
from kasdg.model.lora import MARKER, add_lora, lora_tensors, merge_lora
from kasdg.model.selection import Selection, Selector
from kasdg.model.sequences import Padded
from kasdg.model.style_attention import StyleAttention, StyleMemory
from kasdg.progress import in_chunks

_OUTLIER = 6.0  # standard deviations
_CORPUS_GAIN = 4.0  # a mean over many tokens is small beside one token's state


@dataclass(frozen=True)
class StyleInput:
    """All that the model learns of a style, a row for each reply."""

    message: Padded  # frozen states of the message
    retrieved: Padded  # frozen states of the retrieved sentences, end to end
    corpus_vector: Tensor  # (B, C); zeros when dropped
    strength: Tensor  # (B,)


@dataclass(frozen=True)
class Decoded:
    states: Tensor  # (B, T, C), the last layer's
    inner: Tensor  # (B, T, C), the critic's layer's
    gates: Tensor  # (B, T), the mean over the style blocks


class StyleModules(nn.Module):
    """The trained parts beside the LoRA, and the statistics of the text that they were trained on."""

    mean: Tensor
    deviation: Tensor
    background: Tensor  # the log rate of each of the lexicon's features, over all styles
    critic: Tensor

    def __init__(self, config: ModelConfig, llama: Llama) -> None:
        super().__init__()
        width = config.style_width
        self.selector = Selector(llama.width, width)
        self.corpus = nn.Linear(llama.width, width, bias=False)
        depths = range(config.frozen_layers, len(llama.layers), config.block_every)
        self.blocks = nn.ModuleDict({str(d): StyleAttention(llama.width, width, config.style_heads) for d in depths})
        self.register_buffer("mean", torch.zeros(llama.width))
        self.register_buffer("deviation", torch.ones(llama.width))
        self.register_buffer("background", torch.zeros(llama.vocabulary + PAIR_SLOTS))
        self.register_buffer("critic", untrained_critic(llama.width))

    def forward(self, given: StyleInput) -> tuple[Selection, dict[int, StyleMemory]]:
        selection = self.selector(given.message, given.retrieved)
        corpus = self.corpus(given.corpus_vector * _CORPUS_GAIN)
        filtered = selection.filtered
        return selection, {
            int(depth): cast(StyleAttention, block).remember(filtered.values, filtered.mask, corpus, given.strength)
            for depth, block in self.blocks.items()
        }


class Backbone:
    """A Llama and its tokenizer. Models whose LoRA is the same can share one."""

    def __init__(self, config: ModelConfig, hardware: Hardware) -> None:
        folder = fetch(config.backbone)
        self.config = config
        self.llama = Llama(folder, hardware)
        self.format = ChatFormat(folder, config.history_tokens)
        self.merged: dict[str, Tensor] = {}

    def adapt(self) -> None:
        upper = range(self.config.frozen_layers, len(self.llama.layers))
        add_lora(self.llama, [f"layers.{i}.{name}" for i in upper for name in PROJECTIONS], self.config.lora_rank)

    def merge(self, lora: dict[str, Tensor]) -> None:
        self.adapt()
        restore(self.llama, lora, MARKER)
        merge_lora(self.llama, self.config.lora_scale)
        self.merged = lora


class ChatModel:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self.config, self.llama, self.format = backbone, backbone.config, backbone.llama, backbone.format
        self.hardware = self.llama.hardware
        self.style = StyleModules(self.config, self.llama).to(self.hardware.device)
        self.lower = range(self.config.frozen_layers)
        self.upper = range(self.config.frozen_layers, len(self.llama.layers))
        self.whole = range(len(self.llama.layers))

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Checkpoint, hardware: Hardware, backbone: Backbone | None = None
    ) -> "ChatModel":
        """The LoRA is merged, so only the style modules can be trained further."""
        assert isinstance(checkpoint.config, ModelConfig)
        if backbone is None:
            backbone = Backbone(checkpoint.config, hardware)
            backbone.merge(checkpoint.part("backbone."))
        model = cls(backbone)
        restore(model.style, checkpoint.part("style."))
        return model

    def tensors(self) -> dict[str, Tensor]:
        parts = {"backbone": self.backbone.merged or lora_tensors(self.llama), "style": self.style.state_dict()}
        return {f"{prefix}.{name}": t for prefix, part in parts.items() for name, t in part.items()}

    def count(self, texts: Sequence[str]) -> np.ndarray:
        """How often the texts have each of the lexicon's features."""
        return count_features(self.format.encode_all(texts), self.format.start, self.llama.vocabulary)

    def new_cache(self, rows: int) -> Cache:
        return Cache(torch.zeros(rows, 0, dtype=torch.bool, device=self.hardware.device))

    def encode(self, texts: Sequence[str]) -> list[Tensor]:
        """The frozen encoder: standardised (tokens, C) states of each text, read alone."""
        mean, deviation = self.style.mean, self.style.deviation
        return [((x - mean) / deviation).clamp(-_OUTLIER, _OUTLIER).to(x.dtype) for x in self.raw_states(texts)]

    def encode_distinct(self, texts: Sequence[str], pause: Callable[[], None]) -> dict[str, Tensor]:
        """`encode`, by text, for batches of replies that retrieve many of the same sentences."""
        states: dict[str, Tensor] = {}
        for chunk in in_chunks(sorted(set(texts), key=lambda text: (len(text), text)), 48, "Encoding style"):
            pause()
            states |= zip(chunk, self.encode(chunk), strict=True)
        return states

    @torch.no_grad()
    def raw_states(self, texts: Sequence[str]) -> list[Tensor]:
        tokens = [[self.format.start, *row[:SENTENCE_TOKENS]] for row in self.format.encode_all(texts)]
        states: dict[int, Tensor] = {}
        for rows in in_chunks(sorted(range(len(tokens)), key=lambda i: len(tokens[i])), 48, "Encoding style"):
            batch = Padded.of_tokens([tokens[i] for i in rows], self.hardware.device)
            layers = range(self.config.encoder_layers)
            x = self.llama.run(self.llama.embed(batch.values), batch.mask, self.new_cache(len(rows)), layers)
            # The first token's state is huge and the same for every text.
            states |= {i: row[1 : len(tokens[i])] for i, row in zip(rows, x, strict=True)}
        return [states[i] for i in range(len(tokens))]

    def decode(self, x: Tensor, mask: Tensor, cache: Cache, layers: range, memories: dict[int, StyleMemory]) -> Decoded:
        """Run reply tokens through `layers`, which reach the top of the model."""
        gates, inner = [], [x]

        def stylise(depth: int, states: Tensor) -> Tensor:
            if depth in memories:
                states, gate = self.style.blocks[str(depth)](states, memories[depth])
                gates.append(gate)
            if depth <= self.config.critic_layer:
                inner[0] = states
            return states

        x = self.llama.norm(self.llama.run(x, mask, cache, layers, stylise))
        return Decoded(x, inner[0], torch.stack(gates).mean(dim=0) if gates else x.new_zeros(x.shape[:2]))
