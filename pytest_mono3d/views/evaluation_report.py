"""An evaluation's report: every measure's figures on the configured slices, as plain JSON values."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..analysis.figures import Figures
from ..analysis.measure import Block, Measure, Report
from ..config.settings import as_builtins
from ..data.table import MatchTable
from ..errors import NotStoredError
from ..measures import measures_on
from ..measures.detection_2d import NO_SCORE_REACHES
from ..measures.findings import MEASURE as FINDINGS
from ..measures.findings import finding_lines
from ..threads import on_two_cores

#: It rises whenever figures are added, which is how an older snapshot is known not to lack them.
REPORT_VERSION = 2
_LABELS_IN_A_LARGE_TABLE = 200_000


def evaluation_report(figures: Figures) -> Report:
    settings = figures.table.settings
    report: Report = {"format_version": REPORT_VERSION, "evaluation_config": as_builtins(settings)}
    sections = by_measure(figures.table, partial(_section_in_one_pass, figures))
    return report | {m.report_key: own for m, own in sections.items() if own is not None}


def by_measure[T](table: MatchTable, make: Callable[[Measure], T]) -> dict[Measure, T]:
    """For each measure that is on. On a large table, two are worked on at a time."""
    measures = measures_on(table.settings)
    if not _is_large(table):
        return {measure: make(measure) for measure in measures}
    longest_first = sorted(measures, key=lambda measure: -len(measure.metrics))
    made = dict(zip(longest_first, on_two_cores(make, longest_first), strict=True))
    return {measure: made[measure] for measure in measures}


def _is_large(table: MatchTable) -> bool:
    return table.length("labels") > _LABELS_IN_A_LARGE_TABLE


def _section_in_one_pass(figures: Figures, measure: Measure) -> Report | None:
    """On a large table, what the measure has worked out is dropped afterwards."""
    if not _is_large(figures.table):
        return measure_section(figures, measure)
    with figures.table.borrowed() as table:
        return measure_section(Figures(table), measure)


def measure_section(figures: Figures, measure: Measure) -> Report | None:
    """None for a measure that has no figures of one model, or that a stored table cannot answer."""
    try:
        own = measure.section(figures)
    except NotStoredError:
        return None
    if own is not None:
        return own
    blocks = measure.layout(figures.table)
    return figures_laid_out(figures, blocks) if blocks else None


def run_notes(figures: Figures) -> list[str]:
    """What a reader of even a green run should know about its input."""

    def make() -> list[str]:
        dataset = FINDINGS.section(figures)
        is_confident = figures.table["detections.confident"].any()
        return finding_lines(dataset) + (
            [] if is_confident or not dataset["detections"] else [NO_SCORE_REACHES]
        )

    return figures.table.derived("notes", make)


def case_report(table: MatchTable) -> Report:
    """The report of a table of one case."""
    (case,) = table.cases
    bounds = list(case.roi_bounds) if case.roi_bounds else None
    return {"case": case.name, "roi_bounds": bounds} | evaluation_report(Figures(table))


def figures_laid_out(figures: Figures, blocks: Sequence[Block]) -> Report:
    def rows_of(block: Block) -> Sequence[Report]:
        return figures.grid(block.metrics, [where for _, where in block.rows])

    return laid_out(blocks, rows_of)


def laid_out(blocks: Sequence[Block], rows_of: Callable[[Block], Sequence[Report]]) -> Report:
    """Each block's rows, nested under their keys."""
    section: Report = {}
    for block in blocks:
        for (keys, _), row in zip(block.rows, rows_of(block), strict=True):
            inner = section
            for key in keys:
                inner = inner.setdefault(key, {})
            inner |= row
    return section


def figures_of(report: Any) -> Any:
    """A report without its config, which holds one machine's paths, and without its version."""
    if not isinstance(report, dict):
        return report
    return {
        key: value
        for key, value in report.items()
        if key not in ("evaluation_config", "format_version")
    }


def flattened(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings and lists, under their keys joined by dots."""
    if not isinstance(value, dict | list) or not value:
        yield prefix, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flattened(item, f"{prefix}.{key}" if prefix else str(key))
