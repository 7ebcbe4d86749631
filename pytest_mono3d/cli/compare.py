"""`mono3d compare` and `mono3d common-matches`."""

import re
from argparse import Namespace
from pathlib import Path

from msgspec.structs import replace

from ..api.comparison import compare, comparison_of
from ..api.sources import Listed, ModelSource, ReportAlone, open_models
from ..errors import ConfigError, InputError
from ..render.comparison_text import comparison_summary
from ..render.listings import write_common_matches
from ..render.output import (
    COMMON_FILE,
    COMMON_START,
    EVALUATION,
    MATCHES_START,
    report_name,
    write_comparison,
    write_evaluation,
)
from ..store.atomic import staged
from ..store.replacing import require_replaceable
from ..store.stored_reports import read_report
from ..store.table_files import MATCHES_FILE
from ..views.comparison_report import comparison_of_reports, match_statistics
from ..wording import printable
from .workers import evaluator


def run_compare(arguments: Namespace) -> None:
    try:
        _compare_models(arguments)
    except ReportAlone:
        if not arguments.all_matches:
            raise
        _compare_reports(arguments)


def _formats(arguments: Namespace) -> list[str]:
    return ["json", "txt", "md", "html"] if arguments.html else ["json", "txt", "md"]


def _compare_reports(arguments: Namespace) -> None:
    paths = [Path(arguments.model1), Path(arguments.model2)]
    old, new = (
        read_report(p / report_name(EVALUATION, "json") if p.is_dir() else p) for p in paths
    )
    report = comparison_of_reports(
        old, new, (arguments.model1_name or "model1", arguments.model2_name or "model2")
    )
    with staged() as staging:
        write_comparison(staging, Path(arguments.output_dir), report, None, _formats(arguments))
    print(f"{comparison_summary(report)}\n\nWritten to {printable(arguments.output_dir)}")


def _compare_models(arguments: Namespace) -> None:
    folder, names = Path(arguments.output_dir), (arguments.model1_name, arguments.model2_name)
    evaluate = evaluator(arguments)
    with staged() as staging:
        old, new = open_models(
            [_source(arguments, "model1"), _source(arguments, "model2")], evaluate
        )
        comparison = comparison_of(old, new, names, arguments.all_matches, arguments.max_uncovered)
        if arguments.common_matches:
            _require_same_count(
                Path(arguments.common_matches), comparison.report["statistics"]["common_matches"]
            )
        write_comparison(
            staging, folder, comparison.report, comparison.pairing, _formats(arguments)
        )
        for side, name, model in zip(
            ("model1", "model2"), comparison.names, (old, new), strict=True
        ):
            if result := model.result:
                require_replaceable(folder / side / MATCHES_FILE, MATCHES_START, arguments.force)
                output = replace(
                    result.config.output, formats=(*result.config.output.formats, "json", "md")
                )
                write_evaluation(
                    staging,
                    folder / side,
                    result.figures,
                    result.make_report,
                    output,
                    arguments.save_detailed_matches,
                    name,
                )
        if old.result and new.result:
            require_replaceable(folder / COMMON_FILE, COMMON_START, arguments.force)
            with staging.open(folder / COMMON_FILE) as file:
                write_common_matches(comparison.pairing, comparison.names, file)
    print(f"{comparison}\n\nWritten to {printable(folder)}")


def run_common_matches(arguments: Namespace) -> None:
    require_replaceable(Path(arguments.output), COMMON_START, arguments.force)
    evaluate = evaluator(arguments)
    comparison = compare(
        arguments.model1_matches,
        arguments.model2_matches,
        evaluate=evaluate,
        names=(arguments.model1_name, arguments.model2_name),
        max_uncovered=arguments.max_uncovered,
    )
    with staged() as staging, staging.open(Path(arguments.output)) as file:
        write_common_matches(comparison.pairing, comparison.names, file)
    for key, value in match_statistics(comparison.pairing).items():
        print(f"{key}: {'-' if value is None else f'{round(value, 1):,}'}")
    for caveat in comparison.pairing.caveats:
        print(f"Note: {caveat}")
    print(f"Written to {printable(arguments.output)}")


def _source(arguments: Namespace, model: str) -> ModelSource:
    stated, matches = getattr(arguments, model), getattr(arguments, f"{model}_matches")
    if not stated and not matches:
        raise ConfigError(f"give --{model}: a config, an output folder or a report")
    if (
        stated
        and matches
        and stated.lower().endswith(".json")
        and matches.lower().endswith(".json")
    ):
        return Listed(Path(matches), Path(stated))
    return str(stated or matches)


def _require_same_count(path: Path, found: int) -> None:
    """Common matches are found again here, so the file only has to be about these two models."""
    stated = re.search(rb'"common(?:_matches)?"\s*:\s*(\d+)', path.read_bytes())
    if not stated or int(stated[1]) != found:
        raise InputError(
            f"{printable(path)} does not list the {found:,} common matches of these two models; "
            "make it again, or leave --common-matches out"
        )
