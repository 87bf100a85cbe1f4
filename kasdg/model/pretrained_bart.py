"""Copies of the published BART. Those with adapters all share one set of frozen weights."""

from copy import deepcopy
from functools import cache
from pathlib import Path

from torch import Tensor, nn
from transformers import AutoConfig, BartConfig, BartForConditionalGeneration

from kasdg.errors import KasdgError
from kasdg.model.hardware import Hardware
from kasdg.model.lora import add_lora, lora_tensors

_PROJECTIONS = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]


def trainable_bart(
    folder: Path, hardware: Hardware, rank: int, pretrained: bool = True
) -> BartForConditionalGeneration:
    """With a LoRA of this rank; at rank 0 every weight is trained instead, in 32 bits."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if not isinstance(config, BartConfig):
        raise KasdgError(f"The bart backbone must be a BART model, not {config.model_type}.")
    if not rank:
        bart = (
            BartForConditionalGeneration.from_pretrained(folder) if pretrained else BartForConditionalGeneration(config)
        )
        return bart.float().to(hardware.device).eval()
    frozen = _frozen(folder, hardware)
    bart = deepcopy(frozen, {id(p): nn.Parameter(p.data, requires_grad=False) for p in frozen.parameters()})
    add_lora(bart, _PROJECTIONS, rank)
    return bart.eval()


def trained_tensors(network: nn.Module) -> dict[str, Tensor]:
    """What a checkpoint must hold of it: the LoRA if there is one, or else every weight."""
    return lora_tensors(network) or {name: p.data for name, p in network.named_parameters()}


@cache
def _frozen(folder: Path, hardware: Hardware) -> BartForConditionalGeneration:
    attention = "eager" if hardware.device.type == "cpu" else "sdpa"  # see `attend`
    return BartForConditionalGeneration.from_pretrained(folder, dtype=hardware.dtype, attn_implementation=attention).to(
        hardware.device
    )
