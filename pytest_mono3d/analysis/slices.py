"""The part of a test set that a figure is taken on: a set of filters, each on one axis."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, ClassVar

import numpy as np

from ..config.settings import Settings
from ..data.boxes import Array
from ..data.frames import Case
from ..data.indexing import spans
from ..data.table import MatchTable
from .subjects import Subjects

EACH = "each"


class Axis(ABC):
    """One way to cut a test set. Its values are hashable, and come from `parse` or `each`."""

    #: The key in a gate, and the keyword in Python.
    key: ClassVar[str]
    #: Values that `slices: all` also crosses with those of the other axes that have zones.
    zones: ClassVar[Sequence[Hashable]] = ()

    @abstractmethod
    def parse(self, stated: Any) -> Hashable:
        """A value from what the user wrote. Raises ConfigError."""

    def stated(self, value: Any) -> Any:
        """As builtin values that `parse` takes back."""
        return list(value) if isinstance(value, tuple) else value

    @abstractmethod
    def words(self, value: Any) -> str:
        """For people."""

    @abstractmethod
    def item_id(self, value: Any) -> str:
        """For the name of a pytest item."""

    @abstractmethod
    def flags(self, value: Any) -> list[list[str]]:
        """For a command: each flag, with its arguments."""

    def each(self, settings: Settings, cases: Sequence[Case]) -> Sequence[Hashable]:
        """What `each` stands for. Raises ConfigError if that is nothing."""
        return ()

    def expanded(self, value: Any, table: MatchTable) -> Sequence[Hashable]:
        """`value` with any `each` inside it filled in, which takes the data."""
        return [value]

    def searched(self, table: MatchTable) -> Sequence[Hashable]:
        """The values that `slices: all` tries."""
        return ()

    def problem(self, value: Any, table: MatchTable) -> str | None:
        """Why `value` is a mistake on this table, as a mistyped name is."""
        return None


class RowAxis(Axis):
    """An axis along which single labels or detections differ."""

    @abstractmethod
    def mask(self, value: Any, subjects: Subjects) -> Array:
        """(subjects,): which pass."""


class CaseAxis(Axis):
    """An axis that takes or leaves whole cases."""

    @abstractmethod
    def cases(self, value: Any, table: MatchTable) -> Array:
        """The indices of the cases that pass, rising."""


@dataclass(frozen=True)
class Slice:
    filters: tuple[tuple[Axis, Hashable], ...] = ()

    def __iter__(self) -> Iterator[tuple[Axis, Hashable]]:
        return iter(self.filters)

    def get(self, axis: Axis) -> Any:
        return next((value for own, value in self.filters if own is axis), None)

    def cut(self, axis: Axis, value: Hashable | None) -> Slice:
        """With `value` on `axis` in place of what it had there; None takes that filter off."""
        values = dict(self.filters) | {axis: value}
        return Slice(tuple(pair for pair in values.items() if pair[1] is not None))

    @property
    def class_name(self) -> str | None:
        return next((str(value) for axis, value in self.filters if axis.key == "class"), None)

    @property
    def stated(self) -> dict[str, Any]:
        """As a gate states it."""
        return {axis.key: axis.stated(value) for axis, value in self.filters}

    def __str__(self) -> str:
        others = [axis.words(value) for axis, value in self.filters if axis.key != "class"]
        names = [axis.words(value) for axis, value in self.filters if axis.key == "class"]
        return ", ".join([*(names or ["all classes"]), *others])

    def problem(self, table: MatchTable) -> str | None:
        return next(
            filter(None, (axis.problem(value, table) for axis, value in self.filters)), None
        )

    def expanded(self, table: MatchTable) -> list[Slice]:
        """With each `each` that only the data can fill in filled in."""
        choices = [
            [(axis, one) for one in axis.expanded(value, table)] for axis, value in self.filters
        ]
        return list(map(Slice, product(*choices)))

    def cases(self, table: MatchTable) -> Array:
        """The indices of the slice's cases, rising."""
        chosen = [axis.cases(v, table) for axis, v in self.filters if isinstance(axis, CaseAxis)]
        if not chosen:
            return np.arange(len(table.cases))
        # Looked up from the shortest, so that one case of a large tag costs little.
        cases, *others = sorted(chosen, key=len)
        for other in others:
            cases = cases[np.searchsorted(other, cases, "right") > np.searchsorted(other, cases)]
        return cases

    def n_frames(self, table: MatchTable) -> int:
        return int(table.derived("frames by case", table.frames_by_case)[self.cases(table)].sum())

    def select(self, subjects: Subjects) -> Array:
        """The places in `subjects` of those that lie in the slice, rising. Do not change them."""
        return subjects.kept(self, lambda: self._selected(subjects))

    def count(self, subjects: Subjects) -> int:
        return len(subjects) if self.is_all_of(subjects) else len(self.select(subjects))

    def take(self, values: Array, subjects: Subjects) -> Array:
        """Of a value for each subject, those in the slice. Do not change them."""
        return values if self.is_all_of(subjects) else values.take(self.select(subjects))

    def is_all_of(self, subjects: Subjects) -> bool:
        return not self.filters and subjects.table.shared_frames is None

    def _selected(self, subjects: Subjects) -> Array:
        table, places = subjects.table, None
        if any(isinstance(axis, CaseAxis) for axis, _ in self.filters):
            bounds, cases = subjects.case_bounds, self.cases(table)
            places = spans(bounds[cases], bounds[cases + 1] - bounds[cases])
        masks = [
            _row_mask(axis, v, subjects) for axis, v in self.filters if isinstance(axis, RowAxis)
        ]
        if table.shared_frames is not None:
            masks.append(subjects.shared)
        if places is not None:
            for mask in masks:
                places = places[mask[places]]
            return places
        if not masks:
            return np.arange(len(subjects))
        return np.flatnonzero(reduce(np.logical_and, masks))


def _row_mask(axis: RowAxis, value: Hashable, subjects: Subjects) -> Array:
    """A report crosses each class with each range, so a mask is used many times."""
    return subjects.kept((axis, value), lambda: axis.mask(value, subjects))
