"""A run as an Arrow table, with a row for each kept label and each false positive.

Importing this module imports PyArrow, so it is imported only where it is used.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..analysis.subjects import Subjects, centred_detections, label_places
from ..analysis.two_models import side_by_side
from ..analysis.where import attribute_names, attribute_values, words_of
from ..data.boxes import BOX3D_NAMES, FACES, FIRST_WORD_CODE, Array, spread
from ..data.sides import box3d_at, rows_3d
from ..data.table import EXTRA, MatchTable
from ..errors import InputError
from ..matching.partners import Placed, partners
from ..measures.detection_2d import false_positives
from ..measures.errors_3d import sample_errors
from ..measures.false_positives import FP_TYPES
from .objects import image_boxes, sample_rows

Columns = dict[str, Any]

_OUTCOMES = ("tp", "fn", "fp")
_EDGES = ("x1", "y1", "x2", "y2")
_ERROR_UNITS = {"longitudinal_relative": "", "heading_strict": "_rad", "heading_relaxed": "_rad"}
_WORDS = pa.dictionary(pa.int32(), pa.string())
_MADE_AT_ONCE = 4


def objects_table(new: MatchTable, old: MatchTable | None = None) -> Any:
    """With `old`, which lines up with `new`, each row has both models."""
    table = pa.concat_tables(_pieces(new, old))
    plain = [
        field.with_type(pa.string()) if field.type == _WORDS else field for field in table.schema
    ]
    return table.cast(pa.schema(plain))


def write_objects(file: IO[bytes], new: MatchTable, old: MatchTable | None) -> int:
    """The same table as Parquet, a few cases at a time. Gives the number of rows."""
    pieces = _pieces(new, old)
    first = next(pieces)
    words = [field.name for field in first.schema if field.type == _WORDS]
    # With no stored schema, coded words are read back as plain text.
    options = {"use_dictionary": words, "write_statistics": words, "store_schema": False}
    with pq.ParquetWriter(file, first.schema, **options) as writer:
        writer.write_table(first)
        count: int = first.num_rows
        for piece in pieces:
            writer.write_table(piece)
            count += piece.num_rows
    return count


def is_objects_file(path: Path) -> bool:
    with suppress(OSError, pa.ArrowException):
        return bool(pq.read_schema(path).names[:4] == ["case", "frame", "class", "label_index"])
    return False


def _pieces(new: MatchTable, old: MatchTable | None) -> Iterator[Any]:
    for table in filter(None, (new, old)):
        if "detections.label" not in table or not table.settings.dataset.has_labels:
            raise InputError(
                "a table of objects needs labels and each detection's match, which this input lacks. "
                "Evaluate the model on its labels, and use that result"
            )
    attributes = _attributes(new)
    frame_starts = new.offsets("frames")[np.cumsum([0, *(len(p.cases) for p in new.parts)])]

    def piece(index: int, tables: Sequence[MatchTable]) -> Any:
        shared = new.shared_frames
        frames = None if shared is None else shared[frame_starts[index] : frame_starts[index + 1]]
        return pa.table(_columns(tables, frames, attributes))

    # The next pieces are made while one is written, and few are in memory.
    with ThreadPoolExecutor(1) as thread:
        waiting = deque[Future[Any]]()
        for index, both in enumerate(side_by_side(old or new, new)):
            waiting.append(thread.submit(piece, index, both if old else both[1:]))
            if len(waiting) == _MADE_AT_ONCE:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _attributes(table: MatchTable) -> dict[str, bool]:
    """The labels' attributes, and whether each holds words. Every piece must agree on that."""
    found = {}
    for name in attribute_names(table):
        if name == "subtype" or f"labels.{EXTRA}{name}" not in table:
            found[name] = name == "subtype"
        elif (column := table[f"labels.{EXTRA}{name}"]).ndim == 1:
            found[name] = bool((column >= FIRST_WORD_CODE).any())
    return found


def _columns(
    models: Sequence[MatchTable], shared_frames: Array | None, attributes: dict[str, bool]
) -> Columns:
    table = models[-1]
    labels = np.flatnonzero(np.logical_or.reduce([own["labels.kept"] for own in models]))
    strays = _strays(models)

    def of_rows(name: str) -> Array:
        of_strays = np.zeros(len(strays[0]), np.int32)
        for own, rows in zip(models, strays, strict=True):
            of_strays[rows >= 0] = own[f"detections.{name}"][rows[rows >= 0]]
        return np.concatenate([table[f"labels.{name}"][labels], of_strays])

    frame = of_rows("frame")
    order = np.argsort(frame, kind="stable")
    order = order if shared_frames is None else order[shared_frames[frame[order]]]
    frame, label = frame[order], np.append(labels, np.full(len(strays[0]), -1))[order]
    names = [name for case in table.cases for name in case.frame_names]
    columns = {
        "case": _words(table.case_of_rows("frames", frame), [case.name for case in table.cases]),
        "frame": _words(frame, names),
        "class": _words(of_rows("class_index")[order], table.classes.names),
    }
    columns |= _of_labels(table, label, attributes)
    prefixes = ("model1_", "model2_") if len(models) > 1 else ("",)
    for prefix, own, rows in zip(prefixes, models, strays, strict=True):
        stray = np.append(np.full(len(labels), -1), rows)[order]
        columns |= {prefix + name: values for name, values in _of_model(own, label, stray).items()}
    return columns


def _strays(models: Sequence[MatchTable]) -> list[Array]:
    """For each model, its detection in each row of false positives, or -1. Partners share a row."""
    if len(models) == 1:
        return [false_positives(models[0]).rows]
    wrong = [own["detections.confident"] & ~own["detections.matched"] for own in models]
    old, new = map(Placed.of, models, wrong, strict=True)
    before, now = partners(old, new, models[1].settings.matching.iou_threshold)
    shared = old.row[before], new.row[now]
    alone = [np.setdiff1d(np.flatnonzero(w), s) for w, s in zip(wrong, shared, strict=True)]
    return [
        np.concatenate([shared[0], alone[0], np.full(len(alone[1]), -1)]),
        np.concatenate([shared[1], np.full(len(alone[0]), -1), alone[1]]),
    ]


def _of_labels(table: MatchTable, label: Array, attributes: dict[str, bool]) -> Columns:
    has_label = label >= 0
    subjects = Subjects(table, "labels", label[has_label])
    first_of_frame = np.searchsorted(table["labels.frame"], subjects.column("frame"))
    columns = _numbers(["index"], (subjects.rows - first_of_frame)[:, None], has_label)
    columns |= _numbers(_EDGES, subjects.column("box"), has_label)
    solid = has_label.copy()
    solid[has_label] = rows_3d(table, "labels", subjects.rows)[0]
    columns |= _numbers(BOX3D_NAMES, box3d_at(table, "labels", label[solid]), solid)
    for name, holds_words in attributes.items():
        values = spread(attribute_values(subjects, name), has_label, len(label))
        if holds_words:
            known = ~np.isnan(values)
            distinct, codes = np.unique(values[known], return_inverse=True)
            words = words_of(table)
            spelled = [words.get(value) or f"{value:.15g}" for value in distinct.tolist()]
            column = _words(spread(codes + 1, known, len(label)) - 1, spelled)
        else:
            column = pa.array(values, from_pandas=True)
        columns[f"attribute_{name}" if name in ("index", *_EDGES, *BOX3D_NAMES) else name] = column
    return {f"label_{name}": column for name, column in columns.items()}


def _of_model(table: MatchTable, label: Array, stray: Array) -> Columns:
    """A label's detection is its match at any score, as that is what gives its 3D errors."""
    match = np.full(table.length("labels") + 1, -1)
    matched = np.flatnonzero(table["detections.matched"])
    match[table["detections.label"][matched]] = matched
    detection = np.where(label >= 0, match[label], stray)
    found, kept = (np.append(table[f"labels.{name}"], False)[label] for name in ("found", "kept"))
    columns = {"outcome": _words(np.select([found, kept, stray >= 0], [0, 1, 2], -1), _OUTCOMES)}
    if "false_positives.kind" in table:
        kind = np.full(table.length("detections") + 1, -1)
        kind[table["false_positives.detection"]] = table["false_positives.kind"]
        columns["fp_type"] = _words(kind[stray], list(FP_TYPES))

    present = detection >= 0
    rows, solid = detection[present], present.copy()
    solid[present], rows_in_3d = rows_3d(table, "detections", rows)
    columns |= _numbers(["score"], table.take("detections.score", rows)[:, None], present)
    columns |= _numbers([f"det_{n}" for n in _EDGES], image_boxes(table, rows), present)
    centred = centred_detections(table, detection[solid])
    columns |= _numbers([f"det_{n}" for n in BOX3D_NAMES], centred, solid)
    face = table.take("detections3d.face", rows_in_3d)
    columns["det_face"] = _words(spread(face + 1, solid, len(label)) - 1, FACES)

    sample = sample_rows(table, label)
    has_sample = sample >= 0
    sample, depth_m = sample[has_sample], label_places(table, "z", label[has_sample])
    errors = {
        f"{name}_error{_ERROR_UNITS.get(name, '_m')}": values
        for name, values in sample_errors(table, sample, depth_m).items()
    }
    signed = {"lateral_offset_m": "x_m", "longitudinal_offset_m": "z_m"}
    for name, stored in (signed | {"iou_bev": "iou_bev", "iou_3d": "iou_3d"}).items():
        if f"samples.{stored}" in table:
            errors[name] = table.take(f"samples.{stored}", sample)
    for name, values in errors.items():
        columns[name] = pa.array(spread(values, has_sample, len(label)), from_pandas=True)
    return columns


def _numbers(names: Iterable[str], values: Array, present: Array) -> Columns:
    """A column for each of `values` (m, k), which has a row for each True in `present` (n,)."""
    valid, kind = pa.py_buffer(np.packbits(present, bitorder="little")), values.dtype
    full = np.zeros((values.shape[1], len(present)), kind)
    full[:, present] = values.T
    return {
        name: pa.Array.from_buffers(pa.from_numpy_dtype(kind), len(own), [valid, pa.py_buffer(own)])
        for name, own in zip(names, full, strict=True)
    }


def _words(codes: Array, words: Sequence[str]) -> Any:
    """A code of -1 is null."""
    indices = pa.array(codes.astype(np.int32), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(words, pa.string()))
