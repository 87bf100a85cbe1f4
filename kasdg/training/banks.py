"""Banks for training: every sentence is encoded once, and a reply never finds itself."""

import random
from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor

from kasdg.corpus.text import words
from kasdg.model.chat import ChatModel
from kasdg.styles.embedder import Embedder

_NEAR_DUPLICATE = 0.95
_VECTOR_SENTENCES = (40, 384)


class TrainingBank:
    def __init__(self, texts: Sequence[str], model: ChatModel, embedder: Embedder) -> None:
        self.texts, self._model = list(dict.fromkeys(texts)), model
        self.embeddings = embedder.cached(self.texts)
        self._words = [f" {' '.join(words(text))} " for text in self.texts]

    @cached_property
    def states(self) -> list[Tensor]:
        return self._model.encode(self.texts)

    @cached_property
    def _totals(self) -> tuple[Tensor, Tensor]:
        sums = torch.stack([states.float().sum(dim=0) for states in self.states])
        return sums, sums.new_tensor([len(states) for states in self.states])

    def others(self, reply: str, embedding: Tensor) -> Tensor:
        """The rows that are not the reply, a part of it, or a near copy."""
        own = f" {' '.join(words(reply))} "
        distinct = torch.tensor([text not in own for text in self._words])
        rows = (distinct & (self.embeddings @ embedding < _NEAR_DUPLICATE)).nonzero()[:, 0]
        return rows if len(rows) else torch.arange(len(self.texts))

    def nearest(self, query: Tensor, among: Tensor, count: int) -> list[int]:
        """Eq. 3."""
        return among[(self.embeddings @ query)[among].topk(min(count, len(among))).indices].tolist()

    def corpus_vector(self, among: Tensor, rng: random.Random) -> Tensor:
        """Each call takes a new sample, so that the model cannot learn the banks' vectors by heart."""
        rows = rng.sample(among.tolist(), min(rng.randint(*_VECTOR_SENTENCES), len(among)))
        sums, lengths = self._totals
        return sums[rows].sum(dim=0) / lengths[rows].sum()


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
