"""What a reader is asked for, and what it hands back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

_LISTED = 12


class Kind(Enum):
    PROSE = auto()  # paragraphs: headings are dropped, and speech is preferred in fiction
    MESSAGES = auto()  # chat messages, cells and subtitles: split, with contact details left out
    LINES = auto()  # a sentence each already: kept as they are


@dataclass(frozen=True)
class Choice:
    speaker: str | None = None
    column: str | None = None


@dataclass(frozen=True)
class Extract:
    passages: Sequence[str]
    kind: Kind
    by_speaker: bool = False  # the file names its speakers, so a choice of one took effect
    by_column: bool = False


def listing(names: Iterable[str]) -> str:
    """Names for an error message."""
    shown = [repr(name[:40]) for name in names]
    return ", ".join(shown[:_LISTED]) + (f" and {len(shown) - _LISTED} more" if len(shown) > _LISTED else "")
