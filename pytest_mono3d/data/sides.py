"""Labels and detections into the table's columns, and back, with no loss."""

from typing import Any

import numpy as np

from .boxes import BOX3D_NAMES, Array, Boxes, Detections, Labels, Z, spread
from .part import Part
from .table import EXTRA, MatchTable

_OF_LABELS = ("frame", "type", "class_index", "box", "track", "previous", EXTRA)
_OF_DETECTIONS = ("frame", "type", "box", "score", EXTRA)


def label_side(part: Part) -> Part:
    """The columns that the labels alone decide."""
    names = ("frames.position", "labels3d.", "faces.", *(f"labels.{name}" for name in _OF_LABELS))
    return part.only(name for name in part.arrays if name.startswith(names))


def detection_side(part: Part) -> Part:
    """The columns that the results alone decide."""
    names = ("detections3d.", *(f"detections.{name}" for name in _OF_DETECTIONS))
    return part.only(name for name in part.arrays if name.startswith(names))


def label_columns(labels: Labels) -> dict[str, Array]:
    stated = np.flatnonzero(~np.isnan(labels.faces[:, :, Z]))
    solid, face = np.divmod(stated, 4)
    columns = _columns(labels, "label")
    return columns | {
        "faces.label": columns["labels3d.label"][solid],
        "faces.face": face.astype(np.int8),
        "faces.centre": labels.faces.reshape(-1, 3).take(stated, axis=0),
    }


def detection_columns(detections: Detections) -> dict[str, Array]:
    return _columns(detections, "detection") | {
        "detections.score": detections.score,
        "detections3d.face": detections.face.astype(np.int8),
    }


def labels_in(table: MatchTable) -> Labels:
    boxes = _boxes(table, "label")
    faces = np.full((len(boxes["box3d"]), 4, 3), np.nan)
    solid = (np.cumsum(boxes["has_3d"]) - 1).take(table["faces.label"])
    places = 3 * (4 * solid + table["faces.face"])
    for axis, values in enumerate(table["faces.centre"].T):
        faces.reshape(-1)[places + axis] = values
    return Labels(**boxes, faces=faces)


def detections_in(table: MatchTable) -> Detections:
    boxes = _boxes(table, "detection")
    return Detections(**boxes, score=table["detections.score"], face=table["detections3d.face"])


def rows_3d(table: MatchTable, group: str, rows: Array) -> tuple[Array, Array]:
    """Which of these labels or detections have 3D values, and the rows of those in their 3D group."""
    owners = table[f"{group}3d.{group.removesuffix('s')}"]
    found = np.searchsorted(owners, rows.astype(owners.dtype)).clip(max=max(len(owners) - 1, 0))
    has_3d = owners[found] == rows if len(owners) else np.zeros(len(rows), bool)
    return has_3d, found[has_3d]


def box3d_at(table: MatchTable, group: str, rows: Array) -> Array:
    """(n, 7): the 3D values of these labels or detections, as given; NaN where there are none."""
    has_3d, solid = rows_3d(table, group, rows)
    values = np.column_stack([table.take(f"{group}3d.{name}", solid) for name in BOX3D_NAMES])
    return spread(values, has_3d, len(rows))


def _columns(boxes: Boxes, noun: str) -> dict[str, Array]:
    return {
        f"{noun}s.frame": boxes.frame,
        f"{noun}s.type": boxes.type.astype(np.int16, copy=False),
        f"{noun}s.box": boxes.box,
        **{f"{noun}s.{EXTRA}{name}": boxes.extras[name] for name in sorted(boxes.extras)},
        f"{noun}s3d.{noun}": np.flatnonzero(boxes.has_3d),
        **{f"{noun}s3d.{name}": boxes.box3d[:, i] for i, name in enumerate(BOX3D_NAMES)},
    }


def _boxes(table: MatchTable, noun: str) -> dict[str, Any]:
    prefix, has_3d = f"{noun}s.{EXTRA}", np.zeros(table.length(f"{noun}s"), bool)
    has_3d[table[f"{noun}s3d.{noun}"]] = True
    return {
        **{name: table[f"{noun}s.{name}"] for name in ("frame", "type", "box")},
        "has_3d": has_3d,
        "box3d": np.stack([table[f"{noun}s3d.{name}"] for name in BOX3D_NAMES]).T,
        "extras": {
            n.removeprefix(prefix): table[n] for n in table.column_names if n.startswith(prefix)
        },
        "words": table.words,
    }
