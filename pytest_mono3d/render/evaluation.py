"""An evaluation report as a document. It may come from the old scripts, which lack some keys."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..catalogue import FINDINGS
from ..config.settings import Metrics2DSettings
from ..protocols import protocol, protocol_names
from .document import Document, Section, number

Report = Mapping[str, Any]

_SPREAD = ("mean", "median", "std", "p90")


def evaluation_document(
    report: Report, model: str | None = None, date: str | None = None
) -> Document:
    sections = [Section("Dataset", [*([f"Date: {date}"] if date else []), *dataset_lines(report)])]
    if report.get("2d_evaluation"):
        sections.append(section_2d(report))
    for name, groups in (report.get("3d_evaluation") or {}).items():
        sections += _sections_3d(name, groups, tolerances(report))
    sections += protocol_sections(report)
    title = f"Evaluation report: {model}" if model else "Evaluation report"
    return Document(title, [section for section in sections if section.lines or section.table])


def setting(report: Report, section: str, key: str) -> Any:
    stated = (report.get("evaluation_config") or {}).get(section)
    return stated.get(key) if isinstance(stated, dict) else None


def tolerances(report: Report) -> list[str]:
    stated = report.get("heading_tolerance") or setting(report, "metrics_3d", "heading_tolerance")
    return [stated] if stated in ("strict", "relaxed") else ["strict", "relaxed"]


def dataset_lines(report: Report) -> list[str]:
    dataset = report.get("dataset")
    if not dataset:
        return []
    lines = [", ".join(f"{n:,} {name}" for name, n in dataset.items() if name != "findings")]
    if setting(report, "roi_gt", "enabled"):
        lines.append(
            f"ROI: [{', '.join(f'{v:g}' for v in setting(report, 'roi_gt', 'roi_config'))}]"
        )
    return lines + finding_lines(dataset["findings"])


def finding_lines(findings: Mapping[str, int]) -> list[str]:
    return [f"{name}: {n:,} {FINDINGS.get(name, '')}" for name, n in findings.items() if n]


def section_2d(report: Report) -> Section:
    section = report["2d_evaluation"]
    method = Metrics2DSettings(ap_method=setting(report, "metrics_2d", "ap_method")).plain_ap_method
    columns = {key: key for key in ("precision", "recall", "f1_score")}
    columns |= {"ap": f"AP {method or ''}".strip(), "ap_allpoint": "AP allpoint"}
    if method == "allpoint":
        del columns["ap_allpoint"]
    columns |= {key: key for key in ("tp", "fp", "fn")}
    used = {
        name: row
        for name, row in section.get("per_class", {}).items()
        if any(row.get(key) for key in columns)
    }
    rows = [
        [name, *(number(row.get(key, row.get(f"m{key}"))) for key in columns)]
        for name, row in [*used.items(), ("overall (mAP)", section.get("overall", {}))]
    ]
    iou, score = (
        setting(report, "matching", "iou_threshold"),
        setting(report, "metrics_2d", "conf_threshold"),
    )
    title = "2D Metrics" + (f" (IoU >= {iou:g}; counts at score >= {score:g})" if iou else "")
    return Section(title, table=[["class", *columns.values()], *rows])


def protocol_sections(report: Report) -> list[Section]:
    return [
        Section(title, table=table)
        for name in protocol_names()
        if f"{name}_evaluation" in report
        for title, table in protocol(name).tables(report[f"{name}_evaluation"])
    ]


def rows_of(groups: Report) -> Iterator[tuple[str, Report]]:
    """A class's 3D rows under the names that tables give them, without an empty `outside`."""
    yield "overall", groups["overall"]
    for group, prefix in (("by_distance", ""), ("by_lateral_distance", "lateral ")):
        for key, row in (groups.get(group) or {}).items():
            if key != "outside" or any(
                row.get(n) for n in ("n_samples", "n_labels", "n_lost", "n_gained")
            ):
                yield prefix + key, row


def _sections_3d(name: str, groups: Report, shown: list[str]) -> list[Section]:
    overall = groups["overall"]
    if not overall.get("n_samples") and not overall.get("n_labels"):
        return []

    def spread(pattern: str, label: str) -> dict[str, str]:
        return {pattern.format(s): f"{label} {s}" if s == "mean" else s for s in _SPREAD}

    heading = {k: v for t in shown for k, v in spread(f"heading_{{}}_{t}", t).items()}
    tables = {
        "position error (m)": {"n_samples": "samples"}
        | spread("longitudinal_{}", "longitudinal")
        | {"longitudinal_bias": "bias"}
        | spread("lateral_{}", "lateral")
        | {"lateral_bias": "bias"},
        "heading error (rad)": heading | {"heading_flip_rate": "flip rate"},
        "recall, relative depth error and size error (m)": {
            "n_labels": "labels",
            "recall": "recall",
        }
        | spread("longitudinal_relative_{}", "relative")
        | {
            f"{key}_mean": key
            for key in ("vertical", "length", "height", "width", "iou_bev", "iou_3d")
        }
        | {"n_face_fallback": "face fallbacks"},
    }
    sections = []
    for title, wanted in tables.items():
        if columns := {key: label for key, label in wanted.items() if key in overall}:
            rows = [
                [span, *(number(row.get(key)) for key in columns)] for span, row in rows_of(groups)
            ]
            sections.append(
                Section(f"{name}: {title}", table=[["range", *columns.values()], *rows])
            )
    return sections
