import importlib
import os
import pkgutil
import shutil
from dataclasses import dataclass

import pytest
import scipy.special  # noqa: F401
from hypothesis import settings

import pytest_mono3d
from pytest_mono3d.cli import main

from .real_data import FOLDER, unpack
from .synthetic.detector import Detector
from .synthetic.files import write_dataset
from .user_project import UserProject

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# pytester forgets what a run imports, and compiled modules cannot be imported twice.
for module in pkgutil.walk_packages(pytest_mono3d.__path__, "pytest_mono3d."):
    importlib.import_module(module.name)

INHERITED = ("PYTEST_XDIST", "PYTEST_ADDOPTS", "CI", "BUILD_NUMBER", "NO_COLOR", "FORCE_COLOR")
MODELS = {
    "base": Detector(),
    "twin": Detector(),
    "deep": Detector(luck="base", far=30, far_stretch=1.12),
    "blind": Detector(miss_rate=0.55),
}


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Runs leave their cache and output here, and take nothing from the run that they are in."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(INHERITED)]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Ten clips with the results and configs of MODELS. Shared, so not to be changed."""
    return write_dataset(tmp_path_factory.mktemp("clips"), 10, 4, 24, MODELS)


@pytest.fixture
def own_clips(clips, tmp_path):
    """A copy of `clips` in the working directory."""
    return shutil.copytree(clips, tmp_path, dirs_exist_ok=True)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def mono3d(capsys):
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        try:
            actual = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            actual = stop.code
        outcome = Outcome(actual, *capsys.readouterr())
        assert actual == code, outcome.out + outcome.err
        return outcome

    return run


def _real(name, tmp_path_factory):
    return unpack(name, tmp_path_factory.mktemp("real")) or pytest.skip(
        f"the real data is absent: no {name}.tar.xz in {FOLDER} (set MONO3D_REAL_DATA)"
    )


@pytest.fixture(scope="session")
def real_native(tmp_path_factory):
    return _real("native", tmp_path_factory)


@pytest.fixture(scope="session")
def real_kitti(tmp_path_factory):
    return _real("kitti", tmp_path_factory)


@pytest.fixture(scope="session")
def real_answers(tmp_path_factory):
    return _real("answers", tmp_path_factory)


@pytest.fixture(scope="session")
def real_nuscenes(tmp_path_factory):
    return _real("nuscenes", tmp_path_factory)


@pytest.fixture(scope="session")
def real_clips(tmp_path_factory):
    return _real("clips", tmp_path_factory)


@pytest.fixture
def project(pytester, clips):
    """A user's project, with a copy of `clips`."""
    shutil.copytree(clips, pytester.path, dirs_exist_ok=True)
    return UserProject(pytester)
