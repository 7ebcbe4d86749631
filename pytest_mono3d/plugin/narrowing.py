"""A model becomes a baseline only after every gate on that baseline has seen it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pytest
from msgspec.structs import replace

from ..config.settings import Settings
from ..errors import Mono3DError
from ..wording import counted, listing
from .suite import Suite
from .suite_files import is_yaml_suite, suite_files_in
from .suite_records import SuiteRecord


def refuse_narrowed_update(
    config: pytest.Config, records: Sequence[SuiteRecord], suite_of: Callable[[str], Suite]
) -> None:
    stored = [suite_of(r.config) for r in records if r.ran and suite_of(r.config).stored_baseline]
    written = [suite.stored_baseline for suite in stored]
    left_out = [
        f"{counted(record.gates_left_out, 'gate')} of {os.path.relpath(record.file)}"
        for record in records
        if record.gates_left_out and suite_of(record.config).stored_baseline in written
    ]
    # A suite of another model on the same file cannot be in this run: both would write it.
    models = [_own_model(suite) for suite in stored]
    opened = {record.file for record in records}
    left_out += [
        f"all of {os.path.relpath(file)}"
        for file, suite in _unopened_suites(config, opened, suite_of)
        if _own_model(suite) in models and (suite.config.gates or not is_yaml_suite(file.name))
    ]
    if left_out:
        raise Mono3DError(
            f"no baseline was written, because this run left out {listing(dict.fromkeys(left_out))}. "
            "A model is stored only by a run of every gate and test that uses its baseline"
        )


def _own_model(suite: Suite) -> tuple[Path | None, Settings]:
    """The suite's baseline and what it evaluates, whatever results this run gives it instead."""
    config = suite.config
    own_results = config.replaced_paths.get("dataset.det_path", config.dataset.det_path)
    dataset = replace(config.dataset, det_path=own_results)
    return suite.stored_baseline, replace(config.settings, dataset=dataset)


def _unopened_suites(
    config: pytest.Config, opened: set[Path], suite_of: Callable[[str], Suite]
) -> Iterator[tuple[Path, Suite]]:
    for file, config_paths in suite_files_in(config, whole_project=True).items():
        for path in () if file in opened else config_paths:
            try:
                yield file, suite_of(path)
            except Mono3DError:
                continue  # It may need a variable that is set only for its own runs.
