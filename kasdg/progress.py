"""Progress and notices. They go to stderr, so that stdout holds results alone."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def notify(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def in_chunks(items: Sequence[T], size: int, label: str) -> Iterator[Sequence[T]]:
    """Yield `items` a chunk at a time, with a progress bar if that takes over a second."""
    if len(items) <= size:
        yield from [items] if items else []
        return
    with tqdm(total=len(items), desc=label, delay=1, leave=False, mininterval=0.5) as bar:
        for start in range(0, len(items), size):
            chunk = items[start : start + size]
            yield chunk
            bar.update(len(chunk))
