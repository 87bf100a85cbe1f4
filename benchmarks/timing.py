"""What the speed benchmarks share."""

import resource
import statistics
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

T = TypeVar("T")


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def mean_seconds(work: Callable[[T], object], items: Iterable[T]) -> float:
    return statistics.mean(seconds(partial(work, item)) for item in items)


def in_turns(ours: Callable[[T], object], theirs: Callable[[T], object], items: Iterable[T]) -> tuple[float, float]:
    """The mean seconds of each. They alternate, so that a machine's drift falls on both; the first item warms up."""
    _, *pairs = [(seconds(partial(ours, item)), seconds(partial(theirs, item))) for item in items]
    return statistics.mean(own for own, _ in pairs), statistics.mean(other for _, other in pairs)


def row(what: str, ours: float, baseline: str, theirs: float) -> None:
    print(f"{what}: {ours:.4g} s; {baseline}: {theirs:.4g} s; {theirs / ours:.2f}x", flush=True)


def print_peak_memory(doing: str) -> None:
    print(f"Peak memory {doing}: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB", flush=True)
