"""A comparison's report, as plain JSON values."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ..boxes import Array
from ..catalogue import Metric
from ..core.table import MatchTable
from ..protocols import protocol
from .pairing import Change, Pairing
from .report import REPORT_VERSION, Report, section_2d, section_3d
from .rows import row_figures, row_metrics
from .slices import Slice, distance_key, lateral_key, object_rows, report_slices, with_outside


def comparison_report(
    pairing: Pairing, names: tuple[str, str], all_matches: bool = False
) -> Report:
    table = pairing.new.table
    settings = table.settings

    def cell(metric: Metric, where: Slice) -> Report:
        return _cell(pairing.change(metric, where))

    report: Report = {
        "format_version": REPORT_VERSION,
        "model1_name": names[0],
        "model2_name": names[1],
        "basis": "all_matches" if all_matches else "common_matches",
        "heading_tolerance": settings.metrics_3d.heading_tolerance,
        "notes": list(pairing.notes),
        "cases": asdict(pairing.coverage) | {"covered": len(pairing.coverage.covered)},
        "statistics": match_statistics(pairing),
        "2d_comparison": section_2d(table, cell) if table.has_detections else None,
        "3d_comparison": section_3d(table, _rows(pairing, all_matches)),
        "unique_matches": {
            "model1": _describe(pairing.old.table, pairing.lost),
            "model2": _describe(pairing.new.table, pairing.gained),
        },
    }
    for name in settings.protocols:
        benchmark = protocol(name)
        report[f"{name}_comparison"] = {
            class_name: {m.name: cell(m, Slice(class_name)) for m in benchmark.METRICS.values()}
            for class_name in benchmark.CLASSES
        }
    return report


def match_statistics(pairing: Pairing) -> Report:
    overlap = pairing.overlap(Slice())
    return {
        "model1_total": overlap.model1,
        "model2_total": overlap.model2,
        "common_matches": overlap.common,
        "model1_unique": overlap.lost,
        "model2_unique": overlap.gained,
        "common_percentage": 100 * overlap.common / overlap.model1 if overlap.model1 else None,
    }


def _rows(pairing: Pairing, all_matches: bool) -> list[Report]:
    table = pairing.new.table
    metrics = [m for m in row_metrics(table.settings).values() if m.name != "n_samples"]
    rows = []
    for _, where in report_slices(table):
        overlap = pairing.overlap(where)
        row: Report = {
            "n_samples": overlap.common,
            "n_lost": overlap.lost,
            "n_gained": overlap.gained,
        }
        for on_common in (False, True):
            chosen = [m for m in metrics if m.on_common_matches == on_common]
            old, new = (
                row_figures(side.table, [side.rows(where)], chosen)[0]
                for side in pairing.sides(chosen[0], all_matches)
            )
            for metric in chosen:
                error = pairing.error_finder(metric, where, all_matches)
                row[metric.name] = _cell(Change(old[metric.name], new[metric.name], error))
        rows.append(row)
    return rows


def _cell(change: Change) -> Report:
    interval = change.interval()
    return {
        "model1": change.model1,
        "model2": change.model2,
        "diff": change.diff,
        "change_percent": change.percent,
        "interval": list(interval) if interval else None,
    }


def _describe(table: MatchTable, unique: Array) -> Report:
    """The samples that only one model has."""
    count = int(np.count_nonzero(unique))

    def mean(values: Array) -> float | None:
        known = values[~np.isnan(values)]
        return float(known.mean(dtype=np.float64)) if len(known) else None

    def share(where: Slice) -> float | None:
        return int(np.count_nonzero(unique[object_rows(table, where)])) / count if count else None

    box = table.objects("box")[unique]
    ranges = table.settings.metrics_3d
    description: dict[str, Any] = {
        "count": count,
        "distance_mean": mean(table.objects("z")[unique]),
        "iou_mean": mean(table.objects("iou")[unique]),
        "box_width_mean": mean(box[:, 2] - box[:, 0]),
        "box_height_mean": mean(box[:, 3] - box[:, 1]),
        "share_by_class": {name: share(Slice(name)) for name in table.classes.names_3d},
        "share_by_distance": {
            distance_key(span): share(Slice(distance=span))
            for span in with_outside(ranges.distance_ranges)
        },
        "share_by_lateral_distance": {
            lateral_key(span): share(Slice(lateral=span))
            for span in with_outside(ranges.lateral_distance_ranges)
        },
    }
    return description


def with_2d_from_reports(report: Report, model1: Report, model2: Report) -> Report:
    """Fill in the 2D differences from two reports, where there are no match tables to give them."""

    def paired(old: Any, new: Any) -> Any:
        if isinstance(old, dict) and isinstance(new, dict):
            return {key: paired(old[key], new[key]) for key in old if key in new}
        before, now = (value if isinstance(value, int | float) else None for value in (old, new))
        return _cell(Change(before, now))

    sections = [side.get("2d_evaluation") for side in (model1, model2)]
    return report | {"2d_comparison": paired(*sections)} if all(sections) else report
