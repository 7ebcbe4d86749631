"""`mono3d convert`: a run as two tables, with a config that gives the same report."""

import csv
import io
import json
import re
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from ..config.settings import Config, Settings, as_builtins
from ..config.yaml_text import Dumper
from ..errors import ConfigError
from ..matching.roi import needs_camera
from ..readers.calibration import CALIBRATION_FILE, calibration_values
from ..readers.dataset import Dataset, find_dataset
from ..readers.files import read_text
from ..readers.frame_lists import CLIP_COLUMNS, read_clips
from ..readers.parquet import TableReader
from ..readers.reader import FLAT, Reader
from ..readers.table_writing import is_converted, write_table
from ..store.atomic import staged
from ..store.replacing import begins_like, require_replaceable
from ..wording import counted, printable
from .overrides import config_of
from .process_pool import map_on_pool
from .workers import workers_for_dataset

_LABELS, _RESULTS, _CONFIG = "labels.parquet", "results.parquet", "config.yaml"
_SPLIT, _CLIPS, _CALIBRATIONS = "split.txt", "clips.csv", "calib"
_HEADING = "# Written by `mono3d convert`, which may replace it.\n"


def run_convert(arguments: Namespace) -> None:
    config, folder = config_of(arguments), Path(arguments.output)
    dataset = find_dataset(config)
    texts = _lists(config, dataset) | _calibrations(config, dataset)
    texts[_CONFIG] = _HEADING + yaml.dump(
        _settings(config, dataset, texts),
        Dumper=Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
    )
    if not arguments.force:
        _refuse_to_replace(folder, texts)
    each = partial(map_on_pool, workers_for_dataset(config, dataset))
    with staged() as staging:
        with staging.open(folder / _LABELS) as file:
            labels = write_table(file, dataset.labels, dataset.labels.frames, each)
        with staging.open(folder / _RESULTS) as file:
            detections = write_table(file, dataset.results, _result_frames(dataset), each)
        for name, text in texts.items():
            staging.write(folder / name, text)
    print(f"Wrote {counted(labels, 'label')} and {counted(detections, 'detection')}.")
    print(f"The config for them is {printable(folder / _CONFIG)}")


def _refuse_to_replace(folder: Path, texts: dict[str, str]) -> None:
    """The config's heading vouches for the lists and calibrations beside it."""
    heading = re.escape(_HEADING.encode())
    tables = [name for name in (_LABELS, _RESULTS) if not is_converted(str(folder / name))]
    for name in tables if begins_like(folder / _CONFIG, heading) else [*tables, *texts]:
        require_replaceable(folder / name, heading, force=False)


def _result_frames(dataset: Dataset) -> Callable[[str], list[str]]:
    """In a table, only a row can say that the model ran on a frame and found nothing."""
    labels, results = dataset.labels, dataset.results
    if not results.omits_empty_frames:
        return results.frames
    labelled = set(labels.cases())
    return lambda case: sorted(
        {*results.frames(case), *(labels.frames(case) if case in labelled else ())}
    )


def _lists(config: Config, dataset: Dataset) -> dict[str, str]:
    texts = {}
    if config.dataset.split and not dataset.labels.applies_split:
        texts[_SPLIT] = read_text(config.dataset.split)
    if config.dataset.clips:
        clips = read_clips(config, _frames_of(dataset.labels) | _frames_of(dataset.results)) or {}
        text = io.StringIO()
        rows = [(frame, *clip) for frame, clip in sorted(clips.items())]
        csv.writer(text, lineterminator="\n").writerows([CLIP_COLUMNS, *rows])
        texts[_CLIPS] = text.getvalue()
    return texts


def _frames_of(reader: Reader) -> set[str]:
    return {frame for case in reader.cases() for frame in reader.frames(case)}


def _calibrations(config: Config, dataset: Dataset) -> dict[str, str]:
    texts = {}
    for case in dataset:
        camera = dataset.required_camera(case) if needs_camera(config) else dataset.camera(case)
        inner = Path(case.name if case.is_clip else FLAT)
        if camera and (inner.is_absolute() or ".." in inner.parts):
            raise ConfigError(f"the case {case.name!r} cannot name a folder for its calibration")
        if camera:
            path = Path(_CALIBRATIONS, inner, CALIBRATION_FILE)
            texts[str(path)] = json.dumps(calibration_values(camera))
    return texts


def _settings(config: Config, dataset: Dataset, texts: dict[str, str]) -> dict[str, Any]:
    """Those that differ from the defaults, with every path leading into the new folder."""
    tags: dict[str, list[str]] = {}
    for case in dataset:
        for tag in case.tags:
            tags.setdefault(tag, []).append(case.name)
    settings, defaults = as_builtins(config.settings), as_builtins(Settings())
    settings["dataset"] |= {
        "gt_path": _LABELS,
        "det_path": _RESULTS,
        "gt_format": TableReader.name,
        "det_format": TableReader.name,
        "split": _SPLIT if _SPLIT in texts else None,
        "clips": _CLIPS if _CLIPS in texts else None,
        "tags": tags,
        "json_keys": {},
        "columns": {},
    }
    has_calibrations = any(name.endswith(CALIBRATION_FILE) for name in texts)
    settings["roi_gt"]["calib_root"] = _CALIBRATIONS if has_calibrations else None
    settings["classes"]["class_names"] = config.classes.class_names
    changed = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            value = {name: item for name, item in value.items() if item != defaults[key].get(name)}
        if value:
            changed[key] = value
    return changed
