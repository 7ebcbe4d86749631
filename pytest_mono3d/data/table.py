"""The match table: the one thing that every report, gate, baseline and picture is a view of.

Columns are named "group.name", and a group's rows lie case by case. A column called `frame`,
`label`, `previous`, `track` or `detection` holds rows of another group, or -1.

frames          position (its rank in time within the case)
labels          frame, type, class_index, box (image pixels), kept, clipped, found,
                tracked, track (one label of it), previous (its label in the frame before),
                and extra:NAME for each extra column of the reader
labels3d        label, x, y, z, length, height, width, yaw
faces           label, face, centre: the faces that a label states
detections      frame, type, class_index, score, box (as given), counted, confident, matched,
                label (its match), and extra:NAME
detections3d    detection, face, x, y, z, length, height, width, yaw (as given)
samples         label, detection, fallback, and the signed errors in ERROR_COLUMNS; in label order
A measure may add groups and columns of its own.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..config.classes import Classes, classes_of
from ..config.settings import Settings
from ..errors import NotStoredError
from .boxes import Array, filled, word_code
from .indexing import spans, stable_order
from .part import CaseInfo, Part, refers_to, shifted
from .recent import Recent

EXTRA = "extra:"
ERROR_COLUMNS = ("x_m", "y_m", "z_m", "length_m", "height_m", "width_m", "heading_rad")
#: Errors are rounded to this many decimals, so that equal errors are equal to the last bit.
ERROR_DECIMALS = 9

#: For each row of the longest group. The columns that one figure needs must fit together.
_RECENT_BYTES_A_ROW, _RECENT_BYTES_A_ROW_IN_A_PASS = 48, 18
_LEAST_RECENT_BYTES = 32 << 20
_SPARSE = 8


def find_names(patterns: Iterable[str], index: Mapping[str, int]) -> list[int]:
    """The places of the names that equal a pattern, or else match it as a glob."""
    found: set[int] = set()
    for pattern in patterns:
        if pattern in index:
            found.add(index[pattern])
        elif set(pattern) & set("*?["):
            found.update(place for name, place in index.items() if fnmatchcase(name, pattern))
    return sorted(found)


class MatchTable:
    def __init__(
        self, settings: Settings, parts: Sequence[Part], findings: Mapping[str, int] | None = None
    ) -> None:
        self.settings, self.parts = settings, parts
        #: Findings that belong to none of these cases, under "<finding>" or "<finding>/<case>".
        self.findings = dict(findings or {})
        self.cases: list[CaseInfo] = [case for part in parts for case in part.cases]
        #: (frames,): in a comparison that leaves frames out, those that count.
        self.shared_frames: Array | None = None
        self._names = {name: None for part in parts for name in part.arrays}
        #: Columns, and whatever else is as long as one and can be made again.
        self.recent = self._new_recent(_RECENT_BYTES_A_ROW)
        self._derived: dict[Hashable, Any] = {}

    @cached_property
    def classes(self) -> Classes:
        return classes_of(self.settings)

    @cached_property
    def case_index(self) -> dict[str, int]:
        return {case.name: index for index, case in enumerate(self.cases)}

    @cached_property
    def words(self) -> dict[float, str]:
        return {word_code(word): word for part in self.parts for word in part.words}

    @property
    def column_names(self) -> list[str]:
        return list(self._names)

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __getitem__(self, name: str) -> Array:
        """A column. Do not change it."""
        return self.recent.get(name, lambda: self._joined(name))

    def take(self, name: str, rows: Array) -> Array:
        """A column at `rows`. If they rise or are few, the whole column is never made."""
        group = name.partition(".")[0]
        is_complete = all(name in part.arrays for part in self.parts)
        if name in self.recent or len(self.parts) < 2 or not is_complete:
            return self[name].take(rows, axis=0)
        if not len(rows):
            return self._piece(name, 0, rows)
        if rows.min() < 0 or not (len(rows) * _SPARSE < self.length(group) or _rise(rows)):
            return self[name].take(rows, axis=0)
        return self.gathered(group, rows, lambda index, own: self._piece(name, index, own))

    def gathered(self, group: str, rows: Array, piece: Callable[[int, Array], Array]) -> Array:
        """A value for each of some `rows`, from `piece(index of a part, rows within that part)`."""
        if not _rise(rows):
            order = stable_order(rows)
            ordered = self.gathered(group, rows.take(order), piece)
            values = np.empty_like(ordered)
            values[order] = ordered
            return values
        starts = self._part_starts(group)
        if not 0 <= rows[0] <= rows[-1] < starts[-1]:
            raise IndexError(f"{group} has no rows from {rows[0]} to {rows[-1]}")
        bounds = np.searchsorted(rows, starts.astype(rows.dtype)).tolist()
        pieces = (
            (first, piece(index, np.subtract(rows[first:end], starts[index], dtype=np.intp)))
            for index, (first, end) in enumerate(pairwise(bounds))
            if first < end
        )
        return filled(len(rows), pieces)

    def derived[T](self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, once for this table."""
        if key not in self._derived:
            self._derived.setdefault(key, make())  # Two threads then get the same one.
        made: T = self._derived[key]
        return made

    def offsets(self, group: str) -> Array:
        """(cases + 1,): where each case's rows begin, and where the last end."""
        return self.derived(
            ("offsets", group), lambda: np.cumsum([0, *(c.rows.get(group, 0) for c in self.cases)])
        )

    def length(self, group: str) -> int:
        return int(self.offsets(group)[-1])

    def rows_of_cases(self, group: str, cases: Array) -> Array:
        offsets = self.offsets(group)
        return spans(offsets[cases], offsets[cases + 1] - offsets[cases])

    def case_of_rows(self, group: str, rows: Array) -> Array:
        return np.searchsorted(self.offsets(group), rows, "right") - 1

    def frames_by_case(self) -> Array:
        """(cases,): the number of frames that count."""
        offsets = self.offsets("frames")
        if self.shared_frames is not None:
            offsets = np.searchsorted(np.flatnonzero(self.shared_frames), offsets)
        return np.diff(offsets)

    def frame_places(self, frames: Array) -> list[tuple[str, str]]:
        """The case's name and its own, for each row of `frames`."""
        cases = self.case_of_rows("frames", frames)
        names = {case: self.cases[case].frame_names for case in set(cases.tolist())}
        within = (frames - self.offsets("frames")[cases]).tolist()
        return [
            (self.cases[c].name, names[c][i]) for c, i in zip(cases.tolist(), within, strict=True)
        ]

    def take_cases(self, cases: Array) -> MatchTable:
        """`cases` are in rising order."""
        starts = np.cumsum([0, *(len(part.cases) for part in self.parts)])
        bounds = np.searchsorted(cases, starts).tolist()
        parts = [
            part.take_cases(cases[bounds[index] : bounds[index + 1]] - starts[index])
            for index, part in enumerate(self.parts)
            if bounds[index] < bounds[index + 1]
        ]
        return MatchTable(self.settings, parts)

    def by_part(self) -> Iterator[MatchTable]:
        """A table for each part, in memory."""
        return (MatchTable(self.settings, [part.loaded()]) for part in self.parts)

    def by_case(self) -> Iterator[MatchTable]:
        for part in self.by_part():
            yield from (part.take_cases(np.array([index])) for index in range(len(part.cases)))

    def on_frames(self, shared: Array | None, settings: Settings) -> MatchTable:
        """The same rows, of which only those in the `shared` frames count, with other ranges."""
        if shared is None and settings == self.settings:
            return self
        view = copy(self)
        view.shared_frames, view.settings, view._derived = shared, settings, {}
        return view

    @contextmanager
    def borrowed(self) -> Iterator[MatchTable]:
        """The same table for one pass over it. It keeps few columns, and nothing afterwards."""
        view = copy(self)
        view.recent = self._new_recent(_RECENT_BYTES_A_ROW_IN_A_PASS)
        view._derived = self._derived.copy()
        try:
            yield view
        finally:
            view._derived.clear()
            view.recent.clear()

    def _new_recent(self, bytes_a_row: int) -> Recent:
        rows = sum(max(case.rows.values(), default=0) for case in self.cases)
        return Recent(max(bytes_a_row * rows, _LEAST_RECENT_BYTES))

    def _part_starts(self, group: str) -> Array:
        return self.derived(
            ("starts", group), lambda: np.cumsum([0, *(p.offsets(group)[-1] for p in self.parts)])
        )

    def _piece(self, name: str, index: int, rows: Array | None = None) -> Array:
        piece = self.parts[index].column(name, rows)
        target = refers_to(name)
        return shifted(piece, int(self._part_starts(target)[index])) if target and index else piece

    def _joined(self, name: str) -> Array:
        if name not in self._names:
            raise NotStoredError(name)
        if len(self.parts) == 1:
            return self.parts[0].column(name)
        starts = self._part_starts(name.partition(".")[0]).tolist()
        having = [index for index, part in enumerate(self.parts) if name in part.arrays]
        pieces = ((starts[index], self._piece(name, index)) for index in having)
        return filled(starts[-1], pieces, has_gaps=len(having) < len(self.parts))


def _rise(rows: Array) -> bool:
    return bool((rows[1:] >= rows[:-1]).all())
