"""A sentence and where it came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sentence:
    text: str
    source: str  # shown beside the sentence: a file's name, or the starter corpus
