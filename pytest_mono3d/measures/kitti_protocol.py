"""KITTI's object benchmark: AP in the image, from above and in 3D, and orientation similarity."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..boxes import ALPHA, OCCLUSION, TRUNCATION, TYPE, Array, Boxes, Detections, Labels
from ..catalogue import Metric
from ..config.classes import KITTI_CLASSES, KITTI_TYPES
from ..config.settings import Evaluation
from ..core.geometry import box_iou
from ..core.indexing import batches
from ..core.matching import area, concatenated, greedy, intersecting, pairs_in_groups, shared_area
from ..core.table import MatchTable
from ..errors import InputError

CLASSES = KITTI_CLASSES
MIN_LABELS = 41
HEADLINE = "kitti_3d_R40_moderate"

_OVERLAPS = ("bbox", "bev", "3d")
_KINDS = (*_OVERLAPS, "aos")
_LEVELS = ("easy", "moderate", "hard")
_SLOTS = {"R40": slice(1, 41), "R11": slice(0, 41, 4)}
_MIN_HEIGHT_PX = np.array([40, 25, 25])
_MAX_OCCLUSION = np.array([0, 1, 2])
_MAX_TRUNCATION = np.array([0.15, 0.30, 0.50])
_MIN_OVERLAP = {"Car": 0.7, "Pedestrian": 0.5, "Cyclist": 0.5}
_NEIGHBOURS = {"Car": "Van", "Pedestrian": "Person_sitting", "Cyclist": "Cyclist"}
_NO_ALPHA = -10
_PAIRS_AT_ONCE = 1 << 18
_MAX_PAIRS = 1_000_000

METRICS = {
    name: Metric(name, "protocol", "curve", "higher", "%", classes="required", protocol="kitti")
    for name in (f"kitti_{k}_{s}_{level}" for k in _KINDS for s in _SLOTS for level in _LEVELS)
}


def unmet_need(settings: Evaluation) -> str | None:
    if not settings.is_kitti:
        return "needs truncation and occlusion, so dataset.gt_format must be kitti"
    space = settings.dataset.det_space
    if space == "input" or (space == "roi" and settings.roi_gt.enabled):
        return "needs detections in image pixels, so dataset.det_space must be image"
    return None


def case_columns(labels: Labels, detections: Detections) -> dict[str, Array]:
    kind = labels.attributes[:, TYPE].astype(np.int8)
    meets_level = (
        (labels.box[:, 3:] - labels.box[:, 1:2] > _MIN_HEIGHT_PX)
        & (labels.attributes[:, OCCLUSION, None] <= _MAX_OCCLUSION)
        & (labels.attributes[:, TRUNCATION, None] <= _MAX_TRUNCATION)
    )
    covered = np.zeros(len(detections))
    areas = np.flatnonzero(kind == KITTI_TYPES.index("DontCare"))
    for det, _, shared in intersecting(
        detections.frame, detections.box, labels.frame[areas], labels.box[areas]
    ):
        np.maximum.at(covered, det, shared / area(detections.box[det]))
    label, det, overlap = _candidates(labels, detections, kind)
    turn = labels.attributes[label, ALPHA] / 2 - detections.attributes[det, ALPHA] / 2
    return {
        "kitti_labels.type": kind,
        "kitti_labels.meets_level": meets_level,
        "kitti_detections.type": detections.attributes[:, TYPE].astype(np.int8),
        "kitti_detections.score": detections.score,
        "kitti_detections.too_short": (
            np.abs(detections.box[:, 3:] - detections.box[:, 1:2]) < _MIN_HEIGHT_PX
        ),
        "kitti_detections.covered": covered,
        "kitti_detections.has_3d": detections.has_3d,
        "kitti_detections.has_alpha": detections.attributes[:, ALPHA] != _NO_ALPHA,
        "kitti_pairs.frame": labels.frame[label].astype(np.int32),
        "kitti_pairs.label": label.astype(np.int32),
        "kitti_pairs.detection": det.astype(np.int32),
        "kitti_pairs.overlap": overlap,
        "kitti_pairs.similarity": np.cos(turn) ** 2,  # (1 + cos 2t) / 2
    }


def _candidates(labels: Labels, detections: Detections, kind: Array) -> tuple[Array, Array, Array]:
    """The pairs of one frame that overlap enough in some way, with their (n, 3) overlaps."""
    taking_part = [KITTI_TYPES.index(name) for name in (*CLASSES, *_NEIGHBOURS.values())]
    rows = np.flatnonzero(np.isin(kind, taking_part))
    truth, guess = _every_box3d(labels), _every_box3d(detections)
    found, room = [], _MAX_PAIRS
    for a, det in pairs_in_groups(labels.frame[rows], detections.frame):
        label = rows[a]
        shared = shared_area(labels.box[label], detections.box[det])
        union = area(labels.box[label]) + area(detections.box[det]) - shared
        in_image = np.divide(shared, union, out=np.zeros(len(det)), where=shared > 0)
        overlap = np.column_stack([in_image, *box_iou(truth[label], guess[det])])
        enough = overlap.max(axis=1, initial=0) > min(_MIN_OVERLAP.values())
        found.append((label[enough], det[enough], overlap[enough]))
        if (room := room - len(found[-1][0])) < 0:
            raise InputError(
                f"over the limit of {_MAX_PAIRS:,} overlapping pairs of a label and a detection in "
                "a case; apply non-maximum suppression to the results"
            )
    return concatenated(found)


def _every_box3d(boxes: Boxes) -> Array:
    """A box of no size stands in for missing 3D values."""
    box3d = np.zeros((len(boxes), 7))
    box3d[boxes.has_3d] = boxes.box3d
    return box3d


@dataclass(frozen=True)
class _Pairs:
    """The candidate pairs of one class, level and kind of overlap."""

    frame: Array
    label: Array
    det: Array
    score: Array
    overlap: Array
    similarity: Array
    active: Array  # the detection is active, not neutral
    true: Array  # the label is counted and the detection active
    blamable: Array  # the detection is a false positive if it is left over


def evaluate(table: MatchTable, class_name: str) -> dict[str, Any]:
    column = table.columns
    pair_case = np.repeat(np.arange(len(table.cases)), np.diff(table.offsets("kitti_pairs")))
    label = column["kitti_pairs.label"] + table.offsets("kitti_labels")[pair_case]
    det = column["kitti_pairs.detection"] + table.offsets("kitti_detections")[pair_case]
    frame = (
        column["kitti_pairs.frame"] + np.cumsum([0, *(c.n_frames for c in table.cases)])[pair_case]
    )
    score, limit = column["kitti_detections.score"], _MIN_OVERLAP[class_name]
    own, neighbour = KITTI_TYPES.index(class_name), KITTI_TYPES.index(_NEIGHBOURS[class_name])
    label_takes_part = np.isin(column["kitti_labels.type"], [own, neighbour])[label]
    det_is_own = column["kitti_detections.type"] == own

    curves: dict[str, dict[str, Array]] = {kind: {} for kind in _KINDS}
    for level, level_name in enumerate(_LEVELS):
        counted = _counted(table, class_name, level)
        neutral = column["kitti_detections.too_short"][:, level]
        active = det_is_own & ~neutral
        for index, kind in enumerate(_OVERLAPS if counted.any() else ()):
            overlap = column["kitti_pairs.overlap"][:, index]
            rows = np.flatnonzero(label_takes_part & (active | neutral)[det] & (overlap > limit))
            blamable = active & ((column["kitti_detections.covered"] <= limit) | (kind != "bbox"))
            d = det[rows]
            pairs = _Pairs(
                frame[rows],
                label[rows],
                d,
                score[d],
                overlap[rows],
                column["kitti_pairs.similarity"][rows],
                active[d],
                active[d] & counted[label[rows]],
                blamable[d],
            )
            precision, similarity = _curves(pairs, int(counted.sum()), np.sort(score[blamable]))
            curves[kind][level_name] = precision
            if kind == "bbox":
                curves["aos"][level_name] = similarity

    if det_is_own.any() and not column["kitti_detections.has_3d"][det_is_own].any():
        curves["bev"], curves["3d"] = {}, {}
    if not column["kitti_detections.has_alpha"][det_is_own].all():
        curves["aos"] = {}
    return {
        kind: {
            name: {
                level: float(100 * by_level[level][slots].mean()) if level in by_level else None
                for level in _LEVELS
            }
            for name, slots in _SLOTS.items()
        }
        for kind, by_level in curves.items()
    }


def label_count(table: MatchTable, metric: Metric, class_name: str) -> int:
    return int(_counted(table, class_name, _LEVELS.index(metric.name.split("_")[-1])).sum())


def _counted(table: MatchTable, class_name: str, level: int) -> Array:
    own = table.columns["kitti_labels.type"] == KITTI_TYPES.index(class_name)
    counted: Array = own & table.columns["kitti_labels.meets_level"][:, level]
    return counted


def _curves(pairs: _Pairs, n_labels: int, blamable_scores: Array) -> tuple[Array, Array]:
    """Precision and orientation similarity in the 41 slots."""
    in_file_order = np.zeros(len(pairs.label))
    taken = greedy(pairs.frame, in_file_order, pairs.label, pairs.det, pairs.score)
    thresholds = _thresholds(np.sort(pairs.score[taken & pairs.true])[::-1].tolist(), n_labels)
    tp, similarity, excused = _second_pass(pairs, thresholds)
    fp = len(blamable_scores) - np.searchsorted(blamable_scores, thresholds) - excused
    slots = np.zeros((2, 41))
    slots[:, : len(thresholds)] = np.stack([tp, similarity]) / np.maximum(tp + fp, 1)
    precision, similarity = np.maximum.accumulate(slots[:, ::-1], axis=1)[:, ::-1]
    return precision, similarity


def _thresholds(falling_scores: list[float], n_labels: int) -> Array:
    """In floating point, step by step, as the devkit does: exact fractions pick other scores."""
    chosen, recall = [], 0.0
    for k, score in enumerate(falling_scores, start=1):
        if k == len(falling_scores) or not (k + 1) / n_labels - recall < recall - k / n_labels:
            chosen.append(score)
            recall += 1 / 40
    return np.array(chosen)


def _second_pass(pairs: _Pairs, thresholds: Array) -> Array:
    """Per threshold: true positives, their summed similarity, and blamable detections taken."""
    totals = np.zeros((3, len(thresholds)))
    # Dense indices let each threshold have a copy of the problem of its own, all matched at once.
    frame, label, det = (
        np.unique(ids, return_inverse=True)[1] for ids in (pairs.frame, pairs.label, pairs.det)
    )
    liking = np.where(pairs.active, pairs.overlap, 0)
    for batch in batches(np.full(len(thresholds), len(det)), _PAIRS_AT_ONCE):
        step, row = np.nonzero(pairs.score >= thresholds[batch, None])
        copy = step * len(det)
        order = np.zeros(len(row))
        taken = greedy(copy + frame[row], order, copy + label[row], copy + det[row], liking[row])
        step, row = step[taken], row[taken]
        weights = (pairs.true[row], pairs.similarity[row] * pairs.true[row], pairs.blamable[row])
        totals[:, batch] = [np.bincount(step, w, len(thresholds[batch])) for w in weights]
    return totals


def tables(section: Mapping[str, Any]) -> list[tuple[str, list[list[str]]]]:
    header = ["", *(f"{slots} {level}" for slots in _SLOTS for level in _LEVELS)]

    def row(kind: str, figures: Mapping[str, Any]) -> list[str]:
        values = (figures[slots][level] for slots in _SLOTS for level in _LEVELS)
        return [kind, *("-" if value is None else f"{value:.4f}" for value in values)]

    return [
        (
            f"KITTI {name} AP in % (overlap over {_MIN_OVERLAP[name]:.2f})",
            [header, *(row(kind, section[name][kind]) for kind in _KINDS)],
        )
        for name in CLASSES
    ]
