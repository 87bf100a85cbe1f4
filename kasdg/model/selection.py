"""The feature-guided selection module (section 3.3). It knows nothing of the backbone but its width."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.model.sequences import Padded


@dataclass(frozen=True)
class Selection:
    context: Padded  # h_c
    style: Padded  # h_s
    filtered: Padded  # h_f
    weights: Tensor  # (batch, context tokens, style tokens)


def select(context: Padded, style: Padded) -> Selection:
    """Eq. 4, with the scores divided by sqrt(width) so that the softmax does not saturate."""
    scores = context.values @ style.values.mT * context.values.shape[-1] ** -0.5
    weights = scores.float().masked_fill(~style.mask[:, None], -torch.inf).softmax(dim=-1)
    filtered = weights.to(style.values.dtype) @ style.values
    return Selection(context, style, Padded(filtered, context.mask), weights)


class Selector(nn.Module):
    """The trained tops of the context and style encoders, which map frozen states into one narrow space."""

    def __init__(self, backbone_width: int, width: int) -> None:
        super().__init__()
        self.shared = nn.Linear(backbone_width, width)
        self.context = _feed_forward(width)
        self.style = _feed_forward(width)
        self.response = nn.Linear(backbone_width, width)

    def forward(self, context: Padded, style: Padded) -> Selection:
        return select(self._encode(context, self.context), self._encode(style, self.style))

    def project_response(self, decoder_states: Tensor) -> Tensor:
        """h_r, in the space of h_c and h_s."""
        return _normalised(self.response(decoder_states))

    def _encode(self, states: Padded, top: nn.Module) -> Padded:
        shared = self.shared(states.values)
        return Padded(_normalised(shared + top(shared)), states.mask)


def _feed_forward(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))


def _normalised(x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:])
