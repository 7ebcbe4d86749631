"""A list of worst objects as tables."""

from collections.abc import Sequence

from ..catalogue import UNITS
from ..figures.ranking import MISSED
from ..figures.worst import WorstListing, WorstObject
from .document import Section, number


def error_name(name: str) -> str:
    words = name.replace("_strict", "").replace("_", " ")
    return words if name == MISSED or name.startswith("iou") else f"{words} error"


def worst_section(name: str, since_baseline: bool, objects: Sequence[WorstObject]) -> Section:
    def errors(item: WorstObject) -> dict[str, float]:
        if item.error is None:
            return {}
        if item.baseline_error is None:
            return {"error": item.error}
        before, now = item.baseline_error, item.error
        return {"baseline": before, "this model": now, "change": now - before}

    if name == MISSED:
        title = f"{'Lost' if since_baseline else 'Missed'} objects, nearest first"
    else:
        title = f"{'Largest increases in' if since_baseline else 'Largest'} {error_name(name)}"
        title += f" ({UNITS[name]})" * bool(UNITS[name])
    if not objects:
        return Section(title, ["none"])
    rows = [
        [
            *(item.case, item.frame, item.class_name),
            *(f"{metres:.1f}" for metres in (item.distance.lateral, item.distance.longitudinal)),
            *map(number, errors(item).values()),
        ]
        for item in objects
    ]
    header = ["case", "frame", "class", "x (m)", "z (m)", *errors(objects[0])]
    return Section(title, table=[header, *rows], word_columns=3)


def statistics_section(listing: WorstListing) -> Section:
    found = listing.statistics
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
