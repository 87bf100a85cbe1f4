"""A style as text, before any model has read it."""

from collections.abc import Iterable
from dataclasses import dataclass

from kasdg.corpus.sentence import Sentence


@dataclass(frozen=True)
class Style:
    name: str
    sentences: tuple[Sentence, ...]

    @classmethod
    def of(cls, name: str, texts: Iterable[str], source: str) -> "Style":
        return cls(name, tuple(Sentence(text, source) for text in dict.fromkeys(texts)))

    @property
    def texts(self) -> list[str]:
        return [sentence.text for sentence in self.sentences]
