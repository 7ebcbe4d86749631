"""How steady a model is along the labels' tracks. A step is one track in two successive frames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.measure import BY_LABEL, Evidence, Measure, Metric, View
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, Tally, true_rows
from ..data.boxes import Array
from ..data.table import MatchTable
from ..matching.outcomes import Matched
from .errors_3d import is_flipped

_JITTER = {"longitudinal": ("z_m", "depth jitter"), "lateral": ("x_m", "lateral jitter")}
_SHORT_DELAY_FRAMES = 3
_NEVER = np.iinfo(np.int64).max
_WELL_FOUND_SHARE, _WELL_FOUND_FRAMES = 1 / 3, 3


class Stability(Measure):
    name = "stability"

    def __init__(self) -> None:
        super().__init__()

        def declare(name: str, listing: str, *fields: Any, **more: Any) -> Metric:
            metric = self.declare(name, *fields, axes=BY_LABEL, listing=listing, **more)
            self.listings.setdefault(listing, metric)
            return metric

        self.flicker = declare(
            "flicker_rate",
            "flicker",
            "flicker",
            "rate",
            "lower",
            noun="step",
            is_share=True,
            cause="flicker",
            culprits="steps that flicker",
        )
        in_3d: dict[str, Any] = {"noun": "step", "is_3d": True, "paired": True}
        for axis, (_, title) in _JITTER.items():
            for statistic, words in (("mean", title), ("p99", f"99th percentile of {title}")):
                name = f"{axis}_jitter"
                declare(
                    f"{name}_{statistic}",
                    name,
                    words,
                    statistic,
                    "lower",
                    "m",
                    axis,
                    cause="jitter",
                    **in_3d,
                )
        switches: dict[str, Any] = {"is_share": True, "cause": "heading", **in_3d}
        switches["tips_by_track"] = True
        self.switches = declare(
            "heading_switch_rate", "heading_switch", "heading switches", "rate", "lower", **switches
        )
        delay: dict[str, Any] = {"noun": "track", "cause": "late detection"}
        self.delay = declare(
            "first_found_delay_mean",
            "delay",
            "delay until first found",
            "mean",
            "lower",
            "frames",
            **delay,
        )
        # A few long delays would hide both many short ones and tracks that are never found.
        self._any_delay, self._short_delay, self._lost_tracks = (
            replace(self.delay, name=name, statistic="rate", step=_SHORT_DELAY_FRAMES)
            for name in ("any_delay", "short_delay", "lost_tracks")
        )
        self.headlines = [self.flicker, self.metrics["longitudinal_jitter_mean"], self.delay]

    def columns(self, batch: Matched) -> dict[str, Array]:
        """`tracks` has each track's first kept label, and its kept labels before the first found."""
        column = batch.label_side.column
        rows = np.flatnonzero(batch.kept & column("labels.tracked"))
        track = column("labels.track").take(rows).astype(np.intp)
        stride = max(len(batch.labels), 1)
        # In order of time, and then of rows, so that no two are equal.
        times = (
            column("frames.position").take(batch.labels.frame.take(rows)) * np.int64(stride) + rows
        )
        first, first_found = np.full((2, stride), _NEVER)
        np.minimum.at(first, track, times)
        np.minimum.at(first_found, track, np.where(batch.found[rows], times, _NEVER))
        delays = np.bincount(track[times < first_found[track]], minlength=stride)
        starts = np.flatnonzero(times == first[track])
        return {
            "tracks.label": rows[starts],
            "tracks.delay": delays[track[starts]].astype(np.int32),
        }

    def tally(self, view: View, metric: Metric) -> Tally:
        table = view.table
        if metric in (self.delay, self._any_delay):
            return Tally(_tracks(table), table["tracks.delay"])
        if metric is self._short_delay:
            return Tally(_tracks(table), np.minimum(table["tracks.delay"], _SHORT_DELAY_FRAMES))
        if metric is self.flicker:
            return table.derived("flicker", lambda: _flicker(table))
        steps, now, before = table.derived("steps in 3D", lambda: _steps_3d(table))
        if metric is self.switches:
            flipped = is_flipped(table["samples.heading_rad"])
            return Tally(steps, flipped.take(now) != flipped.take(before))
        errors_m = table[f"samples.{_JITTER[metric.quantity][0]}"]
        change_m = errors_m[now]
        change_m -= errors_m[before]
        return Tally(steps, np.abs(change_m, out=change_m))

    def stands_on(self, metric: Metric) -> Sequence[Metric]:
        is_delay = metric is self.delay
        return [self._any_delay, self._short_delay, self._lost_tracks] if is_delay else [metric]

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence] | None:
        """A track is lost if the other model finds it well. Chance rarely goes so far."""
        if metric is not self._lost_tracks:
            return None
        tallies = []
        for own, other in ((old.table, new.table), (new.table, old.table)):
            tracks = _tracks(own)
            track, kept = tracks.column("track"), _in_each_track(other, "kept")
            enough = np.maximum(_WELL_FOUND_SHARE * kept[track], _WELL_FOUND_FRAMES)
            is_lost = _in_each_track(own, "found")[track] == 0
            tallies.append(
                Tally(tracks, is_lost & (_in_each_track(other, "found")[track] >= enough))
            )
        return [Evidence(tallies[0], tallies[1], step=1, counts_units=True)]

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        if view.value(metric, where) is not None:
            return None
        if (view.table["labels.previous"] >= 0).any():
            return f"it is undefined, as the slice has no {metric.noun} to take it on"
        return "it is undefined, as the frames are no sequence (dataset.clips gives their order)"


def _tracks(table: MatchTable) -> Subjects:
    return Subjects(table, "labels", table["tracks.label"])


def _in_each_track(table: MatchTable, flag: str) -> Array:
    """By a track's number, how many of its labels have the flag."""
    track = table["labels.track"]
    return np.bincount(track[table[f"labels.{flag}"]], minlength=len(track))


def _flicker(table: MatchTable) -> Tally:
    previous, kept, found = table["labels.previous"], table["labels.kept"], table["labels.found"]
    rows = true_rows(kept & (previous >= 0) & kept[previous])
    return Tally(Subjects(table, "labels", rows), (found != found[previous])[rows])


def _steps_3d(table: MatchTable) -> tuple[Subjects, Array, Array]:
    """The steps with a found sample at both ends, and those ends' rows of `samples`."""
    label = table["samples.label"]
    found = true_rows(table["labels.found"][label])
    # One longer, so that -1, which stands for no label before, finds no sample.
    sample_of = np.full(table.length("labels") + 1, -1, np.int32)
    sample_of[label[found]] = found
    before = sample_of[table.take("labels.previous", label[found])]
    now = found[before >= 0]
    return Subjects(table, "labels", label[now]), now, before[before >= 0]


MEASURE = Stability()
