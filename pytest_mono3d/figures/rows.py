"""The figures of 3D rows. A report asks for all at once and a gate for one; both get the same bits."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..boxes import Array
from ..catalogue import BOX_IOU_METRICS, ROW_METRICS, Metric
from ..config.settings import Evaluation
from ..core.indexing import batches
from ..core.quantities import quantity
from ..core.statistics import reduce_groups
from ..core.table import MatchTable

Row = dict[str, float | None]

_SAMPLES_AT_ONCE = 1 << 16


def row_metrics(settings: Evaluation) -> dict[str, Metric]:
    return ROW_METRICS | BOX_IOU_METRICS if settings.metrics_3d.box_iou else ROW_METRICS


def where_true(table: MatchTable, flag: str, rows: Array) -> Array:
    return rows.compress(table.objects(flag).take(rows))


def count_true(table: MatchTable, flag: str, rows: Array) -> int:
    return int(np.count_nonzero(table.objects(flag).take(rows)))


def row_figures(
    table: MatchTable, selections: Iterable[Array], metrics: Sequence[Metric]
) -> list[Row]:
    """`metrics` for each selection of object rows."""
    figures: list[Row] = []
    samples = []
    for rows in selections:
        samples.append(where_true(table, "sample", rows))
        tallies: Row = {"n_samples": len(samples[-1])}
        if table.has_detections and any(m.name in ("n_labels", "recall") for m in metrics):
            labels, found = count_true(table, "kept", rows), count_true(table, "found", rows)
            tallies |= {"n_labels": labels, "recall": found / labels if labels else None}
        figures.append({metric.name: tallies.get(metric.name) for metric in metrics})
    if not samples:
        return figures

    sizes = np.array([len(rows) for rows in samples])
    runs = [
        (run, np.concatenate(samples[run]) if len(samples[run]) > 1 else samples[run.start])
        for run in batches(sizes, _SAMPLES_AT_ONCE)
    ]
    for name in dict.fromkeys(metric.quantity for metric in metrics if metric.quantity):
        wanted = [metric for metric in metrics if metric.quantity == name]
        statistics = {metric.statistic for metric in wanted}
        for run, rows in runs:
            reduced = reduce_groups(quantity(table, name, rows), sizes[run], statistics)
            for metric in wanted:
                for row, value in zip(
                    figures[run], reduced[metric.statistic].tolist(), strict=True
                ):
                    row[metric.name] = _figure(metric, value)
    return figures


def row_ratio_by_case(table: MatchTable, metric: Metric, rows: Array) -> tuple[Array, Array]:
    """Each case's sum of the metric's quantity, and the number of values in it."""
    if metric.quantity:
        rows = where_true(table, "sample", rows)
        values = quantity(table, metric.quantity, rows)
    else:
        rows = where_true(table, "kept", rows)
        values = table.objects("found" if metric.name == "recall" else "sample").take(rows) * 1.0
    sizes = np.diff(np.searchsorted(rows, table.offsets("objects")))
    reduced = reduce_groups(values, sizes, ["count", "size"])
    return reduced["count"], reduced["size"]


def _figure(metric: Metric, value: float) -> float | None:
    if value != value:
        return None
    return int(value) if metric.statistic == "count" else value + 0.0
