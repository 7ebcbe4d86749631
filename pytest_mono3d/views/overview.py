"""The figures behind the report page's charts and its table of cases."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ..analysis.axes import DISTANCE, LATERAL, of_class
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Overlap, Pairing
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..data.boxes import Array
from ..document import Section
from ..errors import NotStoredError
from ..measures import measures_on
from ..measures.detection_2d import MEASURE as DETECTION
from ..measures.errors_3d import MEASURE as ERRORS_3D
from ..measures.false_positives import MEASURE as FALSE_POSITIVES
from ..measures.parity import MEASURE as PARITY
from .profiles import Profile, charted_ranges, profiles
from .score_curves import Curve, false_positive_tables, score_curve

_MAX_CLASSES = 24
_MAP_CELLS = 20
_MIN_SAMPLES_IN_CELL = 3

#: Under each class's name, and under None for all classes together.
ByClass = dict[str | None, Profile]


@dataclass(frozen=True)
class TopDownMap:
    metric: Metric
    x_edges_m: Array
    z_edges_m: Array
    #: (z, x): the mean error, or its change; NaN where there are too few samples.
    values: Array
    counts: Array

    def cell_of(self, subjects: Subjects) -> Array:
        """(subjects,): each one's place in the flattened map, or -1."""
        return _cell_of(subjects, self.x_edges_m[-1], self.z_edges_m[-1])


@dataclass(frozen=True)
class CaseColumn:
    heading: str
    #: (cases,), with NaN where a case has none.
    values: Array
    is_change: bool = False
    worst_is_lowest: bool = False


@dataclass
class Overview:
    #: Whether misses and false positives are known.
    has_detections: bool
    errors_by_distance: list[ByClass] = field(default_factory=list)
    errors_sideways: list[ByClass] = field(default_factory=list)
    mistakes_by_distance: list[ByClass] = field(default_factory=list)
    #: By class, one for each model.
    curves: dict[str, list[Curve]] = field(default_factory=dict)
    false_positives: list[Section] = field(default_factory=list)
    top_down: TopDownMap | None = None
    #: By class, one for each range of distance.
    overlaps: dict[str, list[Overlap]] = field(default_factory=dict)
    case_columns: list[CaseColumn] = field(default_factory=list)
    #: The cases' indices, the worst first.
    case_order: Array = field(default_factory=lambda: np.zeros(0, np.intp))


def overview(new: Figures, pairing: Pairing | None) -> Overview:
    """`new` is the pairing's, if there is one. What a stored table cannot answer is left out."""

    def sides(metric: Metric) -> Sequence[Figures]:
        return pairing.sides(metric) if pairing else [new]

    def labelled(metric: Metric) -> list[str]:
        names = metric.measure.classes(metric, settings)
        return [name for name in names if new.n_labels(metric, of_class(name))][:_MAX_CLASSES]

    settings = new.table.settings
    views = Overview(settings.dataset.has_labels and "detections.matched" in new.table)
    has_2d = views.has_detections and DETECTION.is_on(settings)
    has_3d = ERRORS_3D.is_on(settings) and new.table.length("samples")
    errors = ERRORS_3D.charted(settings) if has_3d else []
    classes = labelled(errors[0]) if errors else []
    for metric in errors:
        views.errors_by_distance.append(profiles(sides(metric), metric, DISTANCE, classes))
        views.errors_sideways.append(profiles(sides(metric), metric, LATERAL, classes))
    if errors:
        views.top_down = _top_down(sides(errors[0]), errors[0])
    for name in classes if pairing else ():
        parts = (of_class(name).cut(DISTANCE, span) for span in charted_ranges(DISTANCE, settings))
        views.overlaps[name] = [pairing.overlap(part) for part in parts if pairing]
    if has_2d:
        both = [side for side in sides(DETECTION.recall) if "detections.matched" in side.table]
        with suppress(NotStoredError):
            views.curves = {
                n: [score_curve(s, n) for s in both] for n in labelled(DETECTION.recall)
            }
            for metric in (ERRORS_3D.recall, FALSE_POSITIVES.rate) if errors else ():
                views.mistakes_by_distance.append(profiles(both, metric, DISTANCE, classes))
            views.false_positives = false_positive_tables(both)
    rates = [DETECTION.recall, DETECTION.metrics["precision"]] if has_2d else []
    if pairing and not settings.dataset.has_labels:
        rates = [PARITY.unmatched_rate]
    _add_cases(views, new, pairing, [*errors, *rates])
    return views


def _cell_of(subjects: Subjects, half_width_m: float, depth_m: float) -> Array:
    column = np.floor((subjects.column("x") / half_width_m + 1) / 2 * _MAP_CELLS)
    row = np.floor(subjects.column("z") / depth_m * _MAP_CELLS)
    inside = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < _MAP_CELLS)
    cell: Array = np.where(inside, row * _MAP_CELLS + column, -1).astype(np.intp)
    return cell


def _top_down(sides: Sequence[Figures], metric: Metric) -> TopDownMap | None:
    tallies = [side.tally(metric) for side in sides]
    subjects = tallies[-1].subjects
    error = tallies[-1].values - (tallies[0].values if len(sides) > 1 else 0)
    known = subjects.shared & ~np.isnan(error)
    if not known.any():
        return None
    half_width_m, depth_m = (
        10 * np.ceil(max(np.nanquantile(np.abs(subjects.column(axis)), 0.995), 1) / 10)
        for axis in "xz"
    )
    cell = _cell_of(subjects, half_width_m, depth_m)
    known &= cell >= 0
    counts, sums = (np.bincount(cell[known], w, _MAP_CELLS**2) for w in (None, error[known]))
    return TopDownMap(
        metric,
        np.linspace(-half_width_m, half_width_m, _MAP_CELLS + 1),
        np.linspace(0, depth_m, _MAP_CELLS + 1),
        (sums / np.where(counts >= _MIN_SAMPLES_IN_CELL, counts, np.nan)).reshape(_MAP_CELLS, -1),
        counts.reshape(_MAP_CELLS, -1),
    )


def _add_cases(
    views: Overview, new: Figures, pairing: Pairing | None, metrics: Sequence[Metric]
) -> None:
    """The first metric's change orders the cases, or its value where there is no baseline."""

    def by_case(side: Figures, metric: Metric) -> Array:
        ratio = side.ratio_by_case(metric, Slice())
        assert ratio is not None
        values: Array = ratio[0] / np.where(ratio[1] > 0, ratio[1], np.nan)
        return values

    table, columns = new.table, views.case_columns
    views.case_order = np.arange(len(table.cases))
    if views.has_detections:
        labels = np.array([case.findings.get("labels", 0) for case in table.cases])
        columns += [CaseColumn("frames", table.frames_by_case()), CaseColumn("labels", labels)]
    for metric in metrics:
        old, own = pairing.sides(metric) if pairing else (None, new)
        heading = f"{metric.title} ({metric.unit})" if metric.unit else metric.title
        values, is_low = by_case(own, metric), metric.better == "higher"
        columns.append(CaseColumn(heading, values, False, is_low))
        with suppress(NotStoredError):
            if old and not metric.needs_baseline:
                columns.append(CaseColumn(heading, values - by_case(old, metric), True, is_low))
        if metric is metrics[0]:
            views.case_order = np.argsort(columns[-1].values * (1 if is_low else -1), kind="stable")
    if pairing and ERRORS_3D in measures_on(table.settings):
        for name, rows in zip(("lost", "gained"), pairing.unique_samples(), strict=True):
            columns.append(
                CaseColumn(name, np.diff(np.searchsorted(rows, table.offsets("labels"))))
            )
