"""The nearest object in the car's path: would it brake late, or for nothing?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.measure import BY_LABEL, BY_PLACE, Evidence, Measure, Metric, View
from ..analysis.slices import Slice
from ..analysis.subjects import DetectionsAsGiven, Subjects, Tally, kept_labels
from ..config.settings import Settings
from ..data.boxes import LENGTH, WIDTH, YAW, Array, Boxes, X, Z, take_rows
from ..data.geometry import about_centre
from ..data.indexing import run_starts
from ..matching.outcomes import Matched
from .detection_2d import false_positives

_REACH_M = 60.0
_MANY_GHOSTS, _FRAMES_OF_A_GHOST = 100, 3.5
_TOLERANCE_SHARE, _MIN_TOLERANCE_M = 0.1, 0.5


class Lead(Measure):
    name = "lead"

    def __init__(self) -> None:
        super().__init__()
        shared: dict[str, Any] = {"is_3d": True, "is_share": True}
        self.miss_rate = self.listings["lead_miss"] = self.declare(
            "lead_miss_rate",
            "missed lead objects",
            "rate",
            "lower",
            axes=BY_LABEL,
            noun="lead object",
            listing="lead_miss",
            cause="missed lead objects",
            **shared,
        )
        self.listings["phantom_lead"] = self.declare(
            "phantom_lead_rate",
            "phantom lead objects",
            "per_frame",
            "lower",
            axes=BY_PLACE,
            noun="frame",
            needs_labels=False,
            listing="phantom_lead",
            cause="phantom lead objects",
            **shared,
        )
        self.headlines = list(self.metrics.values())
        # An ordinary depth error can make a whole track's frames count, but it can neither hide
        # an object nor invent one. So chance is judged on those kinds apart.
        self._unseen = Metric(self, "unseen", "", "rate", "lower", axes=BY_LABEL)
        self._missed = replace(self._unseen, name="missed", tips_by_track=True)
        self._misplaced = replace(self._missed, name="misplaced", axes=BY_PLACE)
        # Ghosts in the path are too rare for a baseline to show that they last several frames.
        self._ghosts = Metric(
            self, "ghosts", "", "count", "lower", axes=BY_PLACE, needs_labels=False, step=2
        )

    def is_on(self, settings: Settings) -> bool:
        return settings.metrics_3d.enabled

    def columns(self, batch: Matched) -> dict[str, Array]:
        """`leads` has each frame's lead label, and `phantoms` each lead detection of nothing."""
        labels, detections = batch.labels, batch.detections
        half_width_m, n_frames = batch.settings.metrics_3d.path_half_width, len(batch.case_of_frame)
        rows, gaps = _in_path(labels, ~np.isnan(labels.box[:, 0]), None, half_width_m)
        _, any_m = _nearest(labels, rows, gaps, n_frames)
        kept = batch.kept[rows]
        lead, kept_m = _nearest(labels, rows[kept], gaps[kept], n_frames)
        seen = batch.reaches_threshold & ~np.isnan(detections.box[:, 0])
        rows, gaps = _in_path(detections, seen, detections.face, half_width_m)
        found, found_m = _nearest(detections, rows, gaps, n_frames)
        has_lead = kept_m <= _REACH_M
        return {
            "leads.label": lead[has_lead],
            "leads.missed": (found_m > _tolerated(kept_m))[has_lead],
            "phantoms.detection": found[(found_m <= _REACH_M) & (any_m > _tolerated(found_m))],
        }

    def tally(self, view: View, metric: Metric) -> Tally:
        table = view.table
        if metric in (self.miss_rate, self._missed, self._unseen):
            leads, missed = Subjects(table, "labels", table["leads.label"]), table["leads.missed"]
            is_unseen = metric is self._unseen
            return Tally(leads, missed & ~leads.column("found") if is_unseen else missed)
        phantoms = table["phantoms.detection"]
        if metric in (self._misplaced, self._ghosts):
            labels, matches = kept_labels(table), table.take("detections.label", phantoms)
            if metric is self._misplaced:
                return Tally(labels, np.isin(labels.rows, matches, kind="table"))
            phantoms = phantoms[matches < 0]
        return Tally(DetectionsAsGiven(table, "detections", phantoms), np.ones(len(phantoms), bool))

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence] | None:
        """A baseline with ghosts elsewhere is lucky if none of them stands in the path for a while."""
        if metric is not self._ghosts or len(false_positives(old.table)) < _MANY_GHOSTS:
            return None
        before, now = (side.tally(metric) for side in (old, new))
        events = [replace(t, weights=np.zeros(len(t.values))) for t in (before, now)]
        return [Evidence(events[0], events[1], step=_FRAMES_OF_A_GHOST)]

    def stands_on(self, metric: Metric) -> Sequence[Metric]:
        parts = {
            "lead_miss_rate": [self._unseen, self._missed],
            "phantom_lead_rate": [self._ghosts, self._misplaced],
        }
        return parts.get(metric.name, [metric])

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        if metric is self.miss_rate and view.value(metric, where) is None:
            return f"it is undefined, as no kept label is in the path within {_REACH_M:g} m"
        if not view.table.length("detections3d"):
            return "it says nothing, as no detection has 3D values"
        return None


def _tolerated(gap_m: Array) -> Array:
    limit_m: Array = gap_m + np.maximum(_TOLERANCE_SHARE * gap_m, _MIN_TOLERANCE_M)
    return limit_m


def _in_path(
    boxes: Boxes, wanted: Array, face: Array | None, half_width_m: float
) -> tuple[Array, Array]:
    """The rows of the wanted boxes that reach into the path, and their gaps in metres.

    Those too far ahead to decide anything may be left out.
    """
    rows, box3d = np.flatnonzero(boxes.has_3d), boxes.box3d
    # No point of a box is further from the stated one than this, which rules most out with no sine.
    radius_m = (box3d[:, LENGTH] + box3d[:, WIDTH]) * (0.5 if face is None else 1)
    near = np.abs(box3d[:, X]) - radius_m < half_width_m
    near &= box3d[:, Z] - radius_m < _tolerated(np.array(_REACH_M)) + 1
    near = np.flatnonzero(near & wanted[rows])
    box3d = take_rows(box3d, near)
    box3d = box3d if face is None else about_centre(box3d, face[near])
    cos, sin = np.abs(np.cos(box3d[:, YAW])), np.abs(np.sin(box3d[:, YAW]))
    across_m = (box3d[:, LENGTH] * cos + box3d[:, WIDTH] * sin) / 2
    along_m = (box3d[:, LENGTH] * sin + box3d[:, WIDTH] * cos) / 2
    inside = (box3d[:, Z] > 0) & (np.abs(box3d[:, X]) - across_m < half_width_m)
    return rows[near[inside]], (box3d[:, Z] - along_m)[inside]


def _nearest(boxes: Boxes, rows: Array, gaps_m: Array, n_frames: int) -> tuple[Array, Array]:
    """(frames,) each: the row with the least gap or -1, and that gap or infinity."""
    frame = boxes.frame[rows]
    least_m, nearest = np.full(n_frames, np.inf), np.full(n_frames, -1)
    starts = np.flatnonzero(run_starts(frame))
    least_m[frame[starts]] = np.minimum.reduceat(gaps_m, starts)
    is_least = np.flatnonzero(gaps_m == least_m[frame])
    first = is_least[run_starts(frame[is_least])]
    nearest[frame[first]] = rows[first]
    return nearest, least_m


MEASURE = Lead()
