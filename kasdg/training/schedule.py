"""Length buckets, and the order in which they are visited."""

import random
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def bucket(items: Iterable[T], cost: Callable[[T], int], budget: int) -> list[list[T]]:
    """Cut `items`, already sorted by length, into batches that cost at most `budget` (or hold one item)."""
    batches: list[list[T]] = []
    spent = 0
    for item in items:
        if not batches or spent + cost(item) > budget:
            batches.append([])
            spent = 0
        batches[-1].append(item)
        spent += cost(item)
    return batches


def visit(step: int, count: int, seed: int) -> int:
    """Which of `count` batches a step takes: each once an epoch, in a fresh order."""
    epoch, position = divmod(step, count)
    return random.Random(f"{seed}/epoch {epoch}").sample(range(count), count)[position]
