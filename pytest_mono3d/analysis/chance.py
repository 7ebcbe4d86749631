"""Whether an equally good model could well have lost as much on a slice.

A loss is beyond chance if it is *consistent* over the clips (see `swaps`), or if it is *gross*:
far more than two equal models would differ by. The yardstick for that comes from the baseline's
spread and from where the candidate is *better*. Neither grows when the candidate gets worse, so
more or larger mistakes never excuse a loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from ..data.boxes import Array
from ..data.indexing import run_starts
from .cells import Cells, Membership, membership
from .measure import Evidence
from .slices import Slice
from .subjects import Tally
from .swaps import is_consistent

#: The gross test rests on an approximation, so it never fires under this many standard errors.
_MIN_SIGMAS = 3.0
#: A stratum's spread is drawn towards that of all strata, as if by this many more units.
_POOLED_UNITS = 2.0
#: The models are taken to be independent, as if this many of the largest units had shown it.
_INDEPENDENT_UNITS = 3.0
_MOST_WIDENING = 1.6
#: Every part of the yardstick is an estimate, and a search finds the slices where it is too short.
_CAUTION = 1.15
#: With fewer observations in the whole test set, nothing shows that chance could cause a breach.
_MIN_OBSERVATIONS = 10


@dataclass(frozen=True)
class Assessment:
    """A value for each slice."""

    beyond_chance: Array
    #: The loss in excess of the baseline's, over the least that is gross.
    strength: Array
    #: (2, slices): the sum of the losses, and of their weights, for the baseline and the candidate.
    losses: Array
    weights: Array


@dataclass(frozen=True)
class _Sums:
    """A value for each cell."""

    loss: Array
    weight: Array
    squares: Array


@dataclass(frozen=True)
class _Noise:
    """For each cell, from its stratum: how one model's loss spreads."""

    #: The standard deviation that it adds to its unit's loss.
    lasting: Array
    #: The variance that it would have if its observations were independent.
    fleeting: Array
    #: What it adds to the size of a bad unit's loss.
    tail: Array
    #: From 0 for the same model to 1 for an independent one.
    independence: Array
    #: One over the number of units that its spread was in effect measured on.
    doubt: Array
    #: The correlation between two units of one clip.
    within_clips: float
    #: For events, which have no weights: the variance and the size of one more.
    event: tuple[float, float]


def assess(evidence: Evidence, slices: Sequence[Slice], budgets: Array) -> Assessment:
    """`budgets` is each slice's allowed chance of a false alarm."""
    pairs, old_cell, new_cell = membership(evidence.old.subjects, evidence.new.subjects, slices)
    old = _sums(evidence.old, old_cell, len(pairs.cells))
    new = _sums(evidence.new, new_cell, len(pairs.cells))
    by_clip = [
        np.add.reduceat(values.take(pairs.cell), pairs.clips)
        for values in (old.loss, new.loss, old.weight, new.weight)
    ]
    old_loss, new_loss, old_weight, new_weight = (pairs.by_slice(v, pairs.clips) for v in by_clip)
    level = _ratio(old_loss, old_weight)
    clip_level = level[pairs.slice[pairs.clips]]
    worse_by_clip = by_clip[1] - by_clip[0] - clip_level * (by_clip[3] - by_clip[2])
    worse = pairs.by_slice(worse_by_clip, pairs.clips)

    is_events = not old.weight.any()
    # Each test gets half of the budget.
    sigmas = {b: max(-NormalDist().inv_cdf(b / 2), _MIN_SIGMAS) for b in set(budgets.tolist())}
    between_clips = pairs.by_slice(np.square(by_clip[0] - clip_level * by_clip[2]), pairs.clips)
    noise = _noise(pairs.cells, old, new)
    if evidence.is_signed:
        # A chance shift of a few long clips hides the gains that would show the models to differ.
        noise = replace(noise, independence=np.sqrt(noise.independence))
    gross = _gross_loss(
        pairs,
        old,
        noise,
        level,
        np.zeros(len(slices)) if is_events else between_clips,
        _one_mistake(evidence, pairs, old, noise, old_weight),
        np.array([sigmas[budget] for budget in budgets.tolist()]),
    )
    gross *= _CAUTION
    if evidence.tips_by_track and old.loss.any():
        gross += _longest_unit(pairs, old) * min(2 * noise.independence.min(), 1)
    beyond = worse > gross
    open_rows = np.flatnonzero(~beyond & (worse > 0))
    beyond[open_rows] = is_consistent(
        pairs.by_block(worse_by_clip)[open_rows], budgets[open_rows] / 2
    )
    observations = evidence.old.subjects.table.length("labels") if is_events else old.weight.sum()
    if observations < _MIN_OBSERVATIONS:
        beyond = worse > 0
    return Assessment(
        beyond,
        worse / np.maximum(gross, 1e-12),
        np.stack([old_loss, new_loss]),
        np.stack([old_weight, new_weight]),
    )


def _sums(tally: Tally, cell: Array, n_cells: int) -> _Sums:
    values, weights = tally.values.astype(np.float64, copy=False), tally.weights
    if tally.subjects.table.shared_frames is not None or np.isnan(values.sum()):
        usable = tally.subjects.shared & ~np.isnan(values)
        cell, values, weights = (
            cell[usable],
            values[usable],
            None if weights is None else weights[usable],
        )
    cell = cell.astype(np.intp)
    loss, weight = (np.bincount(cell, w, n_cells).astype(np.float64) for w in (values, weights))
    squares = values * values if weights is None else _ratio(values * values, weights)
    return _Sums(loss, weight, np.bincount(cell, squares, n_cells))


def _noise(cells: Cells, old: _Sums, new: _Sums) -> _Noise:
    stratum, n_strata = cells.stratum, int(cells.stratum.max(initial=0)) + 1
    total_weight = np.bincount(stratum, old.weight, n_strata)
    level = _ratio(np.bincount(stratum, old.loss, n_strata), total_weight)
    excess = old.loss - level[stratum] * old.weight
    change = new.loss - level[stratum] * new.weight - excess

    pieces = np.flatnonzero(run_starts(cells.piece))
    off, size, moved = (np.add.reduceat(values, pieces) for values in (excess, old.weight, change))

    def by_stratum(values: Array) -> Array:
        return np.bincount(stratum[pieces], values, n_strata)

    squares, exposure, cubes = off**2, by_stratum(size**2), np.maximum(off, 0) ** 3
    n_units = _ratio(exposure**2, by_stratum(size**4))

    def pooled(sums: Array, over: Array) -> Array:
        overall = _ratio(sums.sum(), over.sum())
        result: Array = (n_units * _ratio(sums, over) + _POOLED_UNITS * overall) / (
            n_units + _POOLED_UNITS
        )
        return result

    variance = pooled(by_stratum(squares), exposure)
    skew = _ratio(pooled(by_stratum(_ratio(cubes, size)), exposure), variance)
    within = np.maximum(np.bincount(stratum, old.squares, n_strata) - level**2 * total_weight, 0)

    gains = np.minimum(moved, 0) ** 2
    prior = _INDEPENDENT_UNITS * float(_ratio((squares**2).sum(), squares.sum()))
    overall = (gains.sum() + prior) / (squares.sum() + prior) if prior else 1.0
    independence = np.clip(_ratio(by_stratum(gains), by_stratum(squares)), min(overall, 1), 1)
    event = (0.0, 0.0)
    if off.any() and not old.weight.any():
        event = squares.sum() / np.count_nonzero(off), cubes.sum() / squares.sum()
    lasting = np.sqrt(variance)[stratum] * old.weight
    # For normal errors, the fourth moment is three times the square of the second.
    doubt = _ratio(by_stratum(squares**2), 3 * by_stratum(squares) ** 2)
    return _Noise(
        lasting,
        pooled(within, total_weight)[stratum] * old.weight,
        skew[stratum] * old.weight,
        independence[stratum],
        doubt[stratum],
        _correlation_within_clips(cells, excess, lasting),
        event,
    )


def _correlation_within_clips(cells: Cells, excess: Array, lasting: Array) -> float:
    def between_units(values: Array) -> Array:
        by_clip, by_unit = (np.bincount(group, values) for group in (cells.case, cells.unit))
        return np.asarray(np.square(by_clip).sum() - np.square(by_unit).sum())

    return float(np.clip(_ratio(between_units(excess), between_units(lasting)), 0, 1))


def _gross_loss(
    pairs: Membership,
    old: _Sums,
    noise: _Noise,
    level: Array,
    between_clips: Array,
    one_mistake: Array,
    sigmas: Array,
) -> Array:
    """(slices,): a quantile of the difference of two equal models, with a term for its skew."""

    def by_unit(values: Array) -> Array:
        return np.add.reduceat(values.take(pairs.cell), pairs.units)

    def total(values: Array) -> Array:
        return pairs.by_slice(values, pairs.units)

    off = by_unit(old.loss) - level[pairs.slice[pairs.units]] * by_unit(old.weight)
    expected = by_unit(noise.lasting) ** 2
    of_clips = pairs.by_slice(
        np.add.reduceat(noise.lasting.take(pairs.cell), pairs.clips) ** 2, pairs.clips
    )
    modelled = total(expected) + noise.within_clips * (of_clips - total(expected))
    estimates = [total(off**2), between_clips, modelled, total(by_unit(noise.fleeting))]
    variance = np.max(estimates, axis=0) + noise.event[0]
    tail = _ratio(total(expected * by_unit(noise.tail)), total(expected)) + noise.event[1]
    # Weighted by the baseline alone, so that the candidate's further mistakes cannot raise them.
    spread = noise.lasting if old.weight.any() else np.abs(old.loss)
    mass = total(by_unit(spread))
    independence, doubt = (
        _ratio(total(by_unit(spread * v)), mass) for v in (noise.independence, noise.doubt)
    )
    # Like Student's t: a spread that rests on few units may well be too small.
    widening = np.minimum(1 + (sigmas**2 + 1) / 4 * doubt, _MOST_WIDENING)
    independence = np.where(mass > 0, independence, noise.independence.min(initial=1)) * widening**2
    margin = np.sqrt(2 * independence * variance + one_mistake**2)
    gross: Array = sigmas * margin + (sigmas**2 - 1) / 6 * np.maximum(
        np.sqrt(independence) * tail, one_mistake
    )
    return gross


def _one_mistake(
    evidence: Evidence, pairs: Membership, old: _Sums, noise: _Noise, weight: Array
) -> Array:
    """(slices,): the floor for small slices. It is one object for a count, or one usual error."""
    if evidence.step is not None:
        return np.full(pairs.n_slices, evidence.step)
    own, usual = (pairs.by_slice(v.take(pairs.cell)) for v in (old.squares, noise.fleeting))
    return np.sqrt(_ratio(np.maximum(own, usual), weight))


def _longest_unit(pairs: Membership, old: _Sums) -> Array:
    """(slices,): the most observations that one unit has in each."""
    longest = np.zeros(pairs.n_slices)
    sizes = np.add.reduceat(old.weight.take(pairs.cell), pairs.units)
    np.maximum.at(longest, pairs.slice[pairs.units], sizes)
    return longest


def _ratio(top: Array, bottom: Array) -> Array:
    """Zero where the bottom is."""
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))
