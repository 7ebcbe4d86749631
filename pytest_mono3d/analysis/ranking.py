"""Rank the objects and the cases behind a figure, worst first."""

from dataclasses import dataclass

import numpy as np

from ..boxes import Array
from ..core.indexing import place_in_run, run_starts
from ..core.quantities import quantity
from ..core.table import MatchTable
from .pairing import Pairing
from .rows import where_true
from .slices import Slice, object_rows

#: In place of a quantity: labels that the model did not find, or found no longer.
MISSED = "missed"


@dataclass(frozen=True)
class Ranking:
    """Object rows with their errors. For misses, the error is NaN and the nearest come first."""

    rows: Array
    error: Array
    baseline_error: Array | None
    badness: Array

    def over(self, threshold: float) -> "Ranking":
        keep = self.badness > threshold
        before = None if self.baseline_error is None else self.baseline_error[keep]
        return Ranking(self.rows[keep], self.error[keep], before, self.badness[keep])

    def top(self, table: MatchTable, count: int, per_case: int | None) -> Array:
        """Indices into this ranking's arrays."""
        known = np.flatnonzero(~np.isnan(self.badness))
        if per_case == 1:
            known = _worst_of_each(
                known, self.badness, table.case_of_rows("objects", self.rows[known])
            )
        order = known[np.argsort(-self.badness[known], kind="stable")]
        if per_case:
            case = table.case_of_rows("objects", self.rows[order])
            by_case = np.argsort(case, kind="stable")
            order = order[np.sort(by_case[place_in_run(run_starts(case[by_case])) < per_case])]
        return order[:count]


def worst_objects(table: MatchTable, name: str, where: Slice) -> Ranking:
    rows = object_rows(table, where)
    if name == MISSED:
        rows = where_true(table, "kept", rows)
        return _misses(table, rows[~table.objects("found")[rows]])
    rows = where_true(table, "sample", rows)
    error = quantity(table, name, rows)
    return Ranking(rows, error, None, _badness(name, error))


def worsened_objects(pairing: Pairing, name: str, where: Slice) -> Ranking:
    """Rows of the pairing's tables."""
    old, new = pairing.old.table, pairing.new.table
    rows = pairing.new.rows(where)
    if name == MISSED:
        gone = pairing.lost[rows]
        if old.has_detections:
            gone |= (old.objects("found") & new.objects("kept") & ~new.objects("found"))[rows]
        return _misses(new, rows[gone])
    rows = rows[pairing.common[rows]]
    before, now = quantity(old, name, rows), quantity(new, name, rows)
    increase = _badness(name, now) - _badness(name, before)
    worse = increase > 0
    return Ranking(rows[worse], now[worse], before[worse], increase[worse])


def _misses(table: MatchTable, rows: Array) -> Ranking:
    distance = np.hypot(table.objects("x")[rows], table.objects("z")[rows])
    return Ranking(rows, np.full(len(rows), np.nan), None, -distance)


def _badness(name: str, values: Array) -> Array:
    return 1 - values if name.startswith("iou_") else np.abs(values)


def _worst_of_each(indices: Array, badness: Array, case: Array) -> Array:
    """A shortcut past sorting every sample: only a case's largest value can be listed."""
    first = run_starts(case)
    largest = np.maximum.reduceat(badness[indices], np.flatnonzero(first))
    kept: Array = indices[badness[indices] == largest[np.cumsum(first) - 1]]
    return kept
