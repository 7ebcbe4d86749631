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
    name_codes = np.array([*(zlib.crc32(name.encode()) for name in classes.names), 0], np.float64)
    keys = _hash_rows(np.column_stack([name_codes[labels.class_index], labels.box]), 0)
    keys += _hash_rows(labels.attributes, 100)
    solid = np.hstack([labels.box3d, np.nan_to_num(labels.faces.reshape(-1, 12), posinf=0)])
    keys[labels.has_3d] += _hash_rows(solid, 200)

    order = np.lexsort((keys, labels.frame))
    digest = hashlib.sha256("/".join(frames).encode())
    digest.update(labels.frame[order].astype("<i4").tobytes() + keys[order].astype("<u8").tobytes())
    is_object = labels.has_3d & np.array([*classes.is_3d, False])[labels.class_index]
    objects = order[is_object[order]]
    return Identity(objects.astype(np.int32), keys[objects], digest.hexdigest()[:32])


def _hash_rows(values: Array, salt: int) -> Array:
    """Sum over columns of the SplitMix64 finaliser, so that each value and its column count."""
    bits = (values + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
    bits += np.arange(salt + 1, salt + 1 + bits.shape[1], dtype=np.uint64) * 0x9E3779B97F4A7C15
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> shift
        bits *= factor
    bits ^= bits >> 31
    result: Array = bits.sum(axis=1, dtype=np.uint64)
    return result
