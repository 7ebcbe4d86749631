"""Keep an earlier run's files in `--mono3d-output-dir` from passing for this run's.

They are hidden before anything can go wrong, so this holds even for a run that is killed.
"""

import os
from collections.abc import Collection
from pathlib import Path

import pytest

from ..errors import Mono3DError
from ..render.run_outcome import RunOutcome
from ..render.verdicts import run_summary
from ..store.atomic import write_whole, writing
from ..store.replacing import begins_like, require_replaceable

SUMMARY_FILE, PAGE_FILE = "summary.md", "report.html"
PAGE_START = rb"\s*<!doctype html>.*Content-Security-Policy\" content=\"default-src 'none'"

_SUMMARY_START = rb"# mono3d: "
_BESIDE_A_PAGE = (
    "evaluation_report.json", "evaluation_report.txt", "EVALUATION_REPORT.md", "matches.npz",
    "comparison_report.json", "comparison_report.txt", "COMPARISON_REPORT.md",
)  # fmt: skip
_UNFINISHED = RunOutcome("could not evaluate", problems=("The run did not finish.",))
_HIDDEN = pytest.StashKey[list[Path]]()


def hide_earlier_output(config: pytest.Config, root: Path) -> None:
    """What is still hidden when pytest ends is deleted."""
    if _HIDDEN in config.stash:
        return
    hidden = config.stash[_HIDDEN] = []
    config.add_cleanup(lambda: _delete(hidden))
    try:
        with writing(root):
            require_replaceable(root / SUMMARY_FILE, _SUMMARY_START)
            if (root / SUMMARY_FILE).exists():
                write_whole(root / SUMMARY_FILE, run_summary({}, _UNFINISHED))
            for path in _earlier_files(root):
                path.replace(_hiding_place(path))
                hidden.append(path)
    except Mono3DError as error:
        raise pytest.UsageError(f"--mono3d-output-dir: {error}") from None


def restore_other_suites(config: pytest.Config, written_folders: Collection[Path]) -> None:
    """After a sound run, the suites that it did not touch keep their reports."""
    for path in config.stash.get(_HIDDEN, []):
        if path.parent not in written_folders and not path.exists():
            with writing(path):
                _hiding_place(path).replace(path)


def _earlier_files(root: Path) -> list[Path]:
    pages = [p for p in root.glob(f"*/{PAGE_FILE}") if begins_like(p, PAGE_START)]
    paths = (page.with_name(name) for page in pages for name in (PAGE_FILE, *_BESIDE_A_PAGE))
    return list(filter(os.path.isfile, paths))


def _hiding_place(path: Path) -> Path:
    return path.with_name(f".{path.name}.earlier")


def _delete(hidden: list[Path]) -> None:
    for path in hidden:
        _hiding_place(path).unlink(missing_ok=True)
