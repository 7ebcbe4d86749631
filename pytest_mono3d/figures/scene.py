"""One frame's boxes with what became of each, in image pixels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..boxes import Array, Boxes, Detections, Labels
from ..config.classes import LEFT_OUT, Classes
from ..config.settings import Evaluation
from ..core.camera import Camera
from ..core.case import match_case
from ..core.geometry import about_centre
from ..core.roi import Bounds, Crop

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


class CaseScenes:
    """Outcomes are those of precision and recall: at `metrics_2d.conf_threshold`."""

    def __init__(
        self,
        labels: Labels,
        detections: Detections,
        crop: Crop,
        settings: Evaluation,
        classes: Classes,
        class_name: str | None,
    ) -> None:
        matching = match_case(labels, detections, crop, settings, classes)
        confident = matching.det_counted & (detections.score >= settings.metrics_2d.conf_threshold)
        label_outcome = np.where(matching.label_kept, "missed", "dropped label")
        label_outcome[matching.label[confident[matching.det]]] = "label"
        det_outcome = np.full(len(detections), "false positive")
        det_outcome[matching.det] = "detection"

        def wanted(boxes: Boxes) -> Array:
            index = boxes.class_index
            chosen: Array = (
                index == classes.names.index(class_name) if class_name else index != LEFT_OUT
            )
            return chosen

        self._names, self._scores = classes.names, detections.score
        in_image = matching.det_box + [crop.left, crop.top] * 2
        centred = about_centre(detections.box3d, detections.face)
        self._sides = [
            (labels, wanted(labels), label_outcome, labels.box, labels.box3d),
            (detections, wanted(detections) & confident, det_outcome, in_image, centred),
        ]

    def mistakes(self, n_frames: int) -> Array:
        """Misses and false positives in each frame."""
        frames = [
            boxes.frame[shown & np.isin(outcome, ["missed", "false positive"])]
            for boxes, shown, outcome, _, _ in self._sides
        ]
        return np.bincount(np.concatenate(frames), minlength=n_frames)

    def boxes(self, frame: int) -> list[SceneBox]:
        return [
            SceneBox(
                outcome[row],
                self._names[boxes.class_index[row]],
                box[row],
                box3d[boxes.row_3d[row]] if boxes.has_3d[row] else None,
                float(self._scores[row]) if isinstance(boxes, Detections) else None,
            )
            for boxes, shown, outcome, box, box3d in self._sides
            for row in np.flatnonzero(shown & (boxes.frame == frame))
        ]
