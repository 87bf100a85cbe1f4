"""Attention, by whichever route is faster."""

import torch
import torch.nn.functional as F
from torch import Tensor


def padding_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """(batch, 1, 1, tokens): minus infinity where `mask` is false."""
    return torch.zeros_like(mask, dtype=dtype).masked_fill(~mask, -torch.inf)[:, None, None]


def attend(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
    """Inputs are (batch, heads, tokens, width); several query heads may share a key head. `bias` is added to scores."""
    if q.device.type != "cpu":
        return F.scaled_dot_product_attention(q, k, v, bias, enable_gqa=True)
    # On a CPU, these plain products are faster than the fused kernel: several times so for one token, or backwards.
    grouped = (q * q.shape[-1] ** -0.5).reshape(*k.shape[:2], -1, q.shape[-1])
    weights = ((grouped @ k.mT).view(*q.shape[:3], -1) + bias).softmax(dim=-1)
    return (weights.view(*grouped.shape[:3], -1) @ v).view(q.shape)
