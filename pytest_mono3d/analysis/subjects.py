"""The things that a figure is about, and the values that it reduces."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.boxes import WHOLE, Array, X, Z, spread
from ..data.geometry import about_centre
from ..data.sides import box3d_at, rows_3d
from ..data.table import MatchTable
from ..errors import NotStoredError

_PLACES = ("x", "z")
_FLAGS_AT_ONCE = 1 << 16


class Subjects:
    """Some rows of one group, in rising order, with the columns that slices filter them by.

    `class_names` is what `class_index` refers to, for a measure with classes of its own.
    """

    def __init__(
        self, table: MatchTable, group: str, rows: Array, class_names: tuple[str, ...] | None = None
    ) -> None:
        self.table, self.group, self.rows = table, group, rows
        self.class_names = class_names or table.classes.names

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Array) -> Subjects:
        return type(self)(self.table, self.group, self.rows[chosen], self.class_names)

    def values_by_row(self, values: Array) -> Array:
        """`values`, one for each subject, as a column of the whole group; NaN for other rows."""
        return spread(
            values.astype(np.float64, copy=False), self.rows, self.table.length(self.group)
        )

    def kept(self, key: Hashable, make: Callable[[], Array]) -> Array:
        """`make()`, which is an array about these subjects, or what it gave a short while ago."""
        return self.table.recent.get((self, key), make)

    def column(self, name: str) -> Array:
        """(n,). `x` and `z` are where each subject lies, or NaN if it has no 3D values."""
        if name == "frame" and self.group == "frames":
            return self.rows
        if name in _PLACES and self.group == "labels":
            return self.kept(name, lambda: label_places(self.table, name, self.rows))
        if name in _PLACES and self.group == "detections":
            place: Array = self.kept("places", self._detection_places)[_PLACES.index(name)]
            return place
        return self.kept(name, lambda: self.table.take(f"{self.group}.{name}", self.rows))

    @cached_property
    def case_bounds(self) -> Array:
        """(cases + 1,): where each case's subjects begin, and where the last end."""
        return np.searchsorted(self.rows, self.table.offsets(self.group).astype(self.rows.dtype))

    @property
    def shared(self) -> Array:
        """(n,): whether each lies in a frame that counts."""
        if (frames := self.table.shared_frames) is None:
            return np.ones(len(self), bool)
        return self.kept("shared", lambda: frames[self.column("frame")])

    @property
    def case(self) -> Array:
        bounds = self.case_bounds
        return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))

    def _detection_places(self) -> Array:
        """(2, n). A match lies where its label is, and a false positive where its own centre is."""
        label = self.table.take("detections.label", self.rows)
        matched, places = label >= 0, np.empty((len(_PLACES), len(self)))
        places[:, ~matched] = centred_detections(self.table, self.rows[~matched])[:, [X, Z]].T
        if matched.any():
            for own, name in zip(places, _PLACES, strict=True):
                own[matched] = label_places(self.table, name, label[matched])
        return places


class DetectionsAsGiven(Subjects):
    """Detections that lie where their own boxes are, even if they match a label in the image."""

    def _detection_places(self) -> Array:
        return centred_detections(self.table, self.rows)[:, [X, Z]].T


@dataclass(frozen=True)
class Tally:
    """A value for each subject; NaN where it has none."""

    subjects: Subjects
    values: Array
    #: How many observations each value stands for, if that is not one each.
    weights: Array | None = None

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.subjects.rows.nbytes


def kept_labels(table: MatchTable) -> Subjects:
    return table.derived(
        "kept labels", lambda: Subjects(table, "labels", true_rows(table["labels.kept"]))
    )


def kept_labels_3d(table: MatchTable) -> Subjects:
    """Those of a 3D class that have 3D values."""

    def make() -> Subjects:
        rows = table["labels3d.label"]
        is_3d = _is_3d_by_class(table)[table.take("labels.class_index", rows)]
        return Subjects(table, "labels", rows[is_3d & table["labels.kept"][rows]])

    return table.derived("kept labels in 3D", make)


def all_frames(table: MatchTable) -> Subjects:
    return table.derived(
        "frames", lambda: Subjects(table, "frames", np.arange(table.length("frames")))
    )


def true_rows(flags: Array) -> Array:
    """As int32, with no longer copy on the way."""
    rows, count = np.empty(np.count_nonzero(flags), np.int32), 0
    for start in range(0, len(flags), _FLAGS_AT_ONCE):
        found = np.flatnonzero(flags[start : start + _FLAGS_AT_ONCE])
        rows[count : (count := count + len(found))] = found + start
    return rows


def label_places(table: MatchTable, axis: str, rows: Array) -> Array:
    """(n,): the centre's x or z for those of these labels that have one, in a 3D class; else NaN."""

    def in_part(index: int, own: Array) -> Array:
        part = table.parts[index]
        class_index = part.column("labels.class_index")
        places = np.full(len(class_index), np.nan)
        places[part.column("labels3d.label").astype(np.intp)] = part.column(f"labels3d.{axis}")
        known: Array = np.where(is_3d.take(class_index.take(own)), places.take(own), np.nan)
        return known

    for name in ("labels3d.label", "labels.class_index"):
        if name not in table:
            raise NotStoredError(name)
    if not (table.length("labels3d") and len(rows)):
        return np.full(len(rows), np.nan)
    if f"labels3d.{axis}" not in table:
        raise NotStoredError(f"labels3d.{axis}")
    is_3d = _is_3d_by_class(table)
    return table.gathered("labels", rows, in_part)


def centred_detections(table: MatchTable, rows: Array) -> Array:
    """(n, 7): these detections' 3D boxes about their own centres; NaN where they have none."""
    has_3d, solid = rows_3d(table, "detections", rows)
    face = np.full(len(rows), WHOLE)
    face[has_3d] = table.take("detections3d.face", solid)
    return about_centre(box3d_at(table, "detections", rows), face)


def _is_3d_by_class(table: MatchTable) -> Array:
    """(classes + 1,): the last is for labels that are left out, whose class is -1."""
    return np.array([*table.classes.is_3d, False])
