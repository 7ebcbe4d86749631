"""The pytest plugin's entry point.

Every pytest run on the machine imports this, so it only registers hooks and fixtures. The rest
loads when the first suite turns up.
"""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Generator
    from pathlib import Path

    from syrupy.assertion import SnapshotAssertion

    from ..api.comparison import Comparison
    from ..api.result import CaseResult, Result
    from ..config.settings import Config
    from ..formats.layout import Dataset
    from .worker import Worker

_FRAME_FOLDERS = ("labels", "labels_json", "txt_results", "json_results", "label_2", "images")
_FRAME_ENDINGS = (".txt", ".json", ".jpg", ".png")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("mono3d", "monocular 3D detector evaluation").addoption
    folders = {
        "det-path": "evaluate these results instead of the suites' own",
        "gt-path": "use these labels instead of the suites' own",
        "output-dir": "write all reports here, a folder per suite",
        "cache-dir": "for parsed labels (default: .mono3d_cache)",
    }
    switches = {
        "no-cache": "neither read nor write parsed labels",
        "update-baseline": "store this model if nothing fails",
        "keep-baselines": "when updating, only add new baselines",
        "strict": "fail the gates that are inconclusive",
    }
    for name, summary in folders.items():
        add(f"--mono3d-{name}", metavar="DIR", type=_stated_path, help=summary)
    for name, summary in switches.items():
        add(f"--mono3d-{name}", action="store_true", help=summary)
    parser.addini(
        "mono3d_baselines_dir", "baselines and snapshots, under rootdir", default="baselines"
    )


def _stated_path(text: str) -> str:
    """An unset variable in a CI script must not turn into the suite's own, passing model."""
    if not text:
        raise argparse.ArgumentTypeError("the path is empty")
    return text


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "mono3d(config): evaluate the model of this config, relative to the test file"
    )
    config.pluginmanager.register(Run(config), "mono3d-run")
    # pytest would rewrite the asserts of all our modules, which have none to explain. Where it
    # cannot keep the result, as in most containers, that costs each worker a third of a second.
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("pytest_mono3d")


class Run:
    """What a pytest process knows of the run. Without xdist, it is both controller and worker."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.is_controller = not hasattr(config, "workerinput")
        #: Made by the first process that meets a suite, so its absence means an unrelated run.
        self.folder: str = getattr(config, "workerinput", {}).get("mono3d_folder") or _new_name()
        self.records: list[pytest.TestReport] = []
        self.internal_error = False
        self._worker: Worker | None = None
        self._closing: Any = None

    @property
    def worker(self) -> Worker:
        if self._worker is None:
            from .worker import Worker

            self._worker = Worker(self.config, self.folder)
            self.config.pluginmanager.register(self._worker, "mono3d-worker")
        return self._worker

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["mono3d_folder"] = self.folder

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.is_controller and hasattr(report, "mono3d"):
            self.records.append(report)

    def pytest_internalerror(self) -> None:
        self.internal_error = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = self.config.option
        asked = option.mono3d_det_path or option.mono3d_update_baseline
        if self.is_controller and (asked or self.records or os.path.isdir(self.folder)):
            from .closing import Closing

            self._closing = Closing(self, session)
            self._closing.finish()

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._closing:
            self._closing.summarise(terminalreporter)

    def pytest_unconfigure(self) -> None:
        if self.is_controller and os.path.isdir(self.folder):
            import shutil

            shutil.rmtree(self.folder, ignore_errors=True)


def _new_name() -> str:
    import tempfile

    return os.path.join(tempfile.gettempdir(), f"mono3d-{os.urandom(12).hex()}")


def _worker(config: pytest.Config) -> Worker:
    run: Any = config.pluginmanager.get_plugin("mono3d-run")
    worker: Worker = run.worker
    return worker


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """pytest would spend half a minute asking every plugin about 200,000 frame files."""
    if collection_path.name not in _FRAME_FOLDERS or not collection_path.is_dir():
        return None
    names = os.listdir(collection_path) if os.access(collection_path, os.R_OK) else ["?"]
    only_frames = all(n.endswith(_FRAME_ENDINGS) and not n.startswith("test") for n in names)
    return only_frames or None


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith((".eval.yaml", ".eval.yml")):
        return None
    from .items import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path, worker=_worker(parent.config))


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    made = yield
    if isinstance(made, list) and any(item.get_closest_marker("mono3d") for item in made):
        from .items import with_case_items

        return with_case_items(collector, made, _worker(collector.config))
    return made


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "mono3d_case" in metafunc.fixturenames:
        from .items import parametrize_cases

        parametrize_cases(metafunc, _worker(metafunc.config))


@pytest.fixture
def mono3d_config(request: pytest.FixtureRequest) -> Config:
    """The config that the `mono3d` marker names, with the command line's paths applied."""
    return _worker(request.config).suite_of(request.node).config


@pytest.fixture
def mono3d_dataset(request: pytest.FixtureRequest) -> Dataset:
    """The cases, in name order."""
    return _worker(request.config).suite_of(request.node).model.dataset()


@pytest.fixture
def mono3d_result(request: pytest.FixtureRequest) -> Result:
    """The model's result on every case: `.metric()` and `.report`."""
    return _worker(request.config).result_for(request.node)


@pytest.fixture
def mono3d_case(request: pytest.FixtureRequest) -> CaseResult:
    """One case's result. A test that uses this runs once for each case."""
    return _worker(request.config).case_for(request.node, request.param)


@pytest.fixture
def mono3d_comparison(request: pytest.FixtureRequest) -> Comparison:
    """The config's baseline against this model: `.assert_no_regression()` and `.report`."""
    return _worker(request.config).comparison_for(request.node)


@pytest.fixture
def mono3d_snapshot(
    request: pytest.FixtureRequest, snapshot: SnapshotAssertion
) -> SnapshotAssertion:
    """A syrupy snapshot for reports, kept under `baselines/reports/`."""
    return _worker(request.config).snapshot_for(request.node, snapshot)
