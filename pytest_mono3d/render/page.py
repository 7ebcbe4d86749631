"""One self-contained HTML page for an evaluation, a comparison or a suite's run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import isnan
from typing import Any

import numpy as np
from markupsafe import Markup

from ..analysis.axes import DISTANCE, slice_of
from ..analysis.figures import Figures
from ..analysis.pairing import Pairing
from ..analysis.slices import Slice
from ..document import Document, number
from ..gates.verdict import WORST_FIRST, PythonTest, Verdict
from ..measures import all_listings, all_metrics
from ..measures.detection_2d import MEASURE as DETECTION
from ..measures.errors_3d import MEASURE as ERRORS_3D
from ..measures.parity import MEASURE as PARITY
from ..views.gallery import Gallery
from ..views.overview import ByClass, Overview, overview
from ..views.profiles import charted_ranges
from . import charts
from .page_frame import framed_page
from .run_outcome import RunOutcome
from .verdicts import tally

#: Together these keep a page under 5 MB, whatever the size of the run.
_MOST_CASES, _MOST_ROWS, _MOST_DETAILS, _MOST_SLICES = 3000, 2000, 100, 150
_LONGEST_MESSAGE = 6000


@dataclass(frozen=True)
class SuiteRun:
    """What a page says of the pytest run that it comes from."""

    outcome: RunOutcome
    #: The worst first.
    verdicts: Sequence[Verdict]
    tests: Sequence[PythonTest]
    #: Every suite of the run, with the address of its page from this one.
    pages: Mapping[str, str]


def page(
    title: str, documents: Sequence[Document], drawn: Mapping[str, Any], run: SuiteRun | None
) -> str:
    """`drawn` comes from `drawings`."""
    verdicts = run.verdicts if run else ()
    tests = sorted(run.tests if run else (), key=lambda test: WORST_FIRST.index(test.status))
    return framed_page(
        "page.html",
        title,
        # Only a run's page is dated, so that a command gives the same bytes for the same input.
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC" if run else "",
        run=run,
        tally=tally(verdicts),
        tests=tests,
        statuses=WORST_FIRST,
        most_rows=_MOST_ROWS,
        most_details=_MOST_DETAILS,
        longest_message=_LONGEST_MESSAGE,
        documents=documents,
        **drawn,
    )


def drawings(
    figures: Figures | None, pairing: Pairing | None, verdicts: Sequence[Verdict] = ()
) -> dict[str, Any]:
    """All that a page shows of the tables themselves, which needs no report."""
    new = pairing.new if pairing else figures
    blank: dict[str, Any] = {"views": None, "gate_objects": {}, "case_index": {}}
    values = _drawn(new, pairing, verdicts[:_MOST_ROWS]) if new else blank
    return values | {"compared": pairing is not None}


def _drawn(new: Figures, pairing: Pairing | None, verdicts: Sequence[Verdict]) -> dict[str, Any]:
    table, views = new.table, overview(new, pairing)
    errors = ERRORS_3D.charted(table.settings) if views.errors_by_distance else []
    mistakes = list(DETECTION.listings.values()) if views.has_detections else []
    if pairing and not table.settings.dataset.has_labels:
        mistakes = [PARITY.unmatched_rate, PARITY.listings["parity_longitudinal"]]
    gallery = Gallery(new, pairing, [*errors[:1], *mistakes])
    overall = gallery.add_slice(Slice(), [*errors[::2], *mistakes])
    gate_objects = _gates_objects(gallery, verdicts)
    cases = views.case_order[:_MOST_CASES]
    gallery.add_parts("case", cases, lambda subjects: subjects.case)
    if grid := views.top_down:
        gallery.add_parts("cell", np.flatnonzero(~np.isnan(grid.values)), grid.cell_of)
    ranges = charted_ranges(DISTANCE, table.settings)
    return {
        "views": views,
        "has_clips": all(case.is_clip for case in table.cases),
        "errors": _by_class(views.errors_by_distance),
        "changes": _by_class(views.errors_by_distance, of_change=True) if pairing else {},
        "sideways": _by_class(views.errors_sideways),
        "mistakes": _by_class(views.mistakes_by_distance),
        "curves": [charts.curve_chart(name, own) for name, own in views.curves.items()],
        "map": charts.map_chart(grid, pairing is not None) if grid else None,
        "overlaps": [charts.overlap_chart(n, ranges, own) for n, own in views.overlaps.items()],
        "case_rows": [(i, table.cases[i].name, _cells(views, i)) for i in cases.tolist()],
        "n_cases": len(table.cases),
        "case_index": {table.cases[i].name: i for i in cases.tolist()},
        "gate_objects": gate_objects,
        "gallery": gallery.contents() | {"overall": overall, "compared": pairing is not None},
    }


def _gates_objects(gallery: Gallery, verdicts: Sequence[Verdict]) -> dict[int, str]:
    """By row, its selection. Only a gate that did not pass is worth a ranking of its own."""
    metrics, listings, names, used = all_metrics(), all_listings(), {}, set[str]()
    for row, verdict in enumerate(verdicts):
        metric = metrics.get(verdict.metric)
        if metric and verdict.value is not None and len(used) < _MOST_SLICES:
            where = slice_of(verdict.where)
            if verdict.status == "passed":
                names[row] = gallery.add_slice(where)
            else:
                own = [listings[name] for name in metric.measure.listings_for(metric)]
                names[row] = gallery.add_slice(where, own, verdict.is_loss or metric.needs_baseline)
            used.add(names[row])
    return names


def _by_class(
    metrics: Sequence[ByClass], of_change: bool = False
) -> dict[str | None, list[Markup]]:
    """A lone class is not drawn a second time as all classes."""
    names = list(metrics[0]) if metrics else []
    return {
        name: [charts.profile_chart(name or "all classes", own[name], of_change) for own in metrics]
        for name in (names[1:] if len(names) == 2 else names)
    }


def _cells(views: Overview, case: int) -> list[str]:
    values = ((column.values[case].item(), column.is_change) for column in views.case_columns)
    return [number(None if isnan(v) else v, "+" if is_change else "") for v, is_change in values]
