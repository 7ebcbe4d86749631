"""An evaluation's report: every figure on the configured slices, as plain JSON values."""

from collections.abc import Callable, Iterable
from typing import Any

from ..catalogue import DATASET_METRICS, DATASET_SIZES, METRICS_2D, Metric
from ..config.settings import as_builtins
from ..core.table import MatchTable
from ..protocols import protocol
from .measure import Figures
from .rows import row_figures, row_metrics
from .slices import Slice, object_rows, report_slices

REPORT_VERSION = 1

Report = dict[str, Any]


def evaluation_report(figures: Figures) -> Report:
    table, settings = figures.table, figures.table.settings
    sizes = {name: figures.value(DATASET_METRICS[name], Slice()) for name in DATASET_SIZES}
    report: Report = {
        "format_version": REPORT_VERSION,
        "evaluation_config": as_builtins(settings),
        "dataset": sizes | {"findings": dict(figures.findings)},
    }
    if settings.metrics_2d.enabled:
        report["2d_evaluation"] = section_2d(table, figures.value)
    if settings.metrics_3d.enabled:
        selections = (object_rows(table, where) for _, where in report_slices(table))
        metrics = list(row_metrics(settings).values())
        report["3d_evaluation"] = section_3d(table, row_figures(table, selections, metrics))
    for name in settings.protocols:
        report[f"{name}_evaluation"] = {
            class_name: figures.protocol_section(name, Slice(class_name))
            for class_name in protocol(name).CLASSES
        }
    return report


def case_report(table: MatchTable) -> Report:
    """The report of a table of one case."""
    (case,) = table.cases
    bounds = list(case.roi_bounds) if case.roi_bounds else None
    return {"case": case.name, "roi_bounds": bounds} | evaluation_report(Figures(table))


def section_2d(table: MatchTable, cell: Callable[[Metric, Slice], Any]) -> Report:
    def row(where: Slice, left_out: str) -> Report:
        return {m.name: cell(m, where) for m in METRICS_2D.values() if m.classes != left_out}

    return {
        "overall": row(Slice(), "required"),
        "per_class": {name: row(Slice(name), "none") for name in table.classes.names},
    }


def section_3d(table: MatchTable, rows: Iterable[Any]) -> Report:
    """Nest `rows`, which come in the order of `report_slices`."""
    section: Report = {}
    for ((name, group, *span), _), row in zip(report_slices(table), rows, strict=True):
        if span:
            section[name][group][span[0]] = row
        else:
            section[name] = {"overall": row, "by_distance": {}, "by_lateral_distance": {}}
    return section
