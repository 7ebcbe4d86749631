"""The part of a test set that a figure is taken on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..boxes import Array
from ..config.settings import Evaluation, Range
from ..core.table import MatchTable
from ..wording import listing, printable

#: "outside" is everything in none of the configured ranges.
Span = Range | Literal["outside"]


@dataclass(frozen=True)
class Slice:
    class_name: str | None = None
    distance: Span | None = None
    lateral: Span | None = None
    #: Names or globs.
    cases: tuple[str, ...] | None = None

    def __str__(self) -> str:
        parts = [printable(self.class_name or "all classes")]
        if self.distance:
            parts.append(f"distance {distance_key(self.distance)}")
        if self.lateral:
            parts.append(f"lateral {lateral_key(self.lateral)}")
        if self.cases:
            parts.append(f"cases {listing(self.cases)}")
        return ", ".join(parts)


def distance_key(span: Span) -> str:
    return span if span == "outside" else f"[{span[0]:.12g}-{span[1]:.12g}m]"


def lateral_key(span: Span) -> str:
    return span if span == "outside" else f"[{span[0]:.12g}..{span[1]:.12g}m]"


def with_outside(ranges: Sequence[Range]) -> list[Span]:
    return [*ranges, "outside"] if ranges else []


def report_slices(table: MatchTable) -> Iterator[tuple[tuple[str, ...], Slice]]:
    """Each 3D row's keys in a report, and its slice."""
    settings = table.settings.metrics_3d
    for name in table.classes.names_3d:
        yield (name, "overall"), Slice(name)
        for span in with_outside(settings.distance_ranges):
            yield (name, "by_distance", distance_key(span)), Slice(name, distance=span)
        for span in with_outside(settings.lateral_distance_ranges):
            yield (name, "by_lateral_distance", lateral_key(span)), Slice(name, lateral=span)


def case_rows(table: MatchTable, where: Slice) -> Array:
    return np.arange(len(table.cases)) if where.cases is None else table.find_cases(where.cases)


def object_rows(table: MatchTable, where: Slice) -> Array:
    """The slice's rows of the objects group, kept or not, in order."""
    class_index = None if where.class_name is None else table.classes.names.index(where.class_name)
    if where.cases is None and class_index is not None:
        rows = table.objects_of_class(class_index)
    else:
        rows = table.rows_of_cases("objects", case_rows(table, where))
        if class_index is not None:
            rows = rows[table.objects("class_index")[rows] == class_index]
    for column, span in (("z", where.distance), ("x", where.lateral)):
        if span is not None:
            rows = rows.compress(
                _inside(table.objects(column).take(rows), span, column, table.settings)
            )
    return rows


def _inside(values: Array, span: Span, column: str, settings: Evaluation) -> Array:
    if span != "outside":
        return (values >= span[0]) & (values < span[1])
    metrics = settings.metrics_3d
    outside = np.ones(len(values), bool)
    for configured in metrics.distance_ranges if column == "z" else metrics.lateral_distance_ranges:
        outside &= ~_inside(values, configured, column, settings)
    return outside
