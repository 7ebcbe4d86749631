"""The hooks that every pytest process has. What is slow to import loads with the first suite."""

import os
import shutil
import tempfile
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from .options import Options
from .roster import Roster
from .suite_files import holds_only_frames, suite_files_in
lazy from .closing import Closing
lazy from .worker import Worker


class Run:
    """What a pytest process knows of the run. Without xdist, it is both controller and worker."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._options = config, Options.of(config)
        self._is_controller = not hasattr(config, "workerinput")
        #: Made by the first process that meets a suite, so its absence means an unrelated run.
        self._folder: str = getattr(config, "workerinput", {}).get("mono3d_folder") or _new_name()
        self._roster = Roster()
        self._reports: list[pytest.TestReport] = []
        self._collection_errors: list[str] = []
        self._internal_error = False
        self._closing: Closing | None = None
        config.pluginmanager.register(self._roster, "mono3d-roster")

    @cached_property
    def worker(self) -> Worker:
        worker = Worker(self._config, self._options, self._folder, self._roster)
        self._config.pluginmanager.register(worker, "mono3d-worker")
        return worker

    @cached_property
    def _configs_to_collect(self) -> set[str]:
        """Needed early, because pytest may come to a suite's data before it comes to the suite."""
        found = suite_files_in(self._config, whole_project=False)
        return {path for paths in found.values() for path in paths}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest would spend half a minute asking every plugin about 200,000 frame files."""
        if holds_only_frames(collection_path) and self._configs_to_collect:
            return self.worker.is_suite_data(collection_path, self._configs_to_collect) or None
        return None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["mono3d_folder"] = self._folder

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._collection_errors.append(report.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # A crash or a failed teardown carries no record of ours.
        if self._is_controller and (hasattr(report, "mono3d") or not report.passed):
            self._reports.append(report)

    def pytest_internalerror(self) -> None:
        self._internal_error = True

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        """Closes after the other plugins, which may still fail the run, and before the terminal."""
        options = self._options
        asked = options.replaces_results or options.update_baseline or options.output_dir
        concerned = asked or os.path.isdir(self._folder) or self._has_records()
        if self._is_controller and concerned and not self._config.option.collectonly:
            self._closing = Closing(
                session, options, self._folder, self._reports, lambda path: self.worker.suite(path)
            )
            self._closing.add_junit_properties()
        yield
        if self._closing:
            self._closing.finish(self._collection_errors, self._internal_error)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        """After pytest's list of failures, which would push the verdict off the screen."""
        yield
        if self._closing:
            self._closing.summarise(terminalreporter)

    def pytest_unconfigure(self) -> None:
        if self._is_controller:
            shutil.rmtree(self._folder, ignore_errors=True)

    def _has_records(self) -> bool:
        return any(hasattr(report, "mono3d") for report in self._reports)


def _new_name() -> str:
    return os.path.join(tempfile.gettempdir(), f"mono3d-{os.urandom(12).hex()}")
