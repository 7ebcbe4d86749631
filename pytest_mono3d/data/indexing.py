"""Index arithmetic that the vectorised steps share."""

from collections.abc import Iterator

import numpy as np

from .boxes import Array


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges [start, start + length), one after another."""
    ends = np.cumsum(lengths)
    result: Array = np.repeat(starts - ends + lengths, lengths)
    result += np.arange(len(result))
    return result


def batches(sizes: Array, budget: int) -> Iterator[slice]:
    """Cut items into runs whose sizes sum to at most `budget`, or of one item. At least one run."""
    ends = np.cumsum(sizes)
    start = 0
    while True:
        used = ends[start - 1] if start else 0
        stop = max(int(np.searchsorted(ends, used + budget, "right")), start + 1)
        yield slice(start, stop)
        if stop >= len(sizes):
            return
        start = stop


def run_starts(keys: Array) -> Array:
    """True where a run of equal keys begins."""
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    return first


def place_in_run(first: Array) -> Array:
    """Each item's place in its run, from 0, given where the runs begin."""
    index = np.arange(len(first))
    result: Array = index - np.maximum.accumulate(index * first)
    return result


def dense_rank(values: Array) -> Array:
    """Integers from 0 that sort as `values` do, ties included."""
    order = np.argsort(values)
    rank = np.empty(len(values), np.int64)
    rank[order] = np.cumsum(run_starts(values[order])) - 1
    return rank


def stable_order(keys: Array) -> Array:
    """A stable argsort of integers that fit 32 bits, at the speed of a plain sort."""
    packed = np.left_shift(keys, 32, dtype=np.int64, casting="unsafe")
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    packed &= 0xFFFFFFFF
    return packed


def order_by(*keys: Array) -> Array:
    """As `lexsort` with the keys reversed, and about twice as fast."""
    last, *others = (key if _fits_32_bits(key) else dense_rank(key) for key in reversed(keys))
    order = stable_order(last)
    for key in others:
        order = order.take(stable_order(key.take(order)))
    return order


def _fits_32_bits(key: Array) -> bool:
    return key.dtype.kind == "i" and bool(np.abs(key).max(initial=0) < 2**31)
