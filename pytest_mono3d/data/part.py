"""A part of a match table: a few whole cases, with their columns in a compact and exact form."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import msgspec
import numpy as np

from .boxes import Array
from .indexing import spans

#: A column with one of these names holds rows of that group, or -1 for none.
REFERS_TO = {
    "frame": "frames",
    "label": "labels",
    "previous": "labels",
    "track": "labels",
    "detection": "detections",
}
_LARGEST_INT32 = 2**31 - 1
_MAX_DECIMALS = 9
_TRIED_FIRST = 16


class CaseInfo(msgspec.Struct, frozen=True, gc=False):
    name: str
    #: Of the frames' names and the labels' values. Equal digests mean that rows line up.
    digest: str
    #: The frames' names joined by "/".
    frames: str
    roi_bounds: tuple[float, float, float, float] | None
    findings: dict[str, int]
    #: The number of rows in each group.
    rows: dict[str, int]
    tags: tuple[str, ...] = ()
    is_clip: bool = True

    @property
    def n_frames(self) -> int:
        return self.rows["frames"]

    @property
    def frame_names(self) -> list[str]:
        return self.frames.split("/") if self.n_frames else []


class LazyArrays(Mapping[str, Array]):
    """Arrays that are read or made at each use."""

    def __init__(self, names: Iterable[str], load: Callable[[str], Array]) -> None:
        self._names, self._load = dict.fromkeys(names), load

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        return self._load(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Part:
    cases: Sequence[CaseInfo]
    #: Columns by "group.name". A group's rows lie case by case.
    arrays: Mapping[str, Array]
    #: For each column of numbers that is held as integers, its number of decimals.
    decimals: dict[str, int] = field(default_factory=dict)
    #: The words that columns hold as codes.
    words: tuple[str, ...] = ()

    @classmethod
    def compacted(
        cls, cases: Sequence[CaseInfo], columns: Mapping[str, Array], words: Iterable[str] = ()
    ) -> Self:
        """Numbers from text have few decimals, so most take half the bytes with no loss."""
        arrays, decimals = {}, {}
        for name, column in columns.items():
            arrays[name], places = _compact(column)
            if places is not None:
                decimals[name] = places
            elif refers_to(name):
                arrays[name] = column.astype(np.int32, copy=False)
        return cls(cases, arrays, decimals, tuple(sorted(words)))

    def column(self, name: str, rows: Array | None = None) -> Array:
        array = self.arrays[name] if rows is None else self.arrays[name].take(rows, axis=0)
        if name in self.decimals:
            restored: Array = array / 10.0 ** self.decimals[name]
            return restored
        return array.astype(np.float64) if array.dtype == np.float32 else array

    @cached_property
    def _offsets(self) -> dict[str, Array]:
        return {}

    def offsets(self, group: str) -> Array:
        """(cases + 1,): where each case's rows begin, and where the last end."""
        if group not in self._offsets:
            self._offsets[group] = np.cumsum([0, *(c.rows.get(group, 0) for c in self.cases)])
        return self._offsets[group]

    def loaded(self) -> Part:
        return Part(self.cases, dict(self.arrays), self.decimals, self.words)

    def only(self, names: Iterable[str]) -> Part:
        arrays = LazyArrays(names, self.arrays.__getitem__)
        decimals = {name: places for name, places in self.decimals.items() if name in arrays}
        return Part(self.cases, arrays, decimals, self.words)

    def over(self, other: Part) -> Part:
        """This part, with the columns of `other`, which has other columns of the same cases."""
        arrays = LazyArrays(
            [*other.arrays, *self.arrays], lambda n: (self if n in self.arrays else other).arrays[n]
        )
        words = tuple(sorted({*self.words, *other.words}))
        return Part(self.cases, arrays, other.decimals | self.decimals, words)

    def take_cases(self, cases: Array) -> Part:
        if len(cases) == len(self.cases):
            return self

        def load(name: str) -> Array:
            offsets = self.offsets(name.partition(".")[0])
            lengths = np.diff(offsets)[cases]
            taken: Array = self.arrays[name].take(spans(offsets[cases], lengths), axis=0)
            if target := refers_to(name):
                sizes = np.diff(self.offsets(target))[cases]
                shifts = np.cumsum(sizes) - sizes - self.offsets(target)[cases]
                return shifted(taken, np.repeat(shifts, lengths).astype(np.int32))
            return taken

        taken = [self.cases[index] for index in cases.tolist()]
        return Part(taken, LazyArrays(self.arrays, load), self.decimals, self.words)


def refers_to(column: str) -> str | None:
    return REFERS_TO.get(column.partition(".")[2])


def shifted(rows: Array, by: Array | int) -> Array:
    """References to rows, moved; -1 stays."""
    moved: Array = rows + (rows >= 0) * np.asarray(by, np.int32)
    return moved


def _compact(column: Array) -> tuple[Array, int | None]:
    if column.dtype != np.float64 or not column.size:
        return column, None
    largest = max(column.max(), -column.min())
    if largest < _LARGEST_INT32:
        places = min(int(math.log10(_LARGEST_INT32 / max(largest, 1))), _MAX_DECIMALS)
        for values in (column[:_TRIED_FIRST], column):
            scaled = values * 10.0**places
            integers = np.rint(scaled, out=scaled).astype(np.int32, order="C")
            if (np.divide(scaled, 10.0**places, out=scaled) != values).any():
                break
        else:
            return integers, places
    with np.errstate(over="ignore"):
        for values in (column[:_TRIED_FIRST], column):
            single = values.astype(np.float32)
            if not np.array_equal(single, values, equal_nan=True):
                return column, None
    return single, None
