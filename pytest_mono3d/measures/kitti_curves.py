"""KITTI's matching, and its precision at 41 steps of recall."""

from dataclasses import dataclass

import numpy as np

from ..analysis.ranked_evidence import Ranked
from ..analysis.slices import Slice
from ..data.boxes import Array
from ..data.indexing import batches
from ..data.table import MatchTable
from ..matching.pairs import greedy
from .kitti_columns import MIN_OVERLAP, NEIGHBOURS, OVERLAPS
from .stored_pairs import LEAST_CREDIT, pair_rows, rows_in_frames

N_SLOTS = 41
_PAIRS_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Task:
    """What one curve is about."""

    class_index: int
    level: int
    overlap: str
    is_loose: bool


@dataclass(frozen=True)
class _Pairs:
    """The candidate pairs of a task."""

    frame: Array
    label: Array
    det: Array
    score: Array
    overlap: Array
    similarity: Array
    active: Array  # the detection is active, not neutral
    true: Array  # the label is counted and the detection active
    blamable: Array  # the detection is a false positive if it is left over


def counted_labels(table: MatchTable, class_index: int, level: int, where: Slice) -> Array:
    rows = rows_in_frames(table, "kitti_labels", where)
    counted: Array = rows[_is_counted(table, class_index, level, rows)]
    return counted


def curves(table: MatchTable, task: Task, where: Slice) -> Array:
    """(2, N_SLOTS): precision and orientation similarity."""
    pairs, blamable = _pairs_and_blamable(table, task, where)
    n_labels = len(counted_labels(table, task.class_index, task.level, where))
    found_scores = np.sort(pairs.score[_first_pass(pairs) & pairs.true])[::-1]
    thresholds = _thresholds(found_scores, n_labels)
    tp, similarity, excused = _second_pass(pairs, thresholds)
    blamable_scores = np.sort(table["kitti_detections.score"][blamable])
    fp = len(blamable) - np.searchsorted(blamable_scores, thresholds) - excused
    slots = np.zeros((2, N_SLOTS))
    slots[:, : len(thresholds)] = np.stack([tp, similarity]) / np.maximum(tp + fp, 1)
    return np.maximum.accumulate(slots[:, ::-1], axis=1)[:, ::-1]


def ranked(table: MatchTable, task: Task, where: Slice, by_similarity: bool) -> Ranked:
    """The matches and false positives, where each label takes its best-scored detection."""
    pairs, blamable = _pairs_and_blamable(table, task, where)
    taken = _first_pass(pairs)
    true, false = taken & pairs.true, np.setdiff1d(blamable, pairs.det[taken])
    earned = pairs.similarity[true].clip(min=LEAST_CREDIT) if by_similarity else np.ones(true.sum())
    det, credit = np.append(pairs.det[true], false), np.append(earned, np.zeros(len(false)))
    order = np.lexsort((det, -table["kitti_detections.score"][det]))
    labels = counted_labels(table, task.class_index, task.level, where)
    return Ranked(
        table["kitti_labels.frame"][labels],
        table["kitti_detections.frame"][det[order]],
        credit[order],
    )


def _is_counted(table: MatchTable, class_index: int, level: int, labels: Array) -> Array:
    is_own = table["kitti_labels.class_index"][labels] == class_index
    counted: Array = is_own & table["kitti_labels.meets_level"][labels, level]
    return counted


def _pairs_and_blamable(table: MatchTable, task: Task, where: Slice) -> tuple[_Pairs, Array]:
    """The task's pairs, and all the detections that are false positives unless they match."""
    own, limit, column = (
        task.class_index,
        MIN_OVERLAP[task.class_index],
        OVERLAPS.index(task.overlap),
    )

    def roles(det: Array) -> tuple[Array, Array, Array]:
        neutral = table["kitti_detections.too_short"][det, task.level]
        active = (table["kitti_detections.class_index"][det] == own) & ~neutral
        excused = (table["kitti_detections.covered"][det] > limit) & (task.overlap == "bbox")
        return neutral, active, active & ~excused

    labels, detections = pair_rows(table, "kitti")
    rows, overlap = (
        rows_in_frames(table, "kitti_pairs", where),
        table["kitti_pairs.overlap"][:, column],
    )
    rows = rows[
        table["kitti_pairs.loosely_overlaps"][rows, column]
        if task.is_loose
        else overlap[rows] > limit
    ]
    label_type = table["kitti_labels.class_index"][labels[rows]]
    neutral, active, blamable = roles(detections[rows])
    takes_part = ((label_type == own) | (label_type == NEIGHBOURS[own])) & (active | neutral)
    rows, active = rows[takes_part], active[takes_part]
    pairs = _Pairs(
        frame=table["kitti_pairs.frame"][rows],
        label=labels[rows],
        det=detections[rows],
        score=table["kitti_detections.score"][detections[rows]],
        overlap=overlap[rows],
        similarity=table["kitti_pairs.similarity"][rows],
        active=active,
        true=active & _is_counted(table, own, task.level, labels[rows]),
        blamable=blamable[takes_part],
    )
    in_slice = rows_in_frames(table, "kitti_detections", where)
    return pairs, in_slice[roles(in_slice)[2]]


def _first_pass(pairs: _Pairs) -> Array:
    in_file_order = np.zeros(len(pairs.label))
    return greedy(pairs.frame, in_file_order, pairs.label, pairs.det, pairs.score)


def _thresholds(falling_scores: Array, n_labels: int) -> Array:
    """In floating point, step by step, as the devkit does: exact fractions pick other scores."""
    reached = np.arange(1, len(falling_scores) + 2) / n_labels
    chosen, start, recall = [], 0, 0.0
    while start < len(falling_scores):
        next_is_nearer = reached[start + 1 :] - recall < recall - reached[start:-1]
        next_is_nearer[-1] = False
        chosen.append(start + int(next_is_nearer.argmin()))
        start, recall = chosen[-1] + 1, recall + 1 / (N_SLOTS - 1)
    return falling_scores.take(np.array(chosen, np.intp))


def _second_pass(pairs: _Pairs, thresholds: Array) -> Array:
    """(3, thresholds): true positives, their summed similarity, and blamable detections taken."""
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
