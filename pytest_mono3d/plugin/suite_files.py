"""Find suites and frame folders on disk, without collecting or importing anything."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

from ..readers import FRAME_FOLDERS

_FRAME_ENDINGS = (".txt", ".json", ".jpg", ".png")
_QUOTED_CONFIG = re.compile(r"""["']([^"'\n]+\.ya?ml)["']""")


def is_yaml_suite(name: str) -> bool:
    return name.lower().endswith((".eval.yaml", ".eval.yml"))


def is_suite_file(path: Path) -> bool:
    return is_yaml_suite(path.name) or "mark.mono3d" in _python_source(path)


def holds_only_frames(folder: Path) -> bool:
    if folder.name not in FRAME_FOLDERS or not folder.is_dir() or not os.access(folder, os.R_OK):
        return False
    return all(n.endswith(_FRAME_ENDINGS) and not n.startswith("test") for n in os.listdir(folder))


def suite_files_in(config: pytest.Config, whole_project: bool) -> dict[Path, list[str]]:
    """Each suite under the run's arguments, or also under rootdir, with the configs it names."""
    start = config.invocation_params.dir
    places = {Path(os.path.abspath(start / a.partition("::")[0])) for a in config.args}
    if whole_project:
        places.add(config.rootpath)
    files = {file for place in places for file in _candidates(place, config)}
    return {file: _configs_of(file) for file in sorted(files) if is_suite_file(file)}


def _candidates(place: Path, config: pytest.Config) -> Iterator[Path]:
    if os.path.isfile(place):
        yield place
    unvisited = [*config.getini("norecursedirs"), *FRAME_FOLDERS]
    test_files = [os.path.basename(pattern) for pattern in config.getini("python_files")]
    for folder, inner, names in os.walk(place):
        inner[:] = [
            name
            for name in inner
            if not any(fnmatch(name, pattern) for pattern in unvisited)
            and not os.path.exists(f"{folder}/{name}/pyvenv.cfg")
        ]
        for name in names:
            is_test = name.endswith(".py") and any(fnmatch(name, p) for p in test_files)
            if is_test or is_yaml_suite(name):
                yield Path(folder, name)


def _configs_of(suite_file: Path) -> list[str]:
    if is_yaml_suite(suite_file.name):
        return [str(suite_file)]
    named = _QUOTED_CONFIG.findall(_python_source(suite_file))
    paths = (os.path.abspath(suite_file.parent / os.path.expanduser(name)) for name in named)
    return [path for path in paths if os.path.isfile(path)]


def _python_source(path: Path) -> str:
    readable = path.suffix == ".py" and os.access(path, os.R_OK)
    return path.read_text(encoding="utf-8", errors="replace") if readable else ""
