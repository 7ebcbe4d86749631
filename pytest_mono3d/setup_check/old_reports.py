"""`check --against`: today's figures beside an earlier report's, under that report's rules."""

from typing import Any

from ..analysis.measure import Report
from ..render.differences import difference_lines, differences
from ..views.evaluation_report import figures_of, flattened
from ..wording import counted, listing

#: The rules of the old scripts and of release 0.1, where today's defaults differ.
OLD_RULES: dict[str, Any] = {
    "metrics_3d.face_fallback": "center",
    "model.small_labels": "drop",
    "classes.ignore_regions": [],
    "classes.lookalikes": {},
}


def rules_of_report(report: Report) -> dict[str, Any]:
    """As overrides. A report of ours states them, and a rule that it lacks was the old one."""
    config = report.get("evaluation_config") if "format_version" in report else None
    rules = {}
    for key, old in OLD_RULES.items():
        group, name = key.split(".")
        rules[key] = ((config or {}).get(group) or {}).get(name) or old
    return rules


def against(old: Report, now: Report, name: str) -> tuple[bool, bool, str]:
    """Whether any figure was compared, whether all of them agree, and that in words."""
    ours = dict(flattened(figures_of(now)))
    theirs = [key for key, value in flattened(figures_of(old)) if isinstance(value, int | float)]
    unknown = [key for key in theirs if key not in ours]
    moved = [d for d in differences(old, now, 1e-6) if d.key in theirs and d.key in ours]
    compared = len(theirs) - len(unknown)
    lines = [
        f"{counted(compared, 'figure')} of {name} compared under its rules, "
        f"and {len(unknown):,} not understood"
    ]
    if unknown:
        lines.append(f"not understood: {listing(unknown)}")
    if moved:
        lines += [
            f"{len(moved):,} differ (docs/migrating.md says why)",
            *difference_lines(moved, ("old", "now"), 200),
        ]
    elif compared:
        lines[0] += "; all that were compared agree"
    return compared > 0, not moved and not unknown, "\n".join(lines)
