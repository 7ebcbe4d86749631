"""A part of a match table as one run of bytes, in which each array can be read and checked alone.

The same form serves temporary files, the label cache, `matches.npz` and baselines.
"""

import math
import os
import zlib
from collections.abc import Callable
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest as checksum

from ..data.boxes import Array
from ..data.part import CaseInfo, LazyArrays, Part

#: Gives `size` bytes from `offset`, as an array of uint8.
ReadAt = Callable[[int, int], Array]

_PREFIX = np.dtype([("length", "<u8"), ("checksum", "<u8")])
_TRIED_FIRST = 1000


class Damaged(ValueError):
    """The bytes are not those that were written."""


class _Entry(msgspec.Struct, array_like=True, gc=False):
    dtype: str
    shape: tuple[int, ...]
    offset: int
    size: int
    checksum: int
    #: For a squeezed array: what its integers were divided by. 0 for an array stored as it is.
    step: int = 0
    as_differences: bool = False


class _Header(msgspec.Struct):
    cases: list[CaseInfo]
    decimals: dict[str, int]
    words: tuple[str, ...]
    arrays: dict[str, _Entry]


_decode_header = msgspec.json.Decoder(_Header).decode


def packed(part: Part, squeeze: bool = False) -> list[Any]:
    """Buffers to write one after another. Equal parts give equal bytes."""
    entries, buffers, offset = {}, [], 0
    for name, array in part.arrays.items():
        step, as_differences = 0, False
        if squeeze and array.size:
            data, step, as_differences = _squeezed(array)
        else:
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        entry = _Entry(
            array.dtype.str,
            array.shape,
            offset,
            len(data),
            checksum(data.data),
            step,
            as_differences,
        )
        entries[name], offset = entry, offset + len(data)
        buffers.append(data)
    header = msgspec.json.encode(_Header(list(part.cases), part.decimals, part.words, entries))
    return [np.array((len(header), checksum(header)), _PREFIX).tobytes(), header, *buffers]


def unpacked(
    read_at: ReadAt, explain: Callable[[Exception], Exception] = lambda error: error
) -> Part:
    """Arrays are read when they are used. `explain` turns damage into the error to raise."""

    def load(name: str) -> Array:
        entry = header.arrays[name]
        data = checked(start + entry.offset, entry.size, entry.checksum)
        return (
            _unsqueezed(data, entry) if entry.step else data.view(entry.dtype).reshape(entry.shape)
        )

    def checked(offset: int, size: int, expected: int | None) -> Array:
        try:
            data = read_at(offset, size)
            if expected not in (None, checksum(data.data)):
                raise Damaged("a checksum is wrong")
        except (Damaged, OSError) as error:
            raise explain(error) from None
        return data

    length, expected = checked(0, _PREFIX.itemsize, None).view(_PREFIX)[0].tolist()
    header = _decode_header(checked(_PREFIX.itemsize, length, expected).data)
    start = _PREFIX.itemsize + length
    return Part(header.cases, LazyArrays(header.arrays, load), header.decimals, header.words)


def read_from(descriptor: int, offset: int, size: int) -> Array:
    if offset + size > os.fstat(descriptor).st_size:
        raise Damaged("the file is cut short")
    data = np.empty(size, np.uint8)
    if size and os.preadv(descriptor, [data.data], offset) < size:
        raise Damaged("the file is cut short")
    return data


def _squeezed(array: Array) -> tuple[Array, int, bool]:
    """As planes of bytes, column by column: like bytes then lie together and compress well."""
    values, step, as_differences = array.T.reshape(-1), 1, False
    if array.dtype == np.int32:
        step = max(int(np.gcd.reduce(values[:_TRIED_FIRST])), 1)
        step = 1 if (values % step).any() else step
        values = values // step
        if as_differences := bool((values[1:] >= values[:-1]).all()):
            values = np.diff(values, prepend=np.int32(0))
        values = (values << 1) ^ (values >> 31)  # Small negative numbers become small too.
    planes = np.ascontiguousarray(values).view(np.uint8).reshape(len(values), -1).T
    deflate = zlib.compressobj(strategy=zlib.Z_RLE)
    data = deflate.compress(planes.tobytes()) + deflate.flush()
    return np.frombuffer(data, np.uint8), step, as_differences


def _unsqueezed(data: Array, entry: _Entry) -> Array:
    count, dtype = math.prod(entry.shape), np.dtype(entry.dtype)
    planes = np.frombuffer(zlib.decompress(data.data, bufsize=count * dtype.itemsize), np.uint8)
    values = np.stack(list(planes.reshape(-1, count)), axis=1).view(dtype).reshape(-1)
    if dtype == np.int32:
        values = (values.view(np.uint32) >> 1).view(np.int32) ^ -(values & 1)
        values = np.cumsum(values, dtype=np.int32) if entry.as_differences else values
        values *= entry.step
    result: Array = np.ascontiguousarray(values.reshape(entry.shape[::-1]).T)
    return result
