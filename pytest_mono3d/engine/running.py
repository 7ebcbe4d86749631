"""Run a dataset's tasks, here or on an executor, and join their parts in case order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing, contextmanager
from typing import IO

from ..config.settings import Config
from ..data.part import Part
from ..data.table import MatchTable
from ..errors import InputError, Mono3DError
from ..memory import keep_freed_memory
from ..readers.dataset import Dataset
from ..store.table_files import table_in_file
from .batches import Task, plan_tasks

Outcome = Sequence[Part] | InputError
#: Gives the outcomes of tasks, in their order.
Runner = Callable[[Sequence[Task]], Generator[Outcome]]


def run_dataset(
    config: Config,
    dataset: Dataset,
    runner: Runner,
    cache_dir: str | None,
    file: IO[bytes] | None = None,
    advance: Callable[[int], object] = lambda cases: None,
) -> MatchTable:
    """With `file`, the table is written there as it is made, and does not stay in memory."""
    tasks = plan_tasks(dataset, config.settings, cache_dir)

    def counted(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        for task, outcome in zip(tasks, outcomes, strict=True):
            advance(len(task.cases))
            yield outcome

    with closing(runner(tasks)) as outcomes:
        table = joined_table(config, dataset, counted(outcomes), file)
    dataset.labels.release()
    dataset.results.release()
    return table


def joined_table(
    config: Config, dataset: Dataset, outcomes: Iterable[Outcome], file: IO[bytes] | None = None
) -> MatchTable:
    """Every task's parts, or the first faults among them."""
    keep_freed_memory()
    if file:
        return table_in_file(config.settings, _parts_of(outcomes), dataset.findings, file)
    return MatchTable(config.settings, list(_parts_of(outcomes)), dataset.findings)


def outcome_of(task: Task) -> Outcome:
    try:
        return [part.loaded() for part in task.parts()]
    except InputError as error:
        return error


def in_turn(tasks: Sequence[Task]) -> Generator[Outcome]:
    yield from map(outcome_of, tasks)


def on_executor(executor: Executor, tasks: Sequence[Task]) -> Generator[Outcome]:
    futures = deque(executor.submit(_outcome_apart, task, os.urandom(12)) for task in tasks)
    try:
        with dead_worker_named():
            while futures:
                yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()


@contextmanager
def dead_worker_named() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise Mono3DError(
            "a worker process died, perhaps for lack of memory; run again, or with fewer workers"
        ) from error


def _outcome_apart(task: Task, unique: bytes) -> Outcome:
    """Dask takes calls with equal arguments for one, and would give an earlier run's outcome."""
    return outcome_of(task)


def _parts_of(outcomes: Iterable[Outcome]) -> Iterator[Part]:
    errors = []
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            errors.append(outcome)
            if InputError.merged(errors).is_full:
                break
        elif not errors:
            yield from outcome
    if errors:
        raise InputError.merged(errors)
