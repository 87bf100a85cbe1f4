"""Linear layers for decoding, which is bound by memory: 8-bit weights for a few rows, packed 16-bit for more."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.model.hardware import Hardware

_FEW_ROWS = 4  # the 8-bit kernel reads the weights once for this many; past it, the 16-bit product is faster
_KERNEL_STRIDE = 32  # it reads a row in whole vectors
_VOCABULARY = 20_000  # a layer this tall shares its weights with the embedding, so packing would copy them


class FastLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach()
        self.bias = None if layer.bias is None else layer.bias.detach()
        self.weight = weight if len(weight) > _VOCABULARY else torch.ops.mkldnn._reorder_linear_weight(weight, 8)
        self.scales = (weight.abs().amax(dim=1) / 127).clamp(min=1e-12)
        self.steps = torch.empty_like(weight, dtype=torch.int8)
        for steps, rows, scales in zip(*(t.split(256) for t in (self.steps, weight, self.scales)), strict=True):
            steps.copy_(rows.float().div_(scales[:, None]).round_().clamp_(-127, 127))

    def forward(self, x: Tensor) -> Tensor:
        if x.numel() <= _FEW_ROWS * x.shape[-1] * (1 if self.weight.is_mkldnn else 3):
            product = torch._weight_int8pack_mm(x.reshape(-1, x.shape[-1]).contiguous(), self.steps, self.scales)
            return (product if self.bias is None else product + self.bias).view(*x.shape[:-1], -1)
        if self.weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise.default(x, self.weight, self.bias, "none", [], "")
        return F.linear(x, self.weight, self.bias)


def quantize(network: nn.Module, hardware: Hardware) -> None:
    """Replace the network's linear layers, on the hardware where that is known to be faster."""
    if hardware.device.type != "cpu" or hardware.dtype != torch.bfloat16:
        return
    for name in [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]:
        layer = network.get_submodule(name)
        if isinstance(layer, nn.Linear) and layer.in_features % _KERNEL_STRIDE == 0:
            network.set_submodule(name, FastLinear(layer))
