"""`mono3d report` and `mono3d schema`."""

import sys
from argparse import Namespace
from pathlib import Path

from ..analysis.figures import Figures
from ..analysis.measure import Report
from ..analysis.pairing import Pairing
from ..config.schema import json_schema
from ..document import as_markdown
from ..engine.lining_up import pair_tables
from ..readers.files import fault_in
from ..render.comparison_text import comparison_document
from ..render.differences import ABSENT, differences
from ..render.evaluation_text import evaluation_document
from ..render.listings import as_json
from ..render.output import COMPARISON, EVALUATION, report_name, write_page
from ..store.atomic import staged
from ..store.stored_reports import read_report
from ..store.table_files import MATCHES_FILE, read_table
from ..views.comparison_report import match_statistics
from ..views.evaluation_report import evaluation_report
from ..wording import printable


def run_report(arguments: Namespace) -> None:
    path = Path(arguments.report)
    report = read_report(path)
    kind = COMPARISON if "model1_name" in report else EVALUATION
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
        moved = differences(report, evaluation_report(figures), 1e-9)
        return figures if all(difference.old == ABSENT for difference in moved) else None, None
    sides = [path.with_name(side) / MATCHES_FILE for side in ("model1", "model2")]
    if kind == COMPARISON and all(side.is_file() for side in sides):
        pairing = pair_tables(read_table(sides[0]), read_table(sides[1]), max_uncovered=1)
        return None, pairing if match_statistics(pairing) == report.get("statistics") else None
    return None, None


def run_schema(arguments: Namespace) -> None:
    sys.stdout.write(as_json(json_schema()).decode())
