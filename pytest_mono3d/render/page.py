"""One self-contained HTML page for an evaluation, a comparison or a pytest run."""

import math
from collections.abc import Sequence
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from ..figures.overview import Overview
from ..gates.verdict import Verdict
from ..wording import printable
from . import charts
from ..document import Document, Section, number
from .run_outcome import RunOutcome
from .verdicts import tally, verdict_table
from .worst import error_name, worst_section

# Together these keep a page under 5 MB, whatever the size of the run.
_MAX_CASES, _MAX_VERDICTS, _MAX_MESSAGES = 10_000, 3000, 100


def page(
    title: str,
    verdicts: Sequence[Verdict],
    views: Overview | None,
    documents: Sequence[Document],
    outcome: RunOutcome | None = None,
) -> str:
    """`verdicts` come worst first. The first sections of the first document are the headline."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    unpassed = [v for v in verdicts if v.status in ("failed", "inconclusive") and v.message]
    gates = Section("", table=verdict_table(verdicts[:_MAX_VERDICTS]), word_columns=4)
    return environment.from_string(template).render(
        title=title,
        outcome=outcome,
        tally=tally(verdicts),
        gates=gates if verdicts else None,
        failures=[(v.status, *v.message.partition("\n")[::2]) for v in unpassed[:_MAX_MESSAGES]],
        headline=documents[0].sections[: 1 if verdicts else 3] if documents else [],
        compared=bool(views and views.is_comparison),
        charts=_charts(views) if views else {},
        cases=_case_table(views) if views else None,
        worst=[worst_section(n, views.is_comparison, o) for n, o in views.worst.items()]
        if views
        else [],
        documents=documents,
        colours=charts,
    )


def _charts(views: Overview) -> dict[str, list[Markup]]:
    def named(class_name: str, quantity: str) -> str:
        return f"{class_name}: {error_name(quantity)}"

    what = "Change in mean longitudinal error" if views.is_comparison else "Mean longitudinal error"
    drawn = {
        "errors": [
            charts.by_distance(
                named(e.class_name, e.metric.quantity), e.metric.unit, views.ranges, e.models
            )
            for e in views.errors
        ],
        "changes": [
            charts.by_distance(
                named(e.class_name, e.metric.quantity),
                f"change ({e.metric.unit})",
                views.ranges,
                [e.change],
            )
            for e in views.errors
            if e.change
        ],
        "curves": [charts.precision_recall(name, curves) for name, curves in views.curves.items()],
        "map": [charts.top_down(what, views.top_down)] if views.top_down else [],
        "overlaps": [
            charts.matches_by_range(n, views.ranges, o) for n, o in views.overlaps.items()
        ],
    }
    return {key: [Markup(svg) for svg in svgs] for key, svgs in drawn.items()}


def _case_table(views: Overview) -> Section:
    columns = views.case_columns
    depth = [values for name, values in columns.items() if "longitudinal" in name]
    order = np.argsort(-depth[-1], kind="stable") if depth else np.arange(len(views.case_names))
    order = order[:_MAX_CASES].tolist()
    cells = [
        [
            number(None if math.isnan(v) else v, "+" * (not name.isascii()))
            for v in values[order].tolist()
        ]
        for name, values in columns.items()
    ]
    rows = [list(row) for row in zip((views.case_names[i] for i in order), *cells, strict=True)]
    cut = [
        f"Only {_MAX_CASES:,} of {len(views.case_names):,} cases, the worst in depth, are listed."
    ]
    return Section("", cut * (len(views.case_names) > _MAX_CASES), [["case", *columns], *rows])
