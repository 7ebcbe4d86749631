"""An evaluation whose cases all of a run's workers compute together."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import msgspec
import numpy as np
import xxhash

from ..analysis.figures import Figures
from ..api.evaluation import checked_result
from ..api.result import CaseResult, Result
from ..config.settings import Config
from ..data.part import Part
from ..data.table import MatchTable
from ..engine.batches import Task, plan_tasks
from ..engine.rematch import Rematcher
from ..engine.running import joined_table
from ..errors import InputError, Mono3DError
from ..readers.dataset import find_dataset
from ..store.run_folder import Computed, TaskSlots


class Once[T]:
    """Remembers a call's value or its error, so that fifty gates do not each retry a bad input."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._outcome: list[T] | Mono3DError = []

    def __call__(self) -> T:
        if isinstance(self._outcome, list) and not self._outcome:
            try:
                self._outcome = [self._make()]
            except Mono3DError as error:
                self._outcome = error
        if isinstance(self._outcome, Mono3DError):
            raise self._outcome.with_traceback(None)
        return self._outcome[0]

    def value_if_made(self) -> T | None:
        return self._outcome[0] if isinstance(self._outcome, list) and self._outcome else None


def evaluation_key(*deciding: object) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(deciding))


class SharedEvaluation:
    def __init__(self, config: Config, run_folder: str, cache_dir: str | None) -> None:
        self.config, self._run_folder, self._cache_dir = config, run_folder, cache_dir
        self.dataset = Once(partial(find_dataset, config, cache_dir))
        self.result = Once(self._gathered)
        self._in_memory: dict[int, MatchTable] = {}

    @cached_property
    def tasks(self) -> list[Task]:
        return plan_tasks(self.dataset(), self.config.settings, self._cache_dir)

    @cached_property
    def task_of(self) -> dict[str, int]:
        return {case.name: task.index for task in self.tasks for case in task.cases}

    def check_cases(self, names: Sequence[str]) -> None:
        faults = {
            n: e for i in {self.task_of[n] for n in names} for n, e in self._slots.faults(i).items()
        }
        if errors := [faults[name] for name in names if name in faults]:
            if any(error.unknown_classes for error in errors):
                self.result()  # Raises with each unknown class once, and its count over all cases.
            raise InputError.merged(errors)

    def case_result(self, name: str) -> CaseResult:
        self.check_cases([name])
        index, settings = self.task_of[name], self.config.settings
        if self._slots.faults(index):
            task = self.tasks[index]
            case = next(case for case in task.cases if case.name == name)
            return CaseResult(
                self.config, Figures(MatchTable(settings, [task.part([task.dataset.frames(case)])]))
            )
        if index not in self._in_memory:
            self._in_memory = {
                index: MatchTable(settings, [p.loaded() for p in _raised(self._slots, index)])
            }
        table = self._in_memory[index]
        return CaseResult(
            self.config, Figures(table.take_cases(np.array([table.case_index[name]])))
        )

    def rematching(self, rematcher: Rematcher, baseline: str) -> TaskSlots:
        """The parts of a baseline, matched again on these cases."""
        return self._new_slots(
            lambda index: list(map(rematcher.part, _raised(self._slots, index))), baseline
        )

    def every_part(self, slots: TaskSlots) -> list[Part]:
        return [part for task in self.tasks for part in _raised(slots, task.index)]

    @cached_property
    def _slots(self) -> TaskSlots:
        return self._new_slots(self._computed, "")

    def _new_slots(self, compute: Callable[[int], Computed], baseline: str) -> TaskSlots:
        cases = [[case.name for case in task.cases] for task in self.tasks]
        return TaskSlots(
            self._run_folder, evaluation_key(self.config.settings, cases, baseline), cases, compute
        )

    def _computed(self, index: int) -> Computed:
        task = self.tasks[index]
        try:
            return list(task.parts())
        except InputError as error:
            by_case = task.faults_by_case() if len(task.cases) > 1 else {}
            return by_case or {case.name: error for case in task.cases}

    def _gathered(self) -> Result:
        outcomes = (self._slots.outcome(task.index) for task in self.tasks)
        return checked_result(
            self.config, self.dataset(), joined_table(self.config, self.dataset(), outcomes)
        )


def _raised(slots: TaskSlots, index: int) -> list[Part]:
    if isinstance(outcome := slots.outcome(index), InputError):
        raise outcome
    return outcome
