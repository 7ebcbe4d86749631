"""Pair two models' detections with each other, with no labels. The order of the rows decides nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..data.boxes import WHOLE, YAW, Array, X, Z, has_area, spread
from ..data.geometry import about_centre
from ..data.indexing import batches
from ..data.sides import detections_in
from ..data.table import MatchTable
from ..errors import InputError
from .pairs import concatenated, greedy, overlapping
from .roi import Crop, Crops

#: Boxes grow by this on each side, so that rounding cannot part two tiny or flat ones.
_MARGIN_PX = 1.0
_CANDIDATES_AT_ONCE = 1_000_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Placed:
    """One model's detections in image pixels, by frame, and within a frame by their values alone."""

    table: MatchTable
    row: Array  # (n,) in the table's `detections`
    frame: Array  # (n,)
    class_index: Array  # (n,)
    score: Array  # (n,)
    reaches_threshold: Array  # (n,)
    box: Array  # (n, 4)
    #: (n,) its row in `box3d` and `face`, or -1 if it is not evaluated in 3D.
    solid: Array
    box3d: Array  # (m, 7) as given
    face: Array  # (m,)

    @classmethod
    def of(cls, table: MatchTable, wanted: Array | bool = True) -> Self:
        """The detections of evaluated classes that lie in view. `wanted` is a mask of all of them."""
        settings, classes, found = table.settings, table.classes, detections_in(table)
        class_index = table["detections.class_index"]
        case_of_frame = np.repeat(np.arange(len(table.cases)), np.diff(table.offsets("frames")))
        crops = Crops(
            [Crop.at(settings, c.roi_bounds) for c in table.cases], case_of_frame, settings
        )
        box, outside = crops.of_detections(found.box, found.frame)
        is_3d = np.array([*classes.is_3d, False])[class_index] & settings.metrics_3d.enabled
        thresholds = np.array(classes.thresholds(settings.metrics_2d.conf_threshold, settings))

        digest = _digest([class_index, found.score, *box.T])
        digest[found.has_3d] += _digest([found.face, *found.box3d.T])
        key = found.frame.astype(np.uint64) << np.uint64(40) | digest >> np.uint64(24)
        row = np.flatnonzero((class_index >= 0) & ~outside & ~np.isnan(box[:, 0]) & wanted)
        row = row[np.argsort(key[row])]
        return cls(
            table=table,
            row=row,
            frame=found.frame[row],
            class_index=class_index[row],
            score=found.score[row],
            reaches_threshold=(found.score >= thresholds[class_index])[row],
            box=crops.to_image(box, found.frame).take(row, axis=0),
            solid=np.where(found.has_3d & is_3d, found.row_3d, -1)[row],
            box3d=found.box3d,
            face=found.face,
        )

    def __len__(self) -> int:
        return len(self.row)

    def take(self, chosen: Array | slice) -> Self:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        kept_whole = ("table", "box3d", "face")
        return type(self)(**{k: v if k in kept_whole else v[chosen] for k, v in values.items()})

    def centres(self, places: Array) -> Array:
        """(n, 3): where these detections' own centres lie; NaN for those without 3D values."""
        solid = self.solid[places]
        known = solid[solid >= 0]
        centred = about_centre(self.box3d.take(known, axis=0), self.face[known])
        return spread(centred[:, :3], solid >= 0, len(places))


def partners(old: Placed, new: Placed, min_iou: float) -> tuple[Array, Array]:
    """The places of the pairs on each side. Those that are most alike are paired first.

    Partners have the same frame and class, and either both have 3D values or neither has.
    """
    found = [
        (before.start + a, now.start + b)
        for before, now in _runs_of_frames(old.frame, new.frame)
        for a, b in [_paired(old.take(before), new.take(now), min_iou)]
    ]
    return np.concatenate([a for a, _ in found]), np.concatenate([b for _, b in found])


def differences_3d(old: Placed, before: Array, new: Placed, now: Array) -> Array:
    """(n, 7): new minus old, for pairs with 3D values. The yaw's is wrapped into [-pi, pi].

    Boxes that name different faces are compared at their centres.
    """
    rows = old.solid[before], new.solid[now]
    faces = old.face[rows[0]], new.face[rows[1]]
    boxes = old.box3d.take(rows[0], axis=0), new.box3d.take(rows[1], axis=0)
    unlike = np.flatnonzero(faces[0] != faces[1])
    for box3d, face in zip(boxes, faces, strict=True):
        named = unlike[face[unlike] != WHOLE]
        box3d[named] = about_centre(box3d[named], face[named])
    moved: Array = boxes[1] - boxes[0]
    moved[:, YAW] -= 2 * np.pi * np.rint(moved[:, YAW] / (2 * np.pi))
    return moved


def _digest(columns: list[Array]) -> Array:
    """(n,) uint64 whose high bits depend on every value of a row."""
    digest = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        digest ^= column.astype(np.float64, copy=False).view(np.uint64)
        digest ^= digest >> np.uint64(32)
        digest *= _MIXER
    return digest


def _runs_of_frames(old_frame: Array, new_frame: Array) -> Iterator[tuple[slice, slice]]:
    """Each side's rows for a few frames at a time, so that crowded frames cannot fill memory."""
    n_frames = int(max(old_frame.max(initial=0), new_frame.max(initial=0))) + 1
    starts = [np.searchsorted(frame, np.arange(n_frames + 1)) for frame in (old_frame, new_frame)]
    for run in batches(np.diff(starts[0]) * np.diff(starts[1]), _CANDIDATES_AT_ONCE):
        before, now = (slice(own[run.start], own[run.stop]) for own in starts)
        yield before, now


def _paired(old: Placed, new: Placed, min_iou: float) -> tuple[Array, Array]:
    kinds = 2 * (int(max(old.class_index.max(initial=0), new.class_index.max(initial=0))) + 1)
    groups = [s.frame * np.int64(kinds) + 2 * s.class_index + (s.solid >= 0) for s in (old, new)]
    candidates, count = [], 0
    for batch in overlapping(groups[0], _grown(old.box), groups[1], _grown(new.box), min_iou):
        candidates.append(batch)
        # Only a single frame can have more.
        if (count := count + len(batch[0])) > _CANDIDATES_AT_ONCE:
            case, frame = new.table.frame_places(new.frame[:1])[0]
            raise InputError(
                f"case {case!r}, frame {frame!r}: the two models' detections overlap in more than "
                f"{_CANDIDATES_AT_ONCE:,} pairs, which is the limit. Apply non-maximum suppression first"
            )
    a, b, iou = concatenated(candidates)
    taken = (np.bincount(a)[a] == 1) & (np.bincount(b)[b] == 1)
    if len(contested := np.flatnonzero(~taken)):
        chooser, item = a[contested], b[contested]
        likeness = iou[contested] - _unlikeness(old, chooser, new, item)
        best = np.full(len(old), -np.inf)
        np.maximum.at(best, chooser, likeness)
        taken[contested] = greedy(groups[0][chooser], best[chooser], chooser, item, likeness)
    return a[taken], b[taken]


def _grown(box: Array) -> Array:
    grown: Array = box + _MARGIN_PX * np.array([-1, -1, 1, 1])
    inverted = np.flatnonzero(~has_area(box))
    corners = np.sort(box[inverted].reshape(-1, 2, 2), axis=1)
    grown[inverted] += corners.reshape(-1, 4) - box[inverted]
    return grown


def _unlikeness(old: Placed, before: Array, new: Placed, now: Array) -> Array:
    """What tells apart detections whose image boxes are much alike: score, place, size and heading."""
    scores = old.score[before], new.score[now]
    unlike: Array = np.abs(scores[1] - scores[0]) / np.maximum(np.abs(scores).max(axis=0), 1)
    in_3d = np.flatnonzero(old.solid[before] >= 0)
    moved = np.abs(differences_3d(old, before[in_3d], new, now[in_3d]))
    point = old.box3d.take(old.solid[before[in_3d]], axis=0)
    range_m = np.maximum(np.hypot(point[:, X], point[:, Z]), 1)
    unlike[in_3d] += np.minimum(moved.sum(axis=1) / range_m, 1)
    return unlike
