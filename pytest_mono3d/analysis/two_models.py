"""A table whose rows are objects that either of two models reports."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
from msgspec.structs import replace

from ..data.boxes import Array
from ..data.part import Part
from ..data.table import MatchTable
from ..threads import on_two_cores


def side_by_side(old: MatchTable, new: MatchTable) -> Iterator[tuple[MatchTable, MatchTable]]:
    """Tables of the same few cases, one for each model. The two tables have the same cases."""
    start = 0
    for part in new.parts:
        cases = np.arange(start, start := start + len(part.cases))
        yield old.take_cases(cases), MatchTable(new.settings, [part])


class TwoModelTable(MatchTable):
    """Its groups have `frame`, `class_index`, `x` and `z`, by which they are sliced.

    `old_row` and `new_row` are each model's detection, counted from the first of its part, or -1.
    """

    def __init__(
        self,
        old: MatchTable,
        new: MatchTable,
        columns_of: Callable[[MatchTable, MatchTable], Mapping[str, Array]],
    ) -> None:
        def part(tables: tuple[MatchTable, MatchTable]) -> Part:
            columns = columns_of(*tables)
            cases, frames = tables[1].cases, tables[1].offsets("frames")
            sizes = {
                name.removesuffix(".frame"): np.diff(np.searchsorted(column, frames)).tolist()
                for name, column in columns.items()
                if name.endswith(".frame")
            }
            counted = [
                replace(case, rows={"frames": case.n_frames} | {g: n[i] for g, n in sizes.items()})
                for i, case in enumerate(cases)
            ]
            return Part.compacted(counted, columns)

        super().__init__(new.settings, on_two_cores(part, list(side_by_side(old, new))))
        self.shared_frames = new.shared_frames
        self.old, self.new = old, new

    def detections(self, group: str, rows: Array) -> tuple[Array, Array]:
        """For these rows: the detection in the old model's table and in the new one's, or -1."""
        first_cases = np.cumsum([0, *(len(part.cases) for part in self.parts)])
        part = np.searchsorted(first_cases, self.case_of_rows(group, rows), "right") - 1
        before, now = (
            np.where(own >= 0, own + table.offsets("detections")[first_cases[part]], -1)
            for name, table in (("old_row", self.old), ("new_row", self.new))
            for own in [self.take(f"{group}.{name}", rows)]
        )
        return before, now
