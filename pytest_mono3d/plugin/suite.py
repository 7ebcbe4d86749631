"""A config under pytest: its model, its baseline and its judge, each made once in a process."""

import os
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import xxhash

from ..api.cases import CaseReader
from ..api.comparison import Comparison, comparison_of
from ..api.evaluation import result_of
from ..api.loading import live_baseline
from ..api.result import CaseResult, Result
from ..api.sources import Model
from ..catalogue import Metric
from ..config.settings import Config
from ..core.table import MatchTable
from ..errors import InputError, Mono3DError
from ..figures.measure import Figures
from ..figures.slices import Slice
from ..formats.layout import Case, find_dataset
from ..gates.command import command_for
from ..gates.judge import Judge
from ..reports.evaluation import finding_lines
from ..store.baselines import baseline_path
from ..store.run_folder import CaseSlots
from ..store.tables import read_table
from .options import Options

T = TypeVar("T")


class Once(Generic[T]):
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


def evaluation_key(config: Config) -> str:
    return xxhash.xxh3_128_hexdigest(msgspec.json.encode(config.evaluation))


class SharedEvaluation:
    """An evaluation whose cases all of the run's workers compute together."""

    def __init__(self, config: Config, run_folder: str, cache_dir: str | None) -> None:
        self.config = config
        self._reader = CaseReader(config.evaluation, cache_dir)
        self._slots = CaseSlots(run_folder, evaluation_key(config), config.evaluation)
        self.dataset = Once(partial(find_dataset, config))
        self.result = Once(self._gathered)

    @cached_property
    def cases(self) -> dict[str, Case]:
        return {case.name: case for case in self.dataset()}

    def check_case(self, name: str) -> None:
        self._ensure(name, wait=True)
        self._slots.raise_faults(name)

    def case_result(self, name: str) -> CaseResult:
        self._ensure(name, wait=True)
        return CaseResult(self.config, Figures(self._slots.table(name)))

    def _ensure(self, name: str, wait: bool) -> None:
        self._slots.ensure(name, partial(self._reader.table, self.cases[name]), wait)

    def _gathered(self) -> Result:
        def part(name: str) -> MatchTable | InputError:
            self._ensure(name, wait=True)
            try:
                return self._slots.table(name)
            except InputError as error:
                return error

        # First what nobody holds, from the far end, where case items have not yet reached.
        for name in reversed(self.cases):
            self._ensure(name, wait=False)
        return result_of(self.config, self.dataset(), map(part, self.cases))


class Suite:
    def __init__(
        self, config: Config, options: Options, shared: Callable[[Config], SharedEvaluation]
    ) -> None:
        self.config, self._options = config, options
        self.model = shared(config)
        labels = {k: v for k, v in options.overrides.items() if k == "dataset.gt_path"}
        self.live = Once(lambda: (old := live_baseline(config, labels)) and shared(old))
        self.result = Once(self._result)
        self.comparison = Once(self._compared)
        self.judge = Once(self._judge)

    @property
    def model_name(self) -> str:
        return self._options.label or os.path.basename(self.config.dataset.det_path or "")

    @property
    def stored_baseline(self) -> Path | None:
        name = self.config.baseline and self.config.baseline.name
        return baseline_path(self._options.baselines, name, self.config.stem) if name else None

    @property
    def is_updating(self) -> bool:
        return self._options.update_baseline and self.stored_baseline is not None

    def case_names(self) -> list[str]:
        """No names if the dataset cannot be listed; using the suite then raises why."""
        try:
            return list(self.model.cases)
        except Mono3DError:
            return []

    def check_case(self, name: str) -> None:
        self.model.check_case(name)
        if (live := self.live()) and name in live.cases:
            live.check_case(name)

    def check_datasets(self) -> None:
        self.model.dataset()
        if live := self.live():
            live.dataset()

    def notes(self, suite_file: Path) -> list[str]:
        """What a reader of a green run should know, as far as this process has found out."""
        notes = []
        if result := self.model.result.value_if_made():
            notes += finding_lines(result.figures.findings)
        if comparison := self.comparison.value_if_made():
            notes += comparison.pairing.caveats
        if self.config.gates and suite_file.suffix == ".py":
            notes.append(
                "its gates are run only where it is an *.eval.yaml suite, not by Python tests"
            )
        return [f"{os.path.basename(self.config.source or '')}: {note}" for note in notes]

    def _result(self) -> Result:
        """Fails as the case items would, so that deselecting them changes no verdict."""
        figures = self.model.result().figures
        if live := self.live():
            live.result()
        return Result(self.config, figures)

    def _baseline(self) -> Model:
        if live := self.live():
            name = live.config.stem if live.config.source != self.config.source else ""
            return Model(
                name or os.path.basename(live.config.dataset.det_path or ""), live.result().table
            )
        path = self.stored_baseline
        if path is None:
            raise self.config.error(
                "baseline",
                "not set, and this gate compares with one; add `baseline: {name: release}`",
            )
        if not path.exists():
            raise InputError(
                f"no baseline at {path}. Record one from the released model's results with "
                "`pytest --mono3d-update-baseline`. If you have one, pytest took the wrong folder for "
                "its rootdir: put an empty pytest.ini beside baselines/"
            )
        return Model(path.parent.name, read_table(path))

    def _compared(self) -> Comparison:
        result = self.result()
        return comparison_of(self._baseline(), Model(self.model_name, result.table, result))

    def _judge(self) -> Judge:
        figures = self.result().figures
        return Judge(
            figures,
            lambda: self.comparison().pairing,
            self._options.strict,
            self.is_updating,
            partial(self.command, figures),
        )

    def command(self, figures: Figures, metric: Metric, where: Slice, compared: bool) -> str | None:
        stated, options = self.config.baseline, self._options
        baseline = self.stored_baseline or (stated.config or stated.det_path if stated else None)
        paths = {
            "config": self.config.source,
            "det-path": options.det_path,
            "gt-path": options.gt_path,
        }
        return command_for(metric, where, figures, paths, baseline if compared else None)
