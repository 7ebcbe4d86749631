"""One sample as the files of detailed matches and of worst objects hold it.

The old scripts wrote the keys up to `confidence`. The rest are ours.
"""

from typing import Annotated

import msgspec

# Bounded, so that no sum or square of them overflows.
Number = Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)]
Point = tuple[Number, Number, Number]
Box = tuple[Number, Number, Number, Number]


class Errors(msgspec.Struct, gc=False):
    lateral: Number
    longitudinal: Number
    heading: Number
    heading_relaxed: Number | None = None
    longitudinal_relative: Number | None = None
    vertical: Number | None = None
    length: Number | None = None
    height: Number | None = None
    width: Number | None = None


class Distance(msgspec.Struct, gc=False):
    longitudinal: Number
    lateral: Number


class Entry(msgspec.Struct, gc=False):
    """One sample. Image boxes are in ROI pixels; sizes are l, h, w."""

    gt_id: str | int
    errors: Errors
    distance: Distance
    gt_bbox: Box | None = None
    gt_center_3d: Point | None = None
    det_bbox: Box | None = None
    det_center_3d: Point | None = None
    iou: Number | None = None
    confidence: float | None = None
    gt_box_center_3d: Point | None = None
    gt_size: Point | None = None
    det_size: Point | None = None
    gt_yaw: Number | None = None
    det_yaw: Number | None = None
    face: str | None = None
    face_fallback: bool | None = None
    was_clipped: bool | None = None
    roi_bounds: Box | None = None
