"""Figures along distance and sideways, for charts. Their size does not grow with the frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from ..analysis.axes import DISTANCE, LATERAL, Place
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Change
from ..analysis.slices import Slice
from ..analysis.swaps import half_sample_changes
from ..config.settings import Range, Settings
from ..data.boxes import Array

_USUAL_EDGES_M = {
    DISTANCE: (0.0, 10.0, 20.0, 30.0, 45.0, 60.0, 100.0),
    LATERAL: (-50.0, -10.0, -2.0, 2.0, 10.0, 50.0),
}

#: A value with its 95% interval, if it has one.
Estimate = tuple[float, tuple[float, float] | None] | None


@dataclass(frozen=True)
class Profile:
    metric: Metric
    axis: Place
    ranges: Sequence[Range]
    #: For each model (the baseline first, if there is one), an estimate for each range.
    models: list[list[Estimate]]
    #: This model's values less the baseline's, for a metric on common samples.
    change: list[Estimate]


def charted_ranges(axis: Place, settings: Settings) -> Sequence[Range]:
    return axis.configured(settings) or tuple(pairwise(_USUAL_EDGES_M[axis]))


def profiles(
    sides: Sequence[Figures], metric: Metric, axis: Place, classes: Sequence[str]
) -> dict[str | None, Profile]:
    """For a mean or a rate: one for all classes, under None, and one for each of `classes`."""
    table = sides[-1].table
    ranges = charted_ranges(axis, table.settings)
    has_clips = all(case.is_clip for case in table.cases)
    sums = [_sums(side, metric, axis, ranges) for side in sides]

    def estimate(top: Array, bottom: Array) -> Estimate:
        if not bottom.any():
            return None
        value = float(top.sum() / bottom.sum())
        spread = partial(half_sample_changes, top, bottom)
        return value, Change(0, value, spread).interval() if has_clips else None

    found: dict[str | None, Profile] = {}
    for name in (None, *classes):
        own = [s.sum(2) if name is None else s[:, :, table.classes.names.index(name)] for s in sums]
        if metric.statistic == "per_frame":
            for one in own:
                one[1] = table.frames_by_case()
        models = [list(map(estimate, *one, strict=True)) for one in own]
        is_paired = metric.paired and len(own) > 1
        change = (
            list(map(estimate, own[1][0] - own[0][0], own[1][1], strict=True)) if is_paired else []
        )
        found[name] = Profile(metric, axis, ranges, models, change)
    return found


def _sums(side: Figures, metric: Metric, axis: Place, ranges: Sequence[Range]) -> Array:
    """(2, ranges, classes, cases): the sums of the values, and their numbers."""
    tally, n_cases = side.tally(metric), len(side.table.cases)
    subjects, values = tally.subjects, tally.values.astype(np.float64, copy=False)
    size = len(subjects.class_names) * n_cases
    cell = subjects.column("class_index").astype(np.intp) * n_cases + subjects.case
    usable = ~np.isnan(values) & (cell >= 0)
    sums = np.zeros((2, len(ranges), size))
    for index, span in enumerate(ranges):
        places = Slice().cut(axis, span).select(subjects)
        places = places[usable.take(places)]
        own = cell.take(places)
        sums[:, index] = np.bincount(own, values.take(places), size), np.bincount(own, None, size)
    return sums.reshape(2, len(ranges), -1, n_cases)
