"""A model's main figures as an entry of a history, and what a row of such entries shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import xxhash

from ..analysis.axes import of_class
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.slices import Slice
from ..config.comparability import rules_of_the_test
from ..config.settings import Settings
from ..measures import all_metrics, measures_on
from ..measures.findings import total
from ..store.history import Release

#: A figure has slid if it lost more than this share of its best value, in at least this many steps.
SLIDE_SHARE, SLIDE_STEPS = 0.01, 2


def main_figures(settings: Settings) -> list[tuple[Metric, Slice]]:
    """Each measure's headlines. Errors go by class, because classes' errors differ in size."""
    return [
        (metric, of_class(name))
        for measure in measures_on(settings)
        for metric in measure.headlines
        if not metric.needs_baseline and not measure.unmet_need(metric, settings, False)
        for name in (
            measure.classes(metric, settings)
            if metric.noun == "sample" or metric.needs_class
            else [None]
        )
    ]


def release_of(figures: Figures, number: int, label: str, date: str, model: str) -> Release:
    table, values = figures.table, {}
    for metric, where in main_figures(table.settings):
        value = figures.grid([metric], [where])[0][metric.name]
        if value is not None:
            values["/".join(filter(None, [metric.name, where.class_name]))] = float(f"{value:.6g}")
    labels = total(table, "labels")
    # The number of kept labels shows a crop that leaves other labels in view.
    deciding = [case.digest for case in table.cases], rules_of_the_test(table.settings), labels
    return Release(
        number=number,
        label=label,
        date=date,
        model=model,
        test_set=xxhash.xxh3_64_hexdigest(msgspec.json.encode(deciding)),
        cases=len(table.cases),
        frames=table.length("frames"),
        labels=labels,
        figures=values,
    )


@dataclass(frozen=True)
class Course:
    """One figure across the releases."""

    name: str
    #: None for a figure that this installation does not know.
    metric: Metric | None
    values: list[float | None]
    #: The release with the best value, if the figure has slid since.
    slid_since: int | None


@dataclass(frozen=True)
class Trend:
    title: str
    releases: Sequence[Release]
    courses: list[Course]
    #: The places of the releases whose test set is not that of the one before.
    changes: list[int]


def trend_of(title: str, releases: Sequence[Release]) -> Trend:
    pairs = enumerate(pairwise(releases), start=1)
    changes = [place for place, (before, now) in pairs if before.test_set != now.test_set]
    courses = []
    for name in dict.fromkeys(name for release in reversed(releases) for name in release.figures):
        metric = all_metrics().get(name.partition("/")[0])
        values = [release.figures.get(name) for release in releases]
        since = _slid_since(metric, values, max(changes, default=0)) if metric else None
        courses.append(Course(name, metric, values, since))
    return Trend(title, releases, courses, changes)


def _slid_since(metric: Metric, values: Sequence[float | None], start: int) -> int | None:
    """Only releases from `start` on have the last one's test set."""
    badness = {i: metric.badness(v) for i, v in enumerate(values) if i >= start and v is not None}
    if len(values) - 1 not in badness:
        return None
    best = min(reversed(badness), key=badness.__getitem__)
    since = [value for place, value in badness.items() if place >= best]
    worse = sum(now > before for before, now in pairwise(since))
    better = sum(now < before for before, now in pairwise(since))
    is_large = since[-1] - since[0] > SLIDE_SHARE * abs(since[0])
    return best if is_large and worse >= SLIDE_STEPS and worse > better else None
