"""One case's labels and detections as columns: what readers give and the core takes.

Rows are in frame order, then file order. Only some boxes have 3D values, so `box3d` and the face
columns have one row per True in `has_3d`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FACES = ("front", "back", "left", "right", "whole")
WHOLE = FACES.index("whole")

# Columns of `box3d`.
X, Y, Z, LENGTH, HEIGHT, WIDTH, YAW = range(7)
# Columns of `attributes` in KITTI files. TYPE indexes KITTI_TYPES, or is -1.
TYPE, TRUNCATION, OCCLUSION, ALPHA = range(4)


@dataclass(frozen=True)
class Boxes:
    frame: Array  # (n,) index into the case's frames
    class_index: Array  # (n,) index into Classes.names, or LEFT_OUT
    box: Array  # (n, 4) x1 y1 x2 y2 in pixels
    has_3d: Array  # (n,)
    box3d: Array  # (m, 7) x y z l h w yaw in metres and radians
    attributes: Array  # (n, k) what only a public benchmark's protocol reads

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def row_3d(self) -> Array:
        """For each box with 3D values, its row in the 3D columns."""
        rows: Array = np.cumsum(self.has_3d) - 1
        return rows

    @classmethod
    def concatenated(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class Labels(Boxes):
    faces: Array  # (m, 4, 3) centres in the order of FACES; NaN where a face is not valid


@dataclass(frozen=True)
class Detections(Boxes):
    score: Array  # (n,)
    face: Array  # (m,) index into FACES: the point of the box that x y z gives


def has_area(box: Array) -> Array:
    result: Array = (box[:, 2] > box[:, 0]) & (box[:, 3] > box[:, 1])
    return result
