"""Banks for training: every sentence is encoded once, and a reply never finds itself."""

import random
from collections.abc import Sequence
from functools import cached_property, lru_cache

import torch
from torch import Tensor

from kasdg.corpus.text import words
from kasdg.model.bart import BartModel
from kasdg.model.chat import ChatModel
from kasdg.styles.embedder import Embedder

_NEAR_DUPLICATE = 0.95
_SPARE = 20  # further neighbours, to take the place of those that are the reply itself
_VECTOR_SENTENCES = (40, 384)


class TrainingBank:
    def __init__(self, texts: Sequence[str], model: ChatModel | BartModel, embedder: Embedder) -> None:
        self.texts, self._model = list(dict.fromkeys(texts)), model
        self.index = embedder.index(self.texts)
        self.embeddings = self.index.embeddings

    @cached_property
    def states(self) -> list[Tensor]:
        with torch.no_grad():
            return self._model.encode(self.texts)

    @cached_property
    def _totals(self) -> tuple[Tensor, Tensor]:
        sums = torch.stack([states.float().sum(dim=0) for states in self.states])
        return sums, sums.new_tensor([len(states) for states in self.states])

    def nearest(self, query: Tensor, reply: str, embedding: Tensor, count: int) -> list[int]:
        """Eq. 3, for a reply with this embedding."""
        return self._others(self.index.search(query[None], count + _SPARE)[1][0].tolist(), reply, embedding)[:count]

    def corpus_vector(self, reply: str, embedding: Tensor, rng: random.Random) -> Tensor:
        """Each call takes a new sample, so that the model cannot learn the banks' vectors by heart."""
        size = len(self.texts)
        rows = self._others(rng.sample(range(size), min(rng.randint(*_VECTOR_SENTENCES), size)), reply, embedding)
        sums, lengths = self._totals
        return sums[rows].sum(dim=0) / lengths[rows].sum()

    def _others(self, rows: list[int], reply: str, embedding: Tensor) -> list[int]:
        """The rows that are not the reply, a part of it, or a near copy."""
        own, far = _spelt(reply), (self.embeddings[rows] @ embedding < _NEAR_DUPLICATE).tolist()
        return [row for row, ok in zip(rows, far, strict=True) if ok and _spelt(self.texts[row]) not in own] or rows


@lru_cache(maxsize=2**17)
def _spelt(text: str) -> str:
    return f" {' '.join(words(text))} "


def calibrate(model: ChatModel, styles: Sequence[Sequence[str]]) -> None:
    """Record what ordinary text looks like: the encoder's mean and spread, and the lexicon's background."""
    sample = [text for texts in styles for text in texts[:12]]
    states = torch.cat(model.raw_states(sample)).float()
    counts = torch.stack([torch.from_numpy(model.count(texts)) for texts in styles])
    weights = counts.sum(dim=1).rsqrt()  # a large bank counts for more, but not in proportion
    rates = 2 * weights @ counts / (weights @ counts).sum() + 1e-7  # a token has two features
    for buffer, value in [
        (model.style.mean, states.mean(dim=0)),
        (model.style.deviation, states.std(dim=0) + 1e-3),
        (model.style.background, rates.log()),
    ]:
        buffer.copy_(value.half())  # as a checkpoint will hold it
