"""What identifies a label, and a case's labels, whatever the order of their lines.

Stored baselines hold these digests and rely on this order: changing either needs a migration.
"""

import hashlib
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..boxes import Array, Labels
from ..config.classes import Classes


@dataclass(frozen=True)
class Identity:
    #: The labels of 3D classes that have 3D values, ordered by frame and key.
    objects: Array
    #: For each of them, a hash of its values.
    keys: Array
    #: Of the frames' names and every label's values.
    digest: str


def identify(labels: Labels, frames: Sequence[str], classes: Classes) -> Identity:
    name_codes = np.array([*(zlib.crc32(name.encode()) for name in classes.names), 0], np.uint64)
    keys = (
        name_codes[labels.class_index]
        + _hash_rows(labels.box, 0)
        + _hash_rows(labels.attributes, 4)
    )
    keys[labels.has_3d] += _hash_rows(labels.box3d, 12) + _hash_rows(
        labels.faces.reshape(-1, 12), 20
    )
    keys = _mixed(keys)

    # Rows are in frame order already, which a stable sort makes use of.
    order = np.argsort((labels.frame.astype(np.uint64) << 40) | (keys >> 24), kind="stable")
    digest = hashlib.sha256("/".join(frames).encode())
    digest.update(labels.frame.astype("<i4").tobytes() + keys[order].astype("<u8").tobytes())
    is_object = labels.has_3d & np.array([*classes.is_3d, False])[labels.class_index]
    objects = order[is_object[order]]
    return Identity(objects.astype(np.int32), keys[objects], digest.hexdigest()[:32])


def _mixed(bits: Array) -> Array:
    """The SplitMix64 finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> shift)) * factor
    result: Array = bits ^ (bits >> 31)
    return result


_COLUMN_FACTORS = _mixed(np.arange(1, 33, dtype=np.uint64) * 0x9E3779B97F4A7C15) | 1


def _hash_rows(values: Array, first_column: int) -> Array:
    """Each value's bits, folded so that its sign and exponent spread, times its column's factor."""
    bits = (values + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    bits ^= bits >> 32
    result: Array = np.einsum("ij,j->i", bits, _COLUMN_FACTORS[first_column:][: bits.shape[1]])
    return result
