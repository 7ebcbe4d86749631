"""Rules that tie one setting to another."""

from ..wording import file_name
from .classes import ClassProblem, classes_of
from .settings import Config


def check_consistency(config: Config) -> None:
    _check_roi(config)
    _check_ranges(config)
    _check_baseline(config)
    try:
        classes_of(config)
    except ClassProblem as problem:
        raise config.error(f"classes.{problem.args[0]}", problem.args[1]) from None
    for group in ("metrics_2d", "metrics_3d"):
        try:
            classes_of(config).thresholds(getattr(config, group).conf_threshold, config)
        except ClassProblem as problem:
            raise config.error(f"{group}.conf_threshold", problem.args[1]) from None
    dataset, model = config.dataset, config.model
    if model.input_size is None and model.min_box_size_at_input_scale:
        raise config.error("model.min_box_size_at_input_scale", "needs model.input_size")
    if model.input_size is None and dataset.det_space == "input":
        raise config.error("dataset.det_space", "'input' needs model.input_size")
    if not (config.metrics_2d.enabled or config.metrics_3d.enabled or config.protocols):
        raise config.error("metrics_2d.enabled", "2D and 3D are both off: nothing to evaluate")


def _check_roi(config: Config) -> None:
    if not config.roi_gt.enabled:
        return
    match config.roi_gt.roi_config:
        case (width, height) if min(width, height) > 1:
            pass
        case (x1, y1, x2, y2) if min(x2 - x1, y2 - y1) > 1:
            pass
        case _:
            problem = "expected [width, height] or [x1, y1, x2, y2], over a pixel wide and high"
            raise config.error("roi_gt.roi_config", problem)


def _check_ranges(config: Config) -> None:
    for name in ("distance_ranges", "lateral_distance_ranges"):
        ranges = getattr(config.metrics_3d, name)
        for low, high in ranges:
            if low >= high:
                problem = f"[{low:g}, {high:g}] is empty; a range is [min, max] with min < max"
                raise config.error(f"metrics_3d.{name}", problem)
        if len(set(ranges)) < len(ranges):
            raise config.error(f"metrics_3d.{name}", "a range is listed twice")


def _check_baseline(config: Config) -> None:
    baseline = config.baseline
    if baseline is None:
        return
    if sum(map(bool, [baseline.name, baseline.det_path, baseline.config])) != 1:
        raise config.error("baseline", "give exactly one of name, det_path and config")
    if baseline.name and file_name(baseline.name) != baseline.name:
        raise config.error("baseline.name", f"{baseline.name!r} cannot name a folder")
