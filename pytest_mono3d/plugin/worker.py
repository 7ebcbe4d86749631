"""The hooks and fixtures of a process that collects and runs suites."""

import gc
import os
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pytest

from ..api.comparison import Comparison
from ..api.loading import load_config
from ..api.result import CaseResult, Result
from ..config.settings import Config, SnapshotSettings
from ..errors import ConfigError, Mono3DError
from ..gates.verdict import UPDATING
from ..store.atomic import writing
from ..wording import listing
from .closing import USAGE_ERROR_FILE
from .items import DATASET_ITEM, Step
from .notes import annotate, notes_of
from .options import Options
from .suite import SharedEvaluation, Suite, evaluation_key
from .waivers import OTHER_INPUTS, WaivedComparison, WaivedSnapshot

if TYPE_CHECKING:
    from syrupy.assertion import SnapshotAssertion


class Worker:
    def __init__(self, config: pytest.Config, run_folder: str) -> None:
        self._config, self._run_folder = config, run_folder
        self._options = Options.of(config)
        self._suites: dict[str, Suite] = {}
        self._evaluations: dict[str, SharedEvaluation] = {}
        self._running: pytest.Item | None = None
        if hasattr(config, "workerinput"):
            gc.freeze()  # What is imported lasts as long as an xdist worker, which pytest collects hard.
        with writing(run_folder):
            os.makedirs(run_folder, mode=0o700, exist_ok=True)

    def suite(self, config_path: str) -> Suite:
        if config_path not in self._suites:
            config = load_config(config_path, self._options.overrides)
            self._suites[config_path] = Suite(config, self._options, self._shared)
        return self._suites[config_path]

    def suite_of(self, node: Any) -> Suite:
        marker = node.get_closest_marker("mono3d")
        stated = [*marker.args, *marker.kwargs.values()] if marker else []
        if len(stated) != 1 or not isinstance(stated[0], str | os.PathLike):
            raise ConfigError(
                f'{node.nodeid} needs its config\'s path: @pytest.mark.mono3d("configs/roi0.yaml")'
            )
        folder = os.path.dirname(node.path)
        return self.suite(os.path.abspath(os.path.join(folder, os.path.expanduser(stated[0]))))

    def result_for(self, item: pytest.Item) -> Result:
        return self.suite_of(item).result().observed_by(notes_of(item).read)

    def case_for(self, item: pytest.Item, name: str) -> CaseResult:
        return self.suite_of(item).model.case_result(name).observed_by(notes_of(item).read)

    def comparison_for(self, item: pytest.Item) -> Comparison:
        suite = self.suite_of(item)
        if suite.is_updating:
            suite.result()
            notes_of(item).waived = UPDATING
            return cast(Comparison, WaivedComparison())
        return suite.comparison().observed_by(notes_of(item).verdicts.append, suite.judge())

    def snapshot_for(self, item: pytest.Item, base: "SnapshotAssertion") -> "SnapshotAssertion":
        from .snapshot import Snapshots

        if self._options.overrides:
            notes_of(item).waived = OTHER_INPUTS
            return cast("SnapshotAssertion", WaivedSnapshot())
        stated = self.suite_of(item).config.snapshot
        settings = stated if isinstance(stated, SnapshotSettings) else SnapshotSettings()
        snapshots = notes_of(item).snapshots = Snapshots(base, settings.tolerance)
        return snapshots.assertion

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        yield
        suites = {item: self.suite_of(item) for item in items if item.get_closest_marker("mono3d")}
        if problem := self._det_path_problem(set(suites.values())):
            if not hasattr(self._config, "workerinput"):
                raise pytest.UsageError(problem)
            # Raised on an xdist worker, it would only look like a crash.
            Path(self._run_folder, USAGE_ERROR_FILE).write_text(problem, encoding="utf-8")
            items.clear()
        # A missing dataset is one failure; if -k leaves that item out, the others fail in its place.
        broken = {
            (item.path, suite): item
            for item, suite in suites.items()
            if isinstance(item, Step) and item.name.startswith(DATASET_ITEM)
        }
        if broken:
            items[:] = [
                i for i in items if i not in suites or broken.get((i.path, suites[i]), i) is i
            ]

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._running = item

    @pytest.hookimpl(tryfirst=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        if self._running:
            notes_of(self._running).compared(op, left, right)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if item.get_closest_marker("mono3d"):
            if call.when == "call" or (call.when == "setup" and not report.passed):
                annotate(item, call, report, self.suite_of(item))
            # xdist cannot send a NumPy scalar, and loses the worker's later reports over it.
            report.user_properties = [
                (key, _builtin(value)) for key, value in report.user_properties
            ]
        elif report.failed and call.excinfo and isinstance(call.excinfo.value, Mono3DError):
            report.longrepr = str(call.excinfo.value) if call.when == "setup" else report.longrepr
        return report

    def _shared(self, config: Config) -> SharedEvaluation:
        if (key := evaluation_key(config)) not in self._evaluations:
            self._evaluations[key] = SharedEvaluation(
                config, self._run_folder, self._options.cache_dir
            )
        return self._evaluations[key]

    def _det_path_problem(self, suites: set[Suite]) -> str | None:
        stated = {
            path
            for suite in suites
            if (path := suite.config.replaced_paths.get("dataset.det_path"))
        }
        if len(stated) < 2:
            return None
        return (
            f"--mono3d-det-path would replace different results ({listing(sorted(stated))}), "
            "which are for different models or crops; select the suites that use one of them"
        )


def _builtin(value: object) -> object:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value
