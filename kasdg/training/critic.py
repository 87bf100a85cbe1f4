"""Fitting the critic: ridge regression from a model's states to model-labelled ratings of drafts.

It only ever compares the drafts for one message, so it learns from their differences.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from tqdm import tqdm

from kasdg.model.checkpoint import Checkpoint
from kasdg.model.critic import SCALARS, critic_features
from kasdg.model.hardware import best_hardware
from kasdg.training.ratings import RatedBatch, chatting_from, in_groups, read_ratings

_BATCH_TOKENS = 1200
_PENALTY = 10_000.0
_WORTH = (0.0, 0.6, 2.0, 2.7)  # of each rating: making sense counts for most
_SCALAR_GAIN = 10.0  # the few scalars are hardly penalised
_HELD_OUT = 6  # one context in this many, for the reported correlation


def fit_critic(start: Path, out: Path, corpora: Mapping[str, Sequence[str]]) -> float:
    """Save `start` to `out` with a new critic. Returns its correlation with ratings that a trial fit did not see."""
    chatting = chatting_from(start, replace(best_hardware(), exports=False), corpora)
    groups = in_groups(read_ratings(), _BATCH_TOKENS)
    batches = (
        RatedBatch(group, chatting.model, chatting) for group in tqdm(groups, "Reading rated drafts", leave=False)
    )
    features = torch.stack([row for batch in batches for row in draft_features(batch)])
    rated = [item for group in groups for item in group]
    ratings = torch.tensor([_WORTH[rating] for item in rated for rating in item.ratings.values()])
    counts = [len(item.ratings) for item in rated]
    features, ratings = (torch.cat([own - own.mean(dim=0) for own in t.split(counts)]) for t in (features, ratings))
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
    x = features / scale
    return torch.linalg.solve(x.T @ x + _PENALTY * torch.eye(x.shape[1]), x.T @ ratings) / scale
