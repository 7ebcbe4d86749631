"""Fill in the settings that depend on the formats, so that the settings alone decide the figures."""

import os
from collections.abc import Mapping
from typing import Any

from msgspec.structs import fields, replace

from ..config.classes import ClassProblem
from ..config.settings import NO_LABELS, Config
from ..errors import ConfigError
from . import AUTO, open_reader
from .class_names import read_class_names
from .reader import Side

_SIDES: tuple[Side, ...] = ("gt", "det")


def completed(config: Config) -> Config:
    """Paths may be unset or absent. Completing a config twice changes nothing more."""
    stated = config.dataset
    formats = {"gt_format": stated.gt_format.lower(), "det_format": stated.det_format.lower()}
    if config.baseline and stated.det_path and not stated.gt_path and formats["gt_format"] == AUTO:
        formats["gt_format"] = NO_LABELS
    config = replace(config, dataset=replace(stated, **formats))
    if isinstance(path := config.classes.class_names, str):
        if not os.path.isfile(path):
            raise ConfigError(config.missing_path("classes.class_names", path, "file"))
        config = replace(
            config, classes=replace(config.classes, class_names=read_class_names(path))
        )
    for side in _SIDES:
        reader = open_reader(config, side)
        reader.check_settings()
        try:
            config = _filled(config, reader.defaults())
        except ClassProblem as problem:
            raise config.error(f"classes.{problem.args[0]}", problem.args[1]) from None
    return _filled(config, {"dataset.unlabelled_frames": "skip"})


def _filled(config: Config, defaults: Mapping[str, Any]) -> Config:
    """A setting is unset if it is None, or if nothing states it and it has the general default."""
    for key, value in defaults.items():
        section, _, name = key.rpartition(".")
        group = getattr(config, section) if section else config
        entry = next(f for f in fields(group) if name in (f.name, f.encode_name))
        current = getattr(group, entry.name)
        if current is None or (current == entry.default and key not in config.places):
            group = replace(group, **{entry.name: value})
            config = replace(config, **{section: group}) if section else group
    return config
