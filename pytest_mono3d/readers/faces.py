"""The names of a box's faces, and which of a label's face centres are valid."""

import numpy as np

from ..data.boxes import FACES, Array, Z
from ..wording import suggestion

FACE_VALUES = 8
#: Of a face's eight values: x, y, z and the visibility flag.
FACE_FIELDS = (0, 1, 2, 7)

_FACE_CODES = {face: code for code, face in enumerate(FACES)}
_FACE_CODES |= dict.fromkeys(["rear", "tail"], _FACE_CODES["back"])


def face_code(word: object) -> int | None:
    return _FACE_CODES.get(str(word).strip().lower())


def unknown_face(word: object) -> str:
    return f"unknown face {word!r:.60}; {suggestion(word, _FACE_CODES)}"


def valid_faces(faces: Array) -> Array:
    """(..., 4) x y z and flag to (..., 3) centres, NaN where the face is hidden or behind us."""
    valid = (faces[..., 3] != 0) & (faces[..., Z] > 0)
    return np.where(valid[..., None], faces[..., :3], np.nan)
