"""The run's options and folders."""

import os
import re
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pytest

from ..wording import listing

_FOR_ONE_SUITE = re.compile(r"(.+?\.ya?ml)=(.*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class NamedResults:
    """`--mono3d-det-path=NAME=DIR`."""

    name: str
    #: Where NAME leads from the working directory.
    path: str
    det_path: str

    def is_for(self, config_path: str) -> bool:
        """NAME is the config's path, or the end of it."""
        ending = Path(self.name).parts
        same_file = os.path.realpath(config_path) == os.path.realpath(self.path)
        return same_file or Path(config_path).parts[-len(ending) :] == ending


@dataclass(frozen=True)
class Options:
    #: For every suite that `named_results` does not name.
    det_path: str | None
    named_results: tuple[NamedResults, ...]
    label: str | None
    gt_path: str | None
    output_dir: Path | None
    update_baseline: bool
    keep_baselines: bool
    strict: bool
    cache_dir: str | None
    root: Path
    baselines: Path
    is_verbose: bool

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        def path(option: str) -> str | None:
            stated = config.getoption(f"mono3d_{option}")
            return None if stated is None else _absolute(config, option, stated)

        output = path("output_dir")
        cache = path("cache_dir") or str(config.rootpath / ".mono3d_cache")
        return cls(
            *_results_of(config),
            config.getoption("mono3d_label") or None,
            path("gt_path"),
            Path(output) if output else None,
            config.getoption("mono3d_update_baseline"),
            config.getoption("mono3d_keep_baselines"),
            config.getoption("mono3d_strict"),
            None if config.getoption("mono3d_no_cache") else cache,
            config.rootpath,
            config.rootpath / os.path.expanduser(config.getini("mono3d_baselines_dir")),
            config.getoption("verbose", 0) > 0,
        )

    @property
    def replaces_results(self) -> bool:
        return bool(self.det_path or self.named_results)

    def for_config(self, config_path: str) -> Self:
        """These options with the results that are meant for that config as `det_path`."""
        named = (n.det_path for n in self.named_results if n.is_for(config_path))
        return replace(self, det_path=next(named, self.det_path))

    def naming_problem(self, config_paths: Iterable[str]) -> str | None:
        """What is wrong with `named_results`, given the configs of the suites that run."""
        paths = sorted(set(config_paths))
        for named in self.named_results:
            if not any(map(named.is_for, paths)):
                return (
                    f"--mono3d-det-path names {named.name!r}, but no suite in this run has that "
                    f"file as its config. The run has {listing(map(os.path.relpath, paths))}"
                )
        for path in paths:
            if len({n.det_path for n in self.named_results if n.is_for(path)}) > 1:
                return f"--mono3d-det-path gives two folders for {os.path.relpath(path)}; keep one"
        return None

    @property
    def overrides(self) -> dict[str, str]:
        paths = {"dataset.det_path": self.det_path, "dataset.gt_path": self.gt_path}
        return {key: path for key, path in paths.items() if path}

    def suite_name(self, suite_file: Path) -> Path:
        """The file under rootdir, without its ending."""
        inside = suite_file.is_relative_to(self.root)
        return (suite_file.relative_to(self.root) if inside else Path(suite_file.name)).with_suffix(
            ""
        )

    def snapshot_folder(self, suite_file: Path) -> Path:
        return self.baselines / "reports" / self.suite_name(suite_file)


def output_dir_of(config: pytest.Config, stated: Namespace) -> Path | None:
    """This works before pytest has parsed all of its options."""
    folder = getattr(stated, "mono3d_output_dir", None)
    return Path(_absolute(config, "output_dir", folder)) if folder else None


def _results_of(config: pytest.Config) -> tuple[str | None, tuple[NamedResults, ...]]:
    plain, named = set(), []
    for stated in config.getoption("mono3d_det_path") or ():
        whole, parts = _absolute(config, "det_path", stated), _FOR_ONE_SUITE.fullmatch(stated)
        if parts and not os.path.isdir(whole):
            paths = (_absolute(config, "det_path", part) for part in parts.groups())
            named.append(NamedResults(parts[1], *paths))
        else:
            plain.add(whole)
    if len(plain) > 1:
        raise pytest.UsageError(
            "--mono3d-det-path gives several folders. Say which suite each one is for, "
            "as in --mono3d-det-path=roi0.eval.yaml=DIR"
        )
    return next(iter(plain), None), tuple(named)


def _absolute(config: pytest.Config, option: str, stated: str) -> str:
    """An unset variable in a CI script must not turn into the suite's own, passing model."""
    if not stated:
        raise pytest.UsageError(f"--mono3d-{option.replace('_', '-')}: the path is empty")
    return str(config.invocation_params.dir / os.path.expanduser(stated))
