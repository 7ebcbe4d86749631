"""The things that a figure is about, and the values that it reduces."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.boxes import WHOLE, Array, X, Z, spread
from ..data.geometry import about_centre
from ..data.sides import box3d_at, rows_3d
from ..data.table import MatchTable


class Subjects:
    """Some rows of one group, in rising order, with the columns that slices filter them by.

    `class_names` is what `class_index` refers to, for a measure with classes of its own.
    """

    def __init__(
        self, table: MatchTable, group: str, rows: Array, class_names: tuple[str, ...] | None = None
    ) -> None:
        self.table, self.group, self.rows = table, group, rows
        self.class_names = class_names or table.classes.names
        self._columns: dict[str, Array] = {}
        #: For the use of slices, which keep their recent masks and selections here.
        self.memo: dict[Hashable, Any] = {}
        self.selections: dict[Hashable, Array] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: Array) -> "Subjects":
        return type(self)(self.table, self.group, self.rows[chosen], self.class_names)

    def values_by_row(self, values: Array) -> Array:
        """`values`, one for each subject, as a column of the whole group; NaN for other rows."""
        return spread(
            values.astype(np.float64, copy=False), self.rows, self.table.length(self.group)
        )

    def column(self, name: str) -> Array:
        """(n,). `x` and `z` are where each subject lies, or NaN if it has no 3D values."""
        if name not in self._columns:
            if name == "frame" and self.group == "frames":
                return self.rows
            if name in ("x", "z") and self.group == "labels":
                self._columns[name] = label_places(self.table, name, self.rows)
            elif name in ("x", "z") and self.group == "detections":
                self._columns |= _detection_places(self.table, self.rows)
            else:
                self._columns[name] = self.table.take(f"{self.group}.{name}", self.rows)
        return self._columns[name]

    @property
    def case_bounds(self) -> Array:
        """(cases + 1,): where each case's subjects begin, and where the last end."""
        if "case_bounds" not in self._columns:
            offsets = self.table.offsets(self.group).astype(self.rows.dtype)
            self._columns["case_bounds"] = np.searchsorted(self.rows, offsets)
        return self._columns["case_bounds"]

    @property
    def shared(self) -> Array:
        """(n,): whether each lies in a frame that counts."""
        if self.table.shared_frames is None:
            return np.ones(len(self), bool)
        if "shared" not in self._columns:
            self._columns["shared"] = self.table.shared_frames[self.column("frame")]
        return self._columns["shared"]

    @property
    def case(self) -> Array:
        bounds = self.case_bounds
        return np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))


class DetectionsAsGiven(Subjects):
    """Detections that lie where their own boxes are, even if they match a label in the image."""

    def column(self, name: str) -> Array:
        if name in ("x", "z") and name not in self._columns:
            centred = centred_detections(self.table, self.rows)
            self._columns |= {"x": centred[:, X], "z": centred[:, Z]}
        return super().column(name)


@dataclass(frozen=True)
class Tally:
    """A value for each subject; NaN where it has none."""

    subjects: Subjects
    values: Array
    #: How many observations each value stands for, if that is not one each.
    weights: Array | None = None


def kept_labels(table: MatchTable) -> Subjects:
    return table.derived(
        "kept labels", lambda: Subjects(table, "labels", true_rows(table["labels.kept"]))
    )


def kept_labels_3d(table: MatchTable) -> Subjects:
    """Those of a 3D class that have 3D values."""

    def make() -> Subjects:
        rows = table["labels3d.label"]
        return Subjects(table, "labels", rows[_is_of_3d_class(table) & table["labels.kept"][rows]])

    return table.derived("kept labels in 3D", make)


def all_frames(table: MatchTable) -> Subjects:
    return table.derived(
        "frames", lambda: Subjects(table, "frames", np.arange(table.length("frames")))
    )


def true_rows(flags: Array) -> Array:
    return np.flatnonzero(flags).astype(np.int32)


def label_places(table: MatchTable, axis: str, rows: Array) -> Array:
    """(n,): the centre's x or z for those of these labels that have one, in a 3D class; else NaN."""

    def make() -> Array:
        solid = true_rows(_is_of_3d_class(table))
        rows_in_3d = np.full(table.length("labels"), -1, np.int32)
        rows_in_3d[table["labels3d.label"].take(solid)] = solid
        return rows_in_3d

    solid = table.derived("row of each label in 3D", make).take(rows)
    if not table.length("labels3d"):
        return np.full(len(rows), np.nan)
    places = table[f"labels3d.{axis}"].take(solid)
    np.putmask(places, solid < 0, np.nan)
    return places


def centred_detections(table: MatchTable, rows: Array) -> Array:
    """(n, 7): these detections' 3D boxes about their own centres; NaN where they have none."""
    has_3d, solid = rows_3d(table, "detections", rows)
    face = np.full(len(rows), WHOLE)
    face[has_3d] = table.take("detections3d.face", solid)
    return about_centre(box3d_at(table, "detections", rows), face)


def _is_of_3d_class(table: MatchTable) -> Array:
    """(labels3d,)"""

    def make() -> Array:
        is_3d: Array = np.array([*table.classes.is_3d, False])
        return is_3d.take(table["labels.class_index"].take(table["labels3d.label"]))

    return table.derived("of a 3D class", make)


def _detection_places(table: MatchTable, rows: Array) -> dict[str, Array]:
    """A match lies where its label is, and a false positive where its own box's centre is."""
    label = table.take("detections.label", rows)
    matched = label >= 0
    own = centred_detections(table, rows[~matched])
    places = {}
    for name, axis in (("x", X), ("z", Z)):
        places[name] = spread(own[:, axis], ~matched, len(rows))
        if matched.any():
            places[name][matched] = label_places(table, name, label[matched])
    return places
