"""nuScenes' filters, its matching by distance on the ground, and the five errors of a match.

nuscenes_labels      label, frame, class_index, hits: the labels that pass the filters
nuscenes_detections  frame, class_index, score, rank (in the file), hits: those that pass them
nuscenes_matches     label, frame, class_index, score, rank and ERRORS: the matches at ERROR_THRESHOLD_M
Bit i of `hits` says that the label or detection has a match at THRESHOLDS_M[i].
"""

import numpy as np

from ..data.boxes import HEIGHT, LENGTH, WIDTH, Array, Boxes, Detections, Labels
from ..data.geometry import heading_error
from ..errors import InputError
from ..matching.pairs import concatenated, greedy, pairs_in_groups
from ..readers import nuscenes_terms as terms
from ..readers.nuscenes_geometry import box_axes

THRESHOLDS_M = (0.5, 1.0, 2.0, 4.0)
ERROR_THRESHOLD_M = 2.0
ERRORS = ("trans_err", "scale_err", "orient_err", "vel_err", "attr_err")
CLASS_RANGE_M = dict(zip(terms.CLASSES, (50, 50, 50, 50, 50, 40, 40, 40, 30, 30), strict=True))

_CYCLES = [terms.CLASSES.index("motorcycle"), terms.CLASSES.index("bicycle")]
_BARRIER = terms.CLASSES.index("barrier")
_SIZE = [LENGTH, WIDTH, HEIGHT]
# A centre that is on a rack's side on paper must not fall outside it by rounding.
_ROUNDING_M = 1e-9


def matched_columns(labels: Labels, detections: Detections) -> dict[str, Array]:
    if terms.CENTRE_M not in labels.extras or terms.CENTRE_M not in detections.extras:
        raise InputError(
            "the protocol nuscenes needs the labels and the results in nuScenes' own files, "
            "because other formats have no velocities, attributes or places on the map"
        )
    label_rows, label_class = _passing(labels, labels)
    det_rows, det_class = _passing(detections, labels)
    det_frame, label_frame = detections.frame[det_rows], labels.frame[label_rows]
    det_group = det_frame * np.int64(len(terms.CLASSES)) + det_class
    label_group = label_frame * np.int64(len(terms.CLASSES)) + label_class
    det, label, distance_m = _near_pairs(
        det_group,
        detections.extras[terms.CENTRE_M].take(det_rows, axis=0),
        label_group,
        labels.extras[terms.CENTRE_M].take(label_rows, axis=0),
    )
    ranked = {
        "frame": det_frame,
        "class_index": det_class,
        "score": detections.score[det_rows],
        "rank": detections.extras[terms.FILE_RANK][det_rows].astype(np.int32),
    }
    hits, taken = np.zeros(len(det_rows), np.uint8), {}
    label_hits = np.zeros(len(label_rows), np.uint8)
    # Of two equal scores the later one chooses first, so the choosers are counted from the end.
    from_end = np.lexsort((label, -det))
    for bit, threshold_m in enumerate(THRESHOLDS_M):
        pairs = from_end[distance_m[from_end] < threshold_m]
        own = det[pairs]
        chooser = len(det_rows) - own
        won = greedy(
            det_group[own], ranked["score"][own], chooser, label[pairs], -distance_m[pairs]
        )
        taken[threshold_m] = np.sort(pairs[won])
        hits[own[won]] |= 1 << bit
        label_hits[label[pairs[won]]] |= 1 << bit
    pairs = taken[ERROR_THRESHOLD_M]
    errors = _errors(labels.take(label_rows[label[pairs]]), detections.take(det_rows[det[pairs]]))
    return {
        "nuscenes_labels.label": label_rows,
        "nuscenes_labels.frame": label_frame,
        "nuscenes_labels.class_index": label_class,
        "nuscenes_labels.hits": label_hits,
        **{f"nuscenes_detections.{name}": column for name, column in ranked.items()},
        "nuscenes_detections.hits": hits,
        "nuscenes_matches.label": label_rows[label[pairs]],
        **{f"nuscenes_matches.{name}": column[det[pairs]] for name, column in ranked.items()},
        **{f"nuscenes_matches.{name}": column for name, column in zip(ERRORS, errors, strict=True)},
    }


def _passing(boxes: Boxes, labels: Labels) -> tuple[Array, Array]:
    """The rows and classes of the boxes that are in range, have points and stand in no rack."""
    class_index = boxes.extras[terms.CLASS_INDEX].astype(np.int8)
    passes = boxes.extras[terms.RANGE_M] < np.array([*CLASS_RANGE_M.values(), 0])[class_index]
    if terms.POINTS in boxes.extras:
        passes &= boxes.extras[terms.POINTS] != 0
    racks = np.flatnonzero(~np.isnan(labels.extras[terms.RACK_ROTATION][:, 0]))
    cycles = np.flatnonzero(passes & np.isin(class_index, _CYCLES))
    for a, b in pairs_in_groups(boxes.frame[cycles], labels.frame[racks]):
        cycle, rack = cycles[a], racks[b]
        offset_m = boxes.extras[terms.CENTRE_M][cycle] - labels.extras[terms.CENTRE_M][rack]
        along_m = np.einsum(
            "ijn,nj->ni", box_axes(labels.extras[terms.RACK_ROTATION][rack].T), offset_m
        )
        inside = np.abs(along_m) <= labels.box3d[rack][:, _SIZE] / 2 + _ROUNDING_M
        passes[cycle[inside.all(axis=1)]] = False
    rows = np.flatnonzero(passes)
    return rows, class_index[rows]


def _near_pairs(
    det_group: Array, det_centre_m: Array, label_group: Array, label_centre_m: Array
) -> tuple[Array, Array, Array]:
    """(detection, label, distance) for the pairs of one group within the widest threshold."""
    det_x, label_x = det_centre_m[:, 0].copy(), label_centre_m[:, 0].copy()
    found = []
    for det, label in pairs_in_groups(det_group, label_group):
        near = np.flatnonzero(np.abs(det_x[det] - label_x[label]) < THRESHOLDS_M[-1])
        det, label = det[near], label[near]
        distance_m = _length(det_centre_m.take(det, axis=0) - label_centre_m.take(label, axis=0))
        near = np.flatnonzero(distance_m < THRESHOLDS_M[-1])
        found.append((det[near], label[near], distance_m[near]))
    return concatenated(found)


def _length(vectors: Array) -> Array:
    """Of the first two components."""
    lengths: Array = np.sqrt(np.square(vectors[:, 0]) + np.square(vectors[:, 1]))
    return lengths


def _errors(labels: Labels, detections: Detections) -> list[Array]:
    """In the order of ERRORS, pair by pair; NaN where a velocity or the label's attribute is unknown."""
    truth, guess = labels.extras, detections.extras
    sizes = labels.box3d[:, _SIZE], detections.box3d[:, _SIZE]
    shared = np.minimum(*sizes).prod(axis=1)
    turn = heading_error(truth[terms.YAW_RAD], guess[terms.YAW_RAD])
    attribute = truth[terms.ATTRIBUTE_INDEX]
    return [
        _length(guess[terms.CENTRE_M] - truth[terms.CENTRE_M]),
        1 - shared / (sizes[0].prod(axis=1) + sizes[1].prod(axis=1) - shared),
        # A barrier looks the same from both sides.
        np.where(truth[terms.CLASS_INDEX] == _BARRIER, np.minimum(turn, np.pi - turn), turn),
        _length(guess[terms.VELOCITY_M_S] - truth[terms.VELOCITY_M_S]),
        np.where(attribute > 0, attribute != guess[terms.ATTRIBUTE_INDEX], np.nan),
    ]
