"""What the tables and the results file share: rows that state a box, and their numbers as arrays."""

import os
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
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

_PACKED_NUMBER = np.dtype([("tag", "u1"), ("value", ">f8")])


class Placed(msgspec.Struct, gc=False):
    sample_token: str
    translation: Vector
    size: Vector
    rotation: Quaternion


def number_columns(rows: Sequence[Placed], lengths: Mapping[str, int]) -> dict[str, Array]:
    """(n, length) for each field of floats; (n,) for a length of 1, which is a lone float.

    MessagePack lays such rows out as records of one size, far faster than NumPy would walk them.
    """
    layout = _packed_row(tuple(lengths.items()))
    packed = msgspec.msgpack.encode(list(map(attrgetter(*lengths), rows)))
    records = np.frombuffer(packed, layout, offset=len(packed) - len(rows) * layout.itemsize)
    return {name: records[name]["items"]["value"].astype(np.float64) for name in lengths}


@cache
def _packed_row(lengths: tuple[tuple[str, int], ...]) -> np.dtype[np.void]:
    def field(length: int) -> np.dtype[np.void]:
        if length == 1:
            return np.dtype([("items", _PACKED_NUMBER)])
        return np.dtype([("tag", "u1"), ("items", _PACKED_NUMBER, (length,))])

    return np.dtype([("tag", "u1"), *((name, field(length)) for name, length in lengths)])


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
