"""`detailed_3d_matches.json` files as match tables, which hold only the samples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from ..config.settings import ClassSettings, Metrics3DSettings, Settings
from ..data.boxes import BOX3D_NAMES, FACES, Array
from ..data.entries import Entry
from ..data.geometry import heading_error
from ..data.part import CaseInfo, Part
from ..data.table import ERROR_COLUMNS, MatchTable
from ..errors import InputError
from ..readers.files import fault_in
from ..readers.json_objects import broken_json

DETAILED_FILE = "detailed_3d_matches.json"

#: A sample's frame, class, gt_id, and its number among equal ids.
_Key = tuple[str, str, str, int]
_decode_cases = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_case = msgspec.json.Decoder(dict[str, dict[str, list[Entry]]]).decode


def read_detailed(paths: Sequence[Path], ranges: Metrics3DSettings) -> list[MatchTable]:
    """A table for each file. Each has a row for every label that any of the files matched."""
    files = [_cases_in(path) for path in paths]
    classes: dict[str, int] = {}
    parts: list[list[Part]] = [[] for _ in paths]
    written_by_us: dict[bool, Path] = {}
    for name in sorted(set().union(*files)):
        sides = {
            i: dict(_entries(paths[i], name, f[name])) for i, f in enumerate(files) if name in f
        }
        keys = sorted(set().union(*sides.values()))
        for side, entries in sides.items():
            parts[side].append(_case_rows(name, keys, entries, list(sides.values()), classes))
            for _, entry in list(entries.values())[:1]:
                written_by_us[entry.was_clipped is not None] = paths[side]
    if len(written_by_us) > 1:
        raise InputError(
            f"{written_by_us[False]} is from the old scripts and {written_by_us[True]} is not. "
            "Their label ids and errors differ, so evaluate both models with `mono3d eval`"
        )
    names = tuple(classes) or ("vehicle",)
    stated = ClassSettings(classes_3d=tuple(range(len(names))), class_names=names)
    settings = Settings(classes=stated, metrics_3d=ranges)
    return [MatchTable(settings, side) for side in parts]


def _cases_in(path: Path) -> dict[str, msgspec.Raw]:
    try:
        data = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        cases = _decode_cases(data)
    except OSError as error:
        raise fault_in(str(path), 0, f"cannot be read: {error.strerror}") from error
    except msgspec.ValidationError as error:
        raise fault_in(
            str(path), 0, "not a detailed-match file: expected a mapping of cases"
        ) from error
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise fault_in(str(path), *broken_json(data, error).args) from error
    if not cases:
        raise fault_in(str(path), 0, "holds no case")
    return cases


def _entries(path: Path, case: str, raw: msgspec.Raw) -> Iterator[tuple[_Key, tuple[int, Entry]]]:
    try:
        frames = _decode_case(raw)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise fault_in(str(path), 0, f"not a detailed-match file: in {case!r}: {error}") from error
    for frame, by_class in frames.items():
        for class_name, entries in by_class.items():
            seen: Counter[str] = Counter()
            for position, entry in enumerate(entries):
                gt_id = str(entry.gt_id)
                yield (frame, class_name, gt_id, seen[gt_id]), (position, entry)
                seen[gt_id] += 1


def _case_rows(
    name: str,
    keys: list[_Key],
    own: dict[_Key, tuple[int, Entry]],
    sides: list[dict[_Key, tuple[int, Entry]]],
    classes: dict[str, int],
) -> Part:
    frames = {frame: index for index, frame in enumerate(dict.fromkeys(key[0] for key in keys))}
    labels = [(sides[0].get(key) or sides[-1][key])[1] for key in keys]
    rows = np.flatnonzero([key in own for key in keys]).astype(np.int32)
    listed = [own[key] for key in keys if key in own]
    entries = [entry for _, entry in listed]
    columns: dict[str, Array] = {
        "labels.frame": np.array([frames[key[0]] for key in keys], np.int32),
        "labels.class_index": np.array(
            [classes.setdefault(k[1], len(classes)) for k in keys], np.int16
        ),
        "labels.gt_id": np.array([key[2] for key in keys], str),
        "labels.kept": np.ones(len(keys), bool),
        "samples.label": rows,
        "samples.position": np.array([position for position, _ in listed], int),
        **_label_columns(labels),
        **{f"samples.{name}": column for name, column in _model_columns(entries).items()},
    }
    bounds = entries[0].roi_bounds if entries else None
    joined_frames = "/".join(frame.replace("/", "\\") for frame in frames)
    sizes = {
        "frames": len(frames),
        "labels": len(keys),
        "labels3d": len(keys),
        "samples": len(rows),
    }
    return Part([CaseInfo(name, "", joined_frames, bounds, {"labels": len(keys)}, sizes)], columns)


def _numbers(entries: list[Entry], key: str, width: int = 0) -> Array:
    """NaN where an entry lacks the key."""
    values = [getattr(entry, key) for entry in entries]
    if not width:
        return np.array(values, np.float64)
    return np.array([row or (None,) * width for row in values], np.float64).reshape(-1, width)


def _label_columns(labels: list[Entry]) -> dict[str, Array]:
    origin = np.nan_to_num(_numbers(labels, "roi_bounds", 4))[:, [0, 1, 0, 1]]
    box3d = [
        np.array([entry.distance.lateral for entry in labels], np.float64),
        _numbers(labels, "gt_box_center_3d", 3)[:, 1],
        np.array([entry.distance.longitudinal for entry in labels], np.float64),
        *_numbers(labels, "gt_size", 3).T,
        _numbers(labels, "gt_yaw"),
    ]
    return {
        "labels.box": _numbers(labels, "gt_bbox", 4) + origin,
        "labels.clipped": np.array([bool(entry.was_clipped) for entry in labels], bool),
        "labels3d.label": np.arange(len(labels), dtype=np.int32),
        **{f"labels3d.{name}": values for name, values in zip(BOX3D_NAMES, box3d, strict=True)},
    }


def _model_columns(entries: list[Entry]) -> dict[str, Array]:
    """Magnitudes come from `errors`, which the old scripts kept right; signs from the points."""
    names = ("lateral", "vertical", "longitudinal", "length", "height", "width", "heading")
    errors = np.array([[getattr(e.errors, n) for n in names] for e in entries], np.float64)
    errors = errors.reshape(-1, len(names))
    reference = _numbers(entries, "gt_center_3d", 3)
    moved = _numbers(entries, "det_center_3d", 3) - reference
    resized = _numbers(entries, "det_size", 3) - _numbers(entries, "gt_size", 3)
    signed = np.copysign(errors[:, :6], np.nan_to_num(np.hstack([moved, resized])))
    return dict(zip(ERROR_COLUMNS[:6], signed.T, strict=True)) | {
        "heading_rad": heading_error(errors[:, 6], np.zeros(1)),
        "reference": reference,
        "fallback": np.array([bool(entry.face_fallback) for entry in entries], bool),
        "face": np.array(
            [FACES.index(e.face) if e.face in FACES else -1 for e in entries], np.int8
        ),
        "iou": _numbers(entries, "iou"),
        "score": _numbers(entries, "confidence"),
        "det_box": _numbers(entries, "det_bbox", 4),
        "det_yaw": _numbers(entries, "det_yaw"),
    }
