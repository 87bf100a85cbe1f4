"""The bundled, model-written corpus: contexts with a reply in each of several voices."""

import json
import zlib
from dataclasses import dataclass
from functools import cache

from kasdg.storage import ASSETS

PLAIN = "plain"
SOURCE = "starter corpus (model-written)"


@dataclass(frozen=True)
class Exchange:
    turns: tuple[str, ...]
    replies: dict[str, str]  # by style

    @property
    def held_out(self) -> bool:
        """One context in 25 is for validation: no weight is trained on it, and no bank holds its replies."""
        return is_held_out(self.turns[-1])


def is_held_out(text: str) -> bool:
    return zlib.crc32(text.encode()) % 25 == 0


@cache
def starter_exchanges() -> tuple[Exchange, ...]:
    exchanges = []
    for path in sorted((ASSETS / "starter").glob("*/*.jsonl")):
        for line in path.read_text(encoding="utf-8").splitlines():
            replies = json.loads(line)
            turns = tuple(replies.pop("turns"))
            exchanges.append(Exchange(turns, {path.stem: replies["reply"]} if "reply" in replies else replies))
    return tuple(exchanges)


def starter_voices() -> list[str]:
    """The further voices, beyond the four built-in styles."""
    return sorted(path.stem for path in (ASSETS / "starter" / "voices").glob("*.jsonl"))


def starter_sentences(style: str) -> list[str]:
    return [e.replies[style] for e in starter_exchanges() if style in e.replies and not e.held_out]


def starter_sentences_outside(style: str) -> list[str]:
    return [text for exchange in starter_exchanges() for name, text in exchange.replies.items() if name != style]
