"""A comparison report as a document."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..analysis.measure import Measure, Metric
from ..document import Document, Section, number, section_text
from ..measures import all_measures, all_metrics
from .evaluation_text import Report, figure_rows

Line = tuple[str, Metric, Any]


def comparison_document(
    report: Report, model: str | None = None, date: str | None = None
) -> Document:
    sections = [_matches(report, date), *_figures(report, brief=False)]
    if "unique_matches" in report:
        sections.append(_unique(report))
    names = model or f"{report['model2_name']} against {report['model1_name']}"
    return Document(f"Comparison report: {names}", sections)


def comparison_summary(report: Report) -> str:
    """What a command prints."""
    return "\n\n".join(map(section_text, [_matches(report, None), *_figures(report, brief=True)]))


def _matches(report: Report, date: str | None) -> Section:
    lines = [f"Date: {date}"] if date else []
    if counts := report.get("statistics"):
        old, new, share = report["model1_name"], report["model2_name"], counts["common_percentage"]
        of_baseline = "" if share is None else f" ({share:.1f}% of the baseline's)"
        lines += [
            f"Baseline (model 1), {old}: {counts['model1_total']:,} samples, "
            f"{counts['model1_unique']:,} lost",
            f"Model 2, {new}: {counts['model2_total']:,} samples, {counts['model2_unique']:,} gained",
            f"Common matches: {counts['common_matches']:,}{of_baseline}, "
            f"in {report['cases']['covered']:,} cases",
        ]
    lines.append(f"3D errors are taken on {report['basis'].replace('_', ' ')}")
    return Section("Matches", lines + [f"Note: {note}" for note in report["notes"]])


def _figures(report: Report, brief: bool) -> Iterator[Section]:
    for measure in all_measures():
        rows = list(figure_rows(report.get(f"{measure.name}_comparison") or {}))
        whole = [(keys, row) for keys, row in rows if len(keys) < 3]
        title = f"{measure.name.replace('_', ' ').upper()} figures"
        sections = [_changes(title, _lines(measure, whole, brief), report)]
        if not brief:
            parts = [(keys, row) for keys, row in rows if len(keys) >= 3]
            sections.append(_changes(f"{title} by range", _lines(measure, parts, True), report))
            sections.append(_sample_counts(rows))
        yield from (section for section in sections if len(section.table) > 1)


def _lines(
    measure: Measure, rows: list[tuple[tuple[str, ...], Report]], brief: bool
) -> Iterator[Line]:
    known = all_metrics() | measure.metrics
    main = [
        m
        for headline in measure.headlines
        for m in (headline, measure.for_one_class(headline))
        if m
    ]
    wanted = {"recall", *(metric.name for metric in main)}
    for keys, row in rows:
        for name, cell in row.items():
            metric = known.get(name)
            if (
                metric
                and isinstance(cell, dict)
                and (name in wanted if brief else metric.better != "neither")
            ):
                yield _row_name(keys), metric, cell


def _row_name(keys: tuple[str, ...]) -> str:
    words = [
        key.removeprefix("by_").replace("_distance", "")
        for key in keys
        if key not in ("overall", "per_class")
    ]
    return " ".join(words) or "overall"


def _sample_counts(rows: list[tuple[tuple[str, ...], Report]]) -> Section:
    names = ("n_samples", "n_lost", "n_gained")
    counted = [(keys, row) for keys, row in rows if "n_lost" in row and any(map(row.get, names))]
    table = [[_row_name(keys), *(number(row[name]) for name in names)] for keys, row in counted]
    return Section("Samples", table=[["slice", "common", "lost", "gained"], *table])


def _changes(title: str, changes: Iterable[Line], report: Report) -> Section:
    header = ["slice", "metric", report["model1_name"], report["model2_name"], "diff", "change"]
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
        if cell["model1"] or cell["model2"]
    ]
    return Section(title, table=[[*header, "95% interval", "verdict"], *rows], word_columns=2)


def _reading(metric: Metric, cell: Report) -> str:
    """In a pytest run's report, the words of its gates and its verdict stand."""
    if cell["diff"] == 0:
        return "same"
    gate, reading = cell.get("gate"), cell.get("direction") or _by_interval(metric, cell)
    if gate == "inconclusive":
        return "inconclusive"
    if gate == "failed":
        return "WORSE" if _is_worse(metric, cell) else "gate failed"
    if reading == "worse":
        return "worse, but its gate passes" if gate == "passed" else "WORSE"
    return reading


def _by_interval(metric: Metric, cell: Report) -> str:
    """Better or worse only where the interval excludes zero."""
    if not cell["interval"]:
        return ""
    if cell["interval"][0] <= 0 <= cell["interval"][1]:
        return "unclear"
    return "worse" if _is_worse(metric, cell) else "better"


def _is_worse(metric: Metric, cell: Report) -> bool:
    return bool(cell["diff"]) and metric.badness(cell["model2"]) > metric.badness(cell["model1"])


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
