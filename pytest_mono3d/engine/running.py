"""Run a dataset's tasks, here or on an executor, and join their parts in case order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor

from ..config.settings import Config
from ..data.part import Part
from ..data.table import MatchTable
from ..errors import InputError, Mono3DError
from ..readers.dataset import Dataset
from ..store.spool import spool, spooled
from .batches import Task, keep_freed_memory, plan_tasks

Outcome = Sequence[Part] | InputError


def run_dataset(
    config: Config,
    dataset: Dataset,
    executor: Executor | None,
    cache_dir: str | None,
    spool_dir: str | None = None,
    advance: Callable[[int], object] = lambda cases: None,
) -> MatchTable:
    """With `spool_dir`, which the workers must see, the table stays there and not in memory."""
    tasks = plan_tasks(dataset, config.settings, cache_dir)
    # Unique even where unused, because Dask takes calls with equal arguments for one.
    names = [os.urandom(12).hex() for _ in tasks]

    def outcomes() -> Iterator[Outcome]:
        calls = [(task, spool_dir, name) for task, name in zip(tasks, names, strict=True)]
        done = _submitted(executor, calls) if executor else (_run(*call) for call in calls)
        for task, outcome in zip(tasks, done, strict=True):
            advance(len(task.cases))
            yield spooled(outcome) if isinstance(outcome, str) else outcome

    return joined_table(config, dataset, outcomes())


def joined_table(config: Config, dataset: Dataset, outcomes: Iterable[Outcome]) -> MatchTable:
    """Every task's parts, or the first faults among them."""
    keep_freed_memory()
    parts, errors = list[Part](), []
    for outcome in outcomes:
        if not isinstance(outcome, InputError):
            parts += outcome
            continue
        errors.append(outcome)
        if InputError.merged(errors).is_full:
            break
    if errors:
        raise InputError.merged(errors)
    return MatchTable(config.settings, parts, dataset.findings)


def _run(task: Task, spool_dir: str | None, name: str) -> Outcome | str:
    try:
        parts = [part.loaded() for part in task.parts()]
    except InputError as error:
        return error
    if spool_dir is None:
        return parts
    spool(parts, path := os.path.join(spool_dir, name))
    return path


def _submitted(
    executor: Executor, calls: Sequence[tuple[Task, str | None, str]]
) -> Iterator[Outcome | str]:
    futures = deque(executor.submit(_run, *call) for call in calls)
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
