"""Open a model's matches from whatever the user points at."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..analysis.measure import Report
from ..config.merging import ConfigSource
from ..config.settings import Config
from ..data.table import MatchTable
from ..errors import InputError
from ..render.output import EVALUATION, report_name
from ..store.detailed import DETAILED_FILE, read_detailed
from ..store.stored_reports import is_report, ranges_in, read_report
from ..store.table_files import MATCHES_FILE, read_table
from ..wording import printable
from .result import Result


class ReportAlone(InputError):
    """There is a report, and nothing that says which objects were matched."""


@dataclass(frozen=True)
class Listed:
    """A detailed-match file, perhaps with the report of the same run."""

    path: Path
    report: Path | None = None


ModelSource = Result | ConfigSource | Listed


@dataclass(frozen=True)
class Model:
    name: str
    table: MatchTable
    #: If it was evaluated just now.
    result: Result | None = None
    #: If only a detailed-match file was there, and this came with it.
    report: Report | None = None


def open_models(
    sources: Sequence[ModelSource], evaluate: Callable[[ConfigSource], Result]
) -> list[Model]:
    located = [_located(source) for source in sources]
    listed = [source for source in located if isinstance(source, Listed)]
    if not listed:
        return [_opened(source, evaluate) for source in located]
    if len(listed) < len(located):
        raise InputError(
            f"{printable(listed[0].path)} holds only matches, so it compares only with another "
            f"{DETAILED_FILE}. Give one for both models, or evaluate both with `mono3d eval`"
        )
    reports = [read_report(source.report) if source.report else None for source in listed]
    tables = read_detailed([source.path for source in listed], ranges_in(reports[-1]))
    return [
        Model(source.path.absolute().parent.name, table, report=report)
        for source, table, report in zip(listed, tables, reports, strict=True)
    ]


def _located(source: ModelSource) -> ModelSource:
    """A folder or a report stands for the match table beside it, or else the detailed matches."""
    if isinstance(source, Listed):
        beside = source.report and source.report.with_name(MATCHES_FILE)
        return beside if beside and beside.is_file() else source
    if isinstance(source, Result | Mapping | Config):
        return source
    path = Path(os.path.expanduser(source))
    if not path.exists():
        raise InputError(f"{printable(path)}: no such file or folder")
    if not path.is_dir() and path.suffix.lower() != ".json":
        return path
    if not path.is_dir() and not is_report(path):
        return Listed(path)
    folder = path if path.is_dir() else path.parent
    report = folder / report_name(EVALUATION, "json") if path.is_dir() else path
    if (folder / MATCHES_FILE).is_file():
        return folder / MATCHES_FILE
    if (folder / DETAILED_FILE).is_file():
        return Listed(folder / DETAILED_FILE, report if report.is_file() else None)
    raise (ReportAlone if report.is_file() else InputError)(
        f"{printable(folder)} holds neither {MATCHES_FILE} nor {DETAILED_FILE}, and a report alone "
        "does not say which objects were matched. Run `mono3d eval`, or pass the model's config. "
        "`mono3d compare --all-matches` compares two bare reports"
    )


def _opened(source: ModelSource, evaluate: Callable[[ConfigSource], Result]) -> Model:
    if isinstance(source, Path) and source.suffix.lower() == ".npz":
        return Model(source.absolute().parent.name, read_table(source))
    assert not isinstance(source, Listed)
    result = source if isinstance(source, Result) else evaluate(source)
    return Model(result.config.stem, result.table, result)
