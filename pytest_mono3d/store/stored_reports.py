"""Read report files, ours or the old scripts'."""

import json
import re
from pathlib import Path
from typing import Any

from ..config.settings import Metrics3DSettings, Range
from ..readers.files import fault_in, read_text

_SECTIONS = {"2d_evaluation", "3d_evaluation", "3d_comparison", "evaluation_config", "basis"}
_NUMBER = r"-?\d+(?:\.\d+)?"
_RANGE = re.compile(rf"({_NUMBER}) *(?:-|\.\.|~|_|,) *({_NUMBER})")


def read_json(path: Path) -> Any:
    """By the standard library, because the old scripts wrote NaN, which becomes None."""
    try:
        return json.loads(read_text(str(path)), parse_constant=lambda _: None)
    except (ValueError, RecursionError) as error:
        raise fault_in(str(path), getattr(error, "lineno", 0), f"broken JSON: {error}") from error


def is_report(path: Path) -> bool:
    """Told from a detailed-match file, which can be huge, by how it begins."""
    with path.open("rb") as file:
        start = file.read(1 << 16).decode(errors="replace")
    return any(f'"{key}"' in start for key in (*_SECTIONS, "format_version"))


def read_report(path: Path) -> dict[str, Any]:
    report = read_json(path)
    if not isinstance(report, dict) or not _SECTIONS & report.keys():
        raise fault_in(str(path), 0, "not an evaluation report or a comparison report")
    return report


def ranges_in(report: dict[str, Any] | None) -> Metrics3DSettings:
    """The ranges that a report's 3D rows are named after."""
    section = (report or {}).get("3d_evaluation")
    rows = (
        [row for row in section.values() if isinstance(row, dict)]
        if isinstance(section, dict)
        else []
    )

    def named(group: str) -> tuple[Range, ...]:
        found = (_RANGE.search(str(key)) for row in rows for key in row.get(group) or ())
        return tuple(dict.fromkeys((float(match[1]), float(match[2])) for match in found if match))

    return Metrics3DSettings(
        heading_tolerance="both",
        distance_ranges=named("by_distance"),
        lateral_distance_ranges=named("by_lateral_distance"),
    )
