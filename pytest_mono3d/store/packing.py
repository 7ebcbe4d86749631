"""Named arrays and a small header as one flat run of bytes, for files that only we read back.

Unlike .npz, a column costs one read and no checksum, which matters with a file per case.
"""

import math
from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from ..boxes import Array

#: An array's dtype, shape and offset from the end of the header.
Placement = tuple[str, tuple[int, ...], int]

LENGTH_BYTES = 8

_decode_header = msgspec.msgpack.Decoder(tuple[msgspec.Raw, dict[str, Placement]]).decode


def packed(meta: object, arrays: Mapping[str, Array]) -> list[Any]:
    """Buffers to write one after another. Every array starts on a multiple of eight."""
    placements, buffers, offset = {}, [], 0
    for name, array in arrays.items():
        placements[name] = (array.dtype.str, array.shape, offset)
        padding = bytes(-array.nbytes % 8)
        buffers += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), padding]
        offset += array.nbytes + len(padding)
    header = msgspec.msgpack.encode((meta, placements))
    return [len(header).to_bytes(LENGTH_BYTES, "little"), header, bytes(-len(header) % 8), *buffers]


def header_end(start: bytes | memoryview) -> int:
    """Where the arrays begin, from the first LENGTH_BYTES."""
    length = int.from_bytes(start[:LENGTH_BYTES], "little")
    return LENGTH_BYTES + length + -length % 8


def header_of(start: bytes | memoryview) -> tuple[msgspec.Raw, dict[str, Placement]]:
    length = int.from_bytes(start[:LENGTH_BYTES], "little")
    return _decode_header(start[LENGTH_BYTES : LENGTH_BYTES + length])


def unpacked(data: bytes | memoryview) -> tuple[msgspec.Raw, dict[str, Array]]:
    meta, placements = header_of(data)
    start = header_end(data)
    return meta, {
        name: np.frombuffer(data, dtype, math.prod(shape), start + offset).reshape(shape)
        for name, (dtype, shape, offset) in placements.items()
    }
