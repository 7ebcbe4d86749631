"""What the tables and the results file share: rows that state a box, and their numbers as arrays."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import attrgetter
from typing import BinaryIO

import msgspec
import numpy as np

from ..data.boxes import Array
from .faults import MAX_METRES
from .files import fault_in

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

#: The fields of a box, with their lengths. A size is width, length and height.
BOX_FIELDS = {"translation": 3, "size": 3, "rotation": 4}


class Placed(msgspec.Struct, gc=False):
    sample_token: str
    translation: Vector
    size: Vector
    rotation: Quaternion


def number_columns(rows: Sequence[Placed], lengths: Mapping[str, int]) -> dict[str, Array]:
    """(n, length) for each field of floats; (n,) for a length of 1, which is a lone float."""

    def column(name: str, length: int) -> Array:
        values = map(attrgetter(name), rows)
        if length == 1:
            return np.fromiter(values, np.float64, len(rows))
        flat = np.fromiter(chain.from_iterable(values), np.float64, len(rows) * length)
        return flat.reshape(-1, length)

    return {name: column(name, length) for name, length in lengths.items()}


def require_boxes(columns: Mapping[str, Array], require: Callable[[Array, str, str], None]) -> None:
    """Calls `require` with flags, (n,) or (n, k), that must hold, their field, and what is expected."""
    for name in BOX_FIELDS:
        within = np.abs(columns[name]) <= MAX_METRES
        require(within, name, f"finite numbers within the limit of +-{MAX_METRES:g}")
    require(columns["size"] > 0, "size", "a width, a length and a height above 0")
    rotation = columns["rotation"]
    require(np.einsum("ij,ij->i", rotation, rotation) > 0, "rotation", "a quaternion that is not 0")


def failing_rows(holds: Array) -> list[int]:
    if holds.all():
        return []
    rows: list[int] = np.flatnonzero(~holds.reshape(len(holds), -1).all(axis=1)).tolist()
    return rows


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """These files are too large to be read whole."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise fault_in(path, 0, "expected a JSON file, but this is not a file")
        with open(path, "rb") as file:
            yield file
    except OSError as error:
        raise fault_in(path, 0, f"cannot be read: {error.strerror}") from error
