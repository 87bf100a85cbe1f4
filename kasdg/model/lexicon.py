"""A bank's lexicon: how much commoner each token, and each pair of tokens, is there than in the styles at large.

Features are laid end to end in one array: a slot for each token, then hashed slots for pairs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

PAIR_SLOTS = 2**19 - 1  # a prime
_PAIR_WEIGHT = 0.7
_TRUST = 2  # counts added to both sides, so that a rare feature says little
_PRIOR_TOKENS = 4000  # a bank of this size is trusted half as much as an endless one


def count_features(texts: Sequence[Sequence[int]], start: int, vocabulary: int) -> np.ndarray:
    """`start` stands before each text's first token."""
    tokens = np.array([token for text in texts for token in text])
    before = np.array([token for text in texts for token in [start, *text][:-1]])
    slots = np.concatenate([tokens, vocabulary + _pair(before, tokens)])
    return np.bincount(slots, minlength=vocabulary + PAIR_SLOTS).astype(np.float32)


def log_odds(counts: np.ndarray, background: np.ndarray) -> np.ndarray:
    """`background` is the log of each feature's rate a token. A token has two features."""
    rates = np.exp(background)
    trust = _TRUST + _PRIOR_TOKENS * rates
    return np.log((counts + trust) / (counts.sum() / 2 * rates + trust))


@dataclass(frozen=True)
class Lexicon:
    banks: tuple[tuple[np.ndarray, float], ...]  # each one's log odds, and its weight
    start: int
    spent: tuple[int, ...] = ()  # tokens that count against a draft as much as they would have counted for it

    def after(self, tokens: Sequence[int], choices: np.ndarray) -> np.ndarray:
        """The log odds of each choice of next token. One that has been said already is not favoured again."""
        scores = self._score(np.array(tokens[-1] if tokens else self.start), choices)
        return np.where(_among(choices, tokens), np.minimum(scores, 0), scores)

    def mean(self, tokens: Sequence[int]) -> float:
        return float(self._score(np.array([self.start, *tokens[:-1]]), np.array(tokens)).mean()) if tokens else 0.0

    def _score(self, before: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        pairs = _pair(before, tokens) - PAIR_SLOTS  # counted from the array's end
        scores = np.sum([weight * (odds[tokens] + _PAIR_WEIGHT * odds[pairs]) for odds, weight in self.banks], axis=0)
        return np.where(_among(tokens, self.spent), -np.abs(scores), scores)


def _among(tokens: np.ndarray, others: Sequence[int]) -> np.ndarray:
    return (tokens[:, None] == np.array(others)).any(axis=1)


def _pair(before: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    return (before.astype(np.int64) * 2_654_435_761 + tokens) % PAIR_SLOTS
