"""One frame's boxes with what became of each, in image pixels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, centred_detections, kept_labels
from ..data.boxes import Array
from ..data.camera import Camera
from ..data.sides import box3d_at
from ..data.table import MatchTable
from ..matching.roi import Bounds
from ..measures.detection_2d import false_positives
from .objects import image_boxes

Outcome = Literal["label", "missed", "dropped label", "detection", "false positive"]


@dataclass(frozen=True)
class SceneBox:
    outcome: Outcome
    class_name: str
    box: Array
    #: About the box's own centre.
    box3d: Array | None
    score: float | None = None


@dataclass(frozen=True)
class Scene:
    case: str
    frame: str
    boxes: list[SceneBox]
    roi: Bounds | None
    camera: Camera | None


def mistakes_by_frame(table: MatchTable, where: Slice) -> Array:
    """(frames,): the misses and false positives at the score threshold."""
    labels = kept_labels(table)
    sides = labels.take(~labels.column("found")), false_positives(table)
    frames = [side.column("frame")[where.select(side)] for side in sides]
    return np.bincount(np.concatenate(frames), minlength=table.length("frames"))


def scene_boxes(table: MatchTable, frame: int, where: Slice) -> list[SceneBox]:
    def shown(group: str, wanted: Array) -> Subjects:
        subjects = Subjects(
            table, group, np.flatnonzero(wanted & (table[f"{group}.frame"] == frame))
        )
        return subjects.take(where.select(subjects))

    labels = shown(
        "labels", (table["labels.class_index"] >= 0) & ~np.isnan(table["labels.box"][:, 0])
    )
    found = shown("detections", table["detections.confident"])
    kept = np.where(labels.column("found"), "label", "missed")
    sides = [
        (
            np.where(labels.column("kept"), kept, "dropped label"),
            labels.column("class_index"),
            labels.column("box"),
            box3d_at(table, "labels", labels.rows),
            [None] * len(labels),
        ),
        (
            np.where(found.column("matched"), "detection", "false positive"),
            found.column("class_index"),
            image_boxes(table, found.rows),
            centred_detections(table, found.rows),
            found.column("score").tolist(),
        ),
    ]
    return [
        SceneBox(
            outcome, table.classes.names[index], box, None if np.isnan(box3d[0]) else box3d, score
        )
        for side in sides
        for outcome, index, box, box3d, score in zip(*side, strict=True)
    ]
