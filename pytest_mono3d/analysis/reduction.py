"""Reduce many groups of values at once, and put an interval on a difference."""

from collections.abc import Collection

import numpy as np

from ..data.boxes import Array

_QUANTILES = {"median": 0.5, "p90": 0.9}
_MIN_CASES = {"mean": 8, "rate": 20}


def reduce_groups(values: Array, sizes: Array, statistics: Collection[str]) -> dict[str, Array]:
    """Each statistic of each run of `values`, without its NaNs; NaN for an empty run.

    "count" is the run's sum, as for flags, and "size" its number of values.
    A run's result does not depend on the runs beside it. `values` is reordered.
    """
    if np.isnan(values.sum()):
        missing = np.isnan(values)
        gaps = np.searchsorted(np.flatnonzero(missing), np.cumsum(sizes))
        values, sizes = values[~missing], sizes - np.diff(gaps, prepend=0)
    filled = np.flatnonzero(sizes)
    size = sizes[filled]
    start = np.cumsum(size) - size
    total = np.add.reduceat(values, start)
    found = {"size": size, "count": total, "mean": total / size, "rate": total / size}
    if "std" in statistics:
        deviation = values - np.repeat(found["mean"], size)
        found["std"] = np.sqrt(np.add.reduceat(np.square(deviation, out=deviation), start) / size)
    if _QUANTILES.keys() & statistics:
        for first, count in zip(start.tolist(), size.tolist(), strict=True):
            values[first : first + count].sort()
        for name, share in _QUANTILES.items():
            below, weight = np.divmod((size - 1) * share, 1)
            low = start + below.astype(np.intp)
            high = np.minimum(low + 1, start + size - 1)
            found[name] = values[low] + (values[high] - values[low]) * weight
    results = {}
    for name in statistics:
        results[name] = np.full(len(sizes), 0.0 if name in ("size", "count") else np.nan)
        results[name][filled] = found[name]
    return results


def jackknife_error(
    ratio1: tuple[Array, Array], ratio2: tuple[Array, Array], statistic: str
) -> tuple[float, int] | None:
    """The standard error of the difference of two ratios, and its degrees of freedom.

    A ratio is a numerator and a denominator per case. The case is the unit, because the frames of
    one clip are not independent. None where there are too few cases to tell.
    """
    present = (ratio1[1] > 0) | (ratio2[1] > 0)
    cases = int(np.count_nonzero(present))
    if cases < _MIN_CASES[statistic]:
        return None
    without = []
    for top, bottom in (ratio1, ratio2):
        rest = bottom.sum() - bottom[present]
        if not rest.all():
            return None
        without.append((top.sum() - top[present]) / rest)
    change = without[1] - without[0]
    error = float(np.sqrt((cases - 1) / cases * np.square(change - change.mean()).sum()))
    # Equal changes in every case leave only rounding noise.
    if statistic == "rate" and error < 1e-12:
        return None
    return error, cases - 1


def interval(diff: float, error: tuple[float, int], level: float) -> tuple[float, float]:
    standard_error, freedom = error
    if not standard_error:
        return diff, diff
    from scipy.special import stdtrit

    margin = float(stdtrit(freedom, (1 + level) / 2)) * standard_error
    return diff - margin, diff + margin
