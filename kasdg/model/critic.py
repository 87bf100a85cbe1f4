"""The critic: a linear probe that guesses, from the model's own states, whether a draft makes sense."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

SCALARS = 3


def critic_features(states: Tensor, log_probabilities: Sequence[float]) -> Tensor:
    """`states` are a middle layer's, (tokens + 1, C): one before the draft, and one after each of its tokens."""
    states = F.rms_norm(states.float().cpu(), states.shape[-1:])
    chosen = list(log_probabilities) or [0.0]
    scalars = [sum(chosen) / len(chosen), min(chosen), math.log(len(chosen))]
    return torch.cat([states.mean(dim=0), states[-1], torch.tensor(scalars)])


def untrained_critic(width: int) -> Tensor:
    """It goes by mean log-probability alone."""
    return F.one_hot(torch.tensor(2 * width), 2 * width + SCALARS).float()
