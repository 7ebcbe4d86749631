"""The hooks and fixtures of a process that collects and runs suites."""

import os
from collections.abc import Generator, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import pytest
lazy from syrupy.assertion import SnapshotAssertion

from ..api.comparison import Comparison
from ..api.result import CaseResult, Result
from ..config.settings import Config, SnapshotSettings
from ..engine.loading import load_config
from ..errors import ConfigError, GateFailure, Mono3DError
from ..gates.verdict import UPDATING
from ..store.atomic import writing
from ..store.run_folder import is_first_to_tell
from ..wording import listing
from .items import DATASET_ITEM, Step, is_gate
from .notes import annotate, begin_attempt, notes_of, sendable
from .options import Options
from .roster import Roster
from .shared_evaluation import SharedEvaluation, evaluation_key
from .suite import Suite
from .suite_records import USAGE_ERROR_FILE, Listed, write_roster
from .waivers import OTHER_INPUTS, WaivedComparison, WaivedSnapshot
lazy from .snapshot import Snapshots


class Worker:
    def __init__(
        self, config: pytest.Config, options: Options, run_folder: str, roster: Roster
    ) -> None:
        self._config, self._options = config, options
        self._run_folder, self._roster = run_folder, roster
        self._unloadable: set[str] = set()
        self._suites: dict[str, Suite] = {}
        self._evaluations: dict[str, SharedEvaluation] = {}
        self._running: pytest.Item | None = None
        with writing(run_folder):
            os.makedirs(run_folder, mode=0o700, exist_ok=True)

    def suite(self, config_path: str) -> Suite:
        if config_path not in self._suites:
            options = self._options.for_config(config_path)
            config = load_config(config_path, options.overrides)
            self._suites[config_path] = Suite(config, options, self._shared)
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

    def is_suite_data(self, frame_folder: Path, config_paths: Iterable[str]) -> bool:
        """Whether the folder is a suite's own, or holds any model's frames of one of its cases."""
        for path in set(config_paths) - self._unloadable:
            try:
                self.suite(path)
            except Mono3DError:
                self._unloadable.add(path)  # If it is a suite's, collecting that will say why.
        for dataset in (suite.config.dataset for suite in self._suites.values()):
            case = frame_folder.parent.parts[-dataset.path_depth :]
            root = dataset.gt_path if dataset.has_labels else dataset.det_path
            if root and os.path.isdir(os.path.join(root, *case)):
                return True
            if os.path.realpath(frame_folder) in (dataset.gt_path, dataset.det_path):
                return True
        return False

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

    def snapshot_for(self, item: pytest.Item, base: SnapshotAssertion) -> SnapshotAssertion:
        config = self.suite_of(item).config
        if self._options.for_config(config.source or "").overrides:
            notes_of(item).waived = OTHER_INPUTS
            return cast("SnapshotAssertion", WaivedSnapshot())
        stated = config.snapshot
        settings = stated if isinstance(stated, SnapshotSettings) else SnapshotSettings()
        snapshots = notes_of(item).snapshots = Snapshots(base, settings.tolerance)
        return snapshots.assertion

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> Generator[None]:
        yield
        suites = {item: self.suite_of(item) for item in items if item.get_closest_marker("mono3d")}
        # After a collection error, a suite that is named may only be missing because of it.
        if not session.testsfailed and (problem := self._det_path_problem(set(suites.values()))):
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

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        roster = {}
        for item in self._roster.items():
            with suppress(Mono3DError):
                config = self.suite_of(item).config.source or ""
                roster[item.nodeid] = Listed(str(item.path), config, is_gate(item))
        try:
            write_roster(self._run_folder, roster)
        except Mono3DError as error:
            pytest.exit(str(error), pytest.ExitCode.TESTS_FAILED)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self._running = item
        begin_attempt(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> list[str] | None:
        if not self._running:
            return None
        notes = notes_of(self._running)
        notes.compared(op, left, right)
        snapshot = notes.snapshots and notes.snapshots.assertion
        if op == "==" and snapshot is not None and (left is snapshot or right is snapshot):
            # In place of a diff of a thousand lines. The figures that moved are listed below it.
            return ["report == snapshot"]
        return None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        in_a_suite = item.get_closest_marker("mono3d")
        if (
            in_a_suite
            and call.when != "teardown"
            and call.excinfo
            and call.excinfo.errisinstance((Mono3DError, GateFailure))
        ):
            # Only our message is shown, and pytest takes up to 80 ms to render a traceback.
            call.excinfo.traceback = call.excinfo.traceback[:0]
        report = yield
        if in_a_suite:
            if call.when == "call" or (call.when == "setup" and not report.passed):
                first = partial(is_first_to_tell, self._run_folder)
                annotate(item, call, report, self.suite_of(item), first)
            report.user_properties = sendable(report.user_properties)
        elif report.failed and call.excinfo and isinstance(call.excinfo.value, Mono3DError):
            report.longrepr = str(call.excinfo.value) if call.when == "setup" else report.longrepr
        return report

    def _shared(self, config: Config) -> SharedEvaluation:
        if (key := evaluation_key(config.settings)) not in self._evaluations:
            self._evaluations[key] = SharedEvaluation(
                config, self._run_folder, self._options.cache_dir
            )
        return self._evaluations[key]

    def _det_path_problem(self, suites: set[Suite]) -> str | None:
        if problem := self._options.naming_problem(s.config.source or "" for s in suites):
            return problem
        replaced: dict[str | None, set[str]] = {}
        for config in (suite.config for suite in suites):
            if path := config.replaced_paths.get("dataset.det_path"):
                replaced.setdefault(config.dataset.det_path, set()).add(path)
        if not (stated := next((paths for paths in replaced.values() if len(paths) > 1), None)):
            return None
        return (
            f"--mono3d-det-path would replace different results ({listing(sorted(stated))}), "
            "which are for different models or crops. Give each suite its own results, as in "
            "--mono3d-det-path=roi0.eval.yaml=DIR, or select the suites that use one of them"
        )
