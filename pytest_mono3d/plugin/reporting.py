"""`--mono3d-output-dir`: every report of every suite, a page for each, and one short summary."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Final, TypeVar

from msgspec.structs import replace

from ..api.output import left_from_earlier, write_comparison, write_evaluation, write_page
from ..errors import Mono3DError
from ..reports.comparison import comparison_document
from ..reports.evaluation import evaluation_document
from ..reports.verdicts import run_summary
from ..store.atomic import Staging, staged
from ..wording import listing, printable
from .closing import SuiteRecord
from .options import Options
from .suite import Suite

if TYPE_CHECKING:
    from .worker import Worker

T = TypeVar("T")

_FORMATS: Final = ("json", "txt", "md")


def write_reports(
    worker: "Worker", records: Sequence[SuiteRecord], options: Options, passed: bool
) -> list[str]:
    root = options.output_dir or Path()
    names = _folder_names(records, options)
    with staged() as staging:
        for name, record in zip(names, records, strict=True):
            _write_suite(staging, root / name, worker.suite(record.config), record)
        verdicts = {name: record.verdicts for name, record in zip(names, records, strict=True)}
        staging.write(root / "summary.md", run_summary(verdicts, passed))
    lines = [f"report page: {printable(root / name / 'report.html')}" for name in names]
    for name in names:
        if older := left_from_earlier(root / name, staging.pending.values()):
            lines.append(f"note: {printable(name)} also holds an earlier run's {listing(older)}")
    return lines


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


def _write_suite(staging: Staging, folder: Path, suite: Suite, record: SuiteRecord) -> None:
    """A suite that could not be evaluated still gets its page, with the failures that say why."""
    result = _if_possible(suite.result)
    comparison = _if_possible(suite.comparison) if suite.config.baseline else None
    documents = []
    if comparison:
        write_comparison(staging, folder, comparison, _FORMATS)
        documents.append(comparison_document(comparison.report))
    if result:
        write_evaluation(
            staging, folder, result, replace(suite.config.output, formats=_FORMATS), False
        )
        documents.append(evaluation_document(result.report))
    figures, pairing = (
        result.figures if result else None,
        comparison.pairing if comparison else None,
    )
    write_page(
        staging,
        folder / "report.html",
        documents,
        figures,
        pairing,
        record.verdicts,
        record.file.name,
    )


def _if_possible(make: Callable[[], T]) -> T | None:
    try:
        return make()
    except Mono3DError:
        return None
