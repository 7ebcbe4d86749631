"""Reduce tallies on many slices at once. A report and a gate get the same bits."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from ..data.boxes import Array
from ..data.indexing import batches
from .slices import Slice
from .subjects import Subjects, Tally

#: A "rate" is the mean of zeros and ones, and a "count" their sum. "per_frame" is the sum over the
#: slice's frames, and "other" is no reduction of a tally.
Statistic = Literal[
    "mean", "median", "std", "p90", "p99", "max", "rate", "count", "per_frame", "other"
]

QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}
_VALUES_AT_ONCE = 1 << 16
#: Fewer values are sorted sooner than their quantiles are picked out one by one.
_WORTH_PARTITIONING = 5000


class Reduced(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def statistic(self) -> Statistic: ...
    @property
    def quantity(self) -> str: ...


class _Run(NamedTuple):
    """Small selections put together, so that each step of a reduction has enough to do."""

    slices: slice
    sizes: Array  # (slices,)
    places: Array | None  # (sum of sizes,) in the subjects; None for all of them


def reduce_tallies[M: Reduced](
    tally_of: Callable[[M], Tally], metrics: Sequence[M], slices: Sequence[Slice]
) -> list[dict[str, float | None]]:
    figures: list[dict[str, float | None]] = [{m.name: None for m in metrics} for _ in slices]
    by_quantity: dict[str, list[M]] = {}
    for metric in metrics:
        by_quantity.setdefault(metric.quantity or metric.name, []).append(metric)
    subjects, runs = None, list[_Run]()
    for wanted in by_quantity.values() if slices else ():
        tally = tally_of(wanted[0])
        if tally.subjects is not subjects:
            subjects = tally.subjects
            runs.clear()
            runs = _in_runs(slices, subjects)
        for run in runs:
            reduced = _reduced(tally, slices, {metric.statistic for metric in wanted}, run)
            for metric in wanted:
                kind = int if metric.statistic == "count" else float
                values = reduced[metric.statistic].tolist()
                for row, value in zip(figures[run.slices], values, strict=True):
                    if value == value:
                        row[metric.name] = kind(value + 0.0)
    return figures


def _reduced(
    tally: Tally, slices: Sequence[Slice], statistics: Collection[str], run: _Run
) -> dict[str, Array]:
    if run.places is None:
        values = tally.values.astype(np.float64, copy=not QUANTILES.keys().isdisjoint(statistics))
    else:
        values = tally.values.take(run.places).astype(np.float64, copy=False)
    reduced = reduce_groups(values, run.sizes, statistics)
    if "per_frame" in statistics:
        frames = np.array([where.n_frames(tally.subjects.table) for where in slices[run.slices]])
        reduced["per_frame"] /= np.where(frames, frames, np.nan)
    return reduced


def sums_by_case(tally: Tally, metric: Reduced | None, where: Slice) -> tuple[Array, Array]:
    """(cases,) each: the sum of the values in the slice, and what that sum is to be divided by."""
    subjects = tally.subjects
    bounds = subjects.case_bounds
    if not where.is_all_of(subjects):
        bounds = np.searchsorted(where.select(subjects), bounds)
    values, sizes = where.take(tally.values, subjects), np.diff(bounds)
    reduced = reduce_groups(values.astype(np.float64, copy=False), sizes, ["count", "size"])
    if tally.weights is not None:
        weights = reduce_groups(where.take(tally.weights, subjects), sizes, ["count"])
        return reduced["count"], weights["count"]
    if metric and metric.statistic == "per_frame":
        frames, cases = np.zeros(len(sizes)), where.cases(subjects.table)
        frames[cases] = subjects.table.frames_by_case()[cases]
        return reduced["count"], frames
    return reduced["count"], reduced["size"]


def reduce_groups(values: Array, sizes: Array, statistics: Collection[str]) -> dict[str, Array]:
    """Each statistic of each run of `values`, without its NaNs; NaN for an empty run.

    "size" is a run's number of values. A run's result does not depend on the runs beside it.
    For a quantile, `values` is reordered.
    """
    filled = np.flatnonzero(sizes)
    size = sizes[filled]
    start = np.cumsum(size) - size
    total = np.add.reduceat(values, start)
    if np.isnan(total).any():
        missing = np.isnan(values)
        gaps = np.searchsorted(np.flatnonzero(missing), np.cumsum(sizes))
        return reduce_groups(values[~missing], sizes - np.diff(gaps, prepend=0), statistics)
    mean = total / size
    found = {"size": size, "count": total, "per_frame": total, "mean": mean, "rate": mean}
    if "std" in statistics:
        deviation = values - (mean if len(mean) == 1 else np.repeat(mean, size))
        found["std"] = np.sqrt(np.add.reduceat(np.square(deviation, out=deviation), start) / size)
    if names := [name for name in QUANTILES if name in statistics]:
        below, weight = np.divmod(np.outer(size - 1, [QUANTILES[name] for name in names]), 1)
        ranks = below.astype(np.intp)
        for first, count, own in zip(start.tolist(), size.tolist(), ranks.tolist(), strict=True):
            _put_in_place(values[first : first + count], own)
        low = values[start[:, None] + ranks]
        high = values[start[:, None] + np.minimum(ranks + 1, size[:, None] - 1)]
        found |= zip(names, (low + (high - low) * weight).T, strict=True)
    results = {}
    for name in statistics:
        results[name] = np.full(
            len(sizes), 0.0 if name in ("size", "count", "per_frame") else np.nan
        )
        results[name][filled] = found[name]
    return results


def _put_in_place(values: Array, ranks: Sequence[int]) -> None:
    """Put the values of these rising ranks, and of the next rank of each, where a sort would."""
    done = 0
    for rank in ranks:
        rest = values[done:]
        if len(rest) < _WORTH_PARTITIONING or rank < done:
            rest.sort()
            return
        rest.partition(rank - done)
        if (done := rank + 1) < len(values):
            least = done + int(values[done:].argmin())
            values[done], values[least] = values[least], values[done]
            done += 1


def _in_runs(slices: Sequence[Slice], subjects: Subjects) -> list[_Run]:
    selections = [None if w.is_all_of(subjects) else w.select(subjects) for w in slices]
    sizes = np.array([len(subjects if places is None else places) for places in selections])
    runs = []
    for run in batches(sizes, _VALUES_AT_ONCE):
        own = selections[run]
        if len(own) > 1:
            own = [np.concatenate([np.arange(len(subjects)) if p is None else p for p in own])]
        runs.append(_Run(run, sizes[run], own[0]))
    return runs
