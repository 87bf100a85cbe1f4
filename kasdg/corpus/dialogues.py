"""Context and response pairs from users' dialogue files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from kasdg.corpus.text import read_text
from kasdg.errors import KasdgError

CONTEXT_TURNS = 3


@dataclass(frozen=True)
class Pair:
    turns: tuple[str, ...]  # the last is the message being answered
    response: str


def read_pairs(path: Path) -> list[Pair]:
    """Every turn of every conversation in the file, with the turns before it."""
    return [
        Pair(tuple(turns[max(0, end - CONTEXT_TURNS) : end]), turns[end])
        for turns in _conversations(path)
        for end in range(1, len(turns))
    ]


def _conversations(path: Path) -> Iterator[list[str]]:
    for line in read_text(path).split("\n"):
        if line.strip():
            yield json.loads(line)["turns"]
