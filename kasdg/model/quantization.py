"""Linear layers in 8 bits, as ONNX Runtime's MatMulNBits reads them."""

from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BLOCK = 256  # weights, and activations, that share a scale
_ZERO = 128
_ROWS_AT_ONCE = 256  # so that the work stays in the processor's cache


class EightBitLinear(nn.Module):
    """It computes only in an exported graph."""

    steps: Tensor
    scales: Tensor
    bias: Tensor | None

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.sizes, blocks = {"N": layer.out_features, "K": layer.in_features}, -(-layer.in_features // BLOCK)
        self.register_buffer("steps", torch.empty(layer.out_features, blocks, BLOCK, dtype=torch.uint8))
        self.register_buffer("scales", torch.empty(layer.out_features, blocks))
        self.register_buffer("bias", None if layer.bias is None else layer.bias.detach().float())
        parts = (t.split(_ROWS_AT_ONCE) for t in (layer.weight.detach(), self.steps, self.scales))
        for rows, steps, scales in zip(*parts, strict=True):
            rows = F.pad(rows, (0, -layer.in_features % BLOCK)).float().view(steps.shape)
            scales.copy_(rows.abs().amax(dim=-1).div_(_ZERO - 1).clamp_(min=1e-12))
            steps.copy_(rows.div_(scales[..., None]).add_(_ZERO + 0.5))

    def forward(self, x: Tensor) -> Tensor:
        product = torch.onnx.ops.symbolic(
            "com.microsoft::MatMulNBits",
            (x, self.steps, self.scales),
            {**self.sizes, "bits": 8, "block_size": BLOCK, "accuracy_level": 4},  # level 4 multiplies in 8 bits too
            dtype=x.dtype,
            shape=(*x.shape[:-1], self.sizes["N"]),
            version=1,
        )
        return product if self.bias is None else product + self.bias


def quantized(module: nn.Module) -> nn.Module:
    """A copy with 8-bit linear layers. Its other weights are the module's own."""
    memo: dict[int, object] = {id(p): p for p in module.parameters()}
    return deepcopy(module, memo | {id(m): EightBitLinear(m) for m in module.modules() if isinstance(m, nn.Linear)})
