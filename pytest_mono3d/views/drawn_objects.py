"""What a page needs to draw single objects from above, and their tracks over time.

A footprint is [x, z, length, width, yaw] about its centre. Keys are short, as there are thousands.
"""

from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from ..analysis.ranking import SAME_GHOST_IOU, Ranking
from ..analysis.subjects import Subjects, centred_detections
from ..analysis.two_models import TwoModelTable
from ..data.boxes import LENGTH, WIDTH, YAW, Array, X, Z, spread
from ..data.indexing import run_starts, spans
from ..data.sides import box3d_at
from ..data.table import MatchTable
from ..matching.pairs import overlapping
from ..wording import printable
from .object_table import places
from .objects import detection_boxes, label_boxes, sample_rows

Drawn = dict[str, Any]

_NEAR_A_GHOST_M = 8.0
_POINTS_OF_A_TRACK = 40


def drawn_objects(ranking: Ranking, baseline: MatchTable | None) -> list[Drawn]:
    if isinstance(table := ranking.subjects.table, TwoModelTable):
        return _drawn_partners(ranking, table)
    return (_drawn_labels if ranking.subjects.group == "labels" else _drawn_ghosts)(
        ranking, baseline
    )


def _drawn_partners(ranking: Ranking, table: TwoModelTable) -> list[Drawn]:
    subjects = ranking.subjects
    columns: dict[str, list[Any]] = {"unlabelled": [1 for _ in subjects.rows]}
    both = table.detections(subjects.group, subjects.rows)
    for name, side, rows in zip(("old", "new"), (table.old, table.new), both, strict=True):
        has_one, rows = rows >= 0, rows[rows >= 0]
        score = spread(side.take("detections.score", rows), has_one, len(subjects))
        box3d = spread(centred_detections(side, rows), has_one, len(subjects))
        columns |= {name: _footprints(box3d), f"{name}Score": _listed(score, 2)}
    if ranking.error is not None:
        columns["difference"] = _listed(ranking.error, 4)
    return _drawn(replace(ranking, error=None), columns)


def _drawn_labels(ranking: Ranking, baseline: MatchTable | None) -> list[Drawn]:
    table, rows = ranking.subjects.table, ranking.subjects.rows
    truth = box3d_at(table, "labels", rows)
    flat = np.isnan(truth[:, Z])
    pixels = spread(label_boxes(table, rows[flat]), flat, len(rows))
    columns = {"label": _footprints(truth), "pixels": _listed(pixels, 0)}
    for name, side in (("new", table), ("old", baseline)):
        if side:
            box3d, score = _answers(side, rows, truth)
            columns |= {name: _footprints(box3d), f"{name}Score": _listed(score, 2)}
            if "labels.found" in side:
                columns[f"{name}Missed"] = [
                    None if f else 1 for f in side.take("labels.found", rows)
                ]
    return _drawn(ranking, columns)


def _drawn_ghosts(ranking: Ranking, baseline: MatchTable | None) -> list[Drawn]:
    """Each with the nearest label, and with the baseline's detection in the same place."""
    subjects = ranking.subjects
    table, box3d = subjects.table, centred_detections(subjects.table, subjects.rows)
    flat = np.isnan(box3d[:, Z])
    pixels = spread(detection_boxes(table, subjects.rows[flat]), flat, len(flat))
    columns = {
        "new": _footprints(box3d),
        "newScore": _listed(subjects.column("score"), 2),
        "pixels": _listed(pixels, 0),
        "near": _footprints(_nearest_labels(table, subjects.column("frame"), box3d)),
        "unlabelled": [1 for _ in box3d],
    }
    if baseline and "detections.box" in baseline:
        twin, score = _twins(subjects, baseline)
        columns |= {"old": _footprints(twin), "oldScore": _listed(score, 2)}
    return _drawn(ranking, columns)


def depth_tracks(
    subjects: Subjects, wanted: Array, most: int, baseline: MatchTable | None, drawn: list[Drawn]
) -> dict[int, Any]:
    """By track: its frames' places in time, the label's depth, this model's and the baseline's.

    Takes the tracks of the first `wanted` places, and tells the `drawn` objects theirs.
    """
    table = subjects.table
    if "labels.track" not in table or not len(wanted):
        return {}
    own, track = subjects.column("track"), table["labels.track"]
    is_chosen = np.zeros(len(track), bool)
    is_chosen[list(dict.fromkeys(own[wanted].tolist()))[:most]] = True
    rows, position = np.flatnonzero(is_chosen.take(track)), table["frames.position"]
    time = position[table["labels.frame"][rows]]
    order = np.lexsort((time, track[rows]))
    rows, time = rows[order], time[order]
    depth_m = box3d_at(table, "labels", rows)[:, Z]
    series = [time, depth_m]
    for side in filter(None, (table, baseline)):
        sample = sample_rows(side, rows)
        error_m = spread(side.take("samples.z_m", sample[sample >= 0]), sample >= 0, len(rows))
        series.append(depth_m + error_m)
    values, is_shown, tracks = np.stack(series).round(1), np.isin(rows, subjects.rows), {}
    for run in np.split(np.arange(len(rows)), np.flatnonzero(run_starts(track[rows]))[1:]):
        if np.count_nonzero(~np.isnan(depth_m[run])) > 1:
            step = -(-len(run) // _POINTS_OF_A_TRACK)
            kept = values[:, run[((run - run[0]) % step == 0) | is_shown[run]]].tolist()
            tracks[int(track[rows[run[0]]])] = [[None if isnan(v) else v for v in s] for s in kept]
    times = position[subjects.column("frame")].tolist()
    for one, number, now in zip(drawn, own.tolist(), times, strict=True):
        if number in tracks:
            one["track"] = [number, now]
    return tracks


def _drawn(ranking: Ranking, columns: dict[str, list[Any]]) -> list[Drawn]:
    columns["at"] = [list(map(printable, place)) for place in places(ranking.subjects)]
    for name, errors in (("newError", ranking.error), ("oldError", ranking.baseline_error)):
        if errors is not None:
            columns[name] = _listed(errors, 3)
    return [
        {name: value for name, value in zip(columns, row, strict=True) if value is not None}
        for row in zip(*columns.values(), strict=True)
    ]


def _answers(table: MatchTable, labels: Array, truth: Array) -> tuple[Array, Array]:
    """(n, 7) and (n,): the box and the score that a model gave for each label, or NaN."""
    sample = sample_rows(table, labels)
    has_one, sample = sample >= 0, sample[sample >= 0]
    if "samples.detection" in table:
        detection = table.take("samples.detection", sample)
        box3d, score = (
            centred_detections(table, detection),
            table.take("detections.score", detection),
        )
    else:
        # A format 1 table holds only the errors.
        box3d, score = truth[has_one], np.full(len(sample), np.nan)
        for axis, name in ((X, "samples.x_m"), (Z, "samples.z_m")):
            box3d[:, axis] += table.take(name, sample)
    return spread(box3d, has_one, len(labels)), spread(score, has_one, len(labels))


def _in_frames(frame_of_row: Array, frames: Array) -> tuple[Array, Array]:
    """Every pair of a place in `frames` and a row in that frame."""
    start, stop = (np.searchsorted(frame_of_row, frames, side) for side in ("left", "right"))
    return np.repeat(np.arange(len(frames)), stop - start), spans(start, stop - start)


def _nearest_labels(table: MatchTable, frames: Array, box3d: Array) -> Array:
    ghost, label = _in_frames(table["labels.frame"], frames)
    truth, nearest = box3d_at(table, "labels", label), np.full_like(box3d, np.nan)
    gap_m = np.hypot(truth[:, X] - box3d[ghost, X], truth[:, Z] - box3d[ghost, Z])
    near = np.flatnonzero(gap_m < _NEAR_A_GHOST_M)
    near = near[np.lexsort((gap_m[near], ghost[near]))]
    near = near[run_starts(ghost[near])]
    nearest[ghost[near]] = truth[near]
    return nearest


def _twins(subjects: Subjects, baseline: MatchTable) -> tuple[Array, Array]:
    """(n, 7) and (n,): the baseline's best-scored detection of the same class in the same place."""
    ghost, rows = _in_frames(baseline["detections.frame"], subjects.column("frame"))
    alike = baseline.take("detections.class_index", rows) == subjects.column("class_index")[ghost]
    ghost, rows = ghost[alike], rows[alike]
    scores, twin = baseline.take("detections.score", rows), np.full(len(subjects), -1)
    sides = (
        np.arange(len(subjects)),
        subjects.column("box"),
        ghost,
        baseline.take("detections.box", rows),
    )
    for own, theirs, _ in overlapping(*sides, SAME_GHOST_IOU):
        rising = np.argsort(scores[theirs], kind="stable")
        twin[own[rising]] = theirs[rising]
    found = twin[twin >= 0]
    box3d = spread(centred_detections(baseline, rows[found]), twin >= 0, len(twin))
    return box3d, spread(scores[found], twin >= 0, len(twin))


def _footprints(box3d: Array) -> list[Any]:
    return _listed(box3d[:, [X, Z, LENGTH, WIDTH, YAW]], 2)


def _listed(values: Array, decimals: int) -> list[Any]:
    """Rounded, with None for a row that is not all known."""
    known = np.isfinite(values if values.ndim == 1 else values.sum(axis=1)).tolist()
    rows = values.astype(np.float64).round(decimals).tolist()
    return [row if is_known else None for row, is_known in zip(rows, known, strict=True)]
