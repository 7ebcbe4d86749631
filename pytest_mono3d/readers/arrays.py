"""Boxes handed over as arrays, frame by frame, put through the same checks as files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..boxes import Array, Detections, Labels
from ..config.classes import Classes
from ..errors import InputError
from .faults import (
    MAX_METRES,
    MAX_OBJECTS_PER_FRAME,
    TOO_MANY_OBJECTS,
    Faults,
    Rows,
    require_pixel_corners,
)
from .native import face_code, is_placed, unknown_face, valid_faces


@dataclass(frozen=True)
class FrameSide:
    """Copies of one frame's labels or detections."""

    classes: list[Any]
    box: Array
    box3d: Array | None
    #: For labels, (n, 4, 3) face centres; for detections, (n,) face names.
    faces: Any
    score: Array | None = None


def shaped(values: Any, shape: tuple[int, ...], name: str) -> Array:
    """A float64 copy: a training loop reuses its buffers."""
    try:
        array = np.array(np.asarray(values), np.float64)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name}: expected numbers of shape {shape}: {error}") from error
    if array.shape != shape and (array.size or shape[0]):
        raise InputError(f"{name}: expected the shape {shape}, got {array.shape}")
    return array.reshape(shape)


def listed(values: Any, name: str, count: int | None = None) -> list[Any]:
    items = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(items, list | tuple) or count not in (None, len(items)):
        raise InputError(f"{name}: expected a list with an entry for each box, got {values!r:.60}")
    if len(items) > MAX_OBJECTS_PER_FRAME:
        raise InputError(f"{name}: {TOO_MANY_OBJECTS}")
    return list(items)


class _ArrayRows(Rows):
    def __init__(
        self, sides: Sequence[FrameSide], place: Callable[[int], str], classes: Classes
    ) -> None:
        self.faults = Faults(place, unit="box")
        counts = [len(side.classes) for side in sides]
        self.frame = np.repeat(np.arange(len(sides), dtype=np.int32), counts)
        everyone = np.arange(len(self.frame))
        spellings = [str(spelling) for side in sides for spelling in side.classes]
        self.class_index = self.coded(
            spellings, everyone, classes.index_of, lambda _, s: classes.unknown(s)
        )
        self.box = np.concatenate([side.box for side in sides])
        self.box3d = _stacked([side.box3d for side in sides], counts, (7,))
        self.has_3d: Array = np.asarray(~np.isnan(self.box3d).all(axis=1))
        self.attributes = np.zeros((len(everyone), 0))

    def line_of(self, row: int) -> int:
        return row - int(np.searchsorted(self.frame, self.frame[row])) + 1

    def checked_box3d(self, place: str) -> Array:
        box3d: Array = self.box3d[self.has_3d]
        self.require_geometry(self.box, box3d, self.has_3d)
        self.faults.raise_any()
        require_pixel_corners(self.box, place)
        return box3d


def labels_of(
    sides: Sequence[FrameSide], case: str, frames: Sequence[str], classes: Classes
) -> Labels:
    rows = _ArrayRows(sides, lambda frame: f"labels of {case}, frame {frames[frame]}", classes)
    rows.has_3d &= is_placed(rows.box3d)
    centres = _stacked([s.faces for s in sides], [len(s.classes) for s in sides], (4, 3))[
        rows.has_3d
    ]
    known = ~np.isnan(centres).any(axis=2, keepdims=True)
    rows.require_within(
        np.where(known, centres, 0), MAX_METRES, "faces", np.flatnonzero(rows.has_3d)
    )
    faces = valid_faces(np.concatenate([centres, known], axis=2))
    box3d = rows.checked_box3d(f"labels of {case}")
    return Labels(
        rows.frame, rows.class_index, rows.box, rows.has_3d, box3d, rows.attributes, faces
    )


def detections_of(
    sides: Sequence[FrameSide], case: str, frames: Sequence[str], classes: Classes
) -> Detections:
    rows = _ArrayRows(sides, lambda frame: f"detections of {case}, frame {frames[frame]}", classes)
    score = _stacked([side.score for side in sides], [len(s.classes) for s in sides], ())
    rows.require_within(score, float(np.finfo(float).max), "score", None)
    words = [str(word) for s in sides for word in s.faces or ["whole"] * len(s.classes)]
    solid = np.flatnonzero(rows.has_3d)
    face = rows.coded(
        [words[row] for row in solid.tolist()], solid, face_code, lambda _, w: unknown_face(w)
    )
    box3d = rows.checked_box3d(f"detections of {case}")
    return Detections(
        rows.frame, rows.class_index, rows.box, rows.has_3d, box3d, rows.attributes, score, face
    )


def _stacked(
    arrays: Sequence[Array | None], counts: Sequence[int], shape: tuple[int, ...]
) -> Array:
    filled = zip(arrays, counts, strict=True)
    return np.concatenate([np.full((n, *shape), np.nan) if a is None else a for a, n in filled])
