"""KITTI's object labels and results."""

from collections.abc import Callable, Sequence

import numpy as np

from ..boxes import HEIGHT, WHOLE, Array, Boxes, Detections, Labels, Y
from ..config.classes import KITTI_TYPES
from .faults import Faults
from .fields import Lines
from .parsing import ParseSettings

_FIELDS = "type,truncation,occlusion,alpha,x1,y1,x2,y2,h,w,l,x,y,z,ry,score".split(",")
_BOX3D_FIELDS = [_FIELDS.index(name) for name in ("x", "y", "z", "l", "h", "w", "ry")]
_TYPE_CODES = {name.lower(): code for code, name in enumerate(KITTI_TYPES)}
_NO_POSITION = -1000


def parse_labels(
    files: Sequence[bytes], frames: Array, settings: ParseSettings, faults: Faults
) -> Labels:
    _, boxes = _parse(files, frames, settings, faults, 15, _wrong_label_count)
    return Labels(**vars(boxes), faces=np.full((len(boxes.box3d), 4, 3), np.nan))


def parse_detections(
    files: Sequence[bytes], frames: Array, settings: ParseSettings, faults: Faults
) -> Detections:
    lines, boxes = _parse(files, frames, settings, faults, 16, _wrong_result_count)
    score = lines.numbers(slice(None), [15])[:, 0]
    return Detections(**vars(boxes), score=score, face=np.full(len(boxes.box3d), WHOLE))


def _parse(
    files: Sequence[bytes],
    frames: Array,
    settings: ParseSettings,
    faults: Faults,
    count: int,
    wrong_count: Callable[[int], str],
) -> tuple[Lines, Boxes]:
    lines = Lines(files, frames, faults, [count], wrong_count)
    lines.require_numbers([0], lambda _, field: _FIELDS[field])
    everyone = np.arange(len(lines.frame))
    class_index = lines.lookup(everyone, 0, settings.classes.index_of, settings.classes.unknown)
    kind = lines.lookup(everyone, 0, lambda word: _type_code(word, settings), str)
    box, box3d = lines.numbers(everyone, range(4, 8)), lines.numbers(everyone, _BOX3D_FIELDS)
    # DontCare areas and 2D-only detectors fill the position with -1000, or all sizes with -1.
    has_3d = ~(box3d[:, :3] == _NO_POSITION).all(axis=1) & ~(box3d[:, 3:6] == -1).all(axis=1)
    box3d = box3d[has_3d]
    lines.require_geometry(box, box3d, has_3d)
    box3d[:, Y] -= box3d[:, HEIGHT] / 2
    attributes = np.column_stack([kind, lines.numbers(everyone, range(1, 4))])
    return lines, Boxes(lines.frame, class_index, box, has_3d, box3d, attributes)


def _type_code(word: str, settings: ParseSettings) -> int:
    """KITTI's own type of a row, which `classes.map` cannot change; other words go by the map."""
    if word.lower() not in _TYPE_CODES and (index := settings.classes.index_of(word)) is not None:
        word = settings.classes.names[index] if index >= 0 else word
    return _TYPE_CODES.get(word.lower(), -1)


def _wrong_label_count(count: int) -> str:
    hint = ": with a score, this looks like a result file" if count == 16 else ""
    return f"expected 15 fields in a KITTI label row, got {count}{hint}"


def _wrong_result_count(count: int) -> str:
    hint = ": the row has no score, which is the 16th field" if count == 15 else ""
    return f"expected 16 fields in a KITTI result row, got {count}{hint}"
