"""Which files an evaluation or a comparison leaves, and under which names."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from ..analysis.figures import Figures
from ..analysis.measure import Report
from ..analysis.pairing import Pairing
from ..config.settings import OutputSettings
from ..data.table import MatchTable
from ..document import Document, as_markdown, as_text
from ..store.atomic import Staging
from ..store.detailed import DETAILED_FILE
from ..store.table_files import MATCHES_FILE, write_table
from ..views.evaluation_report import case_report
from ..wording import file_name
from .evaluation_text import evaluation_document
from .listings import Map, as_json, write_detailed_matches
lazy from .comparison_text import comparison_document
lazy from .page import drawings, page

EVALUATION, COMPARISON = "evaluation_report", "comparison_report"
PER_CASE_FOLDER = "per_case_reports"
COMMON_FILE = "common_matches.json"
#: How the outputs begin whose names another program's files may have too.
COMMON_START = rb'\{\s*"model1_name":[^\n]*\s*"model2_name":[^\n]*\s*"statistics":'
MATCHES_START = rb"PK\x03\x04.{26}header\.npy"


def report_name(kind: str, ending: str) -> str:
    return f"{kind.upper() if ending == 'md' else kind}.{ending}"


def write_evaluation(
    staging: Staging,
    folder: Path,
    figures: Figures,
    make_report: Callable[[], Report],
    output: OutputSettings,
    detailed_matches: bool,
    name: str | None = None,
) -> None:
    # Copying the table is all system calls and checksums, so it overlaps with the reduction.
    with staging.open(folder / MATCHES_FILE) as file, ThreadPoolExecutor(1) as thread:
        copying = thread.submit(write_table, figures.table, file)
        report = make_report()
        copying.result()
    write_evaluation_reports(staging, folder, figures, report, output, detailed_matches, name)


def write_evaluation_reports(
    staging: Staging,
    folder: Path,
    figures: Figures,
    report: Report,
    output: OutputSettings,
    detailed_matches: bool,
    name: str | None = None,
    each: Map = map,
) -> None:
    """All of an evaluation's files but the match table."""
    table = figures.table
    document = evaluation_document(report, name)
    _write_formats(staging, folder, EVALUATION, output.formats, report, document)
    if "html" in output.formats:
        write_page(staging, folder / report_name(EVALUATION, "html"), [document], figures)
    if output.per_case_reports:
        for case, text in chain.from_iterable(each(_case_reports, table.by_part())):
            staging.write(folder / PER_CASE_FOLDER / f"{file_name(case)}.json", text)
    if detailed_matches:
        with staging.open(folder / DETAILED_FILE) as file:
            write_detailed_matches(table, file, each)


def _case_reports(part: MatchTable) -> list[tuple[str, bytes]]:
    return [(report["case"], as_json(report)) for report in map(case_report, part.by_case())]


def write_comparison(
    staging: Staging,
    folder: Path,
    report: Report,
    pairing: Pairing | None,
    formats: Collection[str],
) -> None:
    document = comparison_document(report)
    _write_formats(staging, folder, COMPARISON, formats, report, document)
    if "html" in formats:
        write_page(staging, folder / report_name(COMPARISON, "html"), [document], None, pairing)


def write_page(
    staging: Staging,
    path: Path,
    documents: Sequence[Document],
    figures: Figures | None,
    pairing: Pairing | None = None,
    title: str = "",
) -> None:
    drawn = drawings(figures, pairing)
    staging.write(path, page(title or documents[0].title, documents, drawn, None))


def left_from_earlier(folder: Path, written: Collection[Path]) -> list[str]:
    """Our files in `folder` that this run did not replace, and that may be another model's."""
    names = [report_name(EVALUATION, ending) for ending in ("json", "txt", "md", "html")]
    ours = [folder / name for name in (*names, DETAILED_FILE)]
    ours += sorted((folder / PER_CASE_FOLDER).glob("*.json"))
    fresh = set(written)
    return [str(p.relative_to(folder)) for p in ours if p not in fresh and p.exists()]


def _write_formats(
    staging: Staging,
    folder: Path,
    kind: str,
    formats: Collection[str],
    report: Report,
    document: Document,
) -> None:
    if "json" in formats:
        staging.write(folder / report_name(kind, "json"), as_json(report))
    for ending, render in (("txt", as_text), ("md", as_markdown)):
        if ending in formats:
            staging.write(folder / report_name(kind, ending), render(document))
