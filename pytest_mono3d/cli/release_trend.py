"""`mono3d trend`."""

import gc
import os
import re
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..analysis.figures import Figures
from ..document import section_text
from ..errors import ConfigError, InputError
from ..render.trend_tables import TREND_TITLE, trend_page, trend_section
from ..store.atomic import write_whole
from ..store.history import (
    HISTORY_FOLDER,
    Release,
    baseline_of,
    history_path,
    lacking,
    read_history,
    release_in,
)
from ..store.replacing import require_replaceable
from ..store.table_files import MATCHES_FILE, read_table
from ..views.trend import Trend, release_of, trend_of
from ..wording import printable

_PAGE_START = rb"<!doctype html>.*<title>" + re.escape(TREND_TITLE).encode()


def run_trend(arguments: Namespace) -> None:
    page = Path(arguments.output)
    require_replaceable(page, _PAGE_START, arguments.force)
    paths = [Path(os.path.abspath(os.path.expanduser(path))) for path in arguments.paths]
    trends, outputs = [], []
    for path in paths or [_nearest_baselines()]:
        if not path.exists():
            raise InputError(f"{printable(path)}: no such file or folder")
        if _tables_in(path):
            outputs.append(path)
        else:
            trends += _of_histories(path)
    trends += _of_outputs(outputs)
    write_whole(page, trend_page(trends))
    for trend in trends:
        print(f"{section_text(trend_section(trend, arguments.last))}\n")
    print(f"Page written to {printable(page)}")


def _nearest_baselines() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "baselines").is_dir():
            return folder / "baselines"
    raise ConfigError(
        "there is no folder called baselines here or above. Name yours, or name output folders"
    )


def _of_histories(path: Path) -> list[Trend]:
    if path.is_dir():
        files = {
            *path.glob(f"{HISTORY_FOLDER}/*/*.yaml"),
            *map(history_path, path.glob("models/*/*.npz")),
        }
    else:
        files = {history_path(path) if path.suffix == ".npz" else path}
    trends = []
    for file in sorted(files):
        history = read_history(file)
        if releases := history + lacking(history, release_in(baseline_of(file))):
            trends.append(trend_of(f"{file.stem}, baseline {file.parent.name}", releases))
    if not trends:
        raise InputError(
            f"{printable(path)} holds no history, and no {MATCHES_FILE} of `mono3d eval`. A history "
            "begins when `pytest --mono3d-update-baseline` stores a new model"
        )
    return trends


def _tables_in(folder: Path) -> dict[str, Path]:
    """By suite. The output of pytest has a folder for each, and that of `mono3d eval` has none."""
    if (folder / MATCHES_FILE).is_file():
        return {"": folder / MATCHES_FILE}
    return {path.parent.name: path for path in sorted(folder.glob(f"*/{MATCHES_FILE}"))}


def _of_outputs(folders: Sequence[Path]) -> list[Trend]:
    by_suite: dict[str, list[tuple[str, Path]]] = {}
    for folder, label in zip(folders, _labels(folders), strict=True):
        for suite, path in _tables_in(folder).items():
            # The folders within a single one, such as out/, are releases and not suites.
            title, name = ("", suite or label) if len(folders) == 1 else (suite, label)
            by_suite.setdefault(title, []).append((name, path))

    def release(place: int, output: tuple[str, Path]) -> Release:
        gc.collect()  # A table and its subjects refer to each other, so earlier ones would linger.
        return release_of(Figures(read_table(output[1])), place + 1, output[0], date="", model="")

    with ThreadPoolExecutor(2) as threads:
        return [
            trend_of(suite or "Output folders", list(threads.map(release, range(len(own)), own)))
            for suite, own in by_suite.items()
        ]


def _labels(folders: Sequence[Path]) -> list[str]:
    """Each folder's name; or, where those repeat, its path from the folder that holds them all."""
    names = [folder.name for folder in folders]
    if len(set(names)) == len(set(folders)):
        return names
    return [os.path.relpath(folder, os.path.commonpath(folders)) for folder in folders]
