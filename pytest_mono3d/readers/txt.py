"""The native text format: YOLO-style label lines and space-separated result lines."""

from collections.abc import Sequence

import numpy as np

from ..boxes import FACES, Array, Detections, Labels
from .faults import MAX_METRES, Faults
from .fields import Lines
from .native import FACE_FIELDS, FACE_VALUES, face_code, is_placed, unknown_face, valid_faces
from .parsing import ParseSettings

_LABEL_COUNTS = (5, 6, 18, 47, 50)
_LABEL_FIELDS = "class,box centre x,box centre y,box width,box height,x,y,z,l,h,w,yaw".split(",")
_RESULT_FIELDS = "class,score,x1,y1,x2,y2,coordinates,x,y,z,l,h,w,yaw,face".split(",")
_FACE_PARTS = "x,y,z,alpha,u,v,score,flag".split(",")
_ALL_FACE_VALUES = 4 * FACE_VALUES
_FACE_OFFSETS = (FACE_VALUES * np.arange(4)[:, None] + FACE_FIELDS).ravel()
# An unclipped box may overhang the image, but not by several images.
_MAX_NORMALISED = 4


def parse_labels(
    files: Sequence[bytes], frames: Array, settings: ParseSettings, faults: Faults
) -> Labels:
    lines = Lines(files, frames, faults, _LABEL_COUNTS, _wrong_label_count)
    lines.require_numbers([0], _label_field)
    everyone = np.arange(len(lines.frame))
    class_index = lines.lookup(everyone, 0, settings.classes.index_of, settings.classes.unknown)
    box = _pixel_corners(lines, settings.image_size)

    rows = np.flatnonzero(lines.count >= 18)
    box3d = lines.numbers(rows, range(5, 12))
    placed = is_placed(box3d)
    rows, box3d = rows[placed], box3d[placed]
    has_3d = np.zeros(len(box), bool)
    has_3d[rows] = True
    lines.require_geometry(box, box3d, has_3d)

    faces = np.full((len(rows), 4, 3), np.nan)
    for count in (47, 50):
        chosen = lines.count[rows] == count
        values = lines.numbers(rows[chosen], count - _ALL_FACE_VALUES + _FACE_OFFSETS)
        lines.require_within(values, MAX_METRES, "face centres", rows[chosen])
        faces[chosen] = valid_faces(values.reshape(-1, 4, 4))
    return Labels(lines.frame, class_index, box, has_3d, box3d, np.zeros((len(box), 0)), faces)


def parse_detections(
    files: Sequence[bytes], frames: Array, settings: ParseSettings, faults: Faults
) -> Detections:
    lines = Lines(files, frames, faults, (6, 15), _wrong_result_count)
    lines.require_numbers([0, 6, 14], lambda _, field: _RESULT_FIELDS[field])
    everyone = np.arange(len(lines.frame))
    class_index = lines.lookup(everyone, 0, settings.classes.index_of, settings.classes.unknown)
    score, box = lines.numbers(everyone, [1])[:, 0], lines.numbers(everyone, range(2, 6))

    has_3d = lines.count == 15
    rows = np.flatnonzero(has_3d)
    lines.lookup(rows, 6, lambda word: 0 if word.lower() == "cam" else None, _wrong_system)
    face = lines.lookup(rows, 14, face_code, unknown_face)
    box3d = lines.numbers(rows, range(7, 14))
    lines.require_geometry(box, box3d, has_3d)
    attributes = np.zeros((len(box), 0))
    return Detections(lines.frame, class_index, box, has_3d, box3d, attributes, score, face)


def _pixel_corners(lines: Lines, image_size: tuple[int, int]) -> Array:
    normalised = lines.numbers(slice(None), range(1, 5))
    if np.abs(normalised).max(initial=0) > _MAX_NORMALISED:
        lines.blame(
            np.flatnonzero(np.abs(normalised).max(axis=1) > _MAX_NORMALISED),
            lambda row: (
                f"fields 2-5 (box): {normalised[row].tolist()} looks like pixels; "
                "expected centre and size as shares of the image size"
            ),
        )
        return np.zeros_like(normalised)
    centre, half = normalised[:, :2], normalised[:, 2:] / 2
    corners = np.hstack([centre - half, centre + half]) * (image_size * 2)
    # Rounding takes off the noise of normalising, so that an IoU of exactly 0.5 stays a match.
    return np.round(corners, 9)


def _label_field(count: int, field: int) -> str:
    if count > 18 and field >= count - _ALL_FACE_VALUES:
        face, part = divmod(field - count + _ALL_FACE_VALUES, FACE_VALUES)
        return f"{FACES[face]} face {_FACE_PARTS[part]}"
    return _LABEL_FIELDS[field] if field < (12 if count > 6 else 5) else "unused"


def _wrong_label_count(count: int) -> str:
    hint = " (for KITTI labels, set dataset.gt_format: kitti)" if count == 15 else ""
    return f"expected 5, 6, 18, 47 or 50 fields in a label line, got {count}{hint}"


def _wrong_result_count(count: int) -> str:
    hint = " (for KITTI results, set dataset.det_format: kitti)" if count == 16 else ""
    return f"expected 6 or 15 fields in a result line, got {count}{hint}"


def _wrong_system(word: str) -> str:
    return f"expected the coordinate system 'cam', got {word!r:.60}"
