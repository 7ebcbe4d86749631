"""Ranked labels or detections as a table for people."""

import math

import numpy as np

from ..analysis.measure import Metric
from ..analysis.ranking import Ranking, is_measured
from ..analysis.subjects import Subjects
from ..analysis.two_models import TwoModelTable
from ..data.boxes import Array
from ..document import Section, number


def places(subjects: Subjects) -> list[tuple[str, str, str]]:
    """Each one's case, frame and class."""
    table, names = subjects.table, subjects.class_names
    classes = [
        names[index] if index >= 0 else "(left out)"
        for index in subjects.column("class_index").tolist()
    ]
    return [
        (*place, name)
        for place, name in zip(table.frame_places(subjects.column("frame")), classes, strict=True)
    ]


def listing_title(listing: Metric, since_baseline: bool) -> str:
    since_baseline = since_baseline and not listing.needs_baseline
    if not is_measured(listing):
        kind = listing.culprits or listing.title
        return (
            f"{kind[0].upper()}{kind[1:]}{' that are new' if since_baseline else ''}, nearest first"
        )
    unit = f" ({listing.unit})" if listing.unit else ""
    return f"{'Objects that got worse' if since_baseline else 'Worst objects'} in {listing.title}{unit}"


def object_table(ranking: Ranking, listing: Metric, chosen: Array, since_baseline: bool) -> Section:
    """`chosen` are places in the ranking, in the order to show."""
    title = f"{listing_title(listing, since_baseline)}:"
    since_baseline = since_baseline and not listing.needs_baseline
    if not len(chosen):
        return Section(title, ["none"])
    subjects, order = ranking.subjects.take(np.sort(chosen)), np.argsort(np.argsort(chosen))
    columns = {f"{axis} (m)": [_metres(v) for v in subjects.column(axis).tolist()] for axis in "xz"}
    if subjects.group == "detections":
        columns["score"] = [f"{score:.2f}" for score in subjects.column("score").tolist()]
    if isinstance(subjects.table, TwoModelTable) and ranking.error is None:
        is_new = subjects.column("old_row") < 0
        columns["found by"] = np.where(is_new, "this model", "the baseline").tolist()
    errors = {
        "baseline": ranking.baseline_error,
        "this model" if since_baseline else "error": ranking.error,
    }
    for heading, values in errors.items():
        if values is not None:
            columns[heading] = list(map(number, values[np.sort(chosen)].tolist()))
    rows = [
        [*place, *cells] for place, *cells in zip(places(subjects), *columns.values(), strict=True)
    ]
    return Section(
        title,
        table=[["case", "frame", "class", *columns], *(rows[i] for i in order)],
        word_columns=3,
    )


def _metres(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.1f}"
