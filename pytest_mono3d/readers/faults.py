"""Faults in the input, gathered with their places so that one run can list many."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..config.classes import Classes
from ..data.boxes import Array, Boxes, has_area
from ..errors import MAX_FAULTS, MAX_UNKNOWN_CLASSES, InputError, UnknownClass
from ..wording import printable

MAX_OBJECTS_PER_FRAME = 5000
MAX_METRES = 1e6
MAX_PIXELS = 1e12
#: The limit of a value that only has to be finite.
LARGEST_FLOAT = float(np.finfo(float).max)
#: The largest value that is still taken for a share of the image's size.
MAX_SHARE = 1.5
#: KITTI's value for a coordinate that is not known, which other formats have taken over.
NO_POSITION = -1000
TOO_MANY_OBJECTS = f"over the limit of {MAX_OBJECTS_PER_FRAME:,} objects in a frame"

_ENOUGH_BOXES_TO_JUDGE = 20


class Faults:
    """What is wrong on one side (labels or results) of some cases."""

    def __init__(self, name_of_frame: Callable[[int], str], unit: str = "line") -> None:
        self._name_of_frame, self._unit = name_of_frame, unit
        self._found: list[tuple[int, int, str]] = []
        self._unknown: dict[str, UnknownClass] = {}

    @property
    def full(self) -> bool:
        return len(self._found) >= MAX_FAULTS or len(self._unknown) >= MAX_UNKNOWN_CLASSES

    def add(self, frame: int, line: int, problem: str) -> None:
        """Record a fault. `line` counts from 1; 0 stands for the file as a whole."""
        self._found.append((int(frame), int(line), problem))

    def add_unknown_class(self, name: str, times: int, frame: int, line: int, problem: str) -> None:
        first = UnknownClass(0, self._worded((int(frame), int(line), problem)))
        earlier = self._unknown.get(name.lower(), first)
        self._unknown[name.lower()] = UnknownClass(earlier.times + times, earlier.fault)

    def raise_any(self) -> None:
        if self._found or self._unknown:
            faults = map(self._worded, sorted(set(self._found))[:MAX_FAULTS])
            raise InputError(*faults, unknown_classes=self._unknown)

    def _worded(self, fault: tuple[int, int, str]) -> str:
        frame, line, problem = fault
        place = self._name_of_frame(frame) + (f", {self._unit} {line}" if line else "")
        return printable(f"{place}: {problem}")


class Rows(ABC):
    """Objects as a reader found them. Knows each one's place, and holds the checks that all share."""

    frame: Array
    faults: Faults

    @abstractmethod
    def line_of(self, row: int) -> int: ...

    def blame(self, rows: Array, problem: Callable[[int], str]) -> None:
        for row in rows[:MAX_FAULTS].tolist():
            self.faults.add(self.frame[row], self.line_of(row), problem(row))

    def coded(
        self,
        values: list[Any],
        rows: Array,
        code_of: Callable[[Any], int | None],
        unknown: Callable[[int, Any], str],
    ) -> Array:
        """`values`, one for each of `rows`, as codes."""
        codes = {value: code_of(value) for value in set(values)}
        if None in codes.values():
            wrong = {r: v for r, v in zip(rows.tolist(), values, strict=True) if codes[v] is None}
            self.blame(np.array(list(wrong)), lambda row: unknown(row, wrong[row]))
            return np.zeros(len(values), np.int16)
        return np.fromiter(map(codes.__getitem__, values), np.int16, len(values))

    def types_of(
        self, spellings: Sequence[Any], spelling: Array, classes: Classes, key: str
    ) -> Array:
        """(n,) types. `spelling` is each row's index into `spellings`; `key` names the field."""
        types = [classes.type_of(each) for each in spellings]
        is_unknown = np.array([each is None for each in types], bool)
        if is_unknown.any() and len(rows := np.flatnonzero(is_unknown.take(spelling))):
            times = Counter(spelling[rows].tolist())
            firsts = np.sort(np.unique(spelling[rows], return_index=True)[1])
            for row in rows[firsts[:MAX_UNKNOWN_CLASSES]].tolist():
                name = spellings[spelling[row]]
                problem = f"{key}: {classes.unknown(name)}"
                place = self.frame[row], self.line_of(row)
                self.faults.add_unknown_class(str(name), times[spelling[row]], *place, problem)
        result: Array = np.array([each or 0 for each in types], np.int16).take(spelling)
        return result

    def listed_types(self, values: list[Any], classes: Classes, key: str) -> Array:
        """(n,) types, from a class id or name for each row."""
        index = {value: number for number, value in enumerate(set(values))}
        spelling = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
        return self.types_of(list(index), spelling, classes, key)

    def require_within(self, values: Array, limit: float, name: str, rows: Array | None) -> None:
        """`values` has a row for each of `rows`, or for every object."""
        if -limit <= values.min(initial=0) and values.max(initial=0) <= limit:
            return
        wrong = np.flatnonzero(~(np.abs(values) <= limit).reshape(len(values), -1).all(axis=1))
        at = dict(zip((wrong if rows is None else rows[wrong]).tolist(), wrong, strict=True))
        self.blame(
            np.array(list(at)),
            lambda row: (
                f"{name}: expected finite numbers within the limit of +-{limit:g}, "
                f"got {values[at[row]].tolist()}"
            ),
        )

    def require_metres(self, values: Array, name: str, rows: Array) -> None:
        self.require_within(values, MAX_METRES, name, rows)

    def checked_geometry(self, box: Array, stated: Array, rows: Array) -> tuple[Array, Array]:
        """`has_3d` and `box3d`, given the (len(rows), 7) values that `rows` state."""
        self.require_within(box, MAX_PIXELS, "2D box", None)
        real = ~is_placeholder(stated)
        box3d = stated
        if not real.all():
            rows, box3d = rows[real], stated[real]
        self.require_metres(box3d, "3D box", rows)
        if box3d[:, 3:6].min(initial=1) <= 0:
            self.blame(
                rows[(box3d[:, 3:6] <= 0).any(axis=1)],
                lambda row: (
                    "3D box: expected a length, height and width over 0, got "
                    f"{box3d[np.searchsorted(rows, row), 3:6].tolist()}"
                ),
            )
        has_3d = np.zeros(len(box), bool)
        has_3d[rows] = True
        return has_3d, box3d


def is_placeholder(box3d: Array) -> Array:
    """(n,): True where the (n, 7) values only fill the 3D fields of a box that is 2D only."""
    x, y, z, length, height, width = box3d.T[:6]
    no_size = (length <= 0) & (height <= 0) & (width <= 0)
    filled = (x == y) & (y == z) & ((z == 0) | (z == -1))
    result: Array = no_size | filled | (x == NO_POSITION) | (y == NO_POSITION) | (z == NO_POSITION)
    return result


def require_pixel_corners_by_run(
    boxes: Boxes, starts: Sequence[int], place: Callable[[int], str]
) -> None:
    """`starts` holds the first frame of each run of frames, and then the number of frames."""
    x1, y1, x2, y2 = boxes.box.T
    odd = np.flatnonzero((x2 < x1) | (y2 < y1) | (x2 <= MAX_SHARE))
    bounds = np.searchsorted(boxes.frame, starts)
    for run in np.flatnonzero(2 * np.diff(np.searchsorted(odd, bounds)) > np.diff(bounds)).tolist():
        require_pixel_corners(boxes.box[bounds[run] : bounds[run + 1]], place(run))


def require_pixel_corners(box: Array, place: str) -> None:
    """Refuse a case whose boxes, taken together, are plainly not x1 y1 x2 y2 in pixels."""
    if len(box) < _ENOUGH_BOXES_TO_JUDGE:
        return
    inverted = np.count_nonzero((box[:, 2] < box[:, 0]) | (box[:, 3] < box[:, 1]))
    if 2 * inverted > len(box):
        raise InputError(
            f"{printable(place)}: {inverted} of {len(box)} boxes have x2 < x1 or y2 < y1. "
            "They look like x y w h; expected the corners x1 y1 x2 y2"
        )
    if box.max() <= MAX_SHARE and has_area(box).any():
        raise InputError(
            f"{printable(place)}: all {len(box)} boxes lie within one pixel of the origin. "
            "They look normalised by the image size; expected pixels"
        )
