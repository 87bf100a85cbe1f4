"""A Llama-family decoder that can run any span of its layers, with fused projections.

Shapes: B rows, T new tokens a row, N new tokens in all, P past tokens, S = P + T, C model width.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn
from transformers import AutoConfig, LlamaConfig
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

from kasdg.errors import KasdgError
from kasdg.model.attention import attend
from kasdg.model.exported import Exported, Input, exported_linear
from kasdg.model.hardware import Hardware

PROJECTIONS = ["qkv", "mix", "gate_up", "down"]
_SOURCES = {  # the published weights that each of a layer's own is made of
    "attention_norm": ["input_layernorm"],
    "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    "mix": ["self_attn.o_proj"],
    "feed_norm": ["post_attention_layernorm"],
    "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
    "down": ["mlp.down_proj"],
}


@dataclass
class Cache:
    """What earlier tokens left behind in each layer."""

    mask: Tensor  # (B, S), false at padding
    keys: dict[int, Tensor] = field(default_factory=dict)
    values: dict[int, Tensor] = field(default_factory=dict)

    def select(self, rows: Tensor) -> "Cache":
        """Rows may repeat: that is how replies share the work done on their context."""
        keys, values = ({i: t.index_select(0, rows) for i, t in part.items()} for part in (self.keys, self.values))
        return Cache(self.mask[rows], keys, values)


class Layer(nn.Module):
    def __init__(self, config: LlamaConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.heads, self.kv_heads = config.num_attention_heads, config.num_key_value_heads or config.num_attention_heads
        self.head_width = config.head_dim or width // self.heads
        self.attention_norm = nn.RMSNorm(width, config.rms_norm_eps)
        self.qkv = nn.Linear(width, (self.heads + 2 * self.kv_heads) * self.head_width, bias=False)
        self.mix = nn.Linear(self.heads * self.head_width, width, bias=False)
        self.feed_norm = nn.RMSNorm(width, config.rms_norm_eps)
        self.gate_up = nn.Linear(width, 2 * config.intermediate_size, bias=False)
        self.down = nn.Linear(config.intermediate_size, width, bias=False)

    def forward(
        self,
        x: Tensor,
        slots: Tensor,
        real: Tensor,
        cos: Tensor,
        sin: Tensor,
        visible: Tensor,
        keys: Tensor,
        values: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`x` is (N, C), with no padding. `slots` lays it out as (B, T) for attention, and `real` takes it back."""
        qkv = F.embedding(slots, self.qkv(self.attention_norm(x))).unflatten(-1, (-1, self.head_width)).transpose(1, 2)
        qk, v = qkv.split([self.heads + self.kv_heads, self.kv_heads], dim=1)
        q, k = (qk * cos + qk.roll(self.head_width // 2, -1) * sin).split([self.heads, self.kv_heads], dim=1)
        keys, values = torch.cat([keys, k], dim=2), torch.cat([values, v], dim=2)
        attended = attend(q, keys, values, visible).transpose(1, 2).reshape(-1, self.heads * self.head_width)
        x = x + self.mix(attended.index_select(0, real))
        gate, up = self.gate_up(self.feed_norm(x)).chunk(2, dim=-1)
        return x + self.down(F.silu(gate) * up), keys, values

    def exported(self) -> Exported:
        number, index = torch.float32, torch.int64
        angles: Input = (number, "B", 1, "T", self.head_width)
        past: Input = (number, "B", self.kv_heads, "P", self.head_width)
        states: list[Input] = [(number, "N", self.qkv.in_features), (index, "B", "T"), (index, "N")]
        return Exported(self, [*states, angles, angles, (number, "B", 1, "T", "P+T"), past, past])


class Llama(nn.Module):
    def __init__(
        self, folder: Path, hardware: Hardware, adjust: Callable[[int, Layer], None], exported: bool = False
    ) -> None:
        """Each layer is read, adjusted and exported before the next, so the fast path never holds all the weights."""
        super().__init__()
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if not isinstance(config, LlamaConfig) or config.attention_bias or config.mlp_bias:
            raise KasdgError(f"The chat backbone must be a Llama-family model without biases, not {config.model_type}.")
        self.hardware = replace(hardware, dtype=torch.float32) if exported else hardware
        self.width, self.vocabulary = config.hidden_size, config.vocab_size
        self.kv_heads = config.num_key_value_heads or config.num_attention_heads
        self.rotary = LlamaRotaryEmbedding(config).to(hardware.device)
        self.layers = nn.ModuleList()
        for depth in range(config.num_hidden_layers):
            sources = {ours: [f"model.layers.{depth}.{name}" for name in theirs] for ours, theirs in _SOURCES.items()}
            with torch.device("meta"):
                layer = Layer(config)
            weights = {
                f"{ours}.weight": self._placed(_read(folder, theirs), exported) for ours, theirs in sources.items()
            }
            layer.load_state_dict(weights, assign=True)
            adjust(depth, layer.requires_grad_(False))
            self.layers.append(layer.exported() if exported else layer)
        self.norm = nn.RMSNorm(self.width, config.rms_norm_eps)
        self.norm.weight = self._placed(_read(folder, ["model.norm"]))
        self.embedding = self._placed(_read(folder, ["model.embed_tokens"]), as_stored=exported)
        head = nn.Linear(self.width, self.vocabulary, bias=False, device="meta")
        head.weight = self.embedding if config.tie_word_embeddings else self._placed(_read(folder, ["lm_head"]))
        self.head = exported_linear(head) if exported else head

    def _placed(self, weight: Tensor, as_stored: bool = False) -> nn.Parameter:
        dtype = weight.dtype if as_stored else self.hardware.dtype
        return nn.Parameter(weight.to(self.hardware.device, dtype), requires_grad=False)

    def embed(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.embedding).to(self.hardware.dtype)

    def run(
        self,
        x: Tensor,
        mask: Tensor,
        cache: Cache,
        layers: range,
        after: Mapping[int, Callable[[Tensor], Tensor]] | None = None,
        follows: Tensor | None = None,
    ) -> Tensor:
        """Pass (B, T, C) states through `layers`, adding them to `cache`. `after` changes some layers' outputs.

        A token follows all those before it in its row, unless the (B, T, S) mask `follows` says which.
        """
        cache.mask = torch.cat([cache.mask, mask], dim=1)
        (B, T), S = mask.shape, cache.mask.shape[1]
        ahead = torch.arange(S, device=x.device) - torch.arange(S - T, S, device=x.device)[:, None]
        follows = cache.mask[:, None] & (ahead < 0) if follows is None else follows
        cos, sin = (t[:, None] for t in self.rotary(x, follows.sum(dim=-1)))
        sin[..., : sin.shape[-1] // 2] *= -1  # so that rotating by half is a roll
        visible = x.new_zeros(B, 1, T, S).masked_fill(~(follows | (ahead == 0))[:, None], -torch.inf)
        real, slots = mask.flatten().nonzero()[:, 0], (mask.flatten().cumsum(0) - 1).clamp(min=0).view(B, T)
        x, empty = x.flatten(0, 1).index_select(0, real), x.new_empty(B, self.kv_heads, 0, cos.shape[-1])
        for depth, layer in zip(layers, list(self.layers)[layers.start : layers.stop], strict=True):
            past = cache.keys.get(depth, empty), cache.values.get(depth, empty)
            x, cache.keys[depth], cache.values[depth] = layer(x, slots, real, cos, sin, visible, *past)
            if after and depth in after:
                x = after[depth](F.embedding(slots, x)).flatten(0, 1).index_select(0, real)
        return F.embedding(slots, x)


def _read(folder: Path, names: list[str]) -> Tensor:
    """The named weights, end to end. They are copied and the file closed, so that it never counts towards memory."""
    found: dict[str, Tensor] = {}
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            held = set(file.keys())
            found |= {name: file.get_tensor(f"{name}.weight") for name in names if f"{name}.weight" in held}
    if missing := set(names).difference(found):
        raise KasdgError(f"The backbone in {folder} lacks the weight {min(missing)}: delete it to fetch it again.")
    return torch.cat([found[name] for name in names])
