"""The axes that slices are cut along. A new one goes in AXES, and gets its key in `Gate`."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Literal

import numpy as np

from ..config.settings import Range, Settings
from ..data.boxes import Array
from ..data.frames import Case
from ..data.table import MatchTable, find_names
from ..errors import ConfigError
from ..wording import listing, printable, suggestion
from .slices import EACH, Axis, CaseAxis, RowAxis, Slice
from .subjects import Subjects
from .where import Where

#: "outside" is everything in none of the configured ranges.
Span = Range | Literal["outside"]


class Class(RowAxis):
    """Which classes there are depends on the metric, so gates look its values up themselves."""

    key = "class"

    def parse(self, stated: Any) -> str:
        return str(stated)

    def words(self, value: str) -> str:
        return printable(value)

    def item_id(self, value: str) -> str:
        return value

    def flags(self, value: str) -> list[list[str]]:
        return [["--class", value]]

    def mask(self, value: str, subjects: Subjects) -> Array:
        if value not in subjects.class_names:
            return np.zeros(len(subjects), bool)
        mask: Array = subjects.column("class_index") == subjects.class_names.index(value)
        return mask


class Place(RowAxis):
    """Ranges of one coordinate of a box's centre, as [min, max)."""

    coordinate: ClassVar[str]
    setting: ClassVar[str]
    separator: ClassVar[str]

    def configured(self, settings: Settings) -> tuple[Range, ...]:
        ranges: tuple[Range, ...] = getattr(settings.metrics_3d, self.setting)
        return ranges

    def with_outside(self, settings: Settings) -> list[Span]:
        return [*self.configured(settings), "outside"] if self.configured(settings) else []

    def name(self, span: Span) -> str:
        """As reports name it."""
        return span if span == "outside" else f"[{span[0]:.12g}{self.separator}{span[1]:.12g}m]"

    def parse(self, stated: Any) -> Span:
        if isinstance(stated, str) and stated == "outside":
            return "outside"
        with suppress(TypeError, ValueError):
            low, high = map(float, stated)
            if low < high and not isinstance(stated, str):
                return low, high
        raise ConfigError(
            f"{self.key} must be [min, max] with min < max, or 'outside'; got {stated!r}"
        )

    def words(self, value: Span) -> str:
        return f"{self.key} {self.name(value)}"

    def item_id(self, value: Span) -> str:
        axis = self.coordinate
        return f"{axis}_outside" if value == "outside" else f"{axis}{value[0]:g}..{value[1]:g}"

    def flags(self, value: Span) -> list[list[str]]:
        return (
            [] if value == "outside" else [[f"--{self.key}", *(f"{limit:.12g}" for limit in value)]]
        )

    def each(self, settings: Settings, cases: Sequence[Case]) -> Sequence[Hashable]:
        if not self.configured(settings):
            raise ConfigError(f"'each' expands to nothing: metrics_3d.{self.setting} is empty")
        return self.configured(settings)

    def searched(self, table: MatchTable) -> Sequence[Hashable]:
        if not table.settings.metrics_3d.enabled:
            return ()
        return list(dict.fromkeys([*self.configured(table.settings), *self.zones]))

    def mask(self, value: Span, subjects: Subjects) -> Array:
        places = subjects.column(self.coordinate)
        if value != "outside":
            inside: Array = (places >= value[0]) & (places < value[1])
            return inside
        # A false positive without 3D values is outside. A label without them is no 3D label.
        outside: Array = ~np.isnan(places) | (subjects.group != "labels")
        for span in self.configured(subjects.table.settings):
            outside &= ~self.mask(span, subjects)
        return outside


class Distance(Place):
    key, coordinate, setting, separator = "distance", "z", "distance_ranges", "-"
    zones = ((0.0, 10.0), (0.0, 15.0), (10.0, 20.0), (0.0, 20.0), (20.0, 40.0), (40.0, 1000.0))


class Lateral(Place):
    key, coordinate, setting, separator = "lateral", "x", "lateral_distance_ranges", ".."
    #: The lane ahead, and those beside it.
    zones = ((-2.0, 2.0), (-5.0, -2.0), (2.0, 5.0))


class Named(CaseAxis):
    """A name or a list of them."""

    flag: ClassVar[str]

    def parse(self, stated: Any) -> tuple[str, ...]:
        names = tuple(map(str, [stated] if isinstance(stated, str | int) else stated))
        if not names:
            raise ConfigError(f"{self.key} lists nothing")
        return names

    def words(self, value: tuple[str, ...]) -> str:
        return f"{self.key} {listing(value)}"

    def item_id(self, value: tuple[str, ...]) -> str:
        return "-".join(value)

    def flags(self, value: tuple[str, ...]) -> list[list[str]]:
        return [[self.flag, name] for name in value]


class Cases(Named):
    key, flag = "cases", "--case"

    def each(self, settings: Settings, cases: Sequence[Case]) -> Sequence[Hashable]:
        return [(case.name,) for case in cases] or [None]

    def searched(self, table: MatchTable) -> Sequence[Hashable]:
        return [(case.name,) for case in table.cases] if len(table.cases) > 1 else []

    def cases(self, value: tuple[str, ...], table: MatchTable) -> Array:
        return table.derived(
            (self, value), lambda: np.array(find_names(value, table.case_index), np.intp)
        )

    def problem(self, value: tuple[str, ...], table: MatchTable) -> str | None:
        for pattern in value:
            if not find_names([pattern], table.case_index):
                hint = suggestion(pattern, table.case_index)
                return (
                    f"no case matches {pattern!r}, so that part of the slice has 0 labels; {hint}"
                )
        return None


class Tags(Named):
    key, flag = "tags", "--tag"

    def each(self, settings: Settings, cases: Sequence[Case]) -> Sequence[Hashable]:
        tags = sorted({tag for case in cases for tag in case.tags})
        if cases and not tags:
            raise ConfigError(
                "'each' expands to nothing: no case has a tag; dataset.tags gives them"
            )
        return [(tag,) for tag in tags] or [None]

    def searched(self, table: MatchTable) -> Sequence[Hashable]:
        return [(tag,) for tag in _tags_in(table)]

    def cases(self, value: tuple[str, ...], table: MatchTable) -> Array:
        def find() -> Array:
            return np.flatnonzero([not set(value).isdisjoint(case.tags) for case in table.cases])

        return table.derived((self, value), find)

    def problem(self, value: tuple[str, ...], table: MatchTable) -> str | None:
        for tag in value:
            if tag not in _tags_in(table):
                return f"no case has the tag {tag!r}; {suggestion(tag, _tags_in(table))}"
        return None


def _tags_in(table: MatchTable) -> list[str]:
    return table.derived("tags", lambda: sorted({tag for case in table.cases for tag in case.tags}))


CLASS, DISTANCE, LATERAL, WHERE, TAGS, CASES = (
    Class(),
    Distance(),
    Lateral(),
    Where(),
    Tags(),
    Cases(),
)
AXES: dict[str, Axis] = {axis.key: axis for axis in (CLASS, DISTANCE, LATERAL, WHERE, TAGS, CASES)}


def slice_of(stated: Mapping[str, Any]) -> Slice:
    """From a gate's keys or a call's keywords, without `each`. None stands for no filter."""
    for key in stated:
        if key not in AXES:
            raise ConfigError(f"unknown keyword {key!r}; {suggestion(key, AXES)}")
    if any(isinstance(value, str) and value == EACH for value in stated.values()):
        raise ConfigError("'each' is for gates and assertions; ask for one slice at a time")
    given = (axis for key, axis in AXES.items() if stated.get(key) is not None)
    return Slice(tuple((axis, axis.parse(stated[axis.key])) for axis in given))


def of_class(name: str | None) -> Slice:
    return Slice().cut(CLASS, name)
