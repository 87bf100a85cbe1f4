"""Training the backward model (Eq. 2), alone or beside the forward model."""

import random
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kasdg.config import BackwardConfig, TrainConfig
from kasdg.corpus.starter import Exchange
from kasdg.model.backward import BackwardModel
from kasdg.storage import fingerprint
from kasdg.training.schedule import bucket, visit

_Pair = tuple[str, str]  # response, message
_CHARACTERS_A_TOKEN = 4


class BackwardObjective:
    kind = "backward"

    def __init__(self, model: BackwardModel, exchanges: Sequence[Exchange], settings: TrainConfig) -> None:
        self.model, self.settings = model, settings
        # With earlier turns in play, a message is often a bare "why?" that no response could reveal.
        openings = [exchange for exchange in exchanges if len(exchange.turns) == 1]
        self.batches = self._batches([exchange for exchange in openings if not exchange.held_out])
        self.validation = self._batches([exchange for exchange in openings if exchange.held_out][:200])
        self.identity = fingerprint(repr(self.batches))

    @property
    def config(self) -> BackwardConfig:
        return self.model.config

    def parameters(self) -> dict[str, nn.Parameter]:
        return {name: p for name, p in self.model.named_parameters() if p.requires_grad}

    def tensors(self) -> dict[str, Tensor]:
        return self.model.tensors()

    def losses(self, step: int, rng: random.Random) -> dict[str, Tensor]:
        return {"total": self._loss(self.batches[visit(step, len(self.batches), self.settings.seed)])}

    @torch.no_grad()
    def validate(self) -> float:
        return sum(self._loss(batch).item() for batch in self.validation) / len(self.validation)

    def _loss(self, batch: list[_Pair]) -> Tensor:
        return self.model.loss([response for response, _ in batch], [message for _, message in batch])

    def _batches(self, exchanges: Sequence[Exchange]) -> list[list[_Pair]]:
        pairs = [(reply, exchange.turns[-1]) for exchange in exchanges for reply in exchange.replies.values()]
        pairs.sort(key=lambda pair: (len(pair[1]) // 20, len(pair[0])))
        return bucket(pairs, lambda pair: len("".join(pair)) // _CHARACTERS_A_TOKEN + 4, self.settings.batch_tokens)
