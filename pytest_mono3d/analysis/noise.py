"""How one model's loss spreads by chance, as the baseline shows it. `cells` explains the terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.boxes import Array
from ..data.indexing import run_starts
from .cells import Cells
from .subjects import Tally

#: A stratum's spread is drawn towards that of all strata, as if by this many more units.
_POOLED_UNITS = 2.0
#: The models are taken to be independent, as if this many of the largest units had shown it.
_INDEPENDENT_UNITS = 3.0
#: Where tracks weigh about the same, the longest counts as this many observations.
_MOST_PER_TRACK = 6


class Sums:
    """A tally's sums for each cell. `cell` is each subject's."""

    def __init__(self, tally: Tally, cell: Array, n_cells: int) -> None:
        values, weights = tally.values.astype(np.float64, copy=False), tally.weights
        if tally.subjects.table.shared_frames is not None or np.isnan(values.sum()):
            usable = tally.subjects.shared & ~np.isnan(values)
            cell, values = cell[usable], values[usable]
            weights = None if weights is None else weights[usable]
        self._values, self._weights, self._cell = values, weights, cell.astype(np.intp, copy=False)
        self.loss, self.weight = (
            np.bincount(self._cell, w, n_cells).astype(np.float64) for w in (values, weights)
        )

    @cached_property
    def squares(self) -> Array:
        squares = np.square(self._values)
        squares = squares if self._weights is None else ratio(squares, self._weights)
        return np.bincount(self._cell, squares, len(self.loss))


@dataclass(frozen=True)
class Noise:
    """For each cell, from its stratum: how one model's loss spreads."""

    #: The standard deviation that it adds to its unit's loss.
    lasting: Array
    #: The variance that it would have if its observations were independent.
    fleeting: Array
    #: What it adds to the size of a bad unit's loss.
    tail: Array
    #: From 0 for the same model to 1 for an independent one.
    independence: Array
    #: The same, where tracks weigh about the same. Short ones owe more to a model's own luck.
    levelled_independence: Array
    #: One over the number of units that its spread was in effect measured on.
    doubt: Array
    #: The correlation between two units of one clip.
    within_clips: float
    #: For events, which have no weights: the variance and the size of one more.
    event: tuple[float, float]


def noise_of(cells: Cells, old: Sums, new: Sums) -> Noise:
    stratum, n_strata = cells.stratum, int(cells.stratum.max(initial=0)) + 1
    total_weight = np.bincount(stratum, old.weight, n_strata)
    level = ratio(np.bincount(stratum, old.loss, n_strata), total_weight)
    excess = old.loss - level[stratum] * old.weight
    change = new.loss - level[stratum] * new.weight - excess

    pieces = np.flatnonzero(run_starts(cells.piece))
    off, size, moved = (np.add.reduceat(values, pieces) for values in (excess, old.weight, change))

    def by_stratum(values: Array) -> Array:
        return np.bincount(stratum[pieces], values, n_strata)

    squares, exposure, cubes = off**2, by_stratum(size**2), np.maximum(off, 0) ** 3
    n_units = ratio(exposure**2, by_stratum(size**4))

    def pooled(sums: Array, over: Array) -> Array:
        overall = ratio(sums.sum(), over.sum())
        result: Array = (n_units * ratio(sums, over) + _POOLED_UNITS * overall) / (
            n_units + _POOLED_UNITS
        )
        return result

    variance = pooled(by_stratum(squares), exposure)
    skew = ratio(pooled(by_stratum(ratio(cubes, size)), exposure), variance)
    within = np.maximum(np.bincount(stratum, old.squares, n_strata) - level**2 * total_weight, 0)

    def independence(factor: Array | float) -> Array:
        gains, spreads = (factor * np.minimum(moved, 0)) ** 2, (factor * off) ** 2
        prior = _INDEPENDENT_UNITS * float(ratio((spreads**2).sum(), spreads.sum()))
        overall = (gains.sum() + prior) / (spreads.sum() + prior) if prior else 1.0
        own: Array = np.clip(ratio(by_stratum(gains), by_stratum(spreads)), min(overall, 1), 1)
        return own.take(stratum)

    # Or a few far tracks, whose errors in metres are large, would outweigh all near ones.
    in_own_units = ratio(np.ones(len(pieces)), np.sqrt(variance)[stratum[pieces]])
    event = (0.0, 0.0)
    if off.any() and not old.weight.any():
        event = squares.sum() / np.count_nonzero(off), cubes.sum() / squares.sum()
    lasting = np.sqrt(variance)[stratum] * old.weight
    # For normal errors, the fourth moment is three times the square of the second.
    doubt = ratio(by_stratum(squares**2), 3 * by_stratum(squares) ** 2)
    return Noise(
        lasting,
        pooled(within, total_weight)[stratum] * old.weight,
        skew[stratum] * old.weight,
        independence(1.0),
        independence(levelling(size) * in_own_units),
        doubt[stratum],
        _correlation_within_clips(cells, excess, lasting),
        event,
    )


def levelling(weight: Array) -> Array:
    """The factor for a unit's loss that makes long and short tracks weigh about the same."""
    factor: Array = _MOST_PER_TRACK / (weight + _MOST_PER_TRACK - 1)
    return factor


def _correlation_within_clips(cells: Cells, excess: Array, lasting: Array) -> float:
    def between_units(values: Array) -> Array:
        by_clip, by_unit = (np.bincount(group, values) for group in (cells.case, cells.unit))
        return np.asarray(np.square(by_clip).sum() - np.square(by_unit).sum())

    return float(np.clip(ratio(between_units(excess), between_units(lasting)), 0, 1))


def ratio(top: Array | float, bottom: Array | float) -> Array:
    """Zero where the bottom is."""
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))
