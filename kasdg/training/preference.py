"""Teaching the chat model to prefer its sensible drafts to its flawed ones (SimPO, Meng et al. 2024).

Plain drafts err least, so this alone costs style. Given real text in the starter voices, the run dwells on those
voices, and mixes in steps on their written replies, which hold the style.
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
from kasdg.training.data import TrainingData
from kasdg.training.objective import KasdgObjective
from kasdg.training.ratings import Rated, RatedBatch, in_groups, read_ratings
from kasdg.training.schedule import visit
from kasdg.turn import Turn

_SHARPNESS, _MARGIN = 4.0, 1.0
_LIKELIHOOD_WEIGHT = 0.6
_SENSIBLE, _APT = 2, 3
_HELD_OUT = 40  # one context in this many
_OTHERS = 8  # one context in this many is kept of the styles that were given no text


def preference_loss(fluency: Tensor, ratings: Tensor, owner: Tensor) -> Tensor:
    """Among one context's drafts, a sensible one should be the likelier, the more so the wider the gap in rating."""
    gaps = (ratings[:, None] - ratings).clamp(min=0) * (owner[:, None] == owner) * (ratings[:, None] >= _SENSIBLE)
    losses = -F.logsigmoid(_SHARPNESS * (fluency[:, None] - fluency) - _MARGIN)
    return (gaps * losses).sum() / gaps.sum().clamp(min=1)


class PreferenceObjective:
    kind = "chat"

    def __init__(self, model: ChatModel, chatting: Turn, data: TrainingData, settings: TrainConfig) -> None:
        def batches(items: Sequence[Rated]) -> list[RatedBatch]:
            return [RatedBatch(group, model, chatting) for group in in_groups(items, settings.batch_tokens)]

        rated = [replace(i, ratings=i.ratings | {i.mended: _APT}) if i.mended else i for i in read_ratings()]
        rated = [item for item in rated if max(item.ratings.values()) >= _SENSIBLE]
        self.written = None
        if voices := data.unpaired.keys():
            rated = [item for i, item in enumerate(rated) if item.style in voices or i % _OTHERS == 0]
            exchanges = [e for i, e in enumerate(data.exchanges) if voices & e.replies or i % _OTHERS == 0]
            self.written = KasdgObjective(model, chatting.embed, replace(data, exchanges=exchanges), settings)
        self.model, self.settings, self.identity = model, settings, fingerprint(repr(rated), repr(data))
        self.batches = batches([item for index, item in enumerate(rated) if index % _HELD_OUT])
        self.validation = batches(rated[::_HELD_OUT])
        model.style.requires_grad_(bool(self.written))

    @property
    def config(self) -> ModelConfig:
        return replace(self.model.config, lora_scale=1.0)  # the LoRA is trained at the strength that it is used at

    def parameters(self) -> dict[str, nn.Parameter]:
        return self.model.parameters()

    def tensors(self) -> dict[str, Tensor]:
        return self.model.tensors()

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        written = self.written.batches if self.written else []
        index = visit(step, len(self.batches) + len(written), self.settings.seed)
        if self.written and index < len(written):
            return self.written.paired_losses(written[index], rng)
        return self._losses(self.batches[index - len(written)])

    @torch.no_grad()
    def validate(self) -> float:
        own = sum(self._losses(batch)["total"].item() for batch in self.validation) / len(self.validation)
        return own + (self.written.validate() if self.written else 0)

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
