"""What happens to a difference when the two models trade places in some of the clips.

If the models are equally good, each such trade is as likely as what was seen. That holds however
few and unequal the clips are, so it gives both a test and an interval.
"""

from functools import cache

import numpy as np

from ..data.boxes import Array
from ..data.identity import mixed

#: Cases are dealt into this many blocks, which keeps the work the same for any test set.
BLOCKS = 64
MIN_CLIPS_FOR_INTERVAL = 8

_DRAWS = 2048
#: Rarer chances than this are bounded, as the draws are too few to count them.
_COUNTABLE = 0.005
_HALVINGS = 20


@cache
def _halves() -> Array:
    """(draws, BLOCKS) of 0 and 1: random halves, the same everywhere, each with its other half."""
    bits = mixed(np.arange(1, _DRAWS // 2 + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    chosen = (bits[:, None] >> np.arange(BLOCKS, dtype=np.uint64)) & np.uint64(1)
    return np.concatenate([chosen, np.uint64(1) - chosen]).astype(np.float64)


def is_consistent(worse_by_block: Array, budgets: Array) -> Array:
    """(n,): whether under a share `budgets` of all trades are as bad as these (n, BLOCKS) changes.

    A trade is as bad exactly if the traded blocks' changes sum to at most zero. So making any
    block worse can only turn False into True.
    """
    # Each block that is worse at most halves the bound, so most slices of a search need none.
    rows = np.flatnonzero(0.5 ** np.count_nonzero(worse_by_block > 0, axis=1) <= 2 * budgets)
    consistent = np.zeros(len(budgets), bool)
    consistent[rows] = _log_chance_bound(worse_by_block[rows]) <= np.log(budgets[rows])
    for row in np.flatnonzero(~consistent & (budgets >= _COUNTABLE)).tolist():
        as_bad = np.count_nonzero(np.einsum("db,b->d", _halves(), worse_by_block[row]) <= 0)
        consistent[row] = (as_bad + 1) / (_DRAWS + 1) <= budgets[row]
    return consistent


def half_sample_changes(change: Array, weight: Array) -> Array | None:
    """The change of a ratio on random halves of the cases, less that on all; None for too few.

    `change` and `weight` are (cases,), and the change on all is the ratio of their sums.
    """
    present = np.flatnonzero((weight > 0) | (change != 0))
    if np.count_nonzero(weight > 0) < MIN_CLIPS_FOR_INTERVAL:
        return None
    block = np.arange(len(present)) % BLOCKS
    top, bottom = (
        np.einsum("db,b->d", _halves(), np.bincount(block, values[present], BLOCKS))
        for values in (change, weight)
    )
    deviations: Array = top[bottom > 0] / bottom[bottom > 0] - change.sum() / weight.sum()
    return deviations


def _log_chance_bound(worse: Array) -> Array:
    """Chernoff's bound: the least over t > 0 of the sum of log((1 + exp(-t * worse)) / 2)."""
    worse = worse / np.abs(worse).max(axis=1, keepdims=True, initial=1e-300)
    low, high = np.full((len(worse), 1), -8.0), np.full((len(worse), 1), 16.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        slope = (worse * (np.tanh(np.exp(middle) * worse / 2) - 1)).sum(axis=1, keepdims=True)
        low, high = np.where(slope <= 0, middle, low), np.where(slope <= 0, high, middle)
    bound: Array = (np.logaddexp(0, -np.exp(low) * worse) - np.log(2)).sum(axis=1)
    return bound
