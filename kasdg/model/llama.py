"""A Llama-family decoder that can run any span of its layers, with fused projections.

Shapes: B rows, T new tokens, S all tokens so far, C model width.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from transformers import AutoConfig, LlamaConfig
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

from kasdg.errors import KasdgError
from kasdg.model.attention import attend
from kasdg.model.hardware import Hardware

PROJECTIONS = ["qkv", "mix", "gate_up", "down"]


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
    def __init__(self, config: LlamaConfig, index: int) -> None:
        super().__init__()
        width, self.index = config.hidden_size, index
        self.heads, self.kv_heads = config.num_attention_heads, config.num_key_value_heads or config.num_attention_heads
        self.head_width = config.head_dim or width // self.heads
        self.attention_norm = nn.RMSNorm(width, config.rms_norm_eps)
        self.qkv = nn.Linear(width, (self.heads + 2 * self.kv_heads) * self.head_width, bias=False)
        self.mix = nn.Linear(self.heads * self.head_width, width, bias=False)
        self.feed_norm = nn.RMSNorm(width, config.rms_norm_eps)
        self.gate_up = nn.Linear(width, 2 * config.intermediate_size, bias=False)
        self.down = nn.Linear(config.intermediate_size, width, bias=False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor, visible: Tensor, cache: Cache) -> Tensor:
        B, T, _ = x.shape
        qkv = self.qkv(self.attention_norm(x)).view(B, T, -1, self.head_width).transpose(1, 2)
        qk, v = qkv.split([self.heads + self.kv_heads, self.kv_heads], dim=1)
        q, k = torch.addcmul(qk * cos, qk.roll(self.head_width // 2, -1), sin).split([self.heads, self.kv_heads], dim=1)
        if self.index in cache.keys:
            k, v = torch.cat([cache.keys[self.index], k], dim=2), torch.cat([cache.values[self.index], v], dim=2)
        cache.keys[self.index], cache.values[self.index] = k, v
        x = x + self.mix(attend(q, k, v, visible).transpose(1, 2).reshape(B, T, -1))
        gate, up = self.gate_up(self.feed_norm(x)).chunk(2, dim=-1)
        return x + self.down(F.silu(gate) * up)


class Llama(nn.Module):
    def __init__(self, folder: Path, hardware: Hardware) -> None:
        super().__init__()
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if not isinstance(config, LlamaConfig) or config.attention_bias or config.mlp_bias:
            raise KasdgError(f"The chat backbone must be a Llama-family model without biases, not {config.model_type}.")
        self.hardware, self.width, self.vocabulary = hardware, config.hidden_size, config.vocab_size
        with torch.device("meta"):
            self.layers = nn.ModuleList(Layer(config, index) for index in range(config.num_hidden_layers))
            self.norm = nn.RMSNorm(self.width, config.rms_norm_eps)
            self.head = nn.Linear(self.width, self.vocabulary, bias=False)
        self.embedding = nn.Parameter(torch.empty(self.vocabulary, self.width, device="meta"))
        self.rotary = LlamaRotaryEmbedding(config).to(hardware.device)
        try:
            self.load_state_dict(_read_weights(folder, len(self.layers), hardware), assign=True)
        except (SafetensorError, KeyError) as error:
            raise KasdgError(f"The backbone in {folder} is damaged ({error}): delete it to fetch it again.") from error
        self.requires_grad_(False)

    def embed(self, tokens: Tensor) -> Tensor:
        return F.embedding(tokens, self.embedding)

    def run(
        self, x: Tensor, mask: Tensor, cache: Cache, layers: range, after: Callable[[int, Tensor], Tensor] | None = None
    ) -> Tensor:
        """Pass (B, T, C) states through `layers`, adding them to `cache`. `after` may change each layer's output."""
        cache.mask = torch.cat([cache.mask, mask], dim=1)
        T, S = mask.shape[1], cache.mask.shape[1]
        cos, sin = (t[:, None] for t in self.rotary(x, (cache.mask.cumsum(1)[:, S - T :] - 1).clamp(min=0)))
        sin[..., : sin.shape[-1] // 2] *= -1  # so that rotating by half is a roll
        ahead = torch.arange(S, device=x.device) - torch.arange(S - T, S, device=x.device)[:, None]
        allowed = (cache.mask[:, None, None] & (ahead < 0)) | (ahead == 0)  # padding sees itself, to stay finite
        visible = x.new_zeros(allowed.shape).masked_fill(~allowed, -torch.inf)
        for index in layers:
            x = self.layers[index](x, cos, sin, visible, cache)
            if after:
                x = after(index, x)
        return x


def _read_weights(folder: Path, depth: int, hardware: Hardware) -> dict[str, Tensor]:
    files: dict[str, Path] = {}
    for path in folder.glob("model*.safetensors"):
        with safe_open(path, "pt") as file:
            files |= dict.fromkeys(file.keys(), path)

    def read(*names: str) -> Tensor:
        # Each part is copied and its file closed, so that the mapped file never counts towards memory.
        parts = []
        for name in names:
            with safe_open(files[f"{name}.weight"], "pt") as file:
                parts.append(file.get_tensor(f"{name}.weight"))
        return torch.cat(parts).to(hardware.device, hardware.dtype)

    weights = {"embedding": read("model.embed_tokens"), "norm.weight": read("model.norm")}
    weights["head.weight"] = read("lm_head") if "lm_head.weight" in files else weights["embedding"]
    sources = {
        "attention_norm": ["input_layernorm"],
        "qkv": ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
        "mix": ["self_attn.o_proj"],
        "feed_norm": ["post_attention_layernorm"],
        "gate_up": ["mlp.gate_proj", "mlp.up_proj"],
        "down": ["mlp.down_proj"],
    }
    for index in range(depth):
        for ours, theirs in sources.items():
            weights[f"layers.{index}.{ours}.weight"] = read(*(f"model.layers.{index}.{name}" for name in theirs))
    return weights
