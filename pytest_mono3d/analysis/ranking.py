"""Rank the labels or detections behind a figure, worst first."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.boxes import Array
from ..data.indexing import place_in_run, run_starts
from ..matching.pairs import overlapping
from .figures import Figures
from .measure import Metric
from .pairing import Pairing
from .slices import Slice
from .subjects import Subjects

#: From this overlap on, two models' false positives are the same mistake.
SAME_GHOST_IOU = 0.5


@dataclass(frozen=True)
class Ranking:
    """Where mistakes are counted and not measured, there is no error, and the nearest come first."""

    subjects: Subjects
    badness: Array
    error: Array | None = None
    baseline_error: Array | None = None

    def take(self, chosen: Array) -> Ranking:
        """`chosen` is a mask, or places in rising order."""
        errors = (None if e is None else e[chosen] for e in (self.error, self.baseline_error))
        return Ranking(self.subjects.take(chosen), self.badness[chosen], *errors)

    def top(self, count: int, per_case: int | None) -> Array:
        """Places in this ranking, worst first."""
        case, known = self.subjects.case, np.flatnonzero(~np.isnan(self.badness))
        if per_case == 1:
            # Only a case's largest value can be listed, which saves sorting every sample.
            first = run_starts(case[known])
            largest = np.maximum.reduceat(self.badness[known], np.flatnonzero(first))
            known = known[self.badness[known] == largest[np.cumsum(first) - 1]]
        order = known[np.argsort(-self.badness[known], kind="stable")]
        if per_case:
            by_case = np.argsort(case[order], kind="stable")
            order = order[
                np.sort(by_case[place_in_run(run_starts(case[order][by_case])) < per_case])
            ]
        return order[:count]


def is_measured(listing: Metric) -> bool:
    """Whether each subject has an error of some size, and is not simply right or wrong."""
    return listing.statistic == "mean"


def worst_subjects(figures: Figures, listing: Metric, where: Slice) -> Ranking:
    subjects, values = _in_slice(figures, listing, where)
    badness = _badness(listing, values)
    if is_measured(listing):
        return Ranking(subjects, badness, values)
    return _nearest_first(subjects.take(badness > 0))


def worsened_subjects(pairing: Pairing, listing: Metric, where: Slice) -> Ranking:
    """Rows of the new model's table."""
    old, new = pairing.sides(listing)
    ranking = worst_subjects(new, listing, where)
    if listing.needs_baseline:
        return ranking.take(ranking.badness > 0) if is_measured(listing) else ranking
    if ranking.subjects.group == "detections":
        return ranking.take(
            _are_new(ranking.subjects, worst_subjects(old, listing, where).subjects)
        )
    earlier = old.tally(listing)
    before = earlier.subjects.values_by_row(earlier.values)[ranking.subjects.rows]
    if not is_measured(listing):
        return ranking.take(_badness(listing, before) <= 0)
    increase = ranking.badness - _badness(listing, before)
    return replace(ranking, badness=increase, baseline_error=before).take(increase > 0)


def _in_slice(figures: Figures, listing: Metric, where: Slice) -> tuple[Subjects, Array]:
    tally = figures.tally(listing)
    places = where.select(tally.subjects)
    return tally.subjects.take(places), tally.values.take(places).astype(np.float64)


def _badness(listing: Metric, values: Array) -> Array:
    return 1 - values if listing.better == "higher" else np.abs(values)


def _nearest_first(subjects: Subjects) -> Ranking:
    if f"{subjects.group}.box" in subjects.table and f"{subjects.group}.type" not in subjects.table:
        # A format 1 table only counts its 2D labels, and has no box for them.
        subjects = subjects.take(~np.isnan(subjects.column("box")[:, 0]))
    distance_m = np.hypot(subjects.column("x"), subjects.column("z"))
    return Ranking(subjects, -np.nan_to_num(distance_m, nan=1e9))


def _are_new(now: Subjects, before: Subjects) -> Array:
    """Which detections have none like them in the baseline; all of them, if that would be none."""
    is_new = np.ones(len(now), bool)
    if "detections.box" in before.table:
        stride = np.int64(len(now.class_names) + 1)
        groups = [s.column("frame") * stride + s.column("class_index") + 1 for s in (now, before)]
        sides = groups[0], now.column("box"), groups[1], before.column("box")
        for known, _, _ in overlapping(*sides, SAME_GHOST_IOU):
            is_new[known] = False
    return is_new if is_new.any() or len(now) <= len(before) else ~is_new
