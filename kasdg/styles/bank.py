"""A bank: a style's sentences as one model sees them. It is all that the model learns of the style."""

import random
from collections import Counter
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import SOURCE
from kasdg.corpus.text import runs, words
from kasdg.model.chat import ChatModel
from kasdg.model.guard import RECITAL_WORDS
from kasdg.model.lexicon import log_odds
from kasdg.storage import fingerprint
from kasdg.styles.cache import cache_file, cached_tensor
from kasdg.styles.embedder import Embedder
from kasdg.styles.index import Index
from kasdg.styles.style import Style

_VECTOR_SENTENCES = 384
_COUNTED_SENTENCES = 20_000


class Bank:
    def __init__(self, style: Style, model: ChatModel, embedder: Embedder) -> None:
        self.style, self.texts, self._model = style, style.texts, model
        self.is_starter = all(sentence.source == SOURCE for sentence in style.sentences)
        self._key = embedder.key(self.texts)
        self.index = Index(embedder.cached(self.texts), cache_file(f"index-{self._key}.hnsw"))

    def nearest(self, query: Tensor, count: int) -> list[tuple[Sentence, float]]:
        scores, rows = self.index.search(query[None], count)
        return [
            (self.style.sentences[row], score) for row, score in zip(rows[0].tolist(), scores[0].tolist(), strict=True)
        ]

    @cached_property
    def corpus_vector(self) -> Tensor:
        """The mean standardised state over a fixed sample of the sentences."""
        model = self._model
        encoder = f"{model.config.backbone} {model.config.encoder_layers} {model.style.mean.tolist()}"
        key = f"vector-{fingerprint(self._key, encoder)}"
        vector = cached_tensor(
            key, lambda: torch.cat(model.encode(self._sample(_VECTOR_SENTENCES))).float().mean(dim=0)
        )
        return vector.to(model.hardware.device)

    @cached_property
    def odds(self) -> np.ndarray:
        """The bank's part of a `Lexicon`."""
        counts = self._model.count(self._sample(_COUNTED_SENTENCES))
        return log_odds(counts, self._model.style.background.cpu().numpy())

    @cached_property
    def openings(self) -> dict[tuple[str, ...], float]:
        """The share of the sentences that begin with each two words."""
        sample = self._sample(_COUNTED_SENTENCES)
        return {start: n / len(sample) for start, n in Counter(tuple(words(text)[:2]) for text in sample).items()}

    def contains(self, run: tuple[str, ...]) -> bool:
        """Whether a sentence has these `RECITAL_WORDS` words in a row."""
        position = np.searchsorted(self._runs, hash(run))
        return bool(position < len(self._runs) and self._runs[position] == hash(run))

    @cached_property
    def _runs(self) -> np.ndarray:
        hashes = (hash(run) for text in self.texts for run in runs(words(text), RECITAL_WORDS))
        return np.sort(np.fromiter(hashes, dtype=np.int64))

    def _sample(self, count: int) -> list[str]:
        return random.Random(0).sample(self.texts, min(count, len(self.texts)))
