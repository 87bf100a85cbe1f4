"""Passages to sentences."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from sentencex import segment

T = TypeVar("T")

LONGEST = 400  # characters; a longer sentence is cut between clauses
_WINDOW = 10_000  # the splitter's time grows faster than its input, so it gets this much at once
_CLOSERS = "\"'”’»)]」』）*_ "
_CUTS = [
    re.compile(pattern)
    for pattern in (r"[a-z]{3}[.!?]+[\"'”’)]* |[。！？][」』”’]*", r"[;:] |[；：]|—|--", r", |[，、]", r" ")
]


def split_sentences(passage: str, longest: int = LONGEST) -> list[str]:
    """Every character of `passage` but the spaces between sentences, in order."""
    return [
        piece
        for window in _cut(passage, _WINDOW)
        for sentence in segment("en", window)
        for piece in _cut(sentence, longest)
    ]


def ends_sentence(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(tuple(".!?…。！？।؟"))


def spread(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of `items`, evenly spaced."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def _cut(text: str, limit: int) -> Iterator[str]:
    """Pieces of at most `limit` characters, each ended at the strongest break in its latter part."""
    text, start = text.strip(), 0
    while len(text) - start > limit:
        stop = start + min(limit, len(text) - start - limit // 8)  # no scrap is left over
        breaks = ([match.end() for match in cut.finditer(text, start + limit // 4, stop)] for cut in _CUTS)
        end = next((ends[-1] for ends in breaks if ends), stop)
        if piece := text[start:end].strip():
            yield piece
        start = end
    if piece := text[start:].strip():
        yield piece
