"""Arrow columns of any type as NumPy arrays.

They go through their buffers, because PyArrow's own `to_numpy` imports pandas where that is
installed, which takes longer than reading a whole run.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from ..data.boxes import Array

_NUMPY_TYPES = {
    pa.from_numpy_dtype(np.dtype(code)): np.dtype(code)
    for code in "f8 f4 f2 i8 i4 i2 i1 u8 u4 u2 u1".split()
}


class WrongValue(Exception):
    """Arguments: the row (None for the column as a whole) and the problem."""


def is_numeric(column: pa.ChunkedArray) -> bool:
    return column.type in _NUMPY_TYPES


def numbers(column: pa.ChunkedArray) -> Array:
    """(n,) float64 values, NaN for null. The result may be read-only."""
    if not is_numeric(column):
        values, index = distinct(column)
        converted = [np.nan if value in (None, "") else _number(value) for value in values]
        if None in converted:
            row = int(np.array([number is None for number in converted])[index].argmax())
            raise WrongValue(row, f"expected a number, got {values[index[row]]!r:.60}")
        result: Array = np.array(converted, np.float64)[index]
        return result
    return _joined([_filled(chunk, np.nan, np.float64) for chunk in column.chunks], np.float64)


def distinct(column: pa.ChunkedArray) -> tuple[list[Any], Array]:
    """Values (None for null; some may repeat, or be in no row), and (n,) indices into them."""
    if pa.types.is_nested(column.type):
        raise WrongValue(None, f"expected one value in each row, but its type is {column.type}")
    if pa.types.is_null(column.type):
        return [None], np.zeros(len(column), np.int32)
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    index_of: dict[Any, int] = {None: 0}
    pieces = []
    for chunk in column.chunks:
        values, index = _distinct_in(chunk)
        known = [index_of.setdefault(value, len(index_of)) for value in values]
        pieces.append(np.array([*known, 0], np.int32).take(index))
    return list(index_of), _joined(pieces, np.int32)


def repeated_word(word: str, count: int) -> pa.Array:
    data = word.encode(errors="replace")
    buffers = [None, pa.py_buffer(np.array([0, len(data)], np.int32)), pa.py_buffer(data)]
    zeros = pa.Array.from_buffers(pa.int32(), count, [None, pa.py_buffer(bytes(4 * count))])
    return pa.DictionaryArray.from_arrays(zeros, pa.Array.from_buffers(pa.string(), 1, buffers))


def _distinct_in(chunk: pa.Array) -> tuple[list[Any], Array]:
    """As `distinct`, with the index -1 for null."""
    if chunk.type in _NUMPY_TYPES:
        values, index = np.unique(_stored(chunk), return_inverse=True)
        listed = [None if value != value else value for value in values.tolist()]
        return listed, np.where(_is_valid(chunk), index, -1) if chunk.null_count else index
    if not pa.types.is_dictionary(chunk.type):
        is_encodable = pa.types.is_boolean(chunk.type) or pa.types.is_decimal(chunk.type)
        chunk = (chunk if is_encodable else chunk.cast(pa.large_string())).dictionary_encode()
    chunk.validate(full=True)
    words = chunk.dictionary
    if pa.types.is_binary(words.type) or pa.types.is_temporal(words.type):
        words = words.cast(pa.string())
    return words.to_pylist(), _filled(chunk.indices, -1, np.intp)


def _number(value: Any) -> float | None:
    try:
        return None if "_" in str(value) else float(value)
    except TypeError, ValueError:
        return None


def _filled(chunk: pa.Array, blank: float, kind: type) -> Array:
    values: Array = _stored(chunk).astype(kind, copy=False)
    return np.where(_is_valid(chunk), values, blank) if chunk.null_count else values


def _stored(chunk: pa.Array) -> Array:
    kind = _NUMPY_TYPES[chunk.type]
    return np.frombuffer(chunk.buffers()[1] or b"", kind, len(chunk), chunk.offset * kind.itemsize)


def _is_valid(chunk: pa.Array) -> Array:
    bits = np.unpackbits(np.frombuffer(chunk.buffers()[0], np.uint8), bitorder="little")
    return bits[chunk.offset : chunk.offset + len(chunk)].view(bool)


def _joined(pieces: list[Array], kind: type) -> Array:
    return pieces[0] if len(pieces) == 1 else np.concatenate([np.zeros(0, kind), *pieces])
