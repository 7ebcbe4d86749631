"""Each command's own flags."""

import argparse

from .flag_groups import (
    config_flags,
    engine_flags,
    force_flag,
    image_flags,
    positive_number,
    slice_flags,
    two_model_flags,
    workers_flag,
)

_VIZ_TYPES = ("bev", "image", "angle", "combined")


def of_eval(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--output-dir",
        dest="output.save_path",
        metavar="DIR",
        help="where to write; default eval_results",
    )
    add(
        "--formats",
        dest="output.formats",
        nargs="+",
        choices=["json", "txt", "md", "html"],
        help="the kinds of report to write; default: json txt",
    )
    add(
        "--per-case-reports",
        dest="output.per_case_reports",
        action="store_const",
        const=True,
        help="also write a JSON report for each case (clip)",
    )
    add("--save-detailed-matches", action="store_true", help="also write detailed_3d_matches.json")
    force_flag(command)
    config_flags(command)
    engine_flags(command)


def of_compare(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    for model, role in (("model1", "the baseline"), ("model2", "the new model")):
        add(
            f"--{model}",
            f"--{model}-report",
            metavar="PATH",
            help=f"{role}: a config, output folder or report",
        )
        add(
            f"--{model}-matches",
            metavar="FILE",
            help="that model's detailed_3d_matches.json, if it has no matches.npz",
        )
    add(
        "--output-dir",
        default="comparison_results",
        metavar="DIR",
        help="where to write; default %(default)s",
    )
    add(
        "--common-matches",
        metavar="FILE",
        help="check that this common_matches.json is about these two models",
    )
    basis = command.add_mutually_exclusive_group()
    basis.add_argument(
        "--use-common-matches",
        action="store_true",
        help="compare 3D errors on the labels that both models matched (default)",
    )
    basis.add_argument(
        "--all-matches",
        action="store_true",
        help="take each model's 3D errors on all of its own matches",
    )
    add(
        "--save-detailed-matches",
        action="store_true",
        help="also write detailed_3d_matches.json for models that are given as configs",
    )
    add("--html", action="store_true", help="also write the report page")
    force_flag(command)
    two_model_flags(command)


def of_common_matches(command: argparse.ArgumentParser) -> None:
    for model in ("model1", "model2"):
        summary = "detailed matches, an output folder or a config"
        command.add_argument(f"--{model}-matches", required=True, metavar="PATH", help=summary)
    command.add_argument(
        "--output",
        default="common_matches.json",
        metavar="FILE",
        help="the file to write; default %(default)s",
    )
    force_flag(command)
    two_model_flags(command)


def of_report(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "report", metavar="REPORT.json", help="an evaluation or a comparison report"
    )
    command.add_argument("--model", metavar="NAME", help="the model's name, for the title")
    command.add_argument("--date", help="the date to show in the report")
    command.add_argument("--html", action="store_true", help="also write the report page")


def of_worst(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--input",
        metavar="PATH",
        help="an output folder, matches.npz or detailed matches; or use --config",
    )
    add(
        "--baseline",
        metavar="PATH",
        help="list what got worse since this model: a stored baseline, output, config or folder of results",
    )
    add(
        "--error",
        default="heading",
        metavar="ERROR",
        help="heading (the default), longitudinal, lateral, missed, fp, lead_miss, flicker and more",
    )
    add(
        "--threshold",
        type=float,
        help="list only errors over this; with --baseline, only errors that grew by more than this",
    )
    add(
        "--top-k",
        type=positive_number,
        default=100,
        metavar="N",
        help="list at most this many; default %(default)s",
    )
    add(
        "--per-case",
        type=positive_number,
        metavar="N",
        help="list at most this many from one case (clip)",
    )
    slice_flags(command)
    for flag in ("distance", "lateral"):
        add(
            f"--{flag}",
            type=float,
            nargs=2,
            metavar=("MIN", "MAX"),
            help="only this range, in metres",
        )
    add("--tag", action="append", help="only cases with this tag; can be repeated")
    add(
        "--where",
        action="append",
        metavar="NAME=VALUE",
        help="only labels with this attribute, as in 'occlusion=[0, 1]'; can be repeated",
    )
    add("--output", metavar="FILE", help="write the list as JSON, for `mono3d plot`")
    force_flag(command)
    add(
        "--stats",
        action="store_true",
        help="also print statistics, such as the number of flipped headings",
    )
    config_flags(command)
    engine_flags(command)


def of_plot(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--input", required=True, metavar="FILE", help="what `mono3d worst --output` wrote")
    add("--output", default="plots", metavar="DIR", help="where to write; default %(default)s")
    add(
        "--viz-types",
        nargs="+",
        choices=_VIZ_TYPES,
        default=["combined"],
        help="the views to draw: from above (bev), in the image, the headings, or all in one (default)",
    )
    add("--top-k", type=positive_number, metavar="N", help="only the first N objects")
    force_flag(command)
    image_flags(command)


def of_show(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--output", default="shown", metavar="DIR", help="where to write; default %(default)s")
    force_flag(command)
    slice_flags(command)
    add("--frame", action="append", metavar="GLOB", help="only these frames; can be repeated")
    add(
        "--limit",
        type=positive_number,
        default=20,
        metavar="N",
        help="draw at most this many frames; default %(default)s",
    )
    add(
        "--mistakes",
        action="store_true",
        help="draw the frames with the most misses and false positives",
    )
    add(
        "--calib-root",
        dest="roi_gt.calib_root",
        metavar="DIR",
        help="the folder of calibrations; default: the labels' folder, or KITTI's ../calib",
    )
    image_flags(command)
    config_flags(command)
    engine_flags(command)


def of_check(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--against",
        metavar="OLD_REPORT.json",
        help="list the figures that differ from this earlier report",
    )
    image_flags(command)
    config_flags(command)
    engine_flags(command)


def of_frames(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("video", metavar="VIDEO", help="a video file")
    add(
        "--output",
        "--output-dir",
        metavar="DIR",
        help="where to write; default: images/ beside the video",
    )
    add(
        "--every",
        type=positive_number,
        default=1,
        metavar="N",
        help="keep only every Nth frame; each keeps its number in the video",
    )
    add(
        "--format",
        choices=["jpg", "png"],
        default="jpg",
        help="the images' format; default %(default)s",
    )
    add("--force", action="store_true", help="replace images that are there")


def of_init(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--output",
        metavar="FILE",
        help="the suite to write; default: the config's name with .eval.yaml",
    )
    add(
        "--name",
        default="release",
        help="the name to store the baseline under; default %(default)s",
    )
    add("--force", action="store_true", help="replace a suite and a baseline that are there")
    config_flags(command)
    engine_flags(command)


def of_convert(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--output", required=True, metavar="DIR", help="the folder for the tables and their config")
    force_flag(command)
    workers_flag(add)
    config_flags(command)


def of_parity(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "baseline", metavar="A", help="the results that count as right, such as the trained model's"
    )
    add("model", metavar="B", help="the results to check, such as the deployed model's")
    add(
        "--output-dir",
        default="parity_results",
        metavar="DIR",
        help="where to write; default %(default)s",
    )
    force_flag(command)
    config_flags(
        command, without=("--det-path", "--gt-format", "--ap-method", "--heading-tolerance")
    )
    engine_flags(command)


def of_thresholds(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--precision",
        required=True,
        type=float,
        metavar="SHARE",
        help="the precision to reach, such as 0.95",
    )
    add("--input", metavar="PATH", help="an output folder or matches.npz; or use --config")
    config_flags(command)
    engine_flags(command)


def of_export(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--input", metavar="PATH", help="an output folder or matches.npz; or use --config")
    add(
        "--baseline",
        metavar="PATH",
        help="put this model on each row too: a stored baseline, output, config or folder of results",
    )
    add(
        "--output",
        default="objects.parquet",
        metavar="FILE",
        help="the file to write; default %(default)s",
    )
    force_flag(command)
    config_flags(command)
    engine_flags(command)


def of_trend(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "paths",
        nargs="*",
        metavar="PATH",
        help="output folders, oldest first; or a history file, or a folder of baselines "
        "(default: baselines, here or in a folder above)",
    )
    add(
        "--last",
        type=positive_number,
        default=10,
        metavar="N",
        help="how many releases to print; default %(default)s",
    )
    add(
        "--output",
        default="trend.html",
        metavar="FILE",
        help="the page to write; default %(default)s",
    )
    force_flag(command)


def of_schema(command: argparse.ArgumentParser) -> None:
    """It has none."""
