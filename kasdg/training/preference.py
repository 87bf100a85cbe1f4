"""Teaching the chat model to prefer its sensible drafts to its flawed ones (SimPO, Meng et al. 2024).

Only the LoRA moves. Plain drafts err least, so all of the change would cost style: the preset keeps a third.
"""

import random
from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kasdg.config import ModelConfig, TrainConfig
from kasdg.model.chat import ChatModel
from kasdg.storage import fingerprint
from kasdg.training.ratings import Rated, RatedBatch, in_groups, read_ratings
from kasdg.training.schedule import visit
from kasdg.turn import Turn

_SHARPNESS, _MARGIN = 4.0, 1.0
_LIKELIHOOD_WEIGHT = 0.6
_SENSIBLE, _APT = 2, 3
_HELD_OUT = 40  # one context in this many


def preference_loss(fluency: Tensor, ratings: Tensor, owner: Tensor) -> Tensor:
    """Among one context's drafts, a sensible one should be the likelier, the more so the wider the gap in rating."""
    gaps = (ratings[:, None] - ratings).clamp(min=0) * (owner[:, None] == owner) * (ratings[:, None] >= _SENSIBLE)
    losses = -F.logsigmoid(_SHARPNESS * (fluency[:, None] - fluency) - _MARGIN)
    return (gaps * losses).sum() / gaps.sum().clamp(min=1)


class PreferenceObjective:
    kind = "chat"

    def __init__(self, model: ChatModel, chatting: Turn, settings: TrainConfig) -> None:
        def batches(items: Sequence[Rated]) -> list[RatedBatch]:
            return [RatedBatch(group, model, chatting) for group in in_groups(items, settings.batch_tokens)]

        rated = [replace(i, ratings=i.ratings | {i.mended: _APT}) if i.mended else i for i in read_ratings()]
        rated = [item for item in rated if max(item.ratings.values()) >= _SENSIBLE]
        self.model, self.settings, self.identity = model, settings, fingerprint(repr(rated))
        self.batches = batches([item for index, item in enumerate(rated) if index % _HELD_OUT])
        self.validation = batches(rated[::_HELD_OUT])
        model.style.requires_grad_(False)

    @property
    def config(self) -> ModelConfig:
        return replace(self.model.config, lora_scale=1.0)  # the LoRA is trained at the strength that it is used at

    def parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.model.llama.named_parameters() if p.requires_grad}

    def tensors(self) -> dict[str, Tensor]:
        return self.model.tensors()

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        return self._losses(self.batches[visit(step, len(self.batches), self.settings.seed)])

    @torch.no_grad()
    def validate(self) -> float:
        return sum(self._losses(batch)["total"].item() for batch in self.validation) / len(self.validation)

    def _losses(self, rated: RatedBatch) -> dict[str, Tensor]:
        fluency = rated.run()[1].sum(dim=1) / rated.batch.inputs.mask.sum(dim=1)
        apt = rated.ratings == _APT
        likelihood = -fluency[apt].sum() / apt.sum().clamp(min=1)
        preference = preference_loss(fluency, rated.ratings, rated.batch.owner)
        return {
            "preference": preference,
            "likelihood": likelihood,
            "total": preference + _LIKELIHOOD_WEIGHT * likelihood,
        }
