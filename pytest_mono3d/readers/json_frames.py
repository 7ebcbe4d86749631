"""The native JSON format: a list or mapping of objects per frame."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import iadd

import numpy as np

from ..data.boxes import Array, Detections, Labels
from ..wording import listing
from .extras import coded_values, is_plain, stated_extras
from .faces import FACE_FIELDS, FACE_VALUES, face_code, unknown_face, valid_faces
from .json_keys import FACE_KEYS, LABEL_KEYS, RESULT_KEYS, attribute_keys, passed_over
from .json_objects import Objects
from .parsing import Block


def parse_labels(block: Block) -> Labels:
    attributes = attribute_keys(block.config)
    objects = Objects(block, LABEL_KEYS + attributes)
    kind, box = _type_and_box(objects, block)
    rows, stated = _optional_numbers(objects, "3d_ori", 7, at_least=True)
    has_3d, box3d = objects.checked_geometry(box, stated, rows)
    faces = np.full((len(box), 4, 3), np.nan)
    for face, key in enumerate(FACE_KEYS):
        rows, values = _optional_numbers(objects, key, FACE_VALUES)
        values = values[:, FACE_FIELDS]
        objects.require_metres(values, key, rows)
        faces[rows, face] = valid_faces(values)
    for key in block.config.dataset.attributes:
        _require_plain(objects, key)
    words: dict[float, str] = {}
    extras = stated_extras(
        {key: coded_values(objects.column(key), words) for key, _, _ in attributes}
    )
    return Labels(
        frame=objects.frame,
        type=kind,
        box=box,
        has_3d=has_3d,
        box3d=box3d,
        faces=faces[has_3d],
        extras=extras,
        words=words,
    )


def parse_detections(block: Block) -> Detections:
    objects = Objects(block, RESULT_KEYS)
    kind, box = _type_and_box(objects, block)
    rows, stated = _optional_numbers(objects, "xyzlhwyaw", 7)
    has_3d, box3d = objects.checked_geometry(box, stated, rows)

    def wrong_face(row: int, word: str | None) -> str:
        if word is not None:
            return f"face_cls: {unknown_face(word)}"
        others = passed_over(objects.keys_of(row), RESULT_KEYS, block.config)
        return (
            "has xyzlhwyaw but no face_cls to say which point that is; keys passed over: "
            f"{listing(others, most=20)} (dataset.json_keys maps other names)"
        )

    words = list(compress(objects.column("face_cls"), has_3d.tolist()))
    face = objects.coded(words, np.flatnonzero(has_3d), face_code, wrong_face)
    score = _floats(objects.column("score"))
    return Detections(
        frame=objects.frame, type=kind, box=box, has_3d=has_3d, box3d=box3d, score=score, face=face
    )


def _type_and_box(objects: Objects, block: Block) -> tuple[Array, Array]:
    kind = objects.listed_types(objects.column("type"), block.classes, "type")
    return kind, _floats(_joined(objects.column("box2d"))).reshape(len(kind), 4)


def _require_plain(objects: Objects, key: str) -> None:
    wrong = [row for row, value in enumerate(objects.column(key)) if not is_plain(value)]
    problem = f"{key}: expected a number, a word, true or false"
    objects.blame(np.array(wrong, np.intp), lambda _: problem)


def _optional_numbers(
    objects: Objects, key: str, width: int, at_least: bool = False
) -> tuple[Array, Array]:
    """The objects that have `key` (not null, not empty), and the first `width` numbers of each."""
    column = [values or () for values in objects.column(key)]
    lengths = np.fromiter(map(len, column), np.intp, len(column))
    present = lengths >= width if at_least else lengths == width
    expected = f"at least {width}" if at_least else width
    objects.blame(
        np.flatnonzero(~present & (lengths > 0)),
        lambda row: f"{key}: expected {expected} numbers, got {lengths[row]}",
    )
    flat = _floats(_joined(column))
    starts = np.cumsum(lengths) - lengths
    return np.flatnonzero(present), flat[starts[present, None] + np.arange(width)]


def _floats(values: Sequence[float]) -> Array:
    return np.fromiter(values, np.float64, len(values))


def _joined(rows: Sequence[Sequence[float]]) -> list[float]:
    return reduce(iadd, rows, [])
