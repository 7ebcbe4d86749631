"""Flags that several commands share. A flag whose `dest` has a dot overrides that key of the config."""

import argparse
from collections.abc import Container
from typing import Any

from ..readers import reader_names

_FORMATS = ", ".join(reader_names())
_FORMAT = {"metavar": "FORMAT", "type": str.lower}
#: Each flag's key, help and further arguments.
_OVERRIDES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "--det-path": ("dataset.det_path", "the results", {"metavar": "PATH"}),
    "--gt-path": ("dataset.gt_path", "the labels", {"metavar": "PATH"}),
    "--path-depth": ("dataset.path_depth", "folders in a case's name", {"type": int, "choices": [1, 2]}),
    "--det-format": ("dataset.det_format", f"the results' format: {_FORMATS}", _FORMAT),
    "--gt-format": ("dataset.gt_format", f"the labels' format: {_FORMATS}", _FORMAT),
    "--det-space": ("dataset.det_space", "the detections' pixels", {"choices": ["roi", "input", "image"]}),
    "--split": ("dataset.split", "a list of the cases (KITTI: frames) to use", {"metavar": "FILE"}),
    "--img-width": ("image.width", "default 1920", {"type": int, "metavar": "PX"}),
    "--img-height": ("image.height", "default 1080", {"type": int, "metavar": "PX"}),
    "--roi": (
        "roi_gt.roi_config", "a fixed ROI", {"type": float, "nargs": 4, "metavar": ("X1", "Y1", "X2", "Y2")}
    ),
    "--roi-input-size": (
        "model.input_size", "implies --det-space input", {"type": int, "nargs": 2, "metavar": ("W", "H")}
    ),
    "--iou-threshold": ("matching.iou_threshold", "default 0.5", {"type": float, "metavar": "IOU"}),
    "--conf-threshold": ("metrics_2d.conf_threshold", "default 0.5", {"type": float, "metavar": "SCORE"}),
    "--ap-method": (
        "metrics_2d.ap_method",
        "default voc2010, which is 11point",
        {"choices": ["voc2010", "11point", "coco", "allpoint", "101point"]},
    ),
    "--heading-tolerance": (
        "metrics_3d.heading_tolerance", "which to show", {"choices": ["strict", "relaxed", "both"]}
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
        help="add a benchmark's figures: kitti, nuscenes or let",
    )
    only = group.add_mutually_exclusive_group()
    only.add_argument("--eval-2d-only", action="store_true", help="leave out the 3D figures")
    only.add_argument("--eval-3d-only", action="store_true", help="leave out the 2D figures")


def engine_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("running").add_argument
    add(
        "--num-workers",
        dest="performance.num_workers",
        type=int,
        metavar="N",
        help="default: all CPUs",
    )
    add(
        "--scheduler", metavar="ADDRESS", help="use a running Dask cluster that sees the same paths"
    )
    add(
        "--cache-dir",
        default=".mono3d_cache",
        metavar="DIR",
        help="for parsed labels (%(default)s)",
    )
    add("--no-cache", action="store_true", help="neither read nor write parsed labels")


def slice_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("--class", dest="class_name", metavar="NAME", help="only this class")
    command.add_argument(
        "--case", action="append", metavar="GLOB", help="only these cases; repeatable"
    )


def image_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--image-root", metavar="DIR", help="holds <case>/images/<frame>.jpg or .png"
    )
    command.add_argument(
        "--image-pattern", metavar="PATTERN", help="another layout: {case}/cam/{frame}.jpg"
    )
