"""A comparison report as a document."""

from collections.abc import Iterable
from typing import Any

from ..catalogue import BOX_IOU_METRICS, METRICS_2D, ROW_METRICS, Metric
from ..protocols import protocol, protocol_names
from ..wording import listing
from .document import Document, Section, number
from .evaluation import Report, rows_of, tolerances

_UNCOVERED = {
    "only_in_model1": "only in the baseline",
    "only_in_model2": "only in the new model",
    "changed": "with other frames or labels",
}


def comparison_document(
    report: Report, model: str | None = None, date: str | None = None
) -> Document:
    sections = [*headline_sections(report, date), *_range_sections(report), _unique(report)]
    names = model or f"{report['model2_name']} against {report['model1_name']}"
    return Document(f"Comparison report: {names}", sections)


def headline_sections(report: Report, date: str | None = None) -> list[Section]:
    sections = [Section("Matches", [*([f"Date: {date}"] if date else []), *_match_lines(report)])]
    if section := report.get("2d_comparison"):
        keys = ("map", "map_allpoint", "precision", "recall", "f1_score")
        changes = [("overall", METRICS_2D[key], section["overall"].get(key)) for key in keys]
        changes += [
            (name, METRICS_2D[key], row.get(key))
            for name, row in section.get("per_class", {}).items()
            for key in ("ap_allpoint" if "ap_allpoint" in row else "ap", "precision", "recall")
        ]
        sections.append(_changes("2D Metrics", "class", changes, report))
    basis = report["basis"].replace("_", " ")
    for name, groups in report["3d_comparison"].items():
        row = groups["overall"]
        if _has_samples(row):
            counts = (
                f"{row['n_samples']:,} common, {row['n_lost']:,} lost, {row['n_gained']:,} gained"
            )
            changes = [("overall", metric, row[metric.name]) for metric in _shown(report, row)]
            sections.append(
                _changes(f"{name} in 3D, on {basis} ({counts})", "range", changes, report)
            )
    for name in protocol_names():
        for class_name, row in report.get(f"{name}_comparison", {}).items():
            changes = [
                (class_name, m, row[m.name])
                for m in protocol(name).METRICS.values()
                if m.name in row
            ]
            sections.append(_changes(f"{name}: {class_name}", "class", changes, report))
    return sections


def _match_lines(report: Report) -> list[str]:
    counts, old, new = report["statistics"], report["model1_name"], report["model2_name"]
    share = counts["common_percentage"]
    lines = [
        f"Baseline (model 1), {old}: {counts['model1_total']:,} samples, {counts['model1_unique']:,} lost",
        f"Model 2, {new}: {counts['model2_total']:,} samples, {counts['model2_unique']:,} gained",
        f"Common matches: {counts['common_matches']:,}"
        + ("" if share is None else f" ({share:.1f}% of the baseline's)")
        + f", in {report['cases']['covered']:,} cases",
    ]
    lines += [
        f"Not compared, {why}: {listing(report['cases'][key], 20)}"
        for key, why in _UNCOVERED.items()
        if report["cases"][key]
    ]
    return lines + [f"Note: {note}" for note in report["notes"]]


def _has_samples(row: Report) -> bool:
    return bool(row["n_samples"] or row["n_lost"] or row["n_gained"])


def _shown(report: Report, row: Report) -> list[Metric]:
    hidden = tuple({"_strict", "_relaxed"} - {f"_{t}" for t in tolerances(report)})
    return [
        metric
        for metric in (ROW_METRICS | BOX_IOU_METRICS).values()
        if isinstance(row.get(metric.name), dict)
        and metric.better != "neither"
        and metric.statistic != "std"
        and not metric.name.endswith(hidden)
    ]


def _range_sections(report: Report) -> Iterable[Section]:
    keys = [
        "longitudinal_mean",
        "lateral_mean",
        *(f"heading_mean_{t}" for t in tolerances(report)),
        "recall",
    ]
    for name, groups in report["3d_comparison"].items():
        rows = [
            (span, row) for span, row in rows_of(groups) if span != "overall" and _has_samples(row)
        ]
        if rows:
            changes = [(span, ROW_METRICS[key], row[key]) for key in keys for span, row in rows]
            yield _changes(f"{name} by range", "range", changes, report)
            counts = [
                [s, *(number(r[k]) for k in ("n_samples", "n_lost", "n_gained"))] for s, r in rows
            ]
            yield Section(
                f"{name}: matches by range", table=[["range", "common", "lost", "gained"], *counts]
            )


def _changes(
    title: str, first: str, changes: Iterable[tuple[str, Metric, Any]], report: Report
) -> Section:
    header = [first, "metric", report["model1_name"], report["model2_name"], "diff", "change"]
    rows = [
        [
            where,
            metric.name + (f" ({metric.unit})" if metric.unit else ""),
            number(cell["model1"]),
            number(cell["model2"]),
            number(cell["diff"], "+"),
            "-" if cell["change_percent"] is None else f"{cell['change_percent']:+.2f}%",
            "{:+.4f} to {:+.4f}".format(*cell["interval"]) if cell["interval"] else "-",
            _reading(metric, cell),
        ]
        for where, metric, cell in changes
        if cell and (cell["model1"] is not None or cell["model2"] is not None)
    ]
    return Section(title, table=[[*header, "95% interval", "verdict"], *rows], word_columns=2)


def _reading(metric: Metric, cell: Report) -> str:
    """Better or worse only where the interval excludes zero."""
    if cell["diff"] == 0:
        return "same"
    if not cell["interval"]:
        return ""
    if cell["interval"][0] <= 0 <= cell["interval"][1]:
        return "unclear"
    return "WORSE" if metric.badness(cell["model2"]) > metric.badness(cell["model1"]) else "better"


def _unique(report: Report) -> Section:
    old, new = (report["unique_matches"][side] for side in ("model1", "model2"))
    labels = {
        "count": "count",
        "distance_mean": "mean distance (m)",
        "iou_mean": "mean IoU",
        "box_width_mean": "mean box width (px)",
        "box_height_mean": "mean box height (px)",
    }
    rows = [[label, number(old[key]), number(new[key])] for key, label in labels.items()]
    for group, prefix in (("class", ""), ("distance", "in "), ("lateral_distance", "in lateral ")):
        shares = (side[f"share_by_{group}"] for side in (old, new))
        for (key, lost), gained in zip(next(shares).items(), next(shares).values(), strict=True):
            if lost or gained:
                rows.append([f"share {prefix}{key}", number(lost), number(gained)])
    header = ["", f"only {report['model1_name']}", f"only {report['model2_name']}"]
    return Section("Unique matches", table=[header, *rows])
