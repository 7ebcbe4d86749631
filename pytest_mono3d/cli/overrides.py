"""From parsed flags to a config."""

from argparse import Namespace
from typing import Any

from ..config.settings import Config
from ..engine.loading import load_config
from ..errors import ConfigError


def overrides_of(arguments: Namespace) -> dict[str, Any]:
    flags = vars(arguments)
    overrides = {key: value for key, value in flags.items() if "." in key and value is not None}
    if "roi_gt.roi_config" in overrides:
        overrides["roi_gt.enabled"] = True
    if "model.input_size" in overrides:
        overrides.setdefault("dataset.det_space", "input")
    if flags.get("eval_2d_only") or flags.get("eval_3d_only"):
        overrides["metrics_2d.enabled"] = arguments.eval_2d_only
        overrides["metrics_3d.enabled"] = arguments.eval_3d_only
    if flags.get("protocol"):
        overrides["protocols"] = arguments.protocol
    return overrides


def config_of(arguments: Namespace, needs_labels: bool = True) -> Config:
    overrides = overrides_of(arguments)
    if not arguments.config and not {"dataset.gt_path", "dataset.det_path"} <= overrides.keys():
        raise ConfigError("give --config, or both --gt-path and --det-path")
    config = load_config(arguments.config or {}, overrides)
    if needs_labels and not config.dataset.has_labels:
        raise config.error(
            "dataset.gt_path",
            f"mono3d {arguments.command} needs labels; state them, or pass --gt-path",
        )
    return config
