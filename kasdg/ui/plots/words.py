"""From the model's tokens to the whole words that people read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kasdg.corpus.text import UNSPACED
from kasdg.reply import Span

_CHUNK = re.compile(rf"[{UNSPACED}]|[^\s—–{UNSPACED}]+|[—–]")


@dataclass(frozen=True)
class Words:
    texts: list[str]
    tokens: np.ndarray  # (words, tokens): 1 where the token is part of the word. Punctuation is part of none.

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each word's mean of `values`, which has a row for each token."""
        return (self.tokens / self.tokens.sum(axis=1, keepdims=True)) @ values


def whole_words(text: str, spans: Sequence[Span]) -> Words:
    """The words of `text` that `spans` reach. A text that is all punctuation keeps it."""
    chunks = [match.span() for match in _CHUNK.finditer(text)]
    bare = [span for chunk in chunks if (span := _without_punctuation(text, *chunk))]
    words = _grouped(text, bare, spans)
    return words if words.texts else _grouped(text, chunks, spans)


def _without_punctuation(text: str, start: int, end: int) -> Span | None:
    kept = [index for index in range(start, end) if not unicodedata.category(text[index]).startswith("P")]
    return (kept[0], kept[-1] + 1) if kept else None


def _grouped(text: str, words: Sequence[Span], spans: Sequence[Span]) -> Words:
    tokens = np.zeros((len(words), len(spans)))
    for token, (first, last) in enumerate(spans):
        # A token that holds only part of a character's bytes may cover nothing.
        touched = (word for word, (start, end) in enumerate(words) if first < end and max(last, first + 1) > start)
        if (word := next(touched, None)) is not None:
            tokens[word, token] = 1
    reached = [word for word in range(len(words)) if tokens[word].any()]
    return Words([text[slice(*words[word])] for word in reached], tokens[reached])
