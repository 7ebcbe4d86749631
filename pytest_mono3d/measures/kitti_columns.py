"""What KITTI's benchmark needs to know of each label, each detection and each overlapping pair.

kitti_labels      class_index (into TYPES, or -1), meets_level (n, 3), has_levels, has_alpha,
                  has_footprint, has_3d
kitti_detections  class_index, score, too_short (n, 3), covered (its largest share inside a
                  DontCare area), has_alpha, has_footprint, has_3d
kitti_pairs       overlap (n, 3) in the order of OVERLAPS, loosely_overlaps (n, 3), similarity
"""

from collections.abc import Iterator

import numpy as np

from ..config.classes import Classes
from ..data.boxes import LENGTH, WIDTH, YAW, Array, Boxes, X, Z, spread
from ..data.geometry import about_centre, box_iou
from ..matching.outcomes import Matched
from ..matching.pairs import area, intersecting, paired_iou, pairs_in_groups
from .stored_pairs import linking_columns, within_limit

CLASSES = ("Car", "Pedestrian", "Cyclist")
#: Stored files hold places in this list, so its order is fixed.
TYPES = (*CLASSES, "Van", "Truck", "Person_sitting", "Tram", "Misc", "DontCare")
#: For each class, the type of label that counts neither way.
NEIGHBOURS = tuple(map(TYPES.index, ("Van", "Person_sitting", "Cyclist")))
OVERLAPS = ("bbox", "bev", "3d")
MIN_OVERLAP, LOOSE_OVERLAP = (0.7, 0.5, 0.5), (0.5, 0.25, 0.25)

LEVELS = ("easy", "moderate", "hard")
_MIN_HEIGHT_PX = np.array([40, 25, 25])
_LEVEL_LIMITS = {"occlusion": np.array([0, 1, 2]), "truncation": np.array([0.15, 0.30, 0.50])}
_NO_ALPHA = -10


def kitti_columns(batch: Matched) -> dict[str, Array]:
    labels, detections, codes = batch.labels, batch.detections, _type_codes(batch.classes)
    label_type = codes[labels.type]
    truth = _every_box3d(labels, labels.box3d)
    guess = _every_box3d(detections, about_centre(detections.box3d, detections.face))
    label_alpha, det_alpha = _alpha(labels, truth), _alpha(detections, guess)

    meets_level = labels.box[:, 3:] - labels.box[:, 1:2] > _MIN_HEIGHT_PX
    for name in _LEVEL_LIMITS.keys() & labels.extras.keys():
        meets_level &= ~(labels.extras[name][:, None] > _LEVEL_LIMITS[name])
    tall_enough = np.abs(detections.box[:, 3:] - detections.box[:, 1:2]) >= _MIN_HEIGHT_PX

    loosest = np.full(len(labels), np.inf)
    for own, limit in enumerate(LOOSE_OVERLAP):
        loosest[np.isin(label_type, [own, NEIGHBOURS[own]])] = limit
    candidates = _candidates(labels, detections, truth, guess, loosest)
    label, det, overlap = within_limit(candidates, batch.case_of_frame[labels.frame])
    half_turn = label_alpha[label] / 2 - det_alpha[det] / 2
    return {
        **linking_columns("kitti", batch.case_of_frame, labels.frame, detections.frame, label, det),
        **_shared_columns("kitti_labels", labels, label_type, truth, label_alpha),
        **_shared_columns("kitti_detections", detections, codes[detections.type], guess, det_alpha),
        "kitti_labels.meets_level": meets_level,
        "kitti_labels.has_levels": np.full(
            len(labels), _LEVEL_LIMITS.keys() <= labels.extras.keys()
        ),
        "kitti_detections.score": detections.score,
        "kitti_detections.too_short": ~tall_enough,
        "kitti_detections.covered": _covered(detections, labels, label_type),
        "kitti_pairs.overlap": overlap,
        "kitti_pairs.loosely_overlaps": overlap > loosest[label, None],
        "kitti_pairs.similarity": np.nan_to_num(np.cos(half_turn) ** 2),  # (1 + cos 2t) / 2
    }


def _type_codes(classes: Classes) -> Array:
    """For each type, its place in TYPES. `classes.map` moves only the words that KITTI lacks."""
    code = {name.lower(): place for place, name in enumerate(TYPES)}
    names = zip(classes.types, classes.mapped, strict=True)
    return np.array(
        [code.get(own.lower(), code.get(mapped.lower(), -1)) for own, mapped in names], np.int8
    )


def _every_box3d(boxes: Boxes, centred: Array) -> Array:
    """(n, 7). A footprint alone has no height, and a box with neither has no size."""
    box3d = np.nan_to_num(spread(centred, boxes.has_3d, len(boxes)))
    if "footprint" in boxes.extras:
        flat = np.flatnonzero(~boxes.has_3d)
        box3d[flat[:, None], [X, Z, LENGTH, WIDTH, YAW]] = np.nan_to_num(
            boxes.extras["footprint"][flat]
        )
    return box3d


def _alpha(boxes: Boxes, box3d: Array) -> Array:
    """(n,): the heading as the camera sees it; NaN where it is not known."""
    if "alpha" in boxes.extras:
        return np.where(boxes.extras["alpha"] == _NO_ALPHA, np.nan, boxes.extras["alpha"])
    alpha: Array = np.where(
        boxes.has_3d, box3d[:, YAW] - np.arctan2(box3d[:, X], box3d[:, Z]), np.nan
    )
    return alpha


def _shared_columns(
    group: str, boxes: Boxes, code: Array, box3d: Array, alpha: Array
) -> dict[str, Array]:
    # Where a format has no alpha, boxes of other classes often have no 3D values to give one.
    is_excused = (code < 0) & ("alpha" not in boxes.extras)
    return {
        f"{group}.class_index": code,
        f"{group}.has_alpha": ~np.isnan(alpha) | is_excused,
        f"{group}.has_footprint": box3d[:, LENGTH] > 0,
        f"{group}.has_3d": boxes.has_3d,
    }


def _covered(detections: Boxes, labels: Boxes, label_type: Array) -> Array:
    """(detections,): the largest share of each that lies inside a DontCare area."""
    covered = np.zeros(len(detections))
    areas = np.flatnonzero(label_type == TYPES.index("DontCare"))
    for det, _, shared in intersecting(
        detections.frame, detections.box, labels.frame[areas], labels.box[areas]
    ):
        np.maximum.at(covered, det, shared / area(detections.box[det]))
    return covered


def _candidates(
    labels: Boxes, detections: Boxes, truth: Array, guess: Array, loosest: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Batches of the pairs of one frame that overlap enough in some way, with their overlaps."""
    rows = np.flatnonzero(np.isfinite(loosest))
    for a, det in pairs_in_groups(labels.frame[rows], detections.frame):
        label = rows[a]
        in_image = paired_iou(labels.box.take(label, 0), detections.box.take(det, 0))
        from_above, in_3d = box_iou(truth.take(label, 0), guess.take(det, 0))
        enough = (in_image > min(MIN_OVERLAP)) | (np.maximum(from_above, in_3d) > loosest[label])
        yield label[enough], det[enough], np.column_stack([in_image, from_above, in_3d])[enough]
