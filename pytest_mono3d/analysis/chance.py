"""Whether an equally good model could well have lost as much on a slice.

A loss is beyond chance if it is *consistent* over the clips (see `swaps`), or if it is *gross*:
far more than two equal models would differ by. The yardstick for that comes from the baseline's
spread and from where the candidate is *better*. Neither grows when the candidate gets worse, so
more or larger mistakes never excuse a loss.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
lazy from statistics import NormalDist

import numpy as np

from ..data.boxes import Array
from ..data.indexing import run_starts, spans
from .cells import Membership, membership
from .measure import Evidence
from .noise import Noise, Sums, levelling, noise_of, ratio
from .slices import Slice
from .swaps import is_consistent

#: The gross test rests on an approximation, so it never fires under this many standard errors.
_MIN_SIGMAS = 3.0
_MOST_WIDENING = 1.6
#: Every part of the yardstick is an estimate, and a search finds the slices where it is too short.
#: So it is stretched, and by a little more for each standard error past the least.
_CAUTION, _FURTHER_CAUTION = 1.15, 0.05
#: A few clips can never be consistent enough alone. So a loss also counts if it is consistent at
#: this many times the budget, and at the same time this share of what is gross.
_NEARLY_CONSISTENT, _LOOSEST, _NEARLY_GROSS = 500, 0.0045, 0.75
#: With fewer observations in the whole test set, nothing shows that chance could cause a breach.
_MIN_OBSERVATIONS = 10
#: A model shifts all objects of a clip alike by at least this share of their variance.
_LEAST_SHARED_BIAS = 0.08


@dataclass(frozen=True)
class Assessment:
    """A value for each slice."""

    beyond_chance: Array
    #: The loss in excess of the baseline's, over the least that is gross.
    strength: Array
    #: The sum of the candidate's losses.
    new_loss: Array


@dataclass(frozen=True)
class _Units:
    """Every pair of a slice and one of its units, ordered by slice and then by clip."""

    #: The cells of one after the other, and where each one's begin.
    cell: Array
    first: Array
    slice: Array
    starts_clip: Array
    n_slices: int

    @classmethod
    def of(cls, pairs: Membership) -> _Units:
        starts_clip = np.zeros(len(pairs.cell), bool)
        starts_clip[pairs.clips] = True
        first = pairs.units
        return cls(pairs.cell, first, pairs.slice[first], starts_clip[first], pairs.n_slices)

    def take(self, rows: Array) -> _Units:
        sizes = np.diff(self.first, append=len(self.cell))[rows]
        cell, first = self.cell[spans(self.first[rows], sizes)], np.cumsum(sizes) - sizes
        return _Units(cell, first, self.slice[rows], self.starts_clip[rows], self.n_slices)

    def from_cells(self, values: Array) -> Array:
        return np.add.reduceat(values.take(self.cell), self.first)

    def by_clip(self, values: Array) -> Array:
        return np.add.reduceat(values, self._first_of_clip)

    def by_slice(self, values: Array) -> Array:
        sums, first = np.zeros(self.n_slices), self._first_of_slice
        sums[self.slice[first]] = np.add.reduceat(values, first)
        return sums

    def squared_by_clip(self, values: Array) -> Array:
        """(slices,): the sum over clips of the square of the clip's sum."""
        owner = self.slice[self._first_of_clip]
        return np.bincount(owner, self.by_clip(values) ** 2, self.n_slices)

    @cached_property
    def _first_of_slice(self) -> Array:
        return np.flatnonzero(run_starts(self.slice))

    @cached_property
    def _first_of_clip(self) -> Array:
        return np.flatnonzero(self.starts_clip)


def assess(evidence: Evidence, slices: Sequence[Slice], budgets: Array) -> Assessment:
    """`budgets` is each slice's allowed chance of a false alarm."""
    pairs, old_cell, new_cell = membership(evidence.old.subjects, evidence.new.subjects, slices)
    old = Sums(evidence.old, old_cell, len(pairs.cells))
    new = Sums(evidence.new, new_cell, len(pairs.cells))
    units = _Units.of(pairs)
    loss, weight, new_loss = map(units.from_cells, (old.loss, old.weight, new.loss))
    change = new_loss - loss
    if not np.array_equal(old.weight, new.weight):
        usual = ratio(units.by_slice(loss), units.by_slice(weight))
        change -= usual[units.slice] * (units.from_cells(new.weight) - weight)
    worse = units.by_slice(change)

    is_events, noise = not old.weight.any(), noise_of(pairs.cells, old, new)
    views = [(np.ones(len(weight)), noise)]
    # One long track widens the yardstick of its whole slice, and would hide a fault in all the
    # others. So the gross test is made a second time, with tracks that weigh about the same.
    if evidence.old.subjects.group == "labels" and weight.max(initial=0) > 1:
        views.append((levelling(weight), replace(noise, independence=noise.levelled_independence)))
    if evidence.is_signed:
        views = [(factor, _for_a_bias(own)) for factor, own in views]
    budgets = budgets / (1 + len(views))

    observations = evidence.old.subjects.table.length("labels") if is_events else old.weight.sum()
    beyond, nearly = worse > 0, np.zeros(len(slices), bool)
    if observations >= _MIN_OBSERVATIONS:
        rows, by_block = np.flatnonzero(beyond), pairs.by_block(units.by_clip(change))
        loose = np.minimum(_NEARLY_CONSISTENT * budgets, _LOOSEST)
        nearly[rows] = is_consistent(by_block[rows], np.maximum(loose, budgets)[rows])
        rows, beyond = np.flatnonzero(nearly), nearly.copy()
        beyond[rows] = is_consistent(by_block[rows], budgets[rows])

    quantiles = {b: max(-NormalDist().inv_cdf(b), _MIN_SIGMAS) for b in set(budgets.tolist())}
    sigmas = np.array([quantiles[budget] for budget in budgets.tolist()])
    strength = np.zeros(len(slices))
    for factor, noise in views:
        level = ratio(units.by_slice(factor * loss), units.by_slice(factor * weight))
        off, excess = factor * (loss - level[units.slice] * weight), units.by_slice(factor * change)
        # Most slices are under even this part of their yardstick, which saves working out the rest.
        least = sigmas * np.sqrt(2 * noise.independence.min(initial=1) * units.by_slice(off**2))
        is_open = beyond | nearly | (excess > least)
        rows = np.flatnonzero(is_open[units.slice])
        gross = _gross_loss(evidence, units.take(rows), factor[rows], off[rows], old, noise, sigmas)
        strength = np.maximum(strength, is_open * excess / np.maximum(gross, 1e-12))
    beyond |= strength > np.where(nearly, _NEARLY_GROSS, 1)
    return Assessment(beyond, strength, units.by_slice(new_loss))


def _for_a_bias(noise: Noise) -> Noise:
    """A chance shift of a few long clips hides the gains that would show the models to differ."""
    within_clips = max(noise.within_clips, _LEAST_SHARED_BIAS)
    return replace(noise, independence=np.sqrt(noise.independence), within_clips=within_clips)


def _gross_loss(
    evidence: Evidence,
    units: _Units,
    factor: Array,
    off: Array,
    old: Sums,
    noise: Noise,
    sigmas: Array,
) -> Array:
    """(slices,): a quantile of the difference of two equal models, with a term for its skew.

    `factor` is what each unit's loss is multiplied by, and `off` is how far that product is from
    the slice's usual one in the baseline.
    """

    def weighed(values: Array) -> Array:
        return factor * units.from_cells(values)

    total, is_events = units.by_slice, not old.weight.any()
    lasting = weighed(noise.lasting)
    of_units = total(lasting**2)
    estimates = [
        total(off**2),
        np.zeros(units.n_slices) if is_events else units.squared_by_clip(off),
        of_units + noise.within_clips * (units.squared_by_clip(lasting) - of_units),
        total(factor * weighed(noise.fleeting)),
    ]
    variance = np.max(estimates, axis=0) + noise.event[0]
    tail = ratio(total(lasting**2 * weighed(noise.tail)), of_units) + noise.event[1]
    # Weighted by the baseline alone, so that the candidate's further mistakes cannot raise them.
    spread = np.abs(old.loss) if is_events else noise.lasting
    mass = total(weighed(spread))
    independence, doubt = (
        ratio(total(weighed(spread * v)), mass) for v in (noise.independence, noise.doubt)
    )
    # Like Student's t: a spread that rests on few units may well be too small.
    widening = np.minimum(
        1 + (sigmas**2 + 1) / 4 * doubt, 1 if evidence.counts_units else _MOST_WIDENING
    )
    independence = np.where(mass > 0, independence, noise.independence.min(initial=1)) * widening**2
    one_mistake = _one_mistake(evidence, units, old, noise)
    margin = np.sqrt(2 * independence * variance + one_mistake**2)
    skew = (sigmas**2 - 1) / 6 * np.maximum(np.sqrt(independence) * tail, one_mistake)
    gross: Array = (_CAUTION + _FURTHER_CAUTION * (sigmas - _MIN_SIGMAS)) * (sigmas * margin + skew)
    if evidence.tips_by_track and old.loss.any():
        longest = np.zeros(units.n_slices)
        np.maximum.at(longest, units.slice, weighed(old.weight))
        gross += longest * min(2 * noise.independence.min(), 1)
    return gross


def _one_mistake(evidence: Evidence, units: _Units, old: Sums, noise: Noise) -> Array:
    """(slices,): the floor for small slices. It is one object for a count, or one usual error."""
    if evidence.step is not None:
        return np.full(units.n_slices, evidence.step)
    own, usual, weight = (
        units.by_slice(units.from_cells(v)) for v in (old.squares, noise.fleeting, old.weight)
    )
    return np.sqrt(ratio(np.maximum(own, usual), weight))
