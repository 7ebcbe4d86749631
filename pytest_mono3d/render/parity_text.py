"""A parity report for people."""

from typing import Any

from ..analysis.measure import Report
from ..document import Document, Section, number
from ..measures.parity import DIFFERENCES
from ..wording import counted

_STATISTICS = {"p50": "median", "p99": "99th percentile", "max": "largest", "bias": "signed mean"}


def parity_document(report: Report, brief: bool) -> Document:
    """`brief` is for the console, and leaves out the ranges."""
    old, new = report["model1_name"], report["model2_name"]
    groups = {"all": report["overall"]} | report["per_class"]
    ranges = {
        f"{name} {span}": row
        for name, rows in report.get("by_distance", {}).items()
        for span, row in rows.items()
    }
    scope = (
        f"{counted(report['frames'], 'frame')} in {counted(report['cases'], 'case')}. "
        f"The baseline is {old}, and a difference is {new} minus {old}."
    )
    sections = [
        Section("Scope", [scope, *(f"Note: {note}" for note in report["notes"])]),
        _partners(groups if brief else groups | ranges, old, new),
    ]
    for name, (title, unit, _) in DIFFERENCES.items():
        if report["overall"].get(f"parity_{name}_max") and not brief:
            rows = [[key, *_spread(row, name)] for key, row in (groups | ranges).items()]
            table = [["", *_STATISTICS.values()], *(row for row in rows if row[1] != "-")]
            sections.append(Section(_titled(title, unit).capitalize(), table=table))
    sections.insert(2, _overview(report))
    return Document(f"Parity of {new} with {old}", [*sections, _worst(report)])


def _partners(groups: dict[str, Any], old: str, new: str) -> Section:
    counts = ("parity_pairs", "parity_lost", "parity_gained")
    rows = [
        [name, *(number(row[key]) for key in counts), f"{row['parity_unmatched_rate']:.3%}"]
        for name, row in groups.items()
        if row["parity_unmatched_rate"] is not None
    ]
    if not rows:
        return Section(
            "Partners", ["No score reaches metrics_2d.conf_threshold, so nothing is compared."]
        )
    return Section(
        "Partners", table=[["", "pairs", f"only {old}", f"only {new}", "unmatched"], *rows]
    )


def _overview(report: Report) -> Section:
    rows = []
    for name, (title, unit, _) in DIFFERENCES.items():
        key = f"parity_{name}_p99"
        if report["overall"].get(key) is not None:
            tail, worst = max((row[key] or 0, own) for own, row in report["per_class"].items())
            shown = f"{worst} {number(tail)}" if tail else "-"
            rows.append([_titled(title, unit), *_spread(report["overall"], name), shown])
    header = ["", *_STATISTICS.values(), "highest 99th percentile of a class"]
    return (
        Section("Differences", table=[header, *rows]) if rows else Section("Differences", ["none"])
    )


def _worst(report: Report) -> Section:
    rows = [
        [_titled(title, unit), o["case"], o["frame"], o["class"], number(o["difference"], "+")]
        for name, (title, unit, _) in DIFFERENCES.items()
        for o in report["worst"].get(f"parity_{name}", [])[:1]
    ]
    title = "The worst pair in each difference"
    header = ["", "case", "frame", "class", "difference"]
    return (
        Section(title, table=[header, *rows], word_columns=4) if rows else Section(title, ["none"])
    )


def _spread(row: dict[str, Any], name: str) -> list[str]:
    return [
        number(row[f"parity_{name}_{key}"], "+" if key == "bias" else "") for key in _STATISTICS
    ]


def _titled(title: str, unit: str) -> str:
    return f"{title} ({unit})" if unit else title
