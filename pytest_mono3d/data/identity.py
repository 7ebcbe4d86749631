"""What identifies a label, whatever the order of its file's lines.

Detailed matches hold these keys as `gt_id`, and format 1 files rely on them, so they never change.
"""

import zlib

import numpy as np

from ..config.classes import LEFT_OUT, Classes
from .boxes import Array, Labels

# A label with an observation angle is a KITTI row, and that row's other values are part of it.
_ROW_VALUES = ("truncation", "occlusion", "alpha")
_ROW_TYPES = "car pedestrian cyclist van truck person_sitting tram misc dontcare".split()


def label_keys(labels: Labels, classes: Classes) -> Array:
    """(n,) uint64: a hash of each label's values."""
    name_codes = np.array([*(zlib.crc32(name.encode()) for name in classes.names), 0], np.uint64)
    keys = name_codes[np.array(classes.class_of_type)[labels.type]] + _hash_rows(labels.box, 0)
    if all(name in labels.extras for name in _ROW_VALUES):
        values = [_row_types(classes)[labels.type], *(labels.extras[n] for n in _ROW_VALUES)]
        keys += _hash_rows(np.column_stack(values), 4)
    faces = np.where(np.isnan(labels.faces), np.nan, labels.faces).reshape(-1, 12)
    keys[labels.has_3d] += _hash_rows(labels.box3d, 12) + _hash_rows(faces, 20)
    return mixed(keys)


def mixed(bits: Array) -> Array:
    """The SplitMix64 finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    result: Array = bits ^ (bits >> np.uint64(31))
    return result


def _row_types(classes: Classes) -> Array:
    codes = {name: code for code, name in enumerate(_ROW_TYPES)}
    return np.array(
        [
            codes.get(
                name.lower(), -1 if own == LEFT_OUT else codes.get(classes.names[own].lower(), -1)
            )
            for name, own in zip(classes.types, classes.class_of_type, strict=True)
        ],
        np.float64,
    )


_COLUMN_FACTORS = mixed(
    np.arange(1, 33, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
) | np.uint64(1)


def _hash_rows(values: Array, first_column: int) -> Array:
    """Each value's bits, folded so that its sign and exponent spread, times its column's factor."""
    bits = np.add(values, 0.0, order="C").view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    bits ^= bits >> np.uint64(32)
    result: Array = np.einsum("ij,j->i", bits, _COLUMN_FACTORS[first_column:][: bits.shape[1]])
    return result
