"""A comparison's report, as plain JSON values."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from ..analysis.axes import DISTANCE, LATERAL, of_class
from ..analysis.measure import Block, Measure, Report
from ..analysis.pairing import Change, Pairing
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..data.boxes import Array
from ..data.table import MatchTable
from ..measures.findings import MEASURE as FINDINGS
from ..measures.findings import finding_lines
from .evaluation_report import REPORT_VERSION, by_measure, flattened, laid_out
from .objects import sample_ious, sample_rows


def comparison_report(
    pairing: Pairing, names: tuple[str, str], all_matches: bool = False
) -> Report:
    table, coverage = pairing.new.table, pairing.coverage
    report = _head(names, all_matches) | {
        "heading_tolerance": table.settings.metrics_3d.heading_tolerance,
        "notes": pairing.caveats + _left_out(pairing),
        "cases": asdict(coverage) | {"covered": len(coverage.covered)},
        "statistics": match_statistics(pairing),
    }
    for sections in by_measure(table, partial(_sections, pairing, all_matches)).values():
        report |= sections
    lost, gained = pairing.unique_samples()
    report["unique_matches"] = {
        "model1": _describe(table, pairing.old.table, lost),
        "model2": _describe(table, table, gained),
    }
    return report


def _sections(pairing: Pairing, all_matches: bool, measure: Measure) -> Report:
    if not (blocks := measure.layout(pairing.new.table)):
        return {}
    section = laid_out(blocks, partial(_rows, pairing, all_matches))
    is_known = any(value not in (None, {}) for _, value in flattened(section))
    return {f"{measure.name}_comparison": section if is_known else None}


def _left_out(pairing: Pairing) -> list[str]:
    lines = finding_lines(FINDINGS.section(pairing.new))
    return [line for line in lines if line.startswith(("labels_left_out", "detections_left_out"))]


def comparison_of_reports(old: Report, new: Report, names: tuple[str, str]) -> Report:
    """Each model's figures on its own matches, where there is nothing but their reports."""
    note = (
        "made from two reports alone: each model's 3D errors are on its own matches, "
        "and labels were not checked"
    )
    shared = [key for key in old if key.endswith("_evaluation") and old[key] and new.get(key)]
    sections = {
        key.replace("_evaluation", "_comparison"): paired_figures(old[key], new[key])
        for key in shared
    }
    return _head(names, True) | {"notes": [note]} | sections


def paired_figures(old: Any, new: Any) -> Any:
    """A section of two evaluation reports as a section of a comparison."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: paired_figures(old[key], new[key]) for key in old if key in new}
    before, now = (value if isinstance(value, int | float) else None for value in (old, new))
    return _cell(Change(before, now))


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


def _head(names: tuple[str, str], all_matches: bool) -> Report:
    return {
        "format_version": REPORT_VERSION,
        "model1_name": names[0],
        "model2_name": names[1],
        "basis": "all_matches" if all_matches else "common_matches",
    }


def _rows(pairing: Pairing, all_matches: bool, block: Block) -> list[Report]:
    slices = [where for _, where in block.rows]
    rows: list[Report] = [dict.fromkeys(metric.name for metric in block.metrics) for _ in slices]
    for paired in (False, True):
        if chosen := [metric for metric in block.metrics if metric.paired == paired]:
            old, new = (side.grid(chosen, slices) for side in pairing.sides(chosen[0], all_matches))
            for metric in chosen:
                for row, where, before, now in zip(rows, slices, old, new, strict=True):
                    spread = partial(pairing.spread, metric, where, all_matches)
                    row[metric.name] = _cell(Change(before[metric.name], now[metric.name], spread))
    for row, where in zip(rows, slices if block.counts_samples else (), strict=False):
        overlap = pairing.overlap(where)
        row |= {"n_samples": overlap.common, "n_lost": overlap.lost, "n_gained": overlap.gained}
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


def _describe(labelled: MatchTable, own: MatchTable, labels: Array) -> Report:
    """The samples that only the model of `own` has."""
    subjects = Subjects(labelled, "labels", labels)

    def mean(values: Array) -> float | None:
        known = values[~np.isnan(values)]
        return float(known.mean(dtype=np.float64)) if len(known) else None

    def share(where: Slice) -> float | None:
        return where.count(subjects) / len(labels) if len(labels) else None

    box = subjects.column("box")
    description: Report = {
        "count": len(labels),
        "distance_mean": mean(subjects.column("z")),
        "iou_mean": mean(sample_ious(own, sample_rows(own, labels))),
        "box_width_mean": mean(box[:, 2] - box[:, 0]),
        "box_height_mean": mean(box[:, 3] - box[:, 1]),
        "share_by_class": {name: share(of_class(name)) for name in labelled.classes.names_3d},
    }
    for key, axis in (("share_by_distance", DISTANCE), ("share_by_lateral_distance", LATERAL)):
        spans = axis.with_outside(labelled.settings)
        description[key] = {axis.name(span): share(Slice().cut(axis, span)) for span in spans}
    return description
