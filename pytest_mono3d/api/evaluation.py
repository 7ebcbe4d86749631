"""Evaluate a model."""

import os
from concurrent.futures import Executor
from functools import partial

from ..analysis.figures import Figures
from ..config.merging import ConfigSource
from ..config.settings import Config
from ..data.table import MatchTable
from ..engine.loading import load_config
from ..engine.running import in_turn, on_executor, run_dataset
from ..readers.dataset import Dataset, find_dataset
from ..setup_check.sanity import refuse_set_up_mistakes
from ..store.label_cache import CACHE_FOLDER
from .result import Result


def evaluate(
    config: ConfigSource,
    executor: Executor | None = None,
    *,
    cache_dir: str | os.PathLike[str] | None = CACHE_FOLDER,
) -> Result:
    """Evaluate the model that `config` (a path or a mapping) describes.

    Cases run one after another, or on `executor`: any `concurrent.futures` executor, or a Dask
    client. Parsed labels are kept in `cache_dir`; None turns that off. Gates are not run.
    """
    loaded, cache = load_config(config), None if cache_dir is None else os.path.abspath(cache_dir)
    dataset = find_dataset(loaded, cache)
    runner = partial(on_executor, executor) if executor else in_turn
    return checked_result(loaded, dataset, run_dataset(loaded, dataset, runner, cache))


def checked_result(config: Config, dataset: Dataset, table: MatchTable) -> Result:
    refuse_set_up_mistakes(dataset, table)
    return Result(config, Figures(table))
