"""A bank: a style's sentences, ready to search. It is all that a model learns of the style."""

import random
from collections import Counter
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from kasdg.corpus.sentence import Sentence
from kasdg.corpus.starter import SOURCE
from kasdg.corpus.text import runs, words
from kasdg.model.cache import cached_tensor
from kasdg.model.chat import ChatModel
from kasdg.model.guard import RECITAL_WORDS
from kasdg.model.lexicon import log_odds
from kasdg.storage import fingerprint
from kasdg.styles.embedder import Embedder
from kasdg.styles.style import Style

_VECTOR_SENTENCES = 384
_COUNTED_SENTENCES = 20_000
_STAPLE_RATE = 0.002  # a token this common, such as "thou", may be in every reply without becoming a catchphrase


class Bank:
    def __init__(self, style: Style, embedder: Embedder) -> None:
        self.style, self.texts = style, style.texts
        self.is_starter = all(sentence.source == SOURCE for sentence in style.sentences)
        self.key, self.index = embedder.key(self.texts), embedder.index(self.texts)

    def nearest(self, query: Tensor, count: int) -> list[tuple[Sentence, float]]:
        scores, rows = self.index.search(query[None], count)
        return [
            (self.style.sentences[row], score) for row, score in zip(rows[0].tolist(), scores[0].tolist(), strict=True)
        ]

    @cached_property
    def stock_pairs(self) -> dict[tuple[str, ...], float]:
        """The share of the sentences that have each two words in a row, if several do."""
        sample = self.sample(_COUNTED_SENTENCES)
        counts = Counter(pair for text in sample for pair in set(runs(words(text), 2)))
        return {pair: count / len(sample) for pair, count in counts.items() if count > 1}

    def contains(self, run: tuple[str, ...]) -> bool:
        """Whether a sentence has these `RECITAL_WORDS` words in a row."""
        position = np.searchsorted(self._runs, hash(run))
        return bool(position < len(self._runs) and self._runs[position] == hash(run))

    @cached_property
    def _runs(self) -> np.ndarray:
        hashes = (hash(run) for text in self.texts for run in runs(words(text), RECITAL_WORDS))
        return np.sort(np.fromiter(hashes, dtype=np.int64))

    def sample(self, count: int) -> list[str]:
        return random.Random(0).sample(self.texts, min(count, len(self.texts)))


class Profile:
    """A bank as one chat model sees it."""

    def __init__(self, bank: Bank, model: ChatModel) -> None:
        encoder = f"{model.config.backbone} {model.config.encoder_layers} {model.hardware} {model.style.mean.tolist()}"
        self.corpus_vector = cached_tensor(  # the mean standardised state over a fixed sample of the sentences
            f"vector-{fingerprint(bank.key, encoder)}",
            lambda: torch.cat(model.encode(bank.sample(_VECTOR_SENTENCES))).float().mean(dim=0),
        ).to(model.hardware.device)
        counts = model.count(bank.sample(_COUNTED_SENTENCES))
        self.odds = log_odds(counts, model.style.background.cpu().numpy())  # the bank's part of a `Lexicon`
        self.staples = counts[: model.llama.vocabulary] > _STAPLE_RATE * counts.sum() / 2  # a token has two features
