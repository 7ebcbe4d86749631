"""Faults in the input, gathered with their places so that one run can list many."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from ..boxes import Array, has_area
from ..errors import MAX_FAULTS, InputError
from ..wording import printable

MAX_OBJECTS_PER_FRAME = 5000
MAX_METRES = 1e6
MAX_PIXELS = 1e12
TOO_MANY_OBJECTS = f"over the limit of {MAX_OBJECTS_PER_FRAME:,} objects in a frame"

_ENOUGH_BOXES_TO_JUDGE = 20


class Faults:
    """What is wrong on one side (labels or results) of one case."""

    def __init__(self, name_of_frame: Callable[[int], str], unit: str = "line") -> None:
        self._name_of_frame, self._unit = name_of_frame, unit
        self._found: list[tuple[int, int, str]] = []

    @property
    def full(self) -> bool:
        return len(self._found) >= MAX_FAULTS

    def add(self, frame: int, line: int, problem: str) -> None:
        """Record a fault. `line` counts from 1; 0 stands for the file as a whole."""
        self._found.append((int(frame), int(line), problem))

    def raise_any(self) -> None:
        if self._found:
            raise InputError(*map(self._worded, sorted(set(self._found))[:MAX_FAULTS]))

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

    def require_geometry(self, box: Array, box3d: Array, has_3d: Array) -> None:
        self.require_within(box, MAX_PIXELS, "2D box", None)
        self.require_within(box3d, MAX_METRES, "3D box", np.flatnonzero(has_3d))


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
    if box.max() <= 1.5 and has_area(box).any():
        raise InputError(
            f"{printable(place)}: all {len(box)} boxes lie within one pixel of the origin. "
            "They look normalised by the image size; expected pixels"
        )
