"""The statistics of a list of worst objects, as a table."""

from typing import Any

from ..document import Section, number


def statistics_section(found: dict[str, Any]) -> Section:
    groups = {"all": found["selected"]}
    for key in ("by_kind", "by_class", "by_distance"):
        groups |= {
            name: group
            for name, group in found.get(key, {}).items()
            if group["count"] or key == "by_kind"
        }
    total = found["selected"]["count"]
    rows = [
        [
            name,
            number(g["count"]),
            f"{g['count'] / max(total, 1):.1%}",
            number(g["mean"]),
            number(g["max"]),
        ]
        for name, g in groups.items()
    ]
    line = f"{total:,} of {found['considered']:,} objects pass the filters, in {found['cases']:,} cases"
    return Section("Statistics", [line], [["", "count", "share", "mean", "max"], *rows])
