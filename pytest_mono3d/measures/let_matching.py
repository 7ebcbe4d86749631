"""Waymo's longitudinal error tolerant (LET) matching, at every score cut-off.

let_labels      class_index, z (the distance from the camera, which LET's ranges go by)
let_detections  class_index, z, cutoff (the highest that its score reaches, or -1), score_is_share
let_pairs       weight, affinity, heading: the pairs that are allowed
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from ..data.boxes import HEIGHT, LENGTH, WIDTH, YAW, Array, Boxes
from ..data.geometry import about_centre, box_iou, heading_error
from ..data.indexing import run_starts
from ..data.table import MatchTable
from ..errors import InputError
from ..matching.outcomes import Matched
from ..matching.pairs import pairs_in_groups
from .stored_pairs import linking_columns, pair_rows, within_limit

# In single precision, as the official code compares them with scores.
CUTOFFS = (np.arange(101) / 100).astype(np.float32)
_TOLERANCE_SHARE, _MIN_TOLERANCE_M, _MIN_SIZE_M, _FLOOR = 0.1, 0.5, 0.01, 1e-6
_FULL_WEIGHT = 1_000_000
#: Of the labels times the detections that compete for each other in one frame and class.
MAX_TANGLE = 250_000


def let_columns(batch: Matched, iou_thresholds: Sequence[float]) -> dict[str, Array]:
    """`iou_thresholds` has one for each class."""
    is_3d, detections = np.array([*batch.classes.is_3d, False]), batch.detections
    label_rows, truth = _solid(batch.labels, batch.labels.box3d, is_3d[batch.label_class])
    det_rows, guess = _solid(
        detections, about_centre(detections.box3d, detections.face), is_3d[batch.det_class]
    )
    label_frame, label_class = batch.labels.frame[label_rows], batch.label_class[label_rows]
    det_frame, det_class = detections.frame[det_rows], batch.det_class[det_rows]
    score = detections.score[det_rows]

    stride = np.int64(len(is_3d))
    label_group = label_frame * stride + label_class
    candidates = pairs_in_groups(label_group, det_frame * stride + det_class)
    allowed = _allowed(candidates, truth, guess, np.array(iou_thresholds)[label_class])
    label, det, values = within_limit(allowed, batch.case_of_frame[label_frame])
    _refuse_large_tangles(label_group, label, det)
    cutoff = np.searchsorted(CUTOFFS, score.clip(-1, 1).astype(np.float32), "right") - 1
    return {
        **linking_columns("let", batch.case_of_frame, label_frame, det_frame, label, det),
        "let_labels.class_index": label_class,
        "let_labels.z": np.linalg.norm(truth[:, :3], axis=1),
        "let_detections.class_index": det_class,
        "let_detections.z": np.linalg.norm(guess[:, :3], axis=1),
        "let_detections.cutoff": cutoff.astype(np.int8),
        "let_detections.score_is_share": (score >= 0) & (score <= 1),
        "let_pairs.weight": np.rint(_FULL_WEIGHT * values[:, 0] * values[:, 1])
        .clip(min=1)
        .astype(np.int32),
        "let_pairs.affinity": values[:, 0],
        "let_pairs.heading": 1 - heading_error(truth[label, YAW], guess[det, YAW]) / np.pi,
    }


def gains(table: MatchTable, has_label: Array, has_detection: Array) -> Array:
    """(3, detections): what each adds to the matches' number, affinity and heading at its cut-off.

    Only the labels and detections that the two masks name take part. A sum over the detections
    that reach a cut-off is that of the best matching there, for any set of frames.
    """
    label, det = pair_rows(table, "let")
    rows = np.flatnonzero(has_label[label] & has_detection[det])
    label, det, weight = label[rows], det[rows], table["let_pairs.weight"][rows]
    worth = np.stack(
        [
            np.ones(len(rows)),
            *(table[f"let_pairs.{name}"][rows] for name in ("affinity", "heading")),
        ]
    )
    cutoff, added = table["let_detections.cutoff"][det], np.zeros((3, len(has_detection)))
    is_tangled = _is_tangled(label, det)

    plain = np.flatnonzero(~is_tangled)
    plain = plain[np.lexsort((-weight[plain], det[plain]))]
    plain = plain[run_starts(det[plain])]
    plain = plain[np.lexsort((-weight[plain], -cutoff[plain], label[plain]))]
    # As the cut-off falls, a label passes to each detection that outweighs those before it.
    best = np.maximum.accumulate(label[plain] * np.int64(_FULL_WEIGHT + 1) + weight[plain])
    holders = plain[run_starts(best)]
    replaced = np.roll(worth[:, holders], 1, axis=1) * ~run_starts(label[holders])
    added[:, det[holders]] = worth[:, holders] - replaced

    tangled = np.flatnonzero(is_tangled)
    frame, own = (
        table["let_pairs.frame"][rows[tangled]],
        table["let_labels.class_index"][label[tangled]],
    )
    order = np.lexsort((own, frame))
    starts = np.flatnonzero(run_starts(frame[order]) | run_starts(own[order]))
    for start, stop in pairwise([*starts.tolist(), len(order)]):
        pairs = tangled[order[start:stop]]
        _add_tangle(added, label[pairs], det[pairs], cutoff[pairs], weight[pairs], worth[:, pairs])
    return added


def _solid(boxes: Boxes, centred: Array, of_3d_class: Array) -> tuple[Array, Array]:
    """(n,) and (n, 7): the rows that take part, and their 3D boxes."""
    return np.flatnonzero(boxes.has_3d & of_3d_class), centred[of_3d_class[boxes.has_3d]]


def _allowed(
    candidates: Iterator[tuple[Array, Array]], truth: Array, guess: Array, min_iou: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Batches of (label, detection, their affinity and LET-IoU)."""
    distance_m = np.maximum(np.linalg.norm(truth[:, :3], axis=1), _FLOOR)
    tolerance_m = np.maximum(_TOLERANCE_SHARE * distance_m, _MIN_TOLERANCE_M)
    label_has_size, det_has_size = (
        b[:, [LENGTH, HEIGHT, WIDTH]].min(axis=1) > _MIN_SIZE_M for b in (truth, guess)
    )
    label_centre_m, det_centre_m = truth[:, :3].copy(), guess[:, :3].copy()
    for label, det in candidates:
        along = np.einsum("ij,ij->i", label_centre_m.take(label, 0), det_centre_m.take(det, 0))
        affinity = 1 - np.abs(along / distance_m[label] - distance_m[label]) / tolerance_m[label]
        near = np.flatnonzero((affinity > 0) & label_has_size[label] & det_has_size[det])
        label, det, shifted = label[near], det[near], guess.take(det[near], 0)
        stretch = along[near] / np.maximum(np.square(shifted[:, :3]).sum(1), _FLOOR)
        shifted[:, :3] *= stretch[:, None]
        iou = box_iou(truth.take(label, 0), shifted)[1]
        enough = iou >= min_iou[label]
        yield label[enough], det[enough], np.column_stack([affinity[near], iou])[enough]


def _is_tangled(label: Array, det: Array) -> Array:
    """For each pair: false where one label, or one detection, has all its partners to itself."""
    label_has_many, det_has_many = np.bincount(label)[label] > 1, np.bincount(det)[det] > 1
    tangled: Array = (np.bincount(label, det_has_many)[label] > 0) & (
        np.bincount(det, label_has_many)[det] > 0
    )
    return tangled


def _refuse_large_tangles(label_group: Array, label: Array, det: Array) -> None:
    tangled = _is_tangled(label, det)
    group = label_group[label[tangled]]
    labels, detections = (
        np.bincount(group[np.unique(side[tangled], return_index=True)[1]]) for side in (label, det)
    )
    if (labels * detections > MAX_TANGLE).any():
        worst = np.argmax(labels * detections)
        raise InputError(
            f"in one frame, {labels[worst]:,} labels and {detections[worst]:,} detections of one class "
            f"compete for each other. LET's limit for the product of the two is {MAX_TANGLE:,}; apply "
            "non-maximum suppression to the results"
        )


def _add_tangle(
    added: Array, label: Array, det: Array, cutoff: Array, weight: Array, worth: Array
) -> None:
    """Match one frame's tangled pairs afresh at each cut-off that admits a detection."""
    row = np.unique(label, return_inverse=True)[1]
    detections, first, column = np.unique(det, return_index=True, return_inverse=True)
    values = np.zeros((4, row.max() + 1, len(detections)))
    values[0, row, column], values[1:, row, column] = weight, worth
    cutoff, before = cutoff[first], np.zeros(3)
    for level in sorted(set(cutoff.tolist()), reverse=True):
        kept = np.flatnonzero(cutoff >= level)
        rows, columns = linear_sum_assignment(values[0][:, kept], maximize=True)
        total = values[1:, rows, kept[columns]].sum(axis=1)
        # Only the sum at a cut-off counts, so the first newcomers share the gain, a match each.
        credited = detections[cutoff == level][: max(round(total[0] - before[0]), 1)]
        added[:, credited] = ((total - before) / len(credited))[:, None]
        before = total
