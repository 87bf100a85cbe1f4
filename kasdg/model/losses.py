"""The losses that guide selection. Equation numbers are the KASDG paper's.

Dot products are divided by the width: the states are normalised, so the hinge losses stay of order one.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from kasdg.model.sequences import Padded


def contrastive_loss(response: Tensor, filtered: Tensor, retrieved: Tensor, temperature: float) -> Tensor:
    """Eq. 5: a response should be nearer its own filtered features than any others, or any retrieved states.

    All inputs are pooled, (batch, width).
    """
    candidates = F.normalize(torch.cat([filtered, retrieved]), dim=-1)
    similarity = F.normalize(response, dim=-1) @ candidates.T
    return F.cross_entropy(similarity / temperature, torch.arange(len(response), device=response.device))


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


def ramp(step: int, freeze: int, warm_up: int) -> float:
    """Eq. 16: the weight of back-translated pairs."""
    return min(max((step - freeze) / (warm_up - freeze), 0.0), 1.0)
