"""Sentences from users' files."""

from collections.abc import Sequence
from pathlib import Path

from kasdg.corpus.sentence import Sentence
from kasdg.corpus.text import read_text


def read_sentences(paths: Sequence[Path]) -> list[Sentence]:
    lines = {line.strip(): path.name for path in paths for line in read_text(path).splitlines() if line.strip()}
    return [Sentence(text, source) for text, source in lines.items()]
