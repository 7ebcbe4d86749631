"""Labels and detections as columns: what readers give and the matcher takes.

Rows are in frame order, then file order. Only some boxes have 3D values, so `box3d` and the face
columns have one row for each True in `has_3d`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from typing import Any, Self

import numpy as np
import xxhash
from numpy.typing import NDArray

Array = NDArray[Any]

FACES = ("front", "back", "left", "right", "whole")
WHOLE = FACES.index("whole")

#: The columns of `box3d`, in metres and radians.
BOX3D_NAMES = ("x", "y", "z", "length", "height", "width", "yaw")
X, Y, Z, LENGTH, HEIGHT, WIDTH, YAW = range(7)

#: Words in an extra column are coded as numbers from here up.
FIRST_WORD_CODE = 2.0**52


def word_code(word: str) -> float:
    """The number that stands for a word. It depends on the word alone, so parts need no shared list."""
    return FIRST_WORD_CODE + (xxhash.xxh3_64_intdigest(word.encode(errors="replace")) >> 12)


@dataclass(frozen=True, kw_only=True)
class Boxes:
    frame: Array  # (n,) index into the frames that were asked for
    type: Array  # (n,) index into Classes.types
    box: Array  # (n, 4) x1 y1 x2 y2 in pixels; NaN for a box that the camera does not see
    has_3d: Array  # (n,)
    box3d: Array  # (m, 7) in the order of BOX3D_NAMES
    #: Further float64 columns, (n,) or (n, k), with NaN for no value: `track_id`, `occlusion`,
    #: `truncation`, `subtype`, the user's attributes, and what a protocol reads, such as `alpha`.
    extras: dict[str, Array] = field(default_factory=dict)
    #: The word behind each `word_code` in `extras`.
    words: dict[float, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def row_3d(self) -> Array:
        """(n,): for each box with 3D values, its row in the 3D columns."""
        rows: Array = np.cumsum(self.has_3d) - 1
        return rows

    def take(self, rows: Array) -> Self:
        rows_3d = self.row_3d[rows[self.has_3d[rows]]]
        taken: dict[str, Any] = {
            name: take_rows(column, rows_3d if name in _OF_3D_BOXES else rows)
            for name, column in self._arrays().items()
        }
        extras = {name: column.take(rows, axis=0) for name, column in self.extras.items()}
        return replace(self, **taken, extras=extras)

    @classmethod
    def concatenated(cls, parts: Sequence[Self]) -> Self:
        """Frame indices are kept as they are."""
        if len(parts) == 1:
            return parts[0]
        arrays = [part._arrays() for part in parts]
        joined: dict[str, Any] = {
            name: np.concatenate([a[name] for a in arrays]) for name in arrays[0]
        }
        *starts, length = accumulate(map(len, parts), initial=0)
        extras = {}
        for name in sorted({name for part in parts for name in part.extras}):
            placed = zip(starts, parts, strict=True)
            pieces = ((start, part.extras[name]) for start, part in placed if name in part.extras)
            extras[name] = filled(length, pieces, has_gaps=True)
        words = {code: word for part in parts for code, word in part.words.items()}
        return cls(**joined, extras=extras, words=words)

    def _arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}


@dataclass(frozen=True, kw_only=True)
class Labels(Boxes):
    faces: Array  # (m, 4, 3) centres in the order of FACES; NaN where a face is not valid

    @classmethod
    def none(cls) -> Self:
        return cls(
            frame=np.zeros(0, np.int32),
            type=np.zeros(0, np.int16),
            box=np.zeros((0, 4)),
            has_3d=np.zeros(0, bool),
            box3d=np.zeros((0, 7)),
            faces=np.zeros((0, 4, 3)),
        )


@dataclass(frozen=True, kw_only=True)
class Detections(Boxes):
    score: Array  # (n,)
    face: Array  # (m,) index into FACES: the point of the box that x y z gives


_OF_3D_BOXES = ("box3d", "faces", "face")


def has_area(box: Array) -> Array:
    result: Array = (box[:, 2] > box[:, 0]) & (box[:, 3] > box[:, 1])
    return result


def take_rows(array: Array, rows: Array) -> Array:
    """`take` alone would first copy all of an array that is stored column by column."""
    taken: Array = array.T.take(rows, -1).T if array.flags.f_contiguous else array.take(rows, 0)
    return taken


def blank(like: Array, length: int) -> Array:
    """`length` rows of no value: NaN for numbers with fractions, and else zero."""
    return np.full((length, *like.shape[1:]), np.nan if like.dtype.kind == "f" else 0, like.dtype)


def spread(values: Array, rows: Array, length: int) -> Array:
    """A column of `length` rows with `values` at `rows`, and blanks elsewhere."""
    column = blank(values, length)
    column[rows] = values
    return column


def filled(length: int, pieces: Iterator[tuple[int, Array]], has_gaps: bool = False) -> Array:
    """A column with each piece at its start, and blanks in any gaps. There is at least one piece.

    Only one piece is in memory at a time.
    """
    start, like = next(pieces)
    column = blank(like, length) if has_gaps else np.empty((length, *like.shape[1:]), like.dtype)
    for first, piece in chain([(start, like)], pieces):
        column = column.astype(np.result_type(column, piece), copy=False)
        column[first : first + len(piece)] = piece
    return column
