"""The native JSON format: a list or mapping of objects per frame."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import iadd
from typing import Annotated

import numpy as np
from msgspec import Meta

from ..boxes import FACES, Array, Detections, Labels
from ..wording import listing
from .faults import MAX_METRES, Faults
from .floats import floats
from .json_objects import Finite, Keys, Objects
from .native import FACE_FIELDS, FACE_VALUES, face_code, is_placed, unknown_face, valid_faces
from .parsing import ParseSettings

FACE_KEYS = tuple(f"3d_{face}" for face in FACES[:4])

_Numbers = tuple[Finite, ...] | None
_SHARED: Keys = (
    ("type", int | float | str, True),
    ("box2d", Annotated[tuple[Finite, ...], Meta(min_length=4, max_length=4)], True),
)
LABEL_KEYS: Keys = (*_SHARED, *((key, _Numbers, False) for key in ("3d_ori", *FACE_KEYS)))
RESULT_KEYS: Keys = (
    *_SHARED,
    ("score", Finite, True),
    ("xyzlhwyaw", _Numbers, False),
    ("face_cls", str | None, False),
)


def parse_labels(
    files: Sequence[bytes], frames: Array, settings: ParseSettings, faults: Faults
) -> Labels:
    objects = Objects(files, frames, faults, LABEL_KEYS, settings.json_keys)
    class_index, box = _class_and_box(objects, settings)
    has_3d, box3d = _optional_numbers(objects, "3d_ori", 7, at_least=True)
    placed = is_placed(box3d)
    has_3d[has_3d], box3d = placed, box3d[placed]
    objects.require_geometry(box, box3d, has_3d)
    faces = np.full((len(box), 4, 3), np.nan)
    for face, key in enumerate(FACE_KEYS):
        present, values = _optional_numbers(objects, key, FACE_VALUES)
        values = values[:, FACE_FIELDS]
        objects.require_within(values, MAX_METRES, key, np.flatnonzero(present))
        faces[present, face] = valid_faces(values)
    attributes = np.zeros((len(box), 0))
    return Labels(objects.frame, class_index, box, has_3d, box3d, attributes, faces[has_3d])


def parse_detections(
    files: Sequence[bytes], frames: Array, settings: ParseSettings, faults: Faults
) -> Detections:
    objects = Objects(files, frames, faults, RESULT_KEYS, settings.json_keys)
    class_index, box = _class_and_box(objects, settings)
    has_3d, box3d = _optional_numbers(objects, "xyzlhwyaw", 7)
    objects.require_geometry(box, box3d, has_3d)

    def wrong_face(row: int, word: str | None) -> str:
        if word is not None:
            return f"face_cls: {unknown_face(word)}"
        others = passed_over(objects.keys_of(row), RESULT_KEYS, settings)
        return (
            "has xyzlhwyaw but no face_cls to say which point that is; keys passed over: "
            f"{listing(others, most=20)} (dataset.json_keys maps other names)"
        )

    words = list(compress(objects.column("face_cls"), has_3d.tolist()))
    face = objects.coded(words, np.flatnonzero(has_3d), face_code, wrong_face)
    score, attributes = floats(objects.column("score")), np.zeros((len(box), 0))
    return Detections(objects.frame, class_index, box, has_3d, box3d, attributes, score, face)


def passed_over(found: Sequence[str], keys: Keys, settings: ParseSettings) -> list[str]:
    """Those of an object's keys that no reader looks at."""
    theirs = dict(settings.json_keys)
    read = {theirs.get(key, key) for key, _, _ in keys}
    return [key for key in found if key not in read]


def _class_and_box(objects: Objects, settings: ParseSettings) -> tuple[Array, Array]:
    count, classes = len(objects.frame), settings.classes
    class_index = objects.coded(
        objects.column("type"),
        np.arange(count),
        classes.index_of,
        lambda _, spelling: f"type: {classes.unknown(spelling)}",
    )
    box = floats(_joined(objects.column("box2d")))
    return class_index, box.reshape(count, 4)


def _optional_numbers(
    objects: Objects, key: str, width: int, at_least: bool = False
) -> tuple[Array, Array]:
    """Which objects have `key` (not null, not empty), and the first `width` numbers of each."""
    column = [values or () for values in objects.column(key)]
    lengths = np.fromiter(map(len, column), np.intp, len(column))
    present = lengths >= width if at_least else lengths == width
    objects.blame(
        np.flatnonzero(~present & (lengths > 0)),
        lambda row: f"{key}: expected {'at least ' * at_least}{width} numbers, got {lengths[row]}",
    )
    flat = floats(_joined(column))
    starts = np.cumsum(lengths) - lengths
    return present, flat[starts[present, None] + np.arange(width)]


def _joined(rows: Sequence[Sequence[float]]) -> list[float]:
    return reduce(iadd, rows, [])
