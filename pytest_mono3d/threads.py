"""Large array steps release Python's lock, so a second thread nearly halves their time."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_FEWEST_ITEMS = 4


def on_two_cores(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of each item, in order. Each should take a millisecond or more."""
    if len(items) < _FEWEST_ITEMS:
        return list(map(function, items))
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(function, items))
