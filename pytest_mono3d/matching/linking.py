"""Link labels that have no track ids from frame to frame, and tell a clip from shuffled frames."""

import numpy as np

from ..data.boxes import HEIGHT, LENGTH, WIDTH, YAW, Array, Labels, X, Z
from ..data.geometry import heading_error
from ..data.indexing import run_starts
from .pairs import pairs_in_groups

#: A box whose sides all move by less than this share of its size has hardly moved.
_STILL = 0.08
#: Each of these changes between two frames is, by itself, too much for one object.
_MAX_MOVE_M, _MAX_RESIZE, _MAX_TURN_RAD, _MAX_MOVE_BOXES = 7.0, 0.5, 1.5, 2.0
#: What the image box counts for, beside 3D values, in the choice between two candidates.
_IMAGE_WEIGHT = 0.2
_ROUNDS = 3

#: In a clip, at least this share of the labels that could go on in the next frame do so.
_MIN_CONTINUED = 0.7
#: A move by less than this share of the box's width may be the labeller's hand.
_JITTER = 0.1
#: In shuffled frames, two of three moves undo the one before. In a clip, hardly any does.
_MAX_REVERSED_OF_MOVES, _MAX_REVERSED_OF_STEPS = 0.3, 0.02


def linked_by_place(
    labels: Labels, class_index: Array, case_of_frame: Array, before: Array
) -> tuple[Array, Array]:
    """(labels,): each one's row in the frame before, or -1. (cases,): which have any such link."""
    n_cases = int(case_of_frame.max(initial=-1)) + 1
    if not len(labels) or (before < 0).all():
        return np.full(len(labels), -1, np.int32), np.zeros(n_cases, bool)
    frame, sides = labels.frame.astype(np.intp), np.ascontiguousarray(labels.box.T, np.float32)
    bounds = np.searchsorted(frame, np.arange(len(before) + 1))
    wanted = class_index >= 0
    previous = _unmoved(sides, class_index, frame, bounds, before)
    _link_nearest(previous, labels, class_index, before)

    present = np.diff(bounds) - np.bincount(frame[~wanted], minlength=len(before))
    possible = np.where(before >= 0, np.minimum(present, present[before]), 0)
    case_bounds = bounds[np.searchsorted(case_of_frame, np.arange(n_cases + 1))]
    steps = _count_by_case(previous >= 0, case_bounds)
    linked = (steps > 0) & (steps >= _MIN_CONTINUED * np.bincount(case_of_frame, possible))
    linked &= ~_jumps_to_and_fro(previous, sides, case_bounds, steps)
    previous[np.repeat(~linked, np.diff(case_bounds))] = -1
    return previous.astype(np.int32), linked


def _unmoved(sides: Array, class_index: Array, frame: Array, bounds: Array, before: Array) -> Array:
    """Links to the label on the same line of the frame before, where that has nearly the same box.

    Most files keep their objects in order, so this spares most labels the search.
    """
    starts, counts = bounds[:-1], np.diff(bounds)
    row = np.arange(len(frame)) + np.repeat(starts[before] - starts, counts)
    same = row < np.repeat(np.where(before >= 0, bounds[before + 1], 0), counts)
    same &= (class_index >= 0) & (class_index.take(row, mode="clip") == class_index)
    for low, high in (sides[::2], sides[1::2]):
        allowed = _STILL * (high - low)
        for side in (low, high):
            same &= np.abs(side.take(row, mode="clip") - side) <= allowed
    still: Array = np.where(same, row, -1)
    return still


def _link_nearest(previous: Array, labels: Labels, class_index: Array, before: Array) -> None:
    """Fill in `previous`: each free label asks for the most alike, which takes the best that asks."""
    is_free = np.append(class_index >= 0, False)
    later = np.flatnonzero(is_free[:-1] & (previous < 0))
    later = later[before[labels.frame[later]] >= 0]
    is_free[previous] = False
    earlier, stride = np.flatnonzero(is_free), int(class_index.max()) + 1
    row_3d = labels.row_3d
    for _ in range(_ROUNDS):
        if not len(later) or not len(earlier):
            return
        wishes = []
        for a, b in pairs_in_groups(
            before[labels.frame[later]].astype(np.intp) * stride + class_index[later],
            labels.frame[earlier].astype(np.intp) * stride + class_index[earlier],
        ):
            a, b = later[a], earlier[b]
            wishes.append(_cheapest(a, b, _unlikeness(labels, row_3d, a, b)))
        asking, asked, cost = map(np.concatenate, zip(*wishes, strict=True))
        taken, taker, _ = _cheapest(asked, asking, cost)
        previous[taker], is_free[taken] = taken, False
        later, earlier = asking[previous[asking] < 0], earlier[is_free[earlier]]


def _cheapest(owner: Array, other: Array, cost: Array) -> tuple[Array, Array, Array]:
    """Each owner's pair of least finite cost."""
    pairs = np.flatnonzero(np.isfinite(cost))
    pairs = pairs[np.lexsort((cost[pairs], owner[pairs]))]
    pairs = pairs[run_starts(owner[pairs])]
    return owner[pairs], other[pairs], cost[pairs]


def _unlikeness(labels: Labels, row_3d: Array, a: Array, b: Array) -> Array:
    """For pairs of labels: 0 if they are the same, and infinite if they cannot be one object."""
    box_a, box_b = labels.box[a], labels.box[b]
    size_a, size_b = box_a[:, 2:] - box_a[:, :2], box_b[:, 2:] - box_b[:, :2]
    solid = labels.has_3d[a] & labels.has_3d[b]
    one, other = labels.box3d[row_3d[a[solid]]], labels.box3d[row_3d[b[solid]]]
    sizes = [LENGTH, HEIGHT, WIDTH]
    with np.errstate(all="ignore"):
        moves = np.abs(box_a - box_b) / np.tile(np.maximum(size_a, size_b), 2)
        in_image = (moves[:, ::2].mean(1) + 2 * moves[:, 1::2].mean(1)) / _MAX_MOVE_BOXES
        in_image += np.abs(np.log(size_a[:, 1] / size_b[:, 1]))
        in_space = (
            np.hypot(one[:, X] - other[:, X], one[:, Z] - other[:, Z]) / _MAX_MOVE_M
            + np.abs(np.log(one[:, sizes] / other[:, sizes])).sum(1) / _MAX_RESIZE
            + heading_error(2 * one[:, YAW], 2 * other[:, YAW]) / 2 / _MAX_TURN_RAD
        )
    cost: Array = np.where(in_image < 1, in_image, np.inf)
    cost[solid] = np.where(
        in_space < 1, in_space + _IMAGE_WEIGHT * np.fmin(in_image[solid], 1), np.inf
    )
    return cost


def _jumps_to_and_fro(previous: Array, sides: Array, case_bounds: Array, steps: Array) -> Array:
    """(cases,). A standing camera's frames link in any order, but only in the true one smoothly."""
    middle = (sides[0] + sides[2]) / 2
    move = middle - middle.take(previous)
    rows = np.flatnonzero((np.abs(move) > _JITTER * (sides[2] - sides[0])) & (previous >= 0))
    moved = np.zeros(len(previous), bool)
    moved[rows] = True
    rows = rows[moved[previous[rows]]]
    moves = np.diff(np.searchsorted(rows, case_bounds))
    undone = np.diff(
        np.searchsorted(rows[(move[rows] > 0) != (move[previous[rows]] > 0)], case_bounds)
    )
    jumps: Array = (undone > _MAX_REVERSED_OF_MOVES * moves) & (
        undone > _MAX_REVERSED_OF_STEPS * steps
    )
    return jumps


def _count_by_case(flags: Array, case_bounds: Array) -> Array:
    return np.diff(np.searchsorted(np.flatnonzero(flags), case_bounds))
