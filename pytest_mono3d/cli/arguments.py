"""The list of commands, and the parser that is made from it."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from .. import __version__
from . import command_flags


class _Command(NamedTuple):
    name: str
    #: The module of this package that has the function `run_<name>`.
    module: str
    add_flags: Callable[[argparse.ArgumentParser], None]
    summary: str
    example: str


_COMMANDS = (
    _Command(
        "init",
        module="init",
        add_flags=command_flags.of_init,
        summary="write a pytest suite, and store the released model as its baseline",
        example="--config roi0.yaml",
    ),
    _Command(
        "eval",
        module="evaluate",
        add_flags=command_flags.of_eval,
        summary="evaluate a model and write its reports",
        example="--config roi0.yaml --output-dir out/v2",
    ),
    _Command(
        "compare",
        module="compare",
        add_flags=command_flags.of_compare,
        summary="compare a new model's figures with those of a baseline",
        example="--model1 v1.yaml --model2 v2.yaml",
    ),
    _Command(
        "common-matches",
        module="compare",
        add_flags=command_flags.of_common_matches,
        summary="list the labels that two models both matched",
        example="--model1-matches out/v1 --model2-matches out/v2",
    ),
    _Command(
        "report",
        module="report",
        add_flags=command_flags.of_report,
        summary="write Markdown or HTML from a JSON report",
        example="out/v2/evaluation_report.json --model v2",
    ),
    _Command(
        "worst",
        module="worst",
        add_flags=command_flags.of_worst,
        summary="list the largest errors, or what got worse",
        example="--input out/v2 --threshold 1.5 --stats --output worst.json",
    ),
    _Command(
        "plot",
        module="drawing",
        add_flags=command_flags.of_plot,
        summary="draw the objects that `worst` listed",
        example="--input worst.json --image-root data --viz-types bev combined",
    ),
    _Command(
        "show",
        module="drawing",
        add_flags=command_flags.of_show,
        summary="draw labels, detections and the ROI on frames",
        example="--config roi0.yaml --image-root data --mistakes",
    ),
    _Command(
        "check",
        module="check",
        add_flags=command_flags.of_check,
        summary="look for mistakes in a config and its data, and say what to change",
        example="--config roi0.yaml --image-root data",
    ),
    _Command(
        "frames",
        module="video",
        add_flags=command_flags.of_frames,
        summary="cut a video into numbered images",
        example="clip.mp4 --output data/clip/images",
    ),
    _Command(
        "convert",
        module="convert",
        add_flags=command_flags.of_convert,
        summary="write the labels and results as two Parquet tables, which are quicker to read",
        example="--config roi0.yaml --output tables",
    ),
    _Command(
        "parity",
        module="result_parity",
        add_flags=command_flags.of_parity,
        summary="compare two models' results object by object, with no labels",
        example="results/trained results/deployed --output-dir out/parity",
    ),
    _Command(
        "thresholds",
        module="thresholds",
        add_flags=command_flags.of_thresholds,
        summary="find each class's lowest score threshold that gives a precision",
        example="--config roi0.yaml --precision 0.95",
    ),
    _Command(
        "export",
        module="export",
        add_flags=command_flags.of_export,
        summary="write a Parquet table with a row for each label and each false positive",
        example="--config roi0.yaml --output objects.parquet",
    ),
    _Command(
        "trend",
        module="release_trend",
        add_flags=command_flags.of_trend,
        summary="show the main figures across releases, or across output folders",
        example="out/v1 out/v2 out/v3",
    ),
    _Command(
        "schema",
        module="report",
        add_flags=command_flags.of_schema,
        summary="print the JSON Schema of configs and suites",
        example="> mono3d.schema.json",
    ),
)


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="mono3d",
        description="Evaluate and compare monocular 3D detectors. To decide whether a model\n"
        "may ship, write a suite with `mono3d init` and run it with pytest.",
        epilog="examples:\n  mono3d init --config roi0.yaml && pytest\n"
        "  mono3d eval --config roi0.yaml\n  mono3d COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module, add_flags, summary, example in _COMMANDS:
        command = commands.add_parser(
            name,
            help=summary,
            description=summary,
            epilog=f"example:\n  mono3d {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.set_defaults(module=module)
        add_flags(command)
    return top
