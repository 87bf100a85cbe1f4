"""Bytes to text, and text to words."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from kasdg.corpus.files import MAX_BYTES, File, load
from kasdg.errors import KasdgError

WORD = re.compile(r"[\w']+")
UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"  # Chinese and Japanese

_UNIT = re.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_SPACE = re.compile(r"[^\S\u3000]{2,}|[^\S \u3000]")
_LOOSE = re.compile(r" (?=(?:n't|'(?:s|m|re|ve|ll|d))\b|[.,!?;:]+(?: |$))")
_INVISIBLE = re.compile(
    r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"  # terminal colours and controls
    r"\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ud800-\udfff\ufeff\ufffe]"
)


def read_text(path: Path) -> str:
    """The text of a file in any common encoding, gzipped or not, with its lines ended by LF."""
    return decode(load(path))


def decode(file: File) -> str:
    from chardet import detect

    encoding = detect(file.data, max_bytes=MAX_BYTES)["encoding"]  # the first accent may be on the last page
    if encoding is None or "\0" in (text := file.data.decode(encoding, errors="replace")):
        raise KasdgError(f"{file.name} is a binary file, not text.")
    return unify_newlines(text)


def unify_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def tidy(text: str) -> str:
    """`text` on one line, with single spaces, composed accents and no control characters."""
    if not text.isprintable() or "  " in text:
        text = _SPACE.sub(" ", _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text.strip())


def detokenize(text: str) -> str:
    """Treebank-tokenised text, as the papers' files have it, spaced as a person would type it."""
    return _LOOSE.sub("", text).strip()


def label(name: str) -> str:
    """The form in which the names of columns and speakers are compared."""
    return tidy(name).casefold()


def word_count(text: str) -> int:
    """Two Chinese or Japanese characters count as a word."""
    return len(text.split() if text.isascii() else _UNIT.findall(text))


def words(text: str) -> list[str]:
    return WORD.findall(text.lower().replace("’", "'"))


def runs(items: Sequence[str], length: int) -> list[tuple[str, ...]]:
    """Every `length` items in a row."""
    return list(zip(*(items[start:] for start in range(length)), strict=False))
