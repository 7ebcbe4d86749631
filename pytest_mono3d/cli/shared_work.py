"""Tasks shared between the command's own process and a pool of helpers."""

import os
import tempfile
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future

from ..engine.batches import Task
from ..engine.running import Outcome, dead_worker_named, outcome_of
from ..errors import InputError
from ..store.atomic import writing
from ..store.spool import spool, spooled
from .process_pool import pool

#: Enough that a helper never runs dry while this process is busy with a task of its own.
_TASKS_FOR_A_HELPER = 3
#: Outcomes wait in memory until those before them are done.
_MOST_WAITING = 3


def with_helpers(helpers: int, tasks: Sequence[Task]) -> Generator[Outcome]:
    """A helper's parts lie in a temporary file, and last only until the next outcome is asked for."""
    todo, begun = deque(tasks), deque[Outcome | Future[str | InputError]]()
    with writing(tempfile.gettempdir()):
        temporary = tempfile.TemporaryDirectory(prefix="mono3d-")
    with temporary as folder, pool(helpers) as processes, dead_worker_named():
        while todo or begun:
            futures = [own for own in begun if isinstance(own, Future)]
            # Fewer towards the end, so that all processes finish together.
            share = min(_TASKS_FOR_A_HELPER * helpers, max(len(todo), helpers))
            if todo and sum(not future.done() for future in futures) < share:
                begun.append(processes.submit(_spooled_outcome, todo.popleft(), folder))
                continue
            is_waiting = isinstance(begun[0], Future) and not begun[0].done()
            if is_waiting and todo and len(begun) - len(futures) < _MOST_WAITING:
                begun.append(outcome_of(todo.popleft()))
                continue
            first = begun.popleft()
            outcome = first.result() if isinstance(first, Future) else first
            if isinstance(outcome, str):
                yield spooled(outcome)
                os.unlink(outcome)
            else:
                yield outcome


def _spooled_outcome(task: Task, folder: str) -> str | InputError:
    """A pipe would take several times as long as a file."""
    if isinstance(outcome := outcome_of(task), InputError):
        return outcome
    spool(outcome, path := os.path.join(folder, str(task.index)))
    return path
