"""Find overlapping boxes and pair them greedily."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..data.boxes import Array, take_rows
from ..data.indexing import batches, order_by, place_in_run, run_starts, spans, stable_order

_PAIRS_AT_ONCE = 1 << 16
_PAIRS_IN_A_WAVE = 1 << 21


def pairs_in_groups(group_a: Array, group_b: Array) -> Iterator[tuple[Array, Array]]:
    """Every (a, b) with equal groups, ordered by a and then b, in batches of bounded size."""
    by_group = stable_order(group_b)
    size = int(max(group_a.max(initial=0), group_b.max(initial=0))) + 1
    members = np.bincount(group_b, minlength=size)
    first, count = (np.cumsum(members) - members)[group_a], members[group_a]
    index = np.arange(len(group_a))
    for batch in batches(count, _PAIRS_AT_ONCE):
        yield np.repeat(index[batch], count[batch]), by_group[spans(first[batch], count[batch])]


def intersecting(
    group_a: Array, box_a: Array, group_b: Array, box_b: Array
) -> Iterator[tuple[Array, Array, Array]]:
    """Batches of same-group pairs whose boxes share an area, with that area."""
    box_a, box_b = np.asfortranarray(box_a), np.asfortranarray(box_b)
    (left_a, right_a), (left_b, right_b) = box_a.T[::2], box_b.T[::2]
    for a, b in pairs_in_groups(group_a, group_b):
        near = np.flatnonzero((left_a[a] < right_b[b]) & (left_b[b] < right_a[a]))
        a, b = a[near], b[near]
        shared = shared_area(take_rows(box_a, a), take_rows(box_b, b))
        near = np.flatnonzero(shared > 0)
        yield a[near], b[near], shared[near]


def shared_area(a: Array, b: Array) -> Array:
    width = np.minimum(a[:, 2], b[:, 2]) - np.maximum(a[:, 0], b[:, 0])
    height = np.minimum(a[:, 3], b[:, 3]) - np.maximum(a[:, 1], b[:, 1])
    result: Array = np.maximum(width, 0) * np.maximum(height, 0)
    return result


def area(box: Array) -> Array:
    result: Array = (box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1])
    return result


def paired_iou(a: Array, b: Array) -> Array:
    """(n,): the IoU of each box of `a` with the box in the same row of `b`."""
    shared = shared_area(a, b)
    union = area(a) + area(b) - shared
    iou: Array = np.divide(shared, union, out=np.zeros(len(shared)), where=shared > 0)
    return iou


def overlapping(
    group_a: Array, box_a: Array, group_b: Array, box_b: Array, threshold: float
) -> Iterator[tuple[Array, Array, Array]]:
    """Batches of same-group pairs (a, b, IoU) with an IoU of at least `threshold`."""
    area_a, area_b = area(box_a), area(box_b)
    for a, b, shared in intersecting(group_a, box_a, group_b, box_b):
        iou = shared / (area_a[a] + area_b[b] - shared)
        enough = np.flatnonzero(iou >= threshold)
        yield a[enough], b[enough], iou[enough]


def concatenated(parts: Iterable[tuple[Array, Array, Array]]) -> tuple[Array, Array, Array]:
    a, b, values = map(np.concatenate, zip(*parts, strict=True))
    return a, b, values


def greedy(group: Array, priority: Array, chooser: Array, item: Array, liking: Array) -> Array:
    """Which of the candidate pairs (chooser, item) are taken.

    Within a group, choosers go by falling `priority` and each takes the free item that it likes
    most. Ties go to the lower index. Every argument has one value per pair, and pairs come ordered
    by chooser, then item. Groups share no items, so every group's k-th chooser moves at once.
    """
    accepted: Array = (np.bincount(chooser)[chooser] == 1) & (np.bincount(item)[item] == 1)
    contested = np.flatnonzero(~accepted)
    if not len(contested):
        return accepted
    keys = group[contested], -priority[contested], chooser[contested], -liking[contested]
    queue = contested[order_by(*keys)]
    new_chooser = run_starts(chooser[queue])
    turn = place_in_run(run_starts(group[queue[new_chooser]]))[np.cumsum(new_chooser) - 1]
    queue = queue[stable_order(turn)]
    taken = np.zeros(int(item.max()) + 1, bool)
    start = 0
    for stop in np.cumsum(np.bincount(turn)).tolist():
        pairs = queue[start:stop]
        pairs = pairs[~taken[item[pairs]]]
        pairs = pairs[run_starts(chooser[pairs])]
        accepted[pairs] = taken[item[pairs]] = True
        start = stop
    return accepted


def match(
    det_group: Array,
    det_box: Array,
    score: Array,
    label_group: Array,
    label_box: Array,
    threshold: float,
) -> tuple[Array, Array, Array]:
    """The matches (detection, label, IoU). A group is one class in one frame."""
    candidates = np.bincount(label_group, minlength=det_group.max(initial=0) + 1)[det_group]
    if candidates.sum() <= _PAIRS_IN_A_WAVE:
        return _matches(det_group, det_box, score, label_group, label_box, threshold)
    # So many pairs could fill memory, so the detections go in waves, best ones first.
    order = np.argsort(-score, kind="stable")
    free, found = np.ones(len(label_group), bool), []
    for run in batches(candidates[order], _PAIRS_IN_A_WAVE):
        wave, rows = order[run], np.flatnonzero(free)
        detections = det_group[wave], det_box[wave], score[wave]
        det, label, iou = _matches(*detections, label_group[rows], label_box[rows], threshold)
        found.append((wave[det], rows[label], iou))
        free[rows[label]] = False
    return concatenated(found)


def _matches(
    det_group: Array,
    det_box: Array,
    score: Array,
    label_group: Array,
    label_box: Array,
    threshold: float,
) -> tuple[Array, Array, Array]:
    pairs = overlapping(det_group, det_box, label_group, label_box, threshold)
    det, label, iou = concatenated(pairs)
    taken = np.flatnonzero(greedy(det_group[det], score[det], det, label, iou))
    return det[taken], label[taken], iou[taken]
