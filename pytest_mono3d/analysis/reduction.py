"""Reduce tallies on many slices at once. A report and a gate get the same bits."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Literal, NamedTuple, Protocol, TypeVar

import numpy as np

from ..data.boxes import Array
from ..data.indexing import batches
from ..threads import on_two_cores
from .slices import Slice
from .subjects import Tally

#: A "rate" is the mean of zeros and ones, and a "count" their sum. "per_frame" is the sum over the
#: slice's frames, and "other" is no reduction of a tally.
Statistic = Literal[
    "mean", "median", "std", "p90", "p99", "max", "rate", "count", "per_frame", "other"
]

QUANTILES = {"median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0}
_VALUES_AT_ONCE = 1 << 16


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
    places: Array  # (sum of sizes,) in the subjects


M = TypeVar("M", bound=Reduced)


def reduce_tallies(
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
            runs = _in_runs([where.select(subjects) for where in slices])
        reduce = partial(_reduced, tally, slices, {metric.statistic for metric in wanted})
        for run, reduced in zip(runs, on_two_cores(reduce, runs), strict=True):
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
    values = tally.values.take(run.places).astype(np.float64, copy=False)
    reduced = reduce_groups(values, run.sizes, statistics)
    if "per_frame" in statistics:
        frames = np.array([where.n_frames(tally.subjects.table) for where in slices[run.slices]])
        reduced["per_frame"] /= np.where(frames, frames, np.nan)
    return reduced


def sums_by_case(tally: Tally, metric: Reduced | None, where: Slice) -> tuple[Array, Array]:
    """(cases,) each: the sum of the values in the slice, and what that sum is to be divided by."""
    subjects = tally.subjects
    places = where.select(subjects)
    sizes = np.diff(np.searchsorted(places, subjects.case_bounds))
    reduced = reduce_groups(tally.values.take(places).astype(np.float64), sizes, ["count", "size"])
    if tally.weights is not None:
        return reduced["count"], reduce_groups(tally.weights.take(places), sizes, ["count"])[
            "count"
        ]
    if metric and metric.statistic == "per_frame":
        frames, cases = np.zeros(len(sizes)), where.cases(subjects.table)
        frames[cases] = subjects.table.frames_by_case()[cases]
        return reduced["count"], frames
    return reduced["count"], reduced["size"]


def reduce_groups(values: Array, sizes: Array, statistics: Collection[str]) -> dict[str, Array]:
    """Each statistic of each run of `values`, without its NaNs; NaN for an empty run.

    "size" is a run's number of values. A run's result does not depend on the runs beside it.
    `values` is reordered.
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
        deviation = values - np.repeat(mean, size)
        found["std"] = np.sqrt(np.add.reduceat(np.square(deviation, out=deviation), start) / size)
    if QUANTILES.keys() & statistics:
        for first, count in zip(start.tolist(), size.tolist(), strict=True):
            values[first : first + count].sort()
        for name in QUANTILES.keys() & statistics:
            below, weight = np.divmod((size - 1) * QUANTILES[name], 1)
            low = start + below.astype(np.intp)
            high = np.minimum(low + 1, start + size - 1)
            found[name] = values[low] + (values[high] - values[low]) * weight
    results = {}
    for name in statistics:
        results[name] = np.full(
            len(sizes), 0.0 if name in ("size", "count", "per_frame") else np.nan
        )
        results[name][filled] = found[name]
    return results


def _in_runs(selections: list[Array]) -> list[_Run]:
    sizes = np.array([len(places) for places in selections])
    return [
        _Run(run, sizes[run], own[0] if len(own) == 1 else np.concatenate(own))
        for run in batches(sizes, _VALUES_AT_ONCE)
        for own in [selections[run]]
    ]
