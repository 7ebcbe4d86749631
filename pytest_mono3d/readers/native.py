"""What the native txt and JSON formats share: face names and the meaning of a label's values."""

import numpy as np

from ..boxes import FACES, Array, Z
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


def is_placed(box3d: Array) -> Array:
    """False for the long labels that are 2D only: x, y and z all -1."""
    placed: Array = (box3d[:, 0] != -1) | (box3d[:, 1] != -1) | (box3d[:, 2] != -1)
    return placed


def valid_faces(faces: Array) -> Array:
    """(..., 4) x y z and flag to (..., 3) centres, NaN where the face is hidden or behind us."""
    valid = (faces[..., 3] != 0) & (faces[..., Z] > 0)
    return np.where(valid[..., None], faces[..., :3], np.nan)
