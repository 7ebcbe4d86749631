"""Evaluate a model: every case, here or on an executor, joined in case order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from dataclasses import dataclass

from ..config.merging import ConfigSource
from ..config.settings import Config, Evaluation
from ..core.table import MatchTable, joined
from ..errors import MAX_FAULTS, InputError, Mono3DError
from ..figures.measure import Figures
from ..formats.layout import Case, Dataset, find_dataset
from ..store.label_cache import CACHE_FOLDER
from ..store.spool import spool, spooled
from .cases import CaseReader
from .loading import load_config
from .result import Result
from .sanity import refuse_set_up_mistakes

# Enough tasks to keep workers level, and few enough that handing them out costs nothing.
_TASKS, _MAX_CASES_PER_TASK = 100, 50


@dataclass(frozen=True)
class _Task:
    settings: Evaluation
    cases: Sequence[Case]
    cache_dir: str | None
    #: Where to leave the table, if the worker shares our disk; else it is returned.
    spool_dir: str | None
    #: Unique, because Dask takes calls with equal arguments for one, though files change.
    name: str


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
    loaded = load_config(config)
    return evaluate_dataset(loaded, find_dataset(loaded), executor, cache_dir)


def evaluate_dataset(
    config: Config,
    dataset: Dataset,
    executor: Executor | None,
    cache_dir: str | os.PathLike[str] | None,
    spool_dir: str | None = None,
    advance: Callable[[int], object] = lambda cases: None,
) -> Result:
    settings, cache = config.evaluation, None if cache_dir is None else os.path.abspath(cache_dir)
    size = min(-(-len(dataset) // _TASKS), _MAX_CASES_PER_TASK)
    tasks = [
        _Task(settings, dataset[start : start + size], cache, spool_dir, os.urandom(12).hex())
        for start in range(0, len(dataset), size)
    ]

    def parts() -> Iterator[MatchTable | InputError]:
        outcomes = _submitted(executor, tasks) if executor else map(_run, tasks)
        for task, outcome in zip(tasks, outcomes, strict=True):
            advance(len(task.cases))
            yield spooled(outcome, settings) if isinstance(outcome, str) else outcome

    return result_of(config, dataset, parts())


def result_of(config: Config, dataset: Dataset, parts: Iterable[MatchTable | InputError]) -> Result:
    """Join every case's part, or raise the first faults among them."""
    figures = Figures(joined(config.evaluation, _without_faults(parts), dataset.findings))
    refuse_set_up_mistakes(config, dataset, figures)
    return Result(config, figures)


def _without_faults(parts: Iterable[MatchTable | InputError]) -> list[MatchTable]:
    tables, faults = [], list[str]()
    for part in parts:
        if isinstance(part, InputError):
            faults += part.faults
        else:
            tables.append(part)
        if len(faults) >= MAX_FAULTS:
            break
    if faults:
        raise InputError(*faults)
    return tables


def _run(task: _Task) -> MatchTable | str | InputError:
    reader = CaseReader(task.settings, task.cache_dir)

    def part(case: Case) -> MatchTable | InputError:
        try:
            return reader.table(case)
        except InputError as error:
            return error

    try:
        table = joined(task.settings, _without_faults(map(part, task.cases)))
    except InputError as error:
        return error
    if task.spool_dir is None:
        return table.loaded()
    spool(table, path := os.path.join(task.spool_dir, task.name))
    return path


def _submitted(
    executor: Executor, tasks: Sequence[_Task]
) -> Iterator[MatchTable | str | InputError]:
    futures = deque(executor.submit(_run, task) for task in tasks)
    try:
        while futures:
            yield futures.popleft().result()
    except BrokenExecutor as error:
        raise Mono3DError(
            "a worker process died, perhaps for lack of memory; run again, or with fewer workers"
        ) from error
    finally:
        for future in futures:
            future.cancel()
