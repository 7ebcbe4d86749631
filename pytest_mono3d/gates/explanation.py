"""The details of a failure: which classes, ranges, cases and objects are behind a figure."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ..analysis.axes import CASES, CLASS, DISTANCE
from ..analysis.evidence import evidence_for
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Change, Pairing
from ..analysis.ranking import Ranking, worsened_subjects, worst_subjects
from ..analysis.reduction import sums_by_case
from ..analysis.slices import Slice
from ..data.boxes import Array
from ..document import Section
from ..errors import NotStoredError
from ..measures import all_listings, kinds_of
from ..views.object_table import object_table
from ..wording import counted
from .command import Commands
from .verdict import Explanation

_LISTED = 5
Cells = Callable[[Metric, Slice], list[str]]


def undefined(figures: Figures, metric: Metric, where: Slice) -> str:
    labels = counted(figures.n_labels(metric, where), "label")
    return (
        metric.measure.caveat(figures, metric, where) or f"it is undefined on this slice ({labels})"
    )


def undefined_change(pairing: Pairing, metric: Metric, where: Slice, change: Change) -> str:
    if metric.paired and (had := pairing.old.population(metric, where)):
        return (
            f"it is undefined, as this model has none of the baseline's {counted(had, metric.noun)}"
        )
    if change.model2 is None:
        return undefined(pairing.new, metric, where)
    return "it is undefined for the baseline; if the baseline was made without it, make that again"


def side_words(sign: int) -> str:
    return "over the max" if sign > 0 else "under the min"


def bound_headline(
    metric: Metric, where: Slice, value: float, limit: float, sign: int, n: int
) -> str:
    """`sign` is 1 for a breached max and -1 for a min."""
    shown = f"{metric.show(value)}, {side_words(sign)} of {metric.show(limit)}"
    return f"{metric.name} ({where}) is {shown} ({counted(n, metric.noun)})"


def of_bound(
    figures: Figures,
    metric: Metric,
    where: Slice,
    limit: float,
    sign: int,
    commands: Commands | None,
    pairing: Pairing | None = None,
) -> Explanation:
    """`pairing` is for a metric about two models."""

    def cells(part_metric: Metric, part: Slice) -> list[str]:
        return [
            part_metric.show(figures.value(part_metric, part)),
            f"{figures.population(part_metric, part):,}",
        ]

    blame = _losses_by_case(figures, metric, where)
    if ratio := figures.ratio_by_case(metric, where):
        top, bottom = ratio
        counts = top if sign > 0 else bottom - top
        blame = counts if metric.statistic == "count" else sign * (top - limit * bottom)
    value, n = figures.value(metric, where) or 0, figures.population(metric, where)
    sections = _breakdown(figures, metric, where, [metric.name, f"{metric.noun}s"], cells, blame)
    objects, command = _objects(figures, pairing, metric, where, commands)
    facts, notes = (_sample_facts(pairing, metric, where), pairing.caveats) if pairing else ([], [])
    return Explanation(
        bound_headline(metric, where, value, limit, sign, n),
        facts,
        notes,
        sections + objects,
        command,
    )


def of_regression(
    pairing: Pairing,
    metric: Metric,
    where: Slice,
    headline: str,
    commands: Commands | None,
) -> Explanation:
    change, new = pairing.change(metric, where), pairing.sides(metric)[1]
    facts = [
        ["baseline", metric.show(change.model1)],
        ["this model", metric.show(change.model2)],
        [
            "change",
            metric.show(change.diff, "+")
            + ("" if change.percent is None else f" ({change.percent:+.1f}%)"),
        ],
    ]
    if interval := change.interval():
        facts.append(["95% interval", " to ".join(metric.show(end, "+") for end in interval)])

    def cells(part_metric: Metric, part: Slice) -> list[str]:
        return change_cells(pairing, part_metric, part)

    header = change_header(metric)
    sections = _breakdown(
        new, metric, where, header, cells, _blame(pairing, metric, where, change), pairing
    )
    objects, command = _objects(pairing.new, pairing, metric, where, commands)
    facts += _sample_facts(pairing, metric, where)
    return Explanation(headline, facts, pairing.caveats, sections + objects, command)


def change_header(metric: Metric) -> list[str]:
    return ["baseline", "this model", "change", "common" if metric.paired else f"{metric.noun}s"]


def change_cells(pairing: Pairing, metric: Metric, where: Slice) -> list[str]:
    moved, n = pairing.change(metric, where), pairing.sides(metric)[1].population(metric, where)
    percent = "-" if moved.percent is None else f"{moved.percent:+.1f}%"
    return [metric.show(moved.model1), metric.show(moved.model2), percent, f"{n:,}"]


def _sample_facts(pairing: Pairing, metric: Metric, where: Slice) -> list[list[str]]:
    if "sample" not in metric.noun and metric.listing != "lost":
        return []
    overlap = pairing.overlap(where)
    matches = f"{overlap.common:,} common, {overlap.lost:,} lost, {overlap.gained:,} gained"
    if out_of_view := overlap.model1 - overlap.common - overlap.lost:
        matches += f"; this model's ROI or size limit drops {out_of_view:,} of the baseline's"
    before, now = (f"{n:,}" for n in pairing.face_fallbacks(where))
    return [["3D samples", matches], ["face fallbacks", f"{before} baseline, {now} this model"]]


def _losses_by_case(figures: Figures, metric: Metric, where: Slice) -> Array:
    """For a figure that is no ratio: each case's part in its losses."""
    with suppress(NotStoredError):
        for evidence in evidence_for(figures, figures, metric, where)[:1]:
            return sums_by_case(evidence.new, None, evidence.where or where)[0]
    return np.zeros(0)


def _blame(pairing: Pairing, metric: Metric, where: Slice, change: Change) -> Array:
    """(cases,): how much each adds to the change for the worse."""
    with suppress(NotStoredError):
        if found := pairing.change_by_case(metric, where):
            is_falling = metric.better == "higher" or (
                metric.better == "zero" and (change.model2 or 0) < 0
            )
            return -found[0] if is_falling else found[0]
        for evidence in evidence_for(*pairing.sides(metric), metric, where)[:1]:
            old, new = (
                sums_by_case(side, None, evidence.where or where)[0]
                for side in (evidence.old, evidence.new)
            )
            return new - old
    return np.zeros(0)


def _breakdown(
    figures: Figures,
    metric: Metric,
    where: Slice,
    header: list[str],
    cells: Cells,
    blame: Array,
    pairing: Pairing | None = None,
) -> list[Section]:
    table, sections = figures.table, []

    def add(title: str, first: str, rows: Sequence[list[str]], lines: Sequence[str] = ()) -> None:
        if rows:
            sections.append(
                Section(f"{title}:", table=[[first, *header], *rows], footnotes=list(lines))
            )

    def matters(part_metric: Metric, part: Slice) -> bool:
        if part_metric.needs_labels:
            return figures.n_labels(part_metric, part) > 0
        return bool(figures.value(part_metric, part))

    with suppress(NotStoredError):
        kinds = [kind for kind in kinds_of(metric, table.settings) if matters(kind, where)]
        add("By kind", "kind", [[kind.title, *cells(kind, where)] for kind in kinds])
    if not where.class_name and (single := metric.measure.for_one_class(metric)):
        parts = [where.cut(CLASS, name) for name in metric.measure.classes(single, table.settings)]
        rows = [
            [str(part.class_name), *cells(single, part)] for part in parts if matters(single, part)
        ]
        add("By class", "class", rows if len(rows) > 1 else [])
    if (
        DISTANCE.key in metric.axes
        and where.get(DISTANCE) is None
        and not metric.measure.is_protocol
    ):
        with suppress(NotStoredError):
            parts = [where.cut(DISTANCE, span) for span in DISTANCE.with_outside(table.settings)]
            parts = [part for part in parts if matters(metric, part)]
            rows = [[DISTANCE.name(part.get(DISTANCE)), *cells(metric, part)] for part in parts]
            add(
                "By distance",
                "range",
                rows,
                _where_it_lies(pairing, metric, where, parts) if pairing else [],
            )
    names = [
        table.cases[i].name for i in np.argsort(-blame, kind="stable")[:_LISTED] if blame[i] > 0
    ]
    add(
        "Cases that contribute most",
        "case",
        [[n, *cells(metric, where.cut(CASES, (n,)))] for n in names],
    )
    return sections


def _where_it_lies(pairing: Pairing, metric: Metric, where: Slice, parts: list[Slice]) -> list[str]:
    """Name the range that holds the largest part of the change."""

    def moved(part: Slice) -> float:
        found = pairing.change_by_case(metric, part)
        return float(found[0].sum()) if found else 0.0

    if len(parts) < 2 or not (total := moved(where)):
        return []
    share, part = max(((moved(part) / total, part) for part in parts), key=lambda found: found[0])
    return [
        f"The largest part of the change, {min(share, 1):.0%}, lies in {DISTANCE.name(part.get(DISTANCE))}."
    ]


def _objects(
    figures: Figures,
    pairing: Pairing | None,
    metric: Metric,
    where: Slice,
    commands: Commands | None,
) -> tuple[list[Section], str | None]:
    """The objects behind the figure, and a command that lists more and is sure to list some."""
    names = metric.measure.listings_for(metric)
    if not names:
        return [], commands.check() if commands else None
    if where.class_name not in figures.table.classes.names:
        where = where.cut(CLASS, None)
    for paired in dict.fromkeys([pairing, None]):
        rankings: dict[str, Ranking] = {}
        for name in names:
            with suppress(NotStoredError):
                listing = all_listings()[name]
                found = (
                    worsened_subjects(paired, listing, where)
                    if paired
                    else worst_subjects(figures, listing, where)
                )
                if len(found.subjects):
                    rankings[name] = found
        if rankings:
            per_case = -(-_LISTED // max(len(where.cases(figures.table)), 1))
            sections = [
                object_table(
                    ranking,
                    all_listings()[name],
                    ranking.top(_LISTED, per_case),
                    paired is not None,
                )
                for name, ranking in rankings.items()
            ]
            longest = max(rankings, key=lambda name: len(rankings[name].subjects))
            command = commands.worst(longest, where, paired is not None) if commands else None
            return sections, command
    return [], None
