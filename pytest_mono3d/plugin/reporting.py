"""`--mono3d-output-dir`: every report of every suite, a page for each, and one short summary."""

import operator
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Final, NamedTuple
from urllib.parse import quote

from msgspec.structs import replace

from ..api.comparison import Comparison
from ..document import Document
from ..errors import Mono3DError
from ..gates.rulings import Rulings
from ..render.comparison_text import comparison_document
from ..render.evaluation_text import evaluation_document
from ..render.output import left_from_earlier, write_comparison, write_evaluation
from ..render.page import SuiteRun, drawings, page
from ..render.run_outcome import RunOutcome
from ..render.verdicts import run_summary
from ..store.atomic import Staging, staged
from ..store.replacing import require_replaceable
from ..threads import on_two_cores
from ..views.judged_report import judged_report
from ..wording import listing, printable
from .earlier_output import PAGE_FILE, PAGE_START, SUMMARY_FILE
from .options import Options
from .suite import Suite
from .suite_records import SuiteRecord

_FORMATS: Final = ("json", "txt", "md")


class Written(NamedTuple):
    folders: list[Path]
    #: For the terminal.
    lines: list[str]


def write_reports(
    root: Path,
    suite_of: Callable[[str], Suite],
    records: Sequence[SuiteRecord],
    options: Options,
    outcome: RunOutcome,
) -> Written:
    names = _folder_names(records, options)
    pages = {name: f"../{quote(os.fsencode(name))}/{PAGE_FILE}" for name in names}
    with staged() as staging:
        for name, record in zip(names, records, strict=True):
            require_replaceable(root / name / PAGE_FILE, PAGE_START)
            suite = suite_of(record.config)
            run = SuiteRun(outcome, record.verdicts, record.tests, pages)
            _write_suite(staging, root / name, suite, record, run, options.label)
        verdicts = {name: record.verdicts for name, record in zip(names, records, strict=True)}
        staging.write(root / SUMMARY_FILE, run_summary(verdicts, outcome))
    lines = [f"report page: {printable(root / name / PAGE_FILE)}" for name in names]
    for name in names:
        if older := left_from_earlier(root / name, staging.pending.values()):
            lines.append(f"note: {printable(name)} also holds an earlier run's {listing(older)}")
    return Written([root / name for name in names], lines)


def _folder_names(records: Sequence[SuiteRecord], options: Options) -> list[str]:
    """The file's stem; where that is not unique, with its folders, and then with its config."""
    paths = [options.suite_name(record.file) for record in records]
    candidates = [
        (
            path.name.removesuffix(".eval"),
            "-".join(path.parts),
            f"{'-'.join(path.parts)}-{index + 1}-{Path(r.config).stem}",
        )
        for index, (path, r) in enumerate(zip(paths, records, strict=True))
    ]
    uses = Counter(name for names in candidates for name in set(names))
    return [
        next(name for name in names if uses[name] == 1 and name.strip(".")) for names in candidates
    ]


def _write_suite(
    staging: Staging,
    folder: Path,
    suite: Suite,
    record: SuiteRecord,
    run: SuiteRun,
    label: str | None,
) -> None:
    """A suite that could not be evaluated still gets its page, with the failures that say why."""
    result = _if_possible(suite.result)
    comparison = _if_possible(suite.comparison) if suite.config.baseline else None
    figures = result.figures if result else None
    pairing = comparison.pairing if comparison else None

    def evaluation() -> Document | None:
        if not result:
            return None
        output = replace(suite.config.output, formats=_FORMATS)
        write_evaluation(staging, folder, result.figures, result.make_report, output, False, label)
        return evaluation_document(result.report, label)

    jobs: list[Callable[[], Any]] = [
        lambda: comparison and _write_comparison(staging, folder, comparison, record),
        lambda: drawings(figures, pairing, run.verdicts),
        evaluation,
    ]
    compared, drawn, evaluated = on_two_cores(operator.call, jobs, fewest=2)
    documents = list(filter(None, [compared, evaluated]))
    staging.write(folder / PAGE_FILE, page(record.file.name, documents, drawn, run))


def _write_comparison(
    staging: Staging, folder: Path, comparison: Comparison, record: SuiteRecord
) -> Document:
    rulings = Rulings(record.verdicts, record.standing)
    report = judged_report(comparison.report, comparison.pairing.new.table, rulings.of_figure)
    write_comparison(staging, folder, report, comparison.pairing, _FORMATS)
    return comparison_document(report)


def _if_possible[T](make: Callable[[], T]) -> T | None:
    try:
        return make()
    except Mono3DError:
        return None
