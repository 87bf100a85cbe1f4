"""The losses that guide selection. Equation numbers are the KASDG paper's.

Dot products are divided by the width: the states are normalised, so the hinge losses stay of order one.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from kasdg.config import TrainConfig
from kasdg.model.selection import Selection
from kasdg.model.sequences import Padded


def contrastive_loss(response: Tensor, filtered: Tensor, retrieved: Tensor, temperature: float) -> Tensor:
    """Eq. 5: a response should be nearer its own filtered features than any others, or any retrieved states.

    All inputs are pooled, (batch, width).
    """
    candidates = F.normalize(torch.cat([filtered, retrieved]), dim=-1)
    similarity = F.normalize(response, dim=-1) @ candidates.T
    return F.cross_entropy(similarity / temperature, torch.arange(len(response), device=response.device))


def selection_divergence(style: Padded, context: Tensor, response: Tensor) -> Tensor:
    """Eq. 6 and 7: KL between the style positions that the pooled context and the pooled response would pick.

    Scores are scaled as in Eq. 4.
    """
    scores = style.values.float() @ torch.stack([context, response], dim=-1) * context.shape[-1] ** -0.5
    prior, posterior = scores.masked_fill(~style.mask[..., None], -1e9).log_softmax(dim=1).unbind(dim=-1)
    return (prior.exp() * (prior - posterior)).sum(dim=1).mean()


def direction_loss(filtered: Tensor, context: Tensor, response: Tensor) -> Tensor:
    """Eq. 10: filtered style features should point from the context towards the response.

    All inputs are pooled, (batch, width).
    """
    return F.relu(-(filtered * (response - context)).mean(dim=-1)).mean()


def responsiveness(features: Padded, query: Tensor) -> Tensor:
    """R(x, y) of Eq. 11: the most that any position of `features` offers the pooled `query`."""
    scores = (features.values.float() * query[:, None]).mean(dim=-1)
    return scores.masked_fill(~features.mask, -torch.inf).amax(dim=1)


def responsiveness_loss(filtered: Padded, context: Tensor, response: Tensor) -> Tensor:
    """Eq. 12: filtered features should offer the response more than they offer the context."""
    return F.relu(responsiveness(filtered, context) - responsiveness(filtered, response)).mean()


def forward_losses(
    likelihood: Tensor, selection: Selection, response: Tensor, settings: TrainConfig
) -> dict[str, Tensor]:
    """Eq. 13 and 14: the terms in use, and their weighted `total`. `response` is h_r, pooled."""
    context, filtered, retrieved = selection.context.mean(), selection.filtered.mean(), selection.style.mean()
    with torch.autocast(response.device.type, enabled=False):
        terms = {
            "likelihood": (1.0, likelihood),
            "contrastive": (
                settings.contrastive_weight,
                contrastive_loss(response, filtered, retrieved, settings.temperature),
            ),
            "direction": (settings.direction_weight, direction_loss(filtered, context, response)),
            "responsiveness": (
                settings.responsiveness_weight,
                responsiveness_loss(selection.filtered, context, response),
            ),
            "kl": (settings.kl_weight, selection_divergence(selection.style, context, response)),
        }
    total = torch.stack([weight * loss for weight, loss in terms.values() if weight]).sum()
    return {name: loss for name, (weight, loss) in terms.items() if weight} | {"total": total}


def ramp(step: int, freeze: int, warm_up: int) -> float:
    """Eq. 16: the weight of back-translated pairs."""
    return min(max((step - freeze) / (warm_up - freeze), 0.0), 1.0)
