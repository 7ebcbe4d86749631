"""A report's 3D errors for people. The report may be the old scripts', which lack some keys."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..document import Section, number

Report = Mapping[str, Any]

_SPREAD = ("mean", "median", "std", "p90", "p99")


def heading_tolerances(report: Report) -> list[str]:
    """Which of strict and relaxed the report's config asks to see."""
    settings = (report.get("evaluation_config") or {}).get("metrics_3d") or report
    stated = settings.get("heading_tolerance")
    return [stated] if stated in ("strict", "relaxed") else ["strict", "relaxed"]


def rows_of(groups: Report) -> Iterator[tuple[str, Report]]:
    """A class's rows under the names that tables give them, without an empty `outside`."""
    yield "overall", groups["overall"]
    for group, prefix in (("by_distance", ""), ("by_lateral_distance", "lateral ")):
        for key, row in (groups.get(group) or {}).items():
            if key != "outside" or any(map(row.get, ("n_samples", "n_labels"))):
                yield prefix + key, row


def console_lines(report: Report) -> list[str]:
    details = (report["evaluation_config"].get("output") or {}).get("print_details", True)
    lines = []
    for name, groups in report["3d_evaluation"].items():
        (_, overall), *ranges = rows_of(groups)
        if overall["n_labels"]:
            lines.append(f"{name} [overall]: {_errors(overall, report)}")
            width = max((len(span) for span, _ in ranges), default=0) + 1
            lines += [
                f"  {span + ':':{width}} {_errors(row, report)}" for span, row in ranges if details
            ]
    return lines or ["no kept label of a 3D class has 3D values"]


def range_tables(report: Report) -> list[Section]:
    def spread(pattern: str, label: str) -> dict[str, str]:
        return {pattern.format(s): f"{label} {s}" if s == "mean" else s for s in _SPREAD}

    shown = heading_tolerances(report)
    sizes = ("vertical", "length", "height", "width", "iou_bev", "iou_3d")
    tables = {
        "position error (m)": {"n_samples": "samples"}
        | spread("longitudinal_{}", "longitudinal")
        | {"longitudinal_bias": "bias"}
        | spread("lateral_{}", "lateral")
        | {"lateral_bias": "bias"},
        "heading error (rad)": {
            k: v for t in shown for k, v in spread(f"heading_{{}}_{t}", t).items()
        }
        | {"heading_flip_rate": "flip rate"},
        "recall, relative depth error and size error (m)": {
            "n_labels": "labels",
            "recall": "recall",
        }
        | spread("longitudinal_relative_{}", "relative")
        | {"gross_error_rate": "gross"}
        | {f"{key}_mean": key for key in sizes}
        | {"n_face_fallback": "face fallbacks"},
    }
    sections = []
    for name, groups in report["3d_evaluation"].items():
        overall = groups["overall"]
        for title, wanted in (
            tables.items() if overall.get("n_samples") or overall.get("n_labels") else ()
        ):
            if columns := {key: label for key, label in wanted.items() if key in overall}:
                rows = [
                    [span, *(number(row.get(key)) for key in columns)]
                    for span, row in rows_of(groups)
                ]
                sections.append(
                    Section(f"{name}: {title}", table=[["range", *columns.values()], *rows])
                )
    return sections


def _errors(row: Report, report: Report) -> str:
    if not row["n_samples"]:
        return f"no samples (n=0) of {row['n_labels']} labels"
    names = {"strict": "Head", "relaxed": "Head(relaxed)"}
    headings = (f"{names[t]}={row[f'heading_mean_{t}']:.3f}rad" for t in heading_tolerances(report))
    positions = f"Lat={row['lateral_mean']:.3f}m, Long={row['longitudinal_mean']:.3f}m"
    return f"{positions}, {', '.join(headings)} (n={row['n_samples']})"
