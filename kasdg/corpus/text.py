"""Bytes to text, and text to words."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from kasdg.errors import KasdgError

WORD = re.compile(r"[\w']+")


def read_text(path: Path) -> str:
    """The text of a file in any common encoding, gzipped or not."""
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise KasdgError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    match = from_bytes(data).best()
    if match is None:
        raise KasdgError(f"{path} is a binary file, not text.")
    return str(match)


def words(text: str) -> list[str]:
    return WORD.findall(text.lower().replace("’", "'"))


def runs(items: Sequence[str], length: int) -> list[tuple[str, ...]]:
    """Every `length` items in a row."""
    return list(zip(*(items[start:] for start in range(length)), strict=False))
