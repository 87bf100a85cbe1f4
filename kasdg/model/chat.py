"""KASDG on a chat backbone.

The context is read once, with no style. The style blocks act on the reply's tokens only, so replies in
several styles, or several candidates, share one context.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from kasdg.config import ModelConfig
from kasdg.model.chat_format import ChatFormat
from kasdg.model.checkpoint import Checkpoint, restore, trained_parameters, with_prefix
from kasdg.model.critic import untrained_critic
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch
from kasdg.model.lexicon import PAIR_SLOTS, count_features
from kasdg.model.llama import PROJECTIONS, Cache, Llama
from kasdg.model.lora import add_lora, lora_tensors, merge_lora, scale_lora
from kasdg.model.selection import Selection, Selector
from kasdg.model.sequences import Padded, by_length
from kasdg.model.style_attention import StyleAttention, StyleMemory
from kasdg.model.token_format import SENTENCE_TOKENS

_RECALL_TRUST = 0.03  # added to both sides of the odds
_RECALL_RANKS = 3  # over which a sentence's weight falls by a factor of e
_PIECE, _KEPT_PIECES = 48, 6  # tokens; and beginnings, of up to 20 MB each
_OUTLIER = 6.0  # standard deviations
_CORPUS_GAIN = 4.0  # a mean over many tokens is small beside one token's state


@dataclass(frozen=True)
class StyleInput:
    """All that the model learns of a style, a row for each reply."""

    message: Padded  # frozen states of the message
    retrieved: Padded  # frozen states of the retrieved sentences, end to end
    corpus_vector: Tensor  # (B, C); zeros when dropped
    strength: Tensor  # (B,)
    recall: Tensor  # (B, vocabulary), added to the logits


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
        return selection, {
            int(depth): cast(StyleAttention, block).remember(selection.filtered, given.strength, corpus)
            for depth, block in self.blocks.items()
        }


class Backbone:
    """A Llama and its tokenizer. Models whose LoRA is the same can share one."""

    def __init__(
        self, config: ModelConfig, hardware: Hardware, merged: dict[str, Tensor] | None = None, exported: bool = False
    ) -> None:
        """The trained LoRA `merged` is folded into the weights. An exported backbone can only answer."""
        folder = fetch(config.backbone)
        self.config, self.merged = config, merged or {}
        self.llama = Llama(folder, hardware, self._merge, exported)
        self.format = ChatFormat(folder, config.history_tokens)

    def adapt(self, lora: dict[str, Tensor] | None = None) -> None:
        """Add a LoRA to train: a new one, or else `lora`."""
        for depth in range(self.config.frozen_layers, len(self.llama.layers)):
            self._adapt(depth, self.llama.layers[depth], lora)

    def _adapt(self, depth: int, layer: nn.Module, lora: dict[str, Tensor] | None) -> None:
        add_lora(layer, PROJECTIONS, self.config.lora_rank)
        if lora:
            restore(lora_tensors(layer), with_prefix(lora, f"layers.{depth}."))
            scale_lora(layer, self.config.lora_scale)

    def _merge(self, depth: int, layer: nn.Module) -> None:
        if self.merged and depth >= self.config.frozen_layers:
            self._adapt(depth, layer, self.merged)
            merge_lora(layer)


class ChatModel:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self.config, self.llama, self.format = backbone, backbone.config, backbone.llama, backbone.format
        self.hardware = self.llama.hardware
        self.style = StyleModules(self.config, self.llama).to(self.hardware.device)
        self.lower = range(self.config.frozen_layers)
        self.upper = range(self.config.frozen_layers, len(self.llama.layers))
        self.whole = range(len(self.llama.layers))
        self._beginning = lru_cache(_KEPT_PIECES)(lambda tokens: self.read([tokens]))

    @classmethod
    def from_checkpoint(
        cls, checkpoint: Checkpoint, hardware: Hardware, backbone: Backbone | None = None
    ) -> "ChatModel":
        """Unless a backbone is given, the LoRA is merged, so only the style modules can be trained further."""
        assert isinstance(checkpoint.config, ModelConfig)
        model = cls(backbone or Backbone(checkpoint.config, hardware, checkpoint.part("backbone.")))
        restore(model.style.state_dict(), checkpoint.part("style."))
        return model

    def tensors(self) -> dict[str, Tensor]:
        parts = {"backbone": self.backbone.merged or lora_tensors(self.llama), "style": self.style.state_dict()}
        return {f"{prefix}.{name}": t for prefix, part in parts.items() for name, t in part.items()}

    def parameters(self) -> dict[str, nn.Parameter]:
        return trained_parameters(backbone=self.llama, style=self.style)

    def count(self, texts: Sequence[str]) -> np.ndarray:
        """How often the texts have each of the lexicon's features."""
        return count_features(self.format.encode_all(texts), self.format.start, self.llama.vocabulary)

    def recall(self, retrieved: Sequence[Sequence[str]], strength: Tensor) -> Tensor:
        """A row of logits for each list of sentences, nearest first. It favours their rarer tokens."""
        rates = self.style.background[: self.llama.vocabulary].exp()
        found, expected = rates.new_zeros(len(retrieved), len(rates)), rates.new_zeros(len(retrieved), 1)
        for row, texts in enumerate(retrieved):
            for rank, tokens in enumerate(self.format.encode_all(texts)):
                weight = math.exp(-rank / _RECALL_RANKS)
                found[row, list(set(tokens))] += weight
                expected[row] += weight * len(tokens)
        odds = ((found + _RECALL_TRUST) / (expected * rates + _RECALL_TRUST)).log().clamp(min=0)
        return self.config.recall * strength[:, None] * odds

    def new_cache(self, rows: int) -> Cache:
        return Cache(torch.zeros(rows, 0, dtype=torch.bool, device=self.hardware.device))

    def read(self, prompts: Sequence[Sequence[int]]) -> Cache:
        """A row for each prompt. A lone one is always read in the same pieces, so reusing some changes nothing."""
        done = (len(prompts[0]) - 1) // _PIECE * _PIECE if len(prompts) == 1 else 0
        cache = self._beginning(tuple(prompts[0][:done])) if done else self.new_cache(len(prompts))
        tokens = Padded.of_tokens([prompt[done:] for prompt in prompts], self.hardware.device, side="left")
        cache = Cache(cache.mask, dict(cache.keys), dict(cache.values))
        self.llama.run(self.llama.embed(tokens.values), tokens.mask, cache, self.whole)
        return cache

    def encode(self, texts: Sequence[str]) -> list[Tensor]:
        """The frozen encoder: standardised (tokens, C) states of each text, read alone."""
        mean, deviation = self.style.mean, self.style.deviation
        return [((x - mean) / deviation).clamp(-_OUTLIER, _OUTLIER).to(x.dtype) for x in self.raw_states(texts)]

    @torch.no_grad()
    def raw_states(self, texts: Sequence[str]) -> list[Tensor]:
        def read(tokens: Padded) -> Tensor:
            cache, layers = self.new_cache(len(tokens.mask)), range(self.config.encoder_layers)
            return self.llama.run(self.llama.embed(tokens.values), tokens.mask, cache, layers)

        rows = [[self.format.start, *row[:SENTENCE_TOKENS]] for row in self.format.encode_all(texts)]
        # The first token's state is huge and the same for every text.
        return [states[1:] for states in by_length(rows, read, self.hardware.device)]

    def decode(
        self,
        x: Tensor,
        mask: Tensor,
        cache: Cache,
        layers: range,
        memories: dict[int, StyleMemory],
        follows: Tensor | None = None,
    ) -> Decoded:
        """Run reply tokens through `layers`, which reach the top of the model."""
        gates, inner = [], [x]

        def stylise(depth: int, states: Tensor) -> Tensor:
            if depth in memories:
                states, gate = self.style.blocks[str(depth)](states, *memories[depth])
                gates.append(gate)
            if depth == judged:
                inner[0] = states
            return states

        judged = min(self.config.critic_layer, layers[-1])
        after = {depth: partial(stylise, depth) for depth in {*memories, judged}}
        x = self.llama.norm(self.llama.run(x, mask, cache, layers, after, follows))
        return Decoded(x, inner[0], torch.stack(gates).mean(dim=0) if gates else x.new_zeros(x.shape[:2]))
