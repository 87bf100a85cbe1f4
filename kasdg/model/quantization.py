"""8-bit weights for decoding, which is bound by memory."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.model.hardware import Hardware

_FEW_ROWS = 12  # past this, arithmetic is the limit and the 16-bit product is faster
_KERNEL_STRIDE = 32  # torch's kernel reads a row in whole vectors


class EightBitLinear(nn.Module):
    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = weight
        self.scales = (weight.abs().amax(dim=1) / 127).clamp(min=1e-12)
        self.steps = torch.empty_like(weight, dtype=torch.int8)
        for steps, rows, scales in zip(*(t.split(256) for t in (self.steps, weight, self.scales)), strict=True):
            steps.copy_(rows.float().div_(scales[:, None]).round_().clamp_(-127, 127))

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        if len(rows) > _FEW_ROWS:
            return F.linear(x, self.weight)
        return torch._weight_int8pack_mm(rows.contiguous(), self.steps, self.scales).view(*x.shape[:-1], -1)


def quantize(network: nn.Module, hardware: Hardware) -> None:
    """Give the network's linear layers an 8-bit copy, on the hardware where that is known to be faster."""
    if hardware.device.type != "cpu" or hardware.dtype != torch.bfloat16:
        return
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear) and layer.in_features % _KERNEL_STRIDE == 0:
            network.set_submodule(name, EightBitLinear(layer.weight.detach()))
