"""What became of each label and detection of a batch of cases. It is worked out here alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..config.classes import LEFT_OUT, Classes
from ..config.settings import Settings
from ..data.boxes import Array, Detections, Labels, has_area, take_rows
from ..data.part import Part
from .pairs import area, intersecting, match, overlapping
from .roi import Crop, Crops

# A side that equals the limit on paper must not fall under it by rounding.
_ROUNDING_PX = 1e-9


@dataclass(frozen=True, kw_only=True)
class Matched:
    """A batch of whole cases. Frames, labels and detections are numbered through the batch."""

    settings: Settings
    classes: Classes
    labels: Labels
    detections: Detections
    case_of_frame: Array  # (frames,)
    #: The table's columns that the labels alone decide, such as their tracks.
    label_side: Part
    label_class: Array  # (labels,) index into Classes.names, or LEFT_OUT
    label_box: Array  # (labels, 4) in ROI pixels
    kept: Array  # (labels,)
    clipped: Array  # (labels,)
    det_class: Array  # (detections,)
    det_box: Array  # (detections, 4) in ROI pixels
    #: (detections,): it is a match or a false positive, at whatever score.
    counted: Array
    #: (detections,): its score reaches its class's threshold.
    reaches_threshold: Array
    #: (detections,): the label that it matches, or -1.
    label_of: Array
    #: For each finding, the labels or the detections that it counts.
    label_findings: dict[str, Array]
    det_findings: dict[str, Array]

    @property
    def confident(self) -> Array:
        """(detections,): precision and recall count it."""
        result: Array = self.counted & self.reaches_threshold
        return result

    @cached_property
    def found(self) -> Array:
        """(labels,): it is matched at the score threshold."""
        found = np.zeros(len(self.labels), bool)
        matches = np.flatnonzero(self.reaches_threshold & (self.label_of >= 0))
        found[self.label_of.take(matches).astype(np.intp)] = True
        return found


def match_batch(
    labels: Labels,
    detections: Detections,
    label_side: Part,
    crops: Sequence[Crop],
    settings: Settings,
    classes: Classes,
) -> Matched:
    """`crops` has one for each case."""
    n_frames = [case.n_frames for case in label_side.cases]
    case_of_frame = np.repeat(np.arange(len(n_frames)), n_frames)
    class_of_type = np.array(classes.class_of_type, np.int16)
    label_class, det_class = class_of_type.take(labels.type), class_of_type.take(detections.type)
    cropping = Crops(crops, case_of_frame, settings)

    label_box, clipped = cropping.from_image(labels.box, labels.frame)
    in_view = ~np.isnan(labels.box[:, 0])
    evaluated = in_view & (label_class != LEFT_OUT)
    whole = evaluated & has_area(labels.box)
    inside = whole & has_area(label_box)
    side = np.minimum(label_box[:, 2] - label_box[:, 0], label_box[:, 3] - label_box[:, 1])
    kept = inside & (side >= cropping.smallest_label_px - _ROUNDING_PX)

    det_box, outside = cropping.of_detections(detections.box, detections.frame)
    det_in_view = ~np.isnan(detections.box[:, 0])
    det_evaluated = det_in_view & (det_class != LEFT_OUT)
    counted = det_evaluated & ~outside

    # Group 0 of each frame holds detections that take no part, so no label may join it.
    stride = np.int64(len(classes.names) + 1)
    det_group = detections.frame * stride + (det_class + 1) * counted
    label_group = labels.frame * stride + label_class + 1
    threshold = settings.matching.iou_threshold
    rows = np.flatnonzero(kept)
    det, label, _ = match(
        det_group,
        det_box,
        detections.score,
        label_group[rows],
        take_rows(label_box, rows),
        threshold,
    )
    label_of = np.full(len(detections), -1, np.int32)
    label_of[det] = rows[label]

    stray = np.flatnonzero(counted & (label_of < 0))
    stray_box, ignored = take_rows(det_box, stray), np.zeros(len(detections), bool)
    excuses = [(np.flatnonzero(labels.type == kind), own) for own, kind in classes.lookalikes]
    excusing = [(rows, labels.frame[rows] * stride + own + 1) for rows, own in excuses]
    if settings.model.small_labels == "ignore":
        small = np.flatnonzero(inside & ~kept)
        excusing.append((small, label_group[small]))
    for rows, group in excusing:
        if len(rows):
            for hit, _, _ in overlapping(
                det_group[stray], stray_box, group, take_rows(label_box, rows), threshold
            ):
                ignored[stray[hit]] = True
    is_region = np.isin(labels.type, classes.regions)
    if len(rows := np.flatnonzero(is_region)):
        sides = detections.frame[stray], stray_box, labels.frame[rows], take_rows(label_box, rows)
        for hit, _, shared in intersecting(*sides):
            ignored[stray[hit[shared > area(stray_box[hit]) / 2]]] = True

    thresholds = np.array(classes.thresholds(settings.metrics_2d.conf_threshold, settings))
    of_3d_class = np.array([*classes.is_3d, False]).take(det_class)
    return Matched(
        settings=settings,
        classes=classes,
        labels=labels,
        detections=detections,
        case_of_frame=case_of_frame,
        label_side=label_side,
        label_class=label_class,
        label_box=label_box,
        kept=kept,
        clipped=clipped,
        det_class=det_class,
        det_box=det_box,
        counted=counted & ~ignored,
        reaches_threshold=detections.score >= thresholds.take(det_class),
        label_of=label_of,
        label_findings={
            "labels_left_out": in_view & ~evaluated & ~is_region,
            "labels_without_area": evaluated & ~whole,
            "labels_outside_roi": whole & ~inside,
            "labels_too_small": inside & ~kept,
            "labels_clipped": kept & clipped,
        },
        det_findings={
            "detections_left_out": det_in_view & ~det_evaluated,
            "detections_without_area": det_evaluated & ~has_area(detections.box),
            "detections_outside_roi": det_evaluated & outside,
            "detections_ignored": ignored,
            "detections_without_3d": det_evaluated & of_3d_class & ~detections.has_3d,
        },
    )
