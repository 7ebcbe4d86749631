"""The models that `--input`, `--config` and `--baseline` name."""

import os
from argparse import Namespace

from ..api.sources import ModelSource
from ..config.settings import Config
from ..engine.loading import lack_of_labels, load_config
from ..errors import ConfigError
from ..render.output import EVALUATION, report_name
from ..store.detailed import DETAILED_FILE
from ..store.table_files import MATCHES_FILE
from .overrides import config_of, overrides_of

_CONFIG_ENDINGS = (".yaml", ".yml")


def model_source(arguments: Namespace, needs_labels: bool = True) -> ModelSource:
    if arguments.input and arguments.config:
        raise ConfigError("give --input or --config, not both")
    if arguments.input and arguments.input.lower().endswith(_CONFIG_ENDINGS):
        return config_of(Namespace(**vars(arguments) | {"config": arguments.input}), needs_labels)
    return arguments.input or config_of(arguments, needs_labels)


def baseline_source(arguments: Namespace, model: ModelSource) -> ModelSource:
    """A folder that holds no output of ours is the baseline's results, under the same config."""
    path: str = arguments.baseline
    if path.lower().endswith(_CONFIG_ENDINGS):
        labels = {k: v for k, v in overrides_of(arguments).items() if k == "dataset.gt_path"}
        return load_config(
            path, labels | (lack_of_labels(model) if isinstance(model, Config) else {})
        )
    ours = (MATCHES_FILE, DETAILED_FILE, report_name(EVALUATION, "json"))
    if isinstance(model, Config) and os.path.isdir(path) and not set(ours) & set(os.listdir(path)):
        return load_config(model, {"dataset.det_path": path})
    return path
