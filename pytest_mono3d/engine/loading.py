"""Load a config and check it whole: its readers' defaults, its protocols and its gates."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from ..config.consistency import check_consistency
from ..config.merging import ConfigSource, merged_config
from ..config.settings import Config
from ..errors import ConfigError
from ..gates.rules import rules_of
from ..measures import all_measures, measures_on
from ..readers.completion import completed
from ..wording import suggestion


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a YAML file or a mapping. `overrides` maps dotted keys to values that win over it."""
    if isinstance(source, Config) and not overrides:
        return source
    config = completed(merged_config(source, overrides))
    config = replace(
        config, protocols=tuple(dict.fromkeys(name.lower() for name in config.protocols))
    )
    check_consistency(config)
    known = [measure.name for measure in all_measures() if measure.is_protocol]
    for key, names in (
        ("protocols", config.protocols),
        ("protocol_options", config.protocol_options),
    ):
        for name in names:
            if name not in known:
                raise config.error(key, f"unknown {name!r}; {suggestion(name, known)}")
    for measure in measures_on(config):
        if problem := measure.settings_problem(config):
            raise config.error("protocols", f"{measure.name} {problem}")
    # A flag that turns 2D or 3D off does not make the file's gates on it mistakes.
    if not {"metrics_2d.enabled", "metrics_3d.enabled"} & set(overrides or ()):
        rules_of(config, [])
    return config


def lack_of_labels(config: Config) -> dict[str, str]:
    """Overrides for the config of this model's baseline: it needs no labels if this one has none."""
    return {} if config.dataset.has_labels else {"dataset.gt_format": config.dataset.gt_format}


def live_baseline(config: Config, overrides: Mapping[str, Any] | None = None) -> Config | None:
    """The config of the baseline model, unless there is none or it is stored."""
    stated = config.baseline
    if stated is None or stated.name:
        return None
    key, path = ("config", stated.config) if stated.config else ("det_path", stated.det_path)
    if not os.path.exists(path or ""):
        raise ConfigError(
            config.missing_path(f"baseline.{key}", str(path), "file" if stated.config else "folder")
        )
    if stated.config:
        baseline = load_config(stated.config, {**(overrides or {}), **lack_of_labels(config)})
    else:
        baseline = replace(config, dataset=replace(config.dataset, det_path=path), baseline=None)
    if baseline.dataset.det_path == config.dataset.det_path:
        raise config.error(
            f"baseline.{key}",
            f"the baseline's results are this model's own folder, {config.dataset.det_path}, "
            "so nothing could ever regress; point it at the released model's results",
        )
    return baseline
