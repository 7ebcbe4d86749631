"""False positives per frame, and by what is wrong with them. The types are TIDE's."""

from typing import Any

import numpy as np

from ..analysis.measure import BY_PLACE, Measure, Metric, View
from ..analysis.subjects import Tally
from ..config.settings import Settings
from ..data.boxes import Array, take_rows
from ..matching.outcomes import Matched
from ..matching.pairs import area, intersecting
from .detection_2d import MEASURE as DETECTION
from .detection_2d import false_positives

#: In the order in which they are tried, with their titles.
FP_TYPES = {
    "localisation": "badly placed boxes",
    "class": "detections of the wrong class",
    "duplicate": "duplicate detections",
    "background": "detections of nothing",
    "both": "badly placed boxes of the wrong class",
}
_BACKGROUND_IOU = 0.1
_FRAMES = 1000.0


class FalsePositives(Measure):
    name = "false_positives"

    def __init__(self) -> None:
        super().__init__()
        shared: dict[str, Any] = {
            "axes": BY_PLACE,
            "needs_labels": False,
            "cause": "false positives",
        }
        rate: dict[str, Any] = {"noun": "frame", "step": _FRAMES, "listing": "fp"}
        self.rate = self.declare(
            "fp_per_1000_frames",
            "false positives in 1,000 frames",
            "per_frame",
            "lower",
            **rate,
            **shared,
        )
        for kind, title in FP_TYPES.items():
            name = f"fp_{kind}"
            self.listings[name] = self.declare(
                name, title, "count", "lower", listing=name, is_kind=True, **shared
            )
        self.headlines = [self.rate]

    def is_on(self, settings: Settings) -> bool:
        return DETECTION.is_on(settings)

    def unmet_need(self, metric: Metric, settings: Settings, ranged: bool) -> str | None:
        return DETECTION.unmet_need(metric, settings, False) or super().unmet_need(
            metric, settings, ranged
        )

    def columns(self, batch: Matched) -> dict[str, Array]:
        """`false_positives` has a row for each one at the score threshold."""
        wrong = np.flatnonzero(batch.confident & (batch.label_of < 0))
        has_wrong = np.bincount(batch.detections.frame[wrong], minlength=len(batch.case_of_frame))
        kept = np.flatnonzero(batch.kept & (has_wrong > 0).take(batch.labels.frame))
        box, label_box = take_rows(batch.det_box, wrong), take_rows(batch.label_box, kept)
        own_class, label_class = batch.det_class[wrong], batch.label_class[kept]
        det_area, label_area = area(box), area(label_box)
        same, other, nearest = (
            np.zeros(len(wrong)),
            np.zeros(len(wrong)),
            np.full(len(wrong), -1, np.int16),
        )
        sides = batch.detections.frame[wrong], box, batch.labels.frame[kept], label_box
        for det, label, shared in intersecting(*sides):
            iou = shared / (det_area[det] + label_area[label] - shared)
            is_same = own_class[det] == label_class[label]
            np.maximum.at(same, det[is_same], iou[is_same])
            np.maximum.at(other, det[~is_same], iou[~is_same])
            best = ~is_same & (iou == other[det])
            nearest[det[best]] = label_class[label[best]]
        limit = batch.settings.matching.iou_threshold
        tests = [
            (same >= _BACKGROUND_IOU) & (same <= limit),
            other >= limit,
            same > limit,
            np.maximum(same, other) <= _BACKGROUND_IOU,
        ]
        return {
            "false_positives.detection": wrong,
            "false_positives.kind": np.select(tests, range(len(tests)), len(tests)).astype(np.int8),
            # The class of the label of another class that it overlaps most, or -1.
            "false_positives.other_class": nearest,
        }

    def tally(self, view: View, metric: Metric) -> Tally:
        wrong = false_positives(view.table)
        if metric is self.rate:
            return Tally(wrong, np.full(len(wrong), _FRAMES))
        kind = list(FP_TYPES).index(metric.name.removeprefix("fp_"))
        return Tally(wrong, view.table["false_positives.kind"] == kind)


MEASURE = FalsePositives()
