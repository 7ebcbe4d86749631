"""The native text format: YOLO-style label lines and space-separated result lines."""

import numpy as np

from ..data.boxes import FACES, Array, Detections, Labels
from .faces import FACE_FIELDS, FACE_VALUES, face_code, unknown_face, valid_faces
from .faults import MAX_SHARE
from .fields import Lines, LineShape
from .parsing import Block

_LABEL_SHAPE = LineShape("txt", "gt", (5, 6, 18, 47, 50), "a label line")
_RESULT_SHAPE = LineShape("txt", "det", (6, 15), "a result line")
_LABEL_FIELDS = "class,box centre x,box centre y,box width,box height,x,y,z,l,h,w,yaw".split(",")
_RESULT_FIELDS = "class,score,x1,y1,x2,y2,coordinates,x,y,z,l,h,w,yaw,face".split(",")
_FACE_PARTS = "x,y,z,alpha,u,v,score,flag".split(",")
_ALL_FACE_VALUES = 4 * FACE_VALUES
_FACE_OFFSETS = (FACE_VALUES * np.arange(4)[:, None] + FACE_FIELDS).ravel()
# An unclipped box may overhang the image, but not by several images.
_MAX_NORMALISED = 4


def parse_labels(block: Block) -> Labels:
    lines = Lines(block.files, block.frames, block.faults, _LABEL_SHAPE)
    lines.require_numbers([0], _label_field)
    kind = lines.types(0, block.classes)
    box = pixel_corners(lines, (block.config.image.width, block.config.image.height))
    rows = np.flatnonzero(lines.count >= 18)
    has_3d, box3d = lines.checked_geometry(box, lines.numbers(rows, range(5, 12)), rows)

    rows = np.flatnonzero(has_3d)
    faces = np.full((len(rows), 4, 3), np.nan)
    for count in (47, 50):
        chosen = lines.count[rows] == count
        values = lines.numbers(rows[chosen], count - _ALL_FACE_VALUES + _FACE_OFFSETS)
        lines.require_metres(values, "face centres", rows[chosen])
        faces[chosen] = valid_faces(values.reshape(-1, 4, 4))
    return Labels(frame=lines.frame, type=kind, box=box, has_3d=has_3d, box3d=box3d, faces=faces)


def parse_detections(block: Block) -> Detections:
    lines = Lines(block.files, block.frames, block.faults, _RESULT_SHAPE)
    lines.require_numbers([0, 6, 14], lambda _, field: _RESULT_FIELDS[field])
    kind = lines.types(0, block.classes)
    values = lines.numbers(slice(None), range(1, 6))
    score, box = values[:, 0], values[:, 1:]
    _refuse_shares(lines, box)

    rows = np.flatnonzero(lines.count == 15)
    lines.lookup(
        rows,
        6,
        lambda word: 0 if word.lower() == "cam" else None,
        lambda word: f"expected the coordinate system 'cam', got {word!r:.60}",
    )
    has_3d, box3d = lines.checked_geometry(box, lines.numbers(rows, range(7, 14)), rows)
    face = lines.lookup(np.flatnonzero(has_3d), 14, face_code, unknown_face)
    return Detections(
        frame=lines.frame, type=kind, box=box, has_3d=has_3d, box3d=box3d, score=score, face=face
    )


def pixel_corners(lines: Lines, image_size: tuple[float, float]) -> Array:
    """(n, 4) corners, from fields 2 to 5: the centre and the size as shares of the image's size."""
    normalised = lines.numbers(slice(None), range(1, 5))
    if np.abs(normalised).max(initial=0) > _MAX_NORMALISED:
        lines.blame(
            np.flatnonzero(np.abs(normalised).max(axis=1) > _MAX_NORMALISED),
            lambda row: (
                f"fields 2-5 (box): {normalised[row].tolist()} looks like pixels; "
                f"expected centre and size as shares of the image size{lines.likely_cause(row)}"
            ),
        )
        return np.zeros_like(normalised)
    centre, half = normalised[:, :2], normalised[:, 2:] / 2
    corners = np.hstack([centre - half, centre + half]) * (image_size * 2)
    # Rounding takes off the noise of normalising, so that an IoU of exactly 0.5 stays a match.
    rounded: Array = np.round(corners, 9)
    return rounded


def _refuse_shares(lines: Lines, box: Array) -> None:
    """Refuse each file in which every box lies inside the image's first pixel."""
    small = np.flatnonzero(box[:, 2] <= MAX_SHARE)
    small = small[((box[small] > 0) & (box[small] <= MAX_SHARE)).all(axis=1)]
    if len(small):
        frames, first, counts = np.unique(lines.frame[small], return_index=True, return_counts=True)
        lines.blame(
            small[first[counts == np.bincount(lines.frame)[frames]]],
            lambda row: "the boxes look normalised; expected pixels" + lines.likely_cause(row),
        )


def _label_field(count: int, field: int) -> str:
    if count > 18 and field >= count - _ALL_FACE_VALUES:
        face, part = divmod(field - count + _ALL_FACE_VALUES, FACE_VALUES)
        return f"{FACES[face]} face {_FACE_PARTS[part]}"
    return _LABEL_FIELDS[field] if field < (12 if count > 6 else 5) else "unused"
