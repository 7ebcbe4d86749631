"""The run's options and folders."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pytest


@dataclass(frozen=True)
class Options:
    det_path: str | None
    gt_path: str | None
    output_dir: Path | None
    update_baseline: bool
    keep_baselines: bool
    strict: bool
    cache_dir: str | None
    root: Path
    baselines: Path

    @classmethod
    def of(cls, config: pytest.Config) -> Self:
        def path(option: str) -> str | None:
            stated = config.getoption(f"mono3d_{option}")
            return stated and str(config.invocation_params.dir / os.path.expanduser(stated))

        output = path("output_dir")
        cache = path("cache_dir") or str(config.rootpath / ".mono3d_cache")
        return cls(
            path("det_path"),
            path("gt_path"),
            Path(output) if output else None,
            config.getoption("mono3d_update_baseline"),
            config.getoption("mono3d_keep_baselines"),
            config.getoption("mono3d_strict"),
            None if config.getoption("mono3d_no_cache") else cache,
            config.rootpath,
            config.rootpath / os.path.expanduser(config.getini("mono3d_baselines_dir")),
        )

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
