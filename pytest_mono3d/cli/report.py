"""`mono3d report` and `mono3d schema`."""

import sys
from argparse import Namespace
from pathlib import Path

from ..api.output import COMPARISON, EVALUATION, report_name, write_page
from ..config.schema import json_schema
from ..figures.comparison_report import match_statistics
from ..figures.measure import Figures
from ..figures.pairing import Pairing
from ..figures.report import Report, evaluation_report
from ..formats.files import fault_in
from ..formats.stored_reports import read_report
from ..reports.comparison import comparison_document
from ..reports.differences import figures_of
from ..reports.document import as_markdown
from ..reports.evaluation import evaluation_document
from ..reports.listings import as_json
from ..store.atomic import staged
from ..store.tables import MATCHES_FILE, read_table
from ..wording import printable


def run_report(arguments: Namespace) -> None:
    path = Path(arguments.report)
    report = read_report(path)
    kind = COMPARISON if "3d_comparison" in report else EVALUATION
    build = comparison_document if kind == COMPARISON else evaluation_document
    try:
        document = build(report, arguments.model, arguments.date)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise fault_in(str(path), 0, f"not in the shape of a report ({error!r})") from error
    with staged() as staging:
        staging.write(path.with_name(report_name(kind, "md")), as_markdown(document))
        if arguments.html:
            figures, pairing = _tables_beside(path, report, kind)
            write_page(
                staging, path.with_name(report_name(kind, "html")), [document], figures, pairing
            )
    for written in staging.pending.values():
        print(f"Written to {printable(written)}")
    if arguments.html and not (figures or pairing):
        print(
            f"Note: the page has no charts, for lack of the {MATCHES_FILE} that this report came from"
        )


def _tables_beside(path: Path, report: Report, kind: str) -> tuple[Figures | None, Pairing | None]:
    """The match tables for the charts, if those that lie by the report are the ones it came from."""
    if kind == EVALUATION and (own := path.with_name(MATCHES_FILE)).is_file():
        figures = Figures(read_table(own))
        return figures if figures_of(evaluation_report(figures)) == figures_of(
            report
        ) else None, None
    sides = [path.with_name(side) / MATCHES_FILE for side in ("model1", "model2")]
    if kind == COMPARISON and all(side.is_file() for side in sides):
        pairing = Pairing(read_table(sides[0]), read_table(sides[1]), max_uncovered=1)
        return None, pairing if match_statistics(pairing) == report["statistics"] else None
    return None, None


def run_schema(arguments: Namespace) -> None:
    sys.stdout.write(as_json(json_schema()).decode())
