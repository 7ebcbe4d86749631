"""The figures behind the report page's charts and tables. Their size does not grow with the frames."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..boxes import Array
from ..catalogue import METRICS_2D, ROW_METRICS, Metric
from ..config.settings import Range
from ..core.precision_recall import sampled_precision
from ..core.quantities import quantity
from ..core.statistics import interval, jackknife_error
from .measure import Figures
from .pairing import Overlap, Pairing
from .rows import where_true
from .slices import Slice
from .worst import WorstObject, worst_listing

_DEFAULT_RANGES = tuple(pairwise([0.0, 10.0, 20.0, 30.0, 45.0, 60.0, 100.0]))
_RECALL_STEPS = 100
_MAX_CLASSES = 24
_MAP_CELLS = 20
_MIN_SAMPLES_IN_CELL = 3
_WORST_LISTED = 15

Estimate = tuple[float, tuple[float, float] | None] | None


@dataclass(frozen=True)
class ErrorByDistance:
    class_name: str
    metric: Metric
    #: For each model (the baseline first, if there is one), a mean and its interval per range.
    models: list[list[Estimate]]
    #: The change and its interval per range, in a comparison.
    change: list[Estimate] | None


@dataclass(frozen=True)
class TopDownMap:
    x_edges: Array
    z_edges: Array
    #: (z, x): the mean depth error, or its change; NaN where there are too few samples.
    values: Array
    counts: Array


@dataclass(frozen=True)
class Overview:
    is_comparison: bool
    ranges: tuple[Range, ...]
    errors: list[ErrorByDistance]
    #: By class, for each model: the precision at recalls 0, 0.01, ..., 1.
    curves: dict[str, list[Array]]
    top_down: TopDownMap | None
    overlaps: dict[str, list[Overlap]]
    case_names: list[str]
    #: By heading, a value for each case; NaN where it has none.
    case_columns: dict[str, Array]
    worst: dict[str, list[WorstObject]]


def overview(figures: Figures | None, pairing: Pairing | None) -> Overview:
    new = pairing.new if pairing else figures
    assert new is not None
    settings = new.table.settings
    ranges = settings.metrics_3d.distance_ranges or _DEFAULT_RANGES
    heading = "relaxed" if settings.metrics_3d.heading_tolerance == "relaxed" else "strict"
    names = ("longitudinal_mean", "lateral_mean", f"heading_mean_{heading}")
    metrics = [ROW_METRICS[name] for name in names] if settings.metrics_3d.enabled else []
    classes = [n for n in new.table.classes.names_3d if metrics and new.n_samples(Slice(n))][
        :_MAX_CLASSES
    ]
    sides = [pairing.old, new] if pairing else [new]
    return Overview(
        is_comparison=pairing is not None,
        ranges=ranges,
        errors=[
            chart for name in classes for chart in _by_distance(new, pairing, name, metrics, ranges)
        ],
        curves=_curves(sides) if settings.metrics_2d.enabled and new.table.has_detections else {},
        top_down=_top_down(new, pairing) if classes else None,
        overlaps={n: [pairing.overlap(Slice(n, r)) for r in ranges] for n in classes}
        if pairing
        else {},
        case_names=[case.name for case in new.table.cases],
        case_columns=_case_columns(new, pairing, metrics),
        worst={
            metric.quantity: worst_listing(
                new.table, pairing, metric.quantity, Slice(), _WORST_LISTED, 1
            ).objects
            for metric in metrics[::2]
        },
    )


def _by_distance(
    new: Figures,
    pairing: Pairing | None,
    name: str,
    metrics: list[Metric],
    ranges: tuple[Range, ...],
) -> list[ErrorByDistance]:
    sides = [pairing.old_common, pairing.new_common] if pairing else [new]
    charts = [
        ErrorByDistance(name, m, [[] for _ in sides], [] if pairing else None) for m in metrics
    ]
    for span in ranges:
        for chart in charts:
            ratios = [side.ratio_by_case(chart.metric, Slice(name, span)) for side in sides]
            for estimates, (top, bottom) in zip(chart.models, ratios, strict=True):
                estimates.append(_estimate((0 * top, bottom), (top, bottom)))
            if chart.change is not None:
                chart.change.append(_estimate(*ratios))
    return charts


def _estimate(old: tuple[Array, Array], new: tuple[Array, Array]) -> Estimate:
    if not new[1].any():
        return None
    diff = float(new[0].sum() / new[1].sum() - old[0].sum() / old[1].sum())
    error = jackknife_error(old, new, "mean")
    return diff, interval(diff, error, 0.95) if error else None


def _curves(sides: list[Figures]) -> dict[str, list[Array]]:
    recall = METRICS_2D["recall"]
    labelled = [
        name for name in sides[-1].table.classes.names if sides[-1].n_labels(recall, Slice(name))
    ]
    return {
        name: [
            sampled_precision(
                side.envelope(Slice(name)), side.n_labels(recall, Slice(name)), _RECALL_STEPS
            )
            for side in sides
        ]
        for name in labelled[:_MAX_CLASSES]
    }


def _top_down(new: Figures, pairing: Pairing | None) -> TopDownMap | None:
    table = pairing.new_common.table if pairing else new.table
    rows = where_true(table, "sample", new.rows(Slice()))
    if not len(rows):
        return None
    error = quantity(table, "longitudinal", rows)
    if pairing:
        error -= quantity(pairing.old.table, "longitudinal", rows)
    x, z = table.objects("x")[rows], table.objects("z")[rows]
    half_width, depth = (10 * np.ceil(max(np.quantile(np.abs(v), 0.995), 1) / 10) for v in (x, z))
    column, row = np.floor((x / half_width + 1) / 2 * _MAP_CELLS), np.floor(z / depth * _MAP_CELLS)
    inside = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < _MAP_CELLS)
    cell = (row * _MAP_CELLS + column)[inside].astype(np.intp)
    counts = np.bincount(cell, minlength=_MAP_CELLS**2)
    means = np.bincount(cell, error[inside], _MAP_CELLS**2) / np.where(
        counts >= _MIN_SAMPLES_IN_CELL, counts, np.nan
    )
    return TopDownMap(
        np.linspace(-half_width, half_width, _MAP_CELLS + 1),
        np.linspace(0, depth, _MAP_CELLS + 1),
        means.reshape(_MAP_CELLS, -1),
        counts.reshape(_MAP_CELLS, -1),
    )


def _case_columns(new: Figures, pairing: Pairing | None, errors: list[Metric]) -> dict[str, Array]:
    def per_case(side: Figures, metric: Metric) -> Array:
        top, bottom = side.ratio_by_case(metric, Slice())
        result: Array = top / np.where(bottom > 0, bottom, np.nan)
        return result

    columns: dict[str, Array] = {}
    rates = [METRICS_2D["recall"], METRICS_2D["precision"]] * new.table.has_detections
    if rates:
        columns["frames"] = np.array([case.n_frames for case in new.table.cases])
        columns["labels"] = new.ratio_by_case(rates[0], Slice())[1].astype(int)
    for metric in [*rates, *errors]:
        old_side, new_side = pairing.sides(metric) if pairing else (None, new)
        name = metric.name.replace("_mean", "").replace("_", " ") + f" ({metric.unit})" * bool(
            metric.unit
        )
        columns[name] = per_case(new_side, metric)
        if old_side:
            columns[f"\N{GREEK CAPITAL LETTER DELTA} {name}"] = columns[name] - per_case(
                old_side, metric
            )
    if pairing and errors:
        for name, flags in (("lost", pairing.lost), ("gained", pairing.gained)):
            columns[name] = np.diff(
                np.searchsorted(np.flatnonzero(flags), new.table.offsets("objects"))
            )
    return columns
