"""The details of a failure: which ranges, cases and objects are behind a figure."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..boxes import Array
from ..catalogue import METRICS_2D, ROW_METRICS, UNITS, Metric
from ..figures.measure import Figures
from ..figures.objects import places
from ..figures.pairing import Change, Pairing
from ..figures.ranking import MISSED, Ranking, worsened_objects, worst_objects
from ..figures.slices import Slice, distance_key, with_outside
from ..wording import aligned, counted

_LISTED = 5
_STANDS_FOR = {
    "heading_flip": "heading_strict",
    "lateral_offset": "lateral",
    "longitudinal_offset": "longitudinal",
    "face_fallback": "longitudinal",
}


def object_error(metric: Metric, where: Slice, figures: Figures) -> str | None:
    """What to rank single objects by to see why `metric` is bad; None if they cannot show it."""
    if metric.quantity:
        return _STANDS_FOR.get(metric.quantity, metric.quantity)
    if where.class_name and where.class_name not in figures.table.classes.names_3d:
        return None
    if metric.family == "protocol":
        kind = metric.name.split("_")[1]
        return {"bbox": MISSED, "aos": "heading_strict"}.get(kind, "longitudinal")
    return None if metric.family == "dataset" or metric.name in ("precision", "fp") else MISSED


def undefined(figures: Figures, metric: Metric, where: Slice) -> str:
    labels = counted(figures.n_labels(metric, where), "label")
    if metric.on_common_matches:
        return f"it is undefined, as no detection with 3D values gives it for the slice's {labels}"
    if metric.name == "precision":
        return f"it is undefined, as no detection reaches metrics_2d.conf_threshold ({labels})"
    return f"it is undefined on this slice ({labels})"


def undefined_change(pairing: Pairing, metric: Metric, where: Slice, change: Change) -> str:
    if metric.on_common_matches and not (overlap := pairing.overlap(where)).common:
        return (
            f"it is undefined, as this model has none of the baseline's {overlap.model1:,} samples"
        )
    if change.model2 is None:
        return undefined(pairing.new, metric, where)
    return "it is undefined for the baseline; if the baseline was made without it, make that again"


def message(
    metric: Metric, where: Slice, headline: str, details: list[str], command: str | None
) -> str:
    more = ["", "To see more:", f"  {command}"] if command else []
    return "\n".join([f"{metric.name} ({where}) {headline}", *details, *more])


def bound_headline(metric: Metric, value: float, limit: float, sign: int, n: int) -> str:
    """`sign` is 1 for a breached max and -1 for a min."""
    side = "over the max" if sign > 0 else "under the min"
    noun = (
        "baseline sample" if metric.family == "lost" else "sample" if metric.quantity else "label"
    )
    return f"is {metric.show(value)}, {side} of {metric.show(limit)} ({counted(n, noun)})"


def of_bound(figures: Figures, metric: Metric, where: Slice, limit: float, sign: int) -> list[str]:
    top, bottom = figures.ratio_by_case(metric, where)
    if metric.statistic == "curve":
        blame = top
    elif metric.statistic == "count":
        blame = top if sign > 0 else bottom - top
    else:
        blame = sign * (top - limit * bottom)

    def cells(part: Slice) -> list[str]:
        n = figures.population(metric, part)
        return [metric.show(figures.value(_for_part(metric, part), part)), f"{n:,}"]

    header = [metric.name, "samples" if metric.quantity else "labels"]
    lines = _by_class(figures, metric, where, header, cells)
    lines += _by_distance(figures, metric, where, header, cells)
    lines += _by_case(figures, where, blame, header, cells)
    if name := object_error(metric, where, figures):
        lines += _objects(figures, worst_objects(figures.table, name, where), name, "Worst objects")
    return lines


def of_regression(
    pairing: Pairing, metric: Metric, where: Slice, change: Change, level: float, few_common: bool
) -> list[str]:
    percent = "" if change.percent is None else f" ({change.percent:+.1f}%)"
    facts = [
        ["baseline", metric.show(change.model1)],
        ["this model", metric.show(change.model2)],
        ["change", metric.show(change.diff, "+") + percent],
        [f"{level:.1%} interval".replace(".0%", "%"), _interval(metric, change, level)],
    ]
    if metric.takes_ranges or object_error(metric, where, pairing.new):
        facts += _overlap_facts(pairing, where)
    lines = _indented(aligned(facts, left=(0, 1))) + _notes(pairing)
    if few_common:
        lines += _lost_details(pairing, where)
        if change.diff is None or metric.badness(change.model2 or 0) <= metric.badness(
            change.model1 or 0
        ):
            return lines

    old, new = pairing.sides(metric)
    (old_top, old_bottom), (top, bottom) = (
        side.ratio_by_case(metric, where) for side in (old, new)
    )
    if metric.statistic == "rate":
        level_before = change.model1 or 0.0
        blame = (top - level_before * bottom) - (old_top - level_before * old_bottom)
    else:
        blame = top - old_top
    if metric.better == "zero":
        blame *= np.sign(change.model2 or 0)
    elif metric.better == "higher" and metric.statistic != "curve":
        blame = -blame

    def cells(part: Slice) -> list[str]:
        moved = pairing.change(_for_part(metric, part), part)
        n = new.population(metric, part)
        percent = "-" if moved.percent is None else f"{moved.percent:+.1f}%"
        return [metric.show(moved.model1), metric.show(moved.model2), percent, f"{n:,}"]

    header = ["baseline", "this model", "change", "common" if metric.quantity else "labels"]
    lines += _by_class(new, metric, where, header, cells)
    lines += _by_distance(new, metric, where, header, cells) + _where_it_lies(
        pairing, metric, where
    )
    lines += _by_case(new, where, blame, header, cells)
    if name := object_error(metric, where, new):
        lines += _objects(
            new, worsened_objects(pairing, name, where), name, "Objects that got worse"
        )
    return lines


def of_losses(pairing: Pairing, where: Slice) -> list[str]:
    facts = _indented(aligned(_overlap_facts(pairing, where), left=(0, 1)))
    return facts + _notes(pairing) + _lost_details(pairing, where)


def _lost_details(pairing: Pairing, where: Slice) -> list[str]:
    def cells(part: Slice) -> list[str]:
        overlap = pairing.overlap(part)
        return [f"{n:,}" for n in (overlap.model1, overlap.lost, overlap.gained)]

    new, header = pairing.new, ["baseline's samples", "lost", "gained"]
    rows = new.rows(where)
    blame = np.bincount(new.table.case_of_rows("objects", rows[pairing.lost[rows]]))
    lines = _by_distance(new, ROW_METRICS["n_samples"], where, header, cells, "Lost, by distance")
    lines += _by_case(new, where, blame, header, cells)
    return lines + _objects(new, worsened_objects(pairing, MISSED, where), MISSED, "Lost objects")


def _interval(metric: Metric, change: Change, level: float) -> str:
    if interval := change.interval(level):
        return f"{metric.show(interval[0], '+')} to {metric.show(interval[1], '+')}"
    return "none: too few cases, or no spread" if metric.has_interval else "none for this metric"


def _overlap_facts(pairing: Pairing, where: Slice) -> list[list[str]]:
    overlap, fallback = pairing.overlap(where), ROW_METRICS["n_face_fallback"]
    fallbacks = pairing.change(fallback, where)
    matches = f"{overlap.common:,} common, {overlap.lost:,} lost, {overlap.gained:,} gained"
    if out_of_view := overlap.model1 - overlap.common - overlap.lost:
        matches += f"; this model's ROI or size limit drops {out_of_view:,} of the baseline's"
    before, now = fallback.show(fallbacks.model1), fallback.show(fallbacks.model2)
    return [["3D samples", matches], ["face fallbacks", f"{before} baseline, {now} this model"]]


def _notes(pairing: Pairing) -> list[str]:
    return [f"  note: {note}" for note in pairing.caveats]


def _for_part(metric: Metric, part: Slice) -> Metric:
    """One class's part in mAP is its AP."""
    return (
        METRICS_2D[metric.name[1:]] if metric.name.startswith("map") and part.class_name else metric
    )


def _by_class(
    figures: Figures,
    metric: Metric,
    where: Slice,
    header: list[str],
    cells: Callable[[Slice], list[str]],
) -> list[str]:
    if where.class_name or metric.family == "dataset":
        return []
    classes = figures.table.classes
    parts = (
        replace(where, class_name=n)
        for n in (classes.names_3d if metric.takes_ranges else classes.names)
    )
    rows = [
        [part.class_name or "", *cells(part)] for part in parts if figures.n_labels(metric, part)
    ]
    return _table("By class", ["class", *header], rows) if len(rows) > 1 else []


def _distance_parts(figures: Figures, metric: Metric, where: Slice) -> list[Slice]:
    if not metric.takes_ranges or where.distance:
        return []
    spans = with_outside(figures.table.settings.metrics_3d.distance_ranges)
    parts = (replace(where, distance=span) for span in spans)
    return [part for part in parts if figures.n_labels(metric, part)]


def _by_distance(
    figures: Figures,
    metric: Metric,
    where: Slice,
    header: list[str],
    cells: Callable[[Slice], list[str]],
    title: str = "By distance",
) -> list[str]:
    parts = _distance_parts(figures, metric, where)
    rows = [[distance_key(part.distance or "outside"), *cells(part)] for part in parts]
    return _table(title, ["range", *header], rows)


def _where_it_lies(pairing: Pairing, metric: Metric, where: Slice) -> list[str]:
    """Name the range that holds the largest part of a change in 3D errors."""
    if not metric.quantity:
        return []

    def moved(part: Slice) -> float:
        old, new = (side.ratio_by_case(metric, part)[0].sum() for side in pairing.sides(metric))
        return float(new - old)

    total, parts = moved(where), _distance_parts(pairing.new, metric, where)
    if not total or len(parts) < 2:
        return []
    share, part = max(((moved(part) / total, part) for part in parts), key=lambda found: found[0])
    span = distance_key(part.distance or "outside")
    return [f"  The largest part of the change, {min(share, 1):.0%}, lies in {span}."]


def _by_case(
    figures: Figures,
    where: Slice,
    blame: Array,
    header: list[str],
    cells: Callable[[Slice], list[str]],
) -> list[str]:
    worst = [index for index in np.argsort(-blame, kind="stable")[:_LISTED] if blame[index] > 0]
    names = [figures.table.cases[index].name for index in worst]
    rows = [[name, *cells(replace(where, cases=(name,)))] for name in names]
    return _table("Cases that contribute most", ["case", *header], rows)


def _objects(figures: Figures, ranking: Ranking, name: str, title: str) -> list[str]:
    table = figures.table
    chosen = ranking.top(table, _LISTED, per_case=1)
    rows = ranking.rows[chosen]
    columns = {"x": table.objects("x")[rows], "z": table.objects("z")[rows]}
    listed = [
        [*place, *(f"{column[i]:.1f} m" for column in columns.values())]
        for i, place in enumerate(places(table, rows))
    ]
    header = ["case", "frame", "class", *columns]
    if name == MISSED:
        return _table("Nearest missed objects (one a case)", header, listed, left=3)
    own = name if ranking.baseline_error is None else "this model"
    errors = {"baseline": ranking.baseline_error, own: ranking.error}
    for heading, values in errors.items():
        if values is not None:
            header.append(heading)
            for row, value in zip(listed, values[chosen].tolist(), strict=True):
                row.append(f"{value:.4f} {UNITS[name]}".rstrip())
    return _table(f"{title} (one a case)", header, listed, left=3)


def _table(title: str, header: list[str], rows: Sequence[list[str]], left: int = 1) -> list[str]:
    return ["", f"{title}:", *_indented(aligned([header, *rows], range(left)))] if rows else []


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]
