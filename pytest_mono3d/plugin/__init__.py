"""The pytest plugin's entry point.

Every pytest run on the machine imports this, so it only registers hooks and fixtures. The rest
loads when the first suite turns up. pytest reads every name of a plugin's module, so a `lazy`
import would load at once here.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

from .options import output_dir_of
from .run import Run
from .suite_files import is_yaml_suite

if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Generator
    from pathlib import Path

    from syrupy.assertion import SnapshotAssertion

    from ..api.comparison import Comparison
    from ..api.result import CaseResult, Result
    from ..config.settings import Config
    from ..readers.dataset import Dataset
    from .worker import Worker

#: pytest's options that list something and run nothing.
_LISTING_OPTIONS = (
    "help", "version", "markers", "collectonly", "showfixtures", "show_fixtures_per_test", "cacheshow",
)  # fmt: skip


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("mono3d", "monocular 3D detector evaluation").addoption
    folders = {
        "gt-path": "use these labels instead of the suites' own",
        "output-dir": "write summary.md here, and a folder of reports for each suite",
        "cache-dir": "where to keep parsed labels for the next run (default: .mono3d_cache)",
    }
    switches = {
        "no-cache": "do not use or keep parsed labels",
        "update-baseline": "store this model as the new baseline, if no min or max gate fails",
        "keep-baselines": "in an update, fail instead of replacing another model's baseline",
        "strict": "also fail a gate whose regression could be chance (inconclusive)",
    }
    add(
        "--mono3d-det-path",
        action="append",
        metavar="[SUITE=]DIR",
        help="evaluate these results instead of the suites' own. "
        "roi0.eval.yaml=DIR gives them to one suite or config, and can be repeated",
    )
    add("--mono3d-label", metavar="TEXT", help="the model's name in every output")
    for name, summary in folders.items():
        add(f"--mono3d-{name}", metavar="DIR", help=summary)
    for name, summary in switches.items():
        add(f"--mono3d-{name}", action="store_true", help=summary)
    parser.addini(
        "mono3d_baselines_dir",
        "the folder of baselines and snapshots, relative to rootdir",
        default="baselines",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This is before a wrong option or a broken conftest.py can end the run."""
    _hide_earlier_output(early_config, early_config.known_args_namespace)


def _hide_earlier_output(config: pytest.Config, stated: Namespace) -> None:
    root = output_dir_of(config, stated)
    if root and not any(getattr(stated, name, None) for name in _LISTING_OPTIONS):
        from .earlier_output import hide_earlier_output

        hide_earlier_output(config, root)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "mono3d(config): evaluate the model of this config, relative to the test file"
    )
    # A plugin that a conftest.py loads has missed the hook above.
    _hide_earlier_output(config, config.option)
    config.pluginmanager.register(Run(config), "mono3d-run")
    # pytest would rewrite the asserts of all our modules, which have none to explain. Where it
    # cannot keep the result, as in most containers, that costs each worker a third of a second.
    getattr(config.pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("pytest_mono3d")


def _worker(config: pytest.Config) -> Worker:
    run: Any = config.pluginmanager.get_plugin("mono3d-run")
    worker: Worker = run.worker
    return worker


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not is_yaml_suite(file_path.name):
        return None
    from .items import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path, suite_of=_worker(parent.config).suite_of)


@pytest.hookimpl(wrapper=True)
def pytest_pycollect_makeitem(collector: pytest.Collector) -> Generator[None, Any, Any]:
    made = yield
    if isinstance(made, list) and any(item.get_closest_marker("mono3d") for item in made):
        from .items import with_case_items

        return with_case_items(collector, made, _worker(collector.config).suite_of)
    return made


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "mono3d_case" in metafunc.fixturenames:
        from .items import parametrize_cases

        parametrize_cases(metafunc, _worker(metafunc.config).suite_of)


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
