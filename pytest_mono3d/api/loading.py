"""Load a config and check it whole, gates and protocols included."""

import os
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import msgspec

from ..config.merging import ConfigSource, merged_config
from ..config.settings import Config
from ..errors import ConfigError
from ..formats.json_frames import LABEL_KEYS, RESULT_KEYS
from ..gates.rules import rules_of
from ..protocols import protocol, protocol_names
from ..wording import suggestion


def load_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a YAML file or a mapping. `overrides` maps dotted keys to values that win over it."""
    if isinstance(source, Config) and not overrides:
        return source
    config = merged_config(source, overrides)
    config = msgspec.structs.replace(
        config, protocols=tuple(dict.fromkeys(name.lower() for name in config.protocols))
    )
    for name in config.protocols:
        if name not in protocol_names():
            raise config.error(
                "protocols", f"unknown {name!r}; {suggestion(name, protocol_names())}"
            )
        if need := protocol(name).unmet_need(config):
            raise config.error("protocols", f"{name} {need}")
    _check_json_keys(config)
    if not _only_one_half(overrides):
        rules_of(config, [])
    return config


def live_baseline(config: Config, overrides: Mapping[str, Any] | None = None) -> Config | None:
    """The config of the baseline model, unless there is none or it is stored."""
    stated = config.baseline
    if stated is None or stated.name:
        return None
    key, path = (
        ("baseline.config", stated.config)
        if stated.config
        else ("baseline.det_path", stated.det_path)
    )
    if not os.path.exists(path or ""):
        raise ConfigError(
            config.missing_path(key, str(path), "file" if stated.config else "folder")
        )
    if stated.config:
        baseline = load_config(stated.config, overrides)
    else:
        dataset = msgspec.structs.replace(config.dataset, det_path=stated.det_path)
        baseline = msgspec.structs.replace(config, dataset=dataset, baseline=None)
    if baseline.dataset.det_path == config.dataset.det_path:
        raise config.error(
            key,
            f"the baseline's results are this model's own folder, {config.dataset.det_path}, "
            "so nothing could ever regress; point it at the released model's results",
        )
    return baseline


def _only_one_half(overrides: Mapping[str, Any] | None) -> bool:
    """A flag that turns 2D or 3D off does not make the file's gates on it mistakes."""
    return any(key.endswith("d.enabled") and key.startswith("metrics_") for key in overrides or ())


def _check_json_keys(config: Config) -> None:
    theirs: Mapping[Any, str] = config.dataset.json_keys
    for keys in (LABEL_KEYS, RESULT_KEYS):
        paths = sorted(f"{theirs.get(key, key)}." for key, _, _ in keys)
        for outer, inner in pairwise(paths):
            if inner.startswith(outer):
                raise config.error("dataset.json_keys", f"two of our keys read {outer[:-1]!r}")
        if any(c in path for path in paths for c in '"\\'):
            raise config.error("dataset.json_keys", "a key cannot hold quotes or backslashes")
