"""Boxes handed over as arrays, frame by frame, put through the same checks as files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..config.classes import Classes
from ..data.boxes import Array, Boxes, Detections, Labels
from ..errors import InputError
from .extras import coded_values, is_plain, stated_extras
from .faces import face_code, unknown_face, valid_faces
from .faults import (
    LARGEST_FLOAT,
    MAX_OBJECTS_PER_FRAME,
    TOO_MANY_OBJECTS,
    Faults,
    Rows,
    require_pixel_corners,
)


@dataclass(frozen=True)
class FrameSide:
    """Copies of one frame's labels or detections."""

    classes: list[Any]
    box: Array
    box3d: Array | None
    #: For labels, (n, 4, 3) face centres; for detections, (n,) face names.
    faces: Any
    score: Array | None = None
    #: Track ids and attributes: by name, a number, a word or None for each box.
    extras: dict[str, list[Any]] = field(default_factory=dict)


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
        spellings = [str(spelling) for side in sides for spelling in side.classes]
        kind = self.listed_types(spellings, classes, "class")
        box = np.concatenate([side.box for side in sides])
        stated = _stacked([side.box3d for side in sides], counts, (7,))
        rows = np.flatnonzero(~np.isnan(stated).all(axis=1))
        has_3d, box3d = self.checked_geometry(box, stated[rows], rows)
        words: dict[float, str] = {}
        names = dict.fromkeys(name for side in sides for name in side.extras)
        extras = stated_extras({name: self._extra(sides, name, words) for name in names})
        self.boxes = Boxes(
            frame=self.frame,
            type=kind,
            box=box,
            has_3d=has_3d,
            box3d=box3d,
            extras=extras,
            words=words,
        )

    def line_of(self, row: int) -> int:
        return row - int(np.searchsorted(self.frame, self.frame[row])) + 1

    def raise_faults(self, place: str) -> None:
        self.faults.raise_any()
        require_pixel_corners(self.boxes.box, place)

    def _extra(self, sides: Sequence[FrameSide], name: str, words: dict[float, str]) -> Array:
        given = (side.extras.get(name, [None] * len(side.classes)) for side in sides)
        values = [v.tolist() if hasattr(v, "tolist") else v for column in given for v in column]
        self.blame(
            np.flatnonzero([not is_plain(value) for value in values]),
            lambda row: (
                f"{name}: expected a number, a word, True or False, got {values[row]!r:.60}"
            ),
        )
        return coded_values(values, words)


def labels_of(
    sides: Sequence[FrameSide], case: str, frames: Sequence[str], classes: Classes
) -> Labels:
    rows = _ArrayRows(sides, lambda frame: f"labels of {case}, frame {frames[frame]}", classes)
    has_3d = rows.boxes.has_3d
    centres = _stacked([s.faces for s in sides], [len(s.classes) for s in sides], (4, 3))[has_3d]
    known = ~np.isnan(centres).any(axis=2, keepdims=True)
    rows.require_metres(np.where(known, centres, 0), "faces", np.flatnonzero(has_3d))
    rows.raise_faults(f"labels of {case}")
    return Labels(**vars(rows.boxes), faces=valid_faces(np.concatenate([centres, known], axis=2)))


def detections_of(
    sides: Sequence[FrameSide], case: str, frames: Sequence[str], classes: Classes
) -> Detections:
    rows = _ArrayRows(sides, lambda frame: f"detections of {case}, frame {frames[frame]}", classes)
    score = _stacked([side.score for side in sides], [len(s.classes) for s in sides], ())
    rows.require_within(score, LARGEST_FLOAT, "score", None)
    words = [str(word) for s in sides for word in s.faces or ["whole"] * len(s.classes)]
    solid = np.flatnonzero(rows.boxes.has_3d)
    face = rows.coded(
        [words[row] for row in solid.tolist()], solid, face_code, lambda _, w: unknown_face(w)
    )
    rows.raise_faults(f"detections of {case}")
    return Detections(**vars(rows.boxes), score=score, face=face)


def _stacked(
    arrays: Sequence[Array | None], counts: Sequence[int], shape: tuple[int, ...]
) -> Array:
    filled = zip(arrays, counts, strict=True)
    return np.concatenate([np.full((n, *shape), np.nan) if a is None else a for a, n in filled])
