"""The papers' backbone: BART, with whatever its method adds to it."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.config import BartConfig
from kasdg.model.bart_decoder import Reading, StyledLayer, run_decoder, styled_layers
from kasdg.model.checkpoint import Checkpoint, restore
from kasdg.model.exported import exported_linear
from kasdg.model.hardware import Hardware
from kasdg.model.hub import fetch, fetch_tokenizer
from kasdg.model.pretrained_bart import trainable_bart, trained_tensors
from kasdg.model.selection import Selection, Selector
from kasdg.model.sequences import Padded, by_length
from kasdg.model.style_attention import StyleAttention, StyleMemory
from kasdg.model.token_format import SENTENCE_TOKENS, TokenFormat

CONTEXT_TOKENS = 96


@dataclass(frozen=True)
class Example:
    turns: tuple[str, ...]  # none, for a bare sentence
    reply: str = ""
    style: str = ""  # none, for a plain dialogue


@dataclass(frozen=True)
class Forced:
    """The decoder's pass over given replies."""

    states: Padded  # h_r
    logits: Tensor  # (the replies' tokens end to end, vocabulary)
    labels: Tensor

    def loss(self) -> Tensor:
        """Eq. 1."""
        return -self.log_probabilities().mean()

    def log_probabilities(self) -> Tensor:
        return -F.cross_entropy(self.logits, self.labels, reduction="none").float()


class Additions(nn.Module):
    """The trained parts that BART lacks."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, config: BartConfig, width: int, layers: int) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(torch.zeros(len(config.styles) + 1, width))  # the first is plain dialogue's
        self.blocks = nn.ModuleDict()
        if config.method == "kasdg":
            self.selector = Selector(width, config.style_width)
            self.blocks.update(
                {str(d): StyleAttention(width, config.style_width, config.style_heads) for d in range(layers)}
            )
            self.register_buffer("mean", torch.zeros(width))
            self.register_buffer("deviation", torch.ones(width))
        if config.method == "styledgpt":
            self.classifier = nn.Linear(width, len(config.styles) + 1)

    def standardised(self, states: Tensor) -> Tensor:
        return ((states - self.mean) / self.deviation).to(states.dtype)


class BartModel(nn.Module):
    def __init__(self, config: BartConfig, hardware: Hardware) -> None:
        super().__init__()
        folder = fetch(config.backbone)
        self.config, self.hardware = config, hardware
        self.bart = trainable_bart(folder, hardware, config.lora_rank, config.pretrained)
        shape: Any = self.bart.config
        encoder = self.bart.model.encoder
        self.format = TokenFormat(fetch_tokenizer(config.backbone), shape.bos_token_id, shape.eos_token_id)
        self.added = Additions(config, shape.d_model, shape.decoder_layers).to(hardware.device)
        # With adapters the encoder stays as dialogue left it, so it can be the style encoder too and its states keep.
        self.trains_encoder = not config.lora_rank or config.method == "s2s"
        if not self.trains_encoder:
            encoder.requires_grad_(False)
        elif config.method == "kasdg":
            self.added.style_encoder = deepcopy(encoder)
        blocks = cast(list[StyleAttention], list(self.added.blocks.values()))
        self._layers: Sequence[nn.Module] = styled_layers(self.bart.model.decoder, blocks, config.routed)
        self.eval()

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, hardware: Hardware) -> "BartModel":
        assert isinstance(checkpoint.config, BartConfig)
        model = cls(checkpoint.config, hardware)
        restore(model.tensors(), checkpoint.tensors)
        return model

    def tensors(self) -> dict[str, Tensor]:
        parts = {"bart": trained_tensors(self.bart), "added": self.added.state_dict()}
        return {f"{prefix}.{name}": t for prefix, part in parts.items() for name, t in part.items()}

    def export(self) -> None:
        """The decoder takes the fast path. Any LoRA must have been merged."""
        self._layers = [cast(StyledLayer, layer).exported() for layer in self._layers]
        self.bart.set_submodule("lm_head", exported_linear(self.bart.lm_head))

    def tags(self, examples: Sequence[Example]) -> Tensor:
        """Each example's row of the style embeddings. A method that retrieves is told no style's name."""
        rows = {style: row for row, style in enumerate(self.config.styles, start=1)}
        return torch.tensor([rows.get(example.style, 0) for example in examples], device=self.hardware.device)

    def encode(self, texts: Sequence[str]) -> list[Tensor]:
        """The style encoder: (tokens, C) states of each text, read alone."""
        encoder = getattr(self.added, "style_encoder", self.bart.model.encoder)

        def read(tokens: Padded) -> Tensor:
            with self.hardware.autocast():
                return encoder(tokens.values, tokens.mask).last_hidden_state.to(self.hardware.dtype)

        rows = [[self.format.start, *row[:SENTENCE_TOKENS], self.format.end] for row in self.format.encode_all(texts)]
        return [states[1:] for states in by_length(rows, read, self.hardware.device)]

    def read(self, examples: Sequence[Example]) -> Reading:
        return self._reading(examples, self._context(examples), {})

    def read_with_style(
        self, examples: Sequence[Example], retrieved: Padded, strength: Tensor
    ) -> tuple[Selection, Reading]:
        """`retrieved` has the style encoder's states of each example's sentences, end to end."""
        context, added = self._context(examples), self.added
        selection = added.selector(
            *(Padded(added.standardised(part.values), part.mask) for part in (context, retrieved))
        )
        memories = {
            int(depth): cast(StyleAttention, block).remember(selection.filtered, strength)
            for depth, block in added.blocks.items()
        }
        return selection, self._reading(examples, context, memories)

    def decode(self, tokens: Tensor, reading: Reading) -> Tensor:
        return run_decoder(self.bart.model.decoder, self._layers, tokens, reading)

    def logits(self, states: Tensor) -> Tensor:
        return self.bart.lm_head(states)

    def force(self, examples: Sequence[Example], reading: Reading | None = None) -> Forced:
        """BART's decoder begins with its end token and then its start token, which is not predicted."""
        start, end, device = self.format.start, self.format.end, self.hardware.device
        replies = [row[:SENTENCE_TOKENS] for row in self.format.encode_all([example.reply for example in examples])]
        inputs = Padded.of_tokens([[end, start, *row] for row in replies], device)
        states = Padded(self.decode(inputs.values, reading or self.read(examples))[:, 1:], inputs.mask[:, 1:])
        labels = torch.tensor([token for row in replies for token in (*row, end)], device=device)
        return Forced(states, self.logits(states.values[states.mask]), labels)

    def _context(self, examples: Sequence[Example]) -> Padded:
        rows = [[self.format.start, *self.format.joined(e.turns or [""], CONTEXT_TOKENS)] for e in examples]
        tokens = Padded.of_tokens(rows, self.hardware.device)
        return Padded(self.bart.model.encoder(tokens.values, tokens.mask).last_hidden_state, tokens.mask)

    def _reading(self, examples: Sequence[Example], context: Padded, memories: dict[int, StyleMemory]) -> Reading:
        return Reading.of(self.bart.model.decoder, context, self.added.embeddings[self.tags(examples)], memories)
