"""Flags that several commands share. A flag whose `dest` has a dot overrides that key of the config."""

import argparse
from collections.abc import Callable, Container
from typing import Any

from ..readers import reader_names

_FORMATS = ", ".join(reader_names())
_FORMAT = {"metavar": "FORMAT", "type": str.lower}
#: Each flag's key, help and further arguments.
_OVERRIDES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "--det-path": ("dataset.det_path", "the model's results", {"metavar": "PATH"}),
    "--gt-path": ("dataset.gt_path", "the labels (ground truth)", {"metavar": "PATH"}),
    "--path-depth": (
        "dataset.path_depth",
        "2 if each case (clip) lies in a group's folder; default 1",
        {"type": int, "choices": [1, 2]},
    ),
    "--det-format": ("dataset.det_format", f"the results' format: {_FORMATS}", _FORMAT),
    "--gt-format": ("dataset.gt_format", f"the labels' format: {_FORMATS}", _FORMAT),
    "--det-space": (
        "dataset.det_space",
        "whether detections are in pixels of the ROI (default), the network's input or the image",
        {"choices": ["roi", "input", "image"]},
    ),
    "--split": (
        "dataset.split",
        "a file that lists the cases (for KITTI, the frames) to use; or a nuScenes split, such as val",
        {"metavar": "FILE"},
    ),
    "--clips": (
        "dataset.clips",
        "for a flat folder of frames: a CSV file that gives each frame's clip and position",
        {"metavar": "FILE"},
    ),
    "--img-width": ("image.width", "the images' width; default 1920", {"type": int, "metavar": "PX"}),
    "--img-height": ("image.height", "the images' height; default 1080", {"type": int, "metavar": "PX"}),
    "--roi": (
        "roi_gt.roi_config",
        "the part of the image that the model sees",
        {"type": float, "nargs": 4, "metavar": ("X1", "Y1", "X2", "Y2")},
    ),
    "--roi-input-size": (
        "model.input_size",
        "the size of the network's input; also sets --det-space input",
        {"type": int, "nargs": 2, "metavar": ("W", "H")},
    ),
    "--iou-threshold": (
        "matching.iou_threshold",
        "the least overlap of a detection and its label; default 0.5",
        {"type": float, "metavar": "IOU"},
    ),
    "--conf-threshold": (
        "metrics_2d.conf_threshold",
        "the lowest score that precision and recall count; default 0.5",
        {"type": float, "metavar": "SCORE"},
    ),
    "--ap-method": (
        "metrics_2d.ap_method",
        "how to compute AP; default voc2010, which is 11point",
        {"choices": ["voc2010", "11point", "coco", "allpoint", "101point"]},
    ),
    "--heading-tolerance": (
        "metrics_3d.heading_tolerance",
        "which heading error to show; relaxed forgives a box that points backwards",
        {"choices": ["strict", "relaxed", "both"]},
    ),
}  # fmt: skip


def config_flags(command: argparse.ArgumentParser, without: Container[str] = ()) -> None:
    group = command.add_argument_group("config (flags override the file)")
    group.add_argument("--config", metavar="FILE", help="a YAML config or suite")
    for flag, (key, summary, options) in _OVERRIDES.items():
        any_case: dict[str, Any] = {"type": str.lower} if "choices" in options else {}
        if flag not in without:
            group.add_argument(flag, dest=key, help=summary, **any_case | options)
    group.add_argument(
        "--protocol",
        action="append",
        metavar="NAME",
        help="add a benchmark's official figures: kitti, nuscenes or let",
    )
    only = group.add_mutually_exclusive_group()
    only.add_argument("--eval-2d-only", action="store_true", help="leave out the 3D figures")
    only.add_argument("--eval-3d-only", action="store_true", help="leave out the 2D figures")


def workers_flag(add: Callable[..., object]) -> None:
    add(
        "--num-workers",
        dest="performance.num_workers",
        type=int,
        metavar="N",
        help="the most processes to start; default: one for each CPU",
    )


def engine_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("running").add_argument
    workers_flag(add)
    add(
        "--scheduler", metavar="ADDRESS", help="use a running Dask cluster that sees the same paths"
    )
    add(
        "--cache-dir",
        default=".mono3d_cache",
        metavar="DIR",
        help="where to keep parsed labels for the next run; default %(default)s",
    )
    add("--no-cache", action="store_true", help="do not use or keep parsed labels")


def slice_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--class", dest="class_name", metavar="NAME", help="only this class")
    command.add_argument(
        "--case",
        action="append",
        metavar="GLOB",
        help="only cases (clips) whose name fits this pattern; can be repeated",
    )


def image_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--image-root", metavar="DIR", help="the folder with <case>/images/<frame>.jpg or .png"
    )
    command.add_argument(
        "--image-pattern",
        metavar="PATTERN",
        help="the images' paths in that folder, such as {case}/cam/{frame}.jpg",
    )


def positive_number(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a whole number over 0, got {text!r}")
    return int(text)


def force_flag(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--force", action="store_true", help="also replace a file that is not this kind of output"
    )


def two_model_flags(command: argparse.ArgumentParser) -> None:
    for model in ("model1", "model2"):
        command.add_argument(
            f"--{model}-name", metavar="NAME", help="that model's name in the output"
        )
    command.add_argument(
        "--max-uncovered",
        type=float,
        metavar="SHARE",
        help="the largest share of the data that only one model was run on; default 0.2",
    )
    engine_flags(command)
