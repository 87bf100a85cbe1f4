"""Low-rank adapters on a frozen network, through peft."""

from typing import cast

from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import Linear, LoraLayer
from torch import Tensor, nn


def add_lora(network: nn.Module, targets: list[str], rank: int) -> None:
    """Adapt the linear layers named in `targets`. The adapters are trained in 32 bits, under autocast."""
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=targets), network)
    for layer in network.modules():
        if isinstance(layer, LoraLayer):
            layer.lora_A.float()
            layer.lora_B.float()
            layer.cast_input_dtype_enabled = False


def lora_tensors(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in network.state_dict().items() if "lora_" in name}


def scale_lora(network: nn.Module, scale: float) -> None:
    for name, tensor in lora_tensors(network).items():
        if "lora_B" in name:
            tensor.mul_(scale)


def merge_lora(network: nn.Module) -> None:
    """Fold the adapters into the weights beneath them and remove them."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, LoraLayer):
            base = cast(nn.Linear, layer.get_base_layer())
            base.weight.data = base.weight.data.clone()  # other networks may share the published weights
            cast(Linear, layer).merge()
            network.set_submodule(name, base)
