"""Fitting the critic: ridge regression from a model's states to model-labelled ratings of drafts."""

from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from kasdg.model.checkpoint import Checkpoint
from kasdg.model.critic import SCALARS, critic_features
from kasdg.model.hardware import best_hardware
from kasdg.resources import Resources
from kasdg.training.ratings import RatedBatch, in_groups, read_ratings
from kasdg.turn import Turn

_BATCH_TOKENS = 1200
_PENALTY = 5000.0
_SCALAR_GAIN = 10.0  # the few scalars are hardly penalised
_HELD_OUT = 6  # one context in this many, for the reported correlation


def fit_critic(start: Path, out: Path) -> float:
    """Save `start` to `out` with a new critic. Returns its correlation with ratings that a trial fit did not see."""
    chatting = Turn([], start, Resources(best_hardware()))
    groups = in_groups(read_ratings(), _BATCH_TOKENS)
    batches = (
        RatedBatch(group, chatting.model, chatting) for group in tqdm(groups, "Reading rated drafts", leave=False)
    )
    features = torch.stack([row for batch in batches for row in draft_features(batch)])
    rated = [item for group in groups for item in group]
    ratings = torch.tensor([float(rating) for item in rated for rating in item.ratings.values()])
    held = torch.tensor([index % _HELD_OUT == 0 for index, item in enumerate(rated) for _ in item.ratings])
    guesses = features[held] @ _ridge(features[~held], ratings[~held])
    checkpoint = Checkpoint.load(start, "chat")
    checkpoint.tensors["style.critic"] = _ridge(features, ratings).half()
    checkpoint.save(out)
    return torch.corrcoef(torch.stack([guesses, ratings[held]]))[0, 1].item()


@torch.inference_mode()
def draft_features(rated: RatedBatch) -> list[Tensor]:
    """What the critic would have seen had the model written these drafts."""
    decoded, chosen = rated.run()
    lengths = rated.batch.inputs.mask.sum(dim=1).tolist()
    return [critic_features(decoded.inner[row, :n], chosen[row, : n - 1].tolist()) for row, n in enumerate(lengths)]


def _ridge(features: Tensor, ratings: Tensor) -> Tensor:
    scale = features.std(dim=0) + 1e-6
    scale[-SCALARS:] /= _SCALAR_GAIN
    x = (features - features.mean(dim=0)) / scale
    return torch.linalg.solve(x.T @ x + _PENALTY * torch.eye(x.shape[1]), x.T @ (ratings - ratings.mean())) / scale
