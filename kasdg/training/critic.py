"""Fitting the critic: ridge regression from a model's states to model-labelled ratings of drafts."""

import json
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from kasdg.corpus.starter import Exchange
from kasdg.model.checkpoint import Checkpoint
from kasdg.model.critic import SCALARS, critic_features
from kasdg.model.hardware import best_hardware
from kasdg.pipeline import Turn, consult, style_input
from kasdg.progress import in_chunks
from kasdg.requests import make_request
from kasdg.resources import Resources
from kasdg.storage import ASSETS
from kasdg.training.batches import Batch

RATINGS = ASSETS / "rated_drafts.jsonl"
_PENALTY = 5000.0
_SCALAR_GAIN = 10.0  # the few scalars are hardly penalised
_HELD_OUT = 6  # one context in this many, for the reported correlation


def fit_critic(start: Path, out: Path) -> float:
    """Save `start` to `out` with a new critic. Returns its correlation with ratings that a trial fit did not see."""
    resources = Resources(best_hardware())
    model = resources.model(start)
    rated = [json.loads(line) for line in RATINGS.read_text(encoding="utf-8").splitlines()]
    rated.sort(key=lambda item: (item["style"], len(item["turns"]), max(map(len, item["ratings"]))))
    rows = []
    for chunk in in_chunks(rated, 12, "Reading rated drafts"):
        turn = Turn([make_request(i["turns"][-1], i["style"], i["turns"][:-1]) for i in chunk], model, resources)
        rows += draft_features(turn, [list(item["ratings"]) for item in chunk])
    features = torch.stack(rows)
    ratings = torch.tensor([float(rating) for item in rated for rating in item["ratings"].values()])
    held = torch.tensor([index % _HELD_OUT == 0 for index, item in enumerate(rated) for _ in item["ratings"]])
    guesses = features[held] @ _ridge(features[~held], ratings[~held])
    checkpoint = Checkpoint.load(start, "chat")
    checkpoint.tensors["style.critic"] = _ridge(features, ratings).half()
    checkpoint.save(out)
    return torch.corrcoef(torch.stack([guesses, ratings[held]]))[0, 1].item()


@torch.inference_mode()
def draft_features(turn: Turn, drafts: list[list[str]]) -> list[Tensor]:
    """What the critic would have seen had the model written these drafts, given for each request."""
    model = turn.model
    exchanges = [
        Exchange(r.turns, dict(zip(own, own, strict=True))) for r, own in zip(turn.requests, drafts, strict=True)
    ]
    batch = Batch(exchanges, model, turn.resources.embedder(model))
    knowledge = [consult(turn, r, query) for r, query in zip(turn.requests, turn.embed(batch.messages), strict=True)]
    memories = {depth: m.select(batch.owner) for depth, m in model.style(style_input(turn, knowledge))[1].items()}
    _, cache = batch.read_context(model.llama.embed(batch.context.values), model.whole)
    mask = batch.inputs.mask
    decoded = model.decode(model.llama.embed(batch.inputs.values), mask, cache, model.whole, memories)
    chosen = -F.cross_entropy(model.llama.head(decoded.states[mask]), batch.labels[mask], reduction="none")
    lengths = mask.sum(dim=1).tolist()
    pairs = zip(decoded.inner[mask].split(lengths), chosen.split(lengths), strict=True)
    return [critic_features(states, log_probabilities[:-1].tolist()) for states, log_probabilities in pairs]


def _ridge(features: Tensor, ratings: Tensor) -> Tensor:
    scale = features.std(dim=0) + 1e-6
    scale[-SCALARS:] /= _SCALAR_GAIN
    x = (features - features.mean(dim=0)) / scale
    return torch.linalg.solve(x.T @ x + _PENALTY * torch.eye(x.shape[1]), x.T @ (ratings - ratings.mean())) / scale
