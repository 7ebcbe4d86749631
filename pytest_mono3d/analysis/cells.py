"""Subjects gathered into cells, so that thousands of slices cost little more than one.

A *unit* is what errs as a whole: a track, a stretch of frames, or the ghosts in one place. A *cell*
is a run of one unit's subjects that every filter in use treats alike. A *stratum* is one class in
one band of distance, whose units are expected to err alike.
"""

from collections.abc import Hashable, Sequence

import numpy as np

from ..data.boxes import Array
from ..data.indexing import run_starts, spans, stable_order
from ..data.table import MatchTable
from .slices import Axis, CaseAxis, RowAxis, Slice
from .subjects import Subjects
from .swaps import BLOCKS

Filter = tuple[Axis, Hashable]

_BAND_EDGES_M = (10, 20, 40)
_FRAMES_IN_A_STRETCH = 10
_FRAMES_OF_A_GHOST = 100
_IMAGE_COLUMNS = 16


class Cells:
    """Cells are ordered by case, then unit. `sides` are lists of subjects of one group."""

    def __init__(self, sides: Sequence[Subjects], filters: Sequence[Filter]) -> None:
        def joined(columns: list[Array]) -> Array:
            return columns[0] if len(columns) == 1 else np.concatenate(columns)

        self._table = sides[-1].table
        case = joined([side.case for side in sides])
        stratum = joined([_strata(side, sides) for side in sides])
        packed = np.zeros((-(-len(filters) // 8), len(case)), np.uint8)
        for index, (axis, value) in enumerate(filters):
            assert isinstance(axis, RowAxis)
            mask = joined([axis.mask(value, side) for side in sides])
            packed[index // 8] |= mask.view(np.uint8) * np.uint8(1 << index % 8)
        if sides[0].group == "labels":
            unit = sides[0].column("track") if "labels.track" in self._table else sides[0].rows
            order = stable_order(unit)
        else:
            unit = joined([_places_in_time(side, sides) for side in sides])
            order = np.lexsort((*packed, stratum, unit, case))
        new_unit = run_starts(unit.take(order)) | run_starts(case.take(order))
        new_piece = new_unit | run_starts(stratum.take(order))
        new_cell = new_piece.copy()
        for bits in packed:
            new_cell |= run_starts(bits.take(order))
        first = np.flatnonzero(new_cell)
        cell = np.empty(len(order), np.int32)
        cell[order] = np.cumsum(new_cell, dtype=np.int32) - 1
        #: For each side, each subject's cell.
        self.of = np.split(cell, np.cumsum([len(side) for side in sides])[:-1])
        self.case, self.stratum = case[order[first]], stratum[order[first]]
        self.unit = np.cumsum(new_unit[first]) - 1
        #: A unit's run of cells in one stratum.
        self.piece = np.cumsum(new_piece[first]) - 1
        bits = packed[:, order[first]]
        self._masks = {
            f: np.asarray(bits[i // 8] & (1 << i % 8) > 0) for i, f in enumerate(filters)
        }
        self._bounds = np.searchsorted(self.case, np.arange(len(self._table.cases) + 1))

    def __len__(self) -> int:
        return len(self.case)

    def members(self, where: Slice) -> Array:
        masks = [self._masks[own] for own in where if own in self._masks]
        if not any(isinstance(axis, CaseAxis) for axis, _ in where):
            return np.flatnonzero(np.logical_and.reduce(masks)) if masks else np.arange(len(self))
        cases = where.cases(self._table)
        members = spans(self._bounds[cases], self._bounds[cases + 1] - self._bounds[cases])
        for mask in masks:
            members = members[mask[members]]
        return members


class Membership:
    """Every pair of a slice and one of its cells, ordered by slice and then by cell."""

    def __init__(self, cells: Cells, slices: Sequence[Slice]) -> None:
        members = [cells.members(where) for where in slices]
        self.cells, self.n_slices = cells, len(slices)
        self.cell = np.concatenate(members)
        self.slice = np.repeat(np.arange(len(slices)), list(map(len, members)))
        new_slice, case = run_starts(self.slice), cells.case[self.cell]
        #: The first pair of each slice's each unit, and of each slice's each case.
        self.units = np.flatnonzero(new_slice | run_starts(cells.unit[self.cell]))
        self.clips = np.flatnonzero(new_slice | run_starts(case))
        self._block = self.slice[self.clips] * BLOCKS + case[self.clips] % BLOCKS

    def by_slice(self, values: Array, runs: Array | None = None) -> Array:
        """(slices,): sums of a value for each pair, or for each of `runs`."""
        return np.bincount(self.slice if runs is None else self.slice[runs], values, self.n_slices)

    def by_block(self, by_clip: Array) -> Array:
        """(slices, BLOCKS): sums of a value for each of `clips`."""
        return np.bincount(self._block, by_clip, self.n_slices * BLOCKS).reshape(-1, BLOCKS)


def membership(
    old: Subjects, new: Subjects, slices: Sequence[Slice]
) -> tuple[Membership, Array, Array]:
    """With the cell of each of the old subjects, and of each of the new."""
    filters = list({own: None for where in slices for own in where if isinstance(own[0], RowAxis)})
    if new.group != "labels":
        cells = Cells([old, new], filters)
        return Membership(cells, slices), cells.of[0], cells.of[1]
    # Both models have the same labels, so one set of cells serves every metric about them.
    table = new.table
    recent: dict[Hashable, Membership] = table.derived("memberships", dict)
    key = tuple(slices)
    if key not in recent:
        known: dict[frozenset[Filter], Cells] = table.derived("cells", dict)
        found = next((c for held, c in known.items() if held >= set(filters)), None)
        if found is None:
            known.clear()
            found = known[frozenset(filters)] = Cells([_all_labels(table)], filters)
        if len(recent) > 3:
            recent.clear()
        recent[key] = Membership(found, slices)
    cell_of = recent[key].cells.of[0]
    return recent[key], cell_of.take(old.rows), cell_of.take(new.rows)


def _all_labels(table: MatchTable) -> Subjects:
    return Subjects(table, "labels", np.arange(table.length("labels"), dtype=np.int32))


def _strata(subjects: Subjects, sides: Sequence[Subjects]) -> Array:
    group = subjects.group
    if f"{group}.class_index" not in subjects.table:
        return np.zeros(len(subjects), np.int16)
    stratum = (subjects.column("class_index") + 1).astype(np.int16) * (len(_BAND_EDGES_M) + 1)
    if all(f"{group}3d.z" in side.table for side in sides):
        for edge in _BAND_EDGES_M:
            stratum += subjects.column("z") >= edge
    return stratum


def _places_in_time(subjects: Subjects, sides: Sequence[Subjects]) -> Array:
    """A number for each subject that is the same within a unit of one case."""
    table, group = subjects.table, subjects.group
    if not all("frames.position" in side.table for side in sides):
        return np.zeros(len(subjects), np.int64)
    position: Array = table["frames.position"][subjects.column("frame")].astype(np.int64)
    if group != "detections":
        return position // _FRAMES_IN_A_STRETCH
    box = subjects.column("box")
    column = ((box[:, 0] + box[:, 2]) / 2 / table.settings.image.width * _IMAGE_COLUMNS).clip(
        0, 255
    )
    place = (subjects.column("class_index").astype(np.int64) + 1) * 256 + column.astype(np.int64)
    unit: Array = position // _FRAMES_OF_A_GHOST << 20 | place
    return unit
