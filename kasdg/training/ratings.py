"""The bundled ratings of drafts, model-labelled from 0 (nonsense) to 3 (apt), and the model's pass over them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from kasdg.corpus.starter import Exchange
from kasdg.model.chat import ChatModel, Decoded
from kasdg.model.hardware import Hardware
from kasdg.pipeline import consult, style_input
from kasdg.requests import make_request
from kasdg.resources import Resources
from kasdg.storage import ASSETS
from kasdg.styles.style import Style
from kasdg.training.batches import Batch
from kasdg.training.schedule import bucket
from kasdg.turn import Turn

RATINGS = ASSETS / "rated_drafts.jsonl"
_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Rated:
    turns: list[str]
    style: str
    ratings: dict[str, int]  # by draft
    mended: str = ""  # a flawed draft, with the least model-written change that makes it apt


def read_ratings() -> list[Rated]:
    return [Rated(**json.loads(line)) for line in RATINGS.read_text(encoding="utf-8").splitlines()]


def chatting_from(start: Path, hardware: Hardware, corpora: Mapping[str, Sequence[str]]) -> Turn:
    """What gives the drafts their style. A voice's real text takes the place of its bank, as a user's file would."""
    resources = Resources(hardware)
    resources.substitutes |= {style: Style.of(style, texts, "corpus") for style, texts in corpora.items()}
    return Turn([], start, resources)


def in_groups(rated: Sequence[Rated], tokens: int) -> list[list[Rated]]:
    """Those of like length go together, so that little is padding."""
    ordered = sorted(rated, key=lambda item: (len("".join(item.turns)) // 50, max(map(len, item.ratings))))
    return bucket(ordered, lambda item: len("".join([*item.turns, *item.ratings])) // _CHARACTERS_A_TOKEN, tokens)


class RatedBatch:
    """A row for each draft, with the style that the chatbot would give it."""

    def __init__(self, items: Sequence[Rated], model: ChatModel, chatting: Turn) -> None:
        requests = [make_request(item.turns[-1], item.style, item.turns[:-1]) for item in items]
        self._model, self._turn = model, chatting.asking(requests, model)
        exchanges = [Exchange(r.turns, {d: d for d in item.ratings}) for r, item in zip(requests, items, strict=True)]
        self.batch = Batch(exchanges, model, self._turn.embed)
        ratings = [float(rating) for item in items for rating in item.ratings.values()]
        self.ratings = torch.tensor(ratings, device=model.hardware.device)

    def run(self) -> tuple[Decoded, Tensor]:
        """The states, and each token's log-probability: (rows, tokens), zero at padding."""
        model, batch, mask = self._model, self.batch, self.batch.inputs.mask
        with torch.no_grad(), model.hardware.autocast():
            given = style_input(self._turn, consult(self._turn))
            memories = {depth: m.select(batch.owner) for depth, m in model.style(given)[1].items()}
        with model.hardware.autocast():
            decoded = batch.decode(memories)
            recall = given.recall.to(model.hardware.dtype)[batch.owner[mask.nonzero()[:, 0]]]
            logits = model.llama.head(decoded.states[mask]) + recall
        chosen = -F.cross_entropy(logits, batch.labels[mask], reduction="none").float()
        return decoded, torch.zeros_like(mask, dtype=chosen.dtype).masked_scatter(mask, chosen)
