"""The match table: the one thing that every report, gate, baseline and picture is a view of.

Columns are named "group.column". A group's rows lie case by case, in case order.

cases.counts         (1, classes, 3) per case: kept labels, and tp and fp at the score threshold
detections.*         a row per detection: class_index, score, matched
objects.*            a row per label of a 3D class with 3D values, kept or not, in an order that
                     depends only on the labels. Two models' rows therefore line up one to one.
  LABEL_COLUMNS      what the label alone decides; box is in image pixels
  MODEL_COLUMNS      what figures need of the model; NaN where the label gave no sample
  the rest           what only listings and pictures need
A protocol adds groups of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

import msgspec
import numpy as np

from ..boxes import Array
from ..config.classes import Classes, classes_of
from ..config.settings import Evaluation
from .indexing import spans
from .roi import Bounds

Columns = Mapping[str, Array]

LABEL_COLUMNS = ("frame", "class_index", "key", "x", "z", "box", "shape")
OFFSET_COLUMNS = ("dx", "dy", "dz", "heading", "dl", "dh", "dw")
BOX_IOU_COLUMNS = ("iou_bev", "iou_3d")
MODEL_COLUMNS = ("kept", "found", "sample", "fallback", "iou", *OFFSET_COLUMNS, *BOX_IOU_COLUMNS)

#: Errors are rounded to this many decimals, so that a baseline can store them whole in few bytes.
ERROR_DECIMALS = 9

_CACHED_BYTES = 96 << 20


def is_named(name: str, patterns: Iterable[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


class CaseInfo(msgspec.Struct, frozen=True):
    name: str
    digest: str
    n_frames: int
    #: The frames' names joined by "/", which no file name holds.
    frames: str
    roi_bounds: Bounds | None
    findings: dict[str, int]
    #: The number of rows in each group.
    rows: dict[str, int]


class LazyColumns(Columns):
    """Columns that are made on use, and kept while they fit a fixed budget."""

    def __init__(
        self, names: Iterable[str], load: Callable[[str], Array], cached: bool = True
    ) -> None:
        self._names = dict.fromkeys(names)
        self.load, self._cached = load, cached
        self._recent: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._names:
            raise KeyError(name)
        if not self._cached:
            return self.load(name)
        column = self._recent.get(name)
        column = self.load(name) if column is None else column
        # Replaced, never changed, so that threads need no lock.
        others = [item for item in self._recent.items() if item[0] != name]
        # The largest is on top of the budget, or a long column would be read again for every class.
        while sum(sorted(kept.nbytes for _, kept in others)[:-1]) > _CACHED_BYTES:
            del others[0]
        self._recent = dict([*others, (name, column)])
        return column

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class MatchTable:
    def __init__(
        self,
        settings: Evaluation,
        cases: Sequence[CaseInfo],
        columns: Columns,
        findings: Mapping[str, int] | None = None,
    ) -> None:
        self.settings, self.cases, self.columns = settings, cases, columns
        #: Findings that belong to none of these cases; see `Dataset.findings`.
        self.findings = dict(findings or {})
        self._offsets: dict[str, Array] = {}
        self._class_rows: dict[int, Array] = {}

    @cached_property
    def classes(self) -> Classes:
        return classes_of(self.settings)

    @cached_property
    def case_index(self) -> dict[str, int]:
        return {case.name: index for index, case in enumerate(self.cases)}

    @property
    def has_detections(self) -> bool:
        """False for a table made from a detailed-match file, which holds only the samples."""
        return "cases.counts" in self.columns

    def objects(self, column: str) -> Array:
        return self.columns[f"objects.{column}"]

    def read_once(self, name: str) -> Array:
        """A column that need not be kept."""
        columns = self.columns
        return columns.load(name) if isinstance(columns, LazyColumns) else columns[name]

    def pieces(self, name: str) -> Iterator[Array]:
        """A column in the parts that it was joined from, so that copying it needs no memory."""
        return (part.read_once(name) for part in self._parts)

    def by_case(self) -> Iterator["MatchTable"]:
        for part in map(MatchTable.loaded, self._parts):
            yield from (part.take_cases(np.array([index])) for index in range(len(part.cases)))

    @property
    def _parts(self) -> Sequence["MatchTable"]:
        return self.columns.tables if isinstance(self.columns, _JoinedColumns) else [self]

    def offsets(self, group: str) -> Array:
        """Where each case's rows begin, and where the last end."""
        if group not in self._offsets:
            self._offsets[group] = np.cumsum([0, *(case.rows[group] for case in self.cases)])
        return self._offsets[group]

    def rows_of_cases(self, group: str, cases: Array) -> Array:
        offsets = self.offsets(group)
        return spans(offsets[cases], offsets[cases + 1] - offsets[cases])

    def case_of_rows(self, group: str, rows: Array) -> Array:
        return np.searchsorted(self.offsets(group), rows, "right") - 1

    def objects_of_class(self, class_index: int) -> Array:
        if class_index not in self._class_rows:
            self._class_rows[class_index] = np.flatnonzero(
                self.objects("class_index") == class_index
            )
        return self._class_rows[class_index]

    def find_cases(self, patterns: Iterable[str]) -> Array:
        """The indices of the cases that have one of these names, or else match it as a glob."""
        found: set[int] = set()
        for pattern in patterns:
            if pattern in self.case_index:
                found.add(self.case_index[pattern])
            elif set(pattern) & set("*?["):
                found.update(i for name, i in self.case_index.items() if fnmatchcase(name, pattern))
        return np.array(sorted(found), np.intp)

    def loaded(self, group: str = "") -> "MatchTable":
        """With a group's columns, or all, in memory: for work that reads each of them per case."""
        columns = {name: self.read_once(name) for name in self.columns if name.startswith(group)}
        return MatchTable(self.settings, self.cases, columns, self.findings)

    def take_cases(self, cases: Array) -> "MatchTable":
        if np.array_equal(cases, np.arange(len(self.cases))):
            return self

        def load(name: str) -> Array:
            column: Array = self.columns[name][self.rows_of_cases(name.partition(".")[0], cases)]
            return column

        taken = [self.cases[index] for index in cases.tolist()]
        return MatchTable(self.settings, taken, LazyColumns(self.columns, load))


class _JoinedColumns(LazyColumns):
    def __init__(self, tables: Sequence[MatchTable]) -> None:
        # Not a method: a reference to `self` would keep the tables until the collector runs.
        def put_together(name: str) -> Array:
            return np.concatenate([table.read_once(name) for table in tables])

        super().__init__(tables[0].columns, put_together)
        self.tables = tables


def joined(
    settings: Evaluation, tables: Sequence[MatchTable], findings: Mapping[str, int] | None = None
) -> MatchTable:
    """The tables' cases, one after another. Columns are put together when they are used."""
    columns = _JoinedColumns(tables) if len(tables) > 1 else tables[0].columns
    return MatchTable(settings, [c for table in tables for c in table.cases], columns, findings)
