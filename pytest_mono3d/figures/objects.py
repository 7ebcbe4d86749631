"""Single objects of a match table: their names, and their entries in listings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..boxes import FACES, Array
from ..core.indexing import place_in_run, run_starts
from ..core.quantities import quantity
from ..core.roi import Crop
from ..core.table import ERROR_DECIMALS, MatchTable
from ..formats.detailed import Distance, Entry, Errors

_ERRORS = (
    "lateral", "longitudinal", "heading_strict", "heading_relaxed", "longitudinal_relative",
    "vertical", "length", "height", "width",
)  # fmt: skip


def places(table: MatchTable, rows: Array) -> Iterator[tuple[str, str, str]]:
    """Each object's case, frame and class."""
    frames: dict[int, list[str]] = {}
    cases = table.case_of_rows("objects", rows).tolist()
    columns = (table.objects(name)[rows].tolist() for name in ("frame", "class_index"))
    for case, frame, class_index in zip(cases, *columns, strict=True):
        if case not in frames:
            frames[case] = table.cases[case].frames.split("/")
        yield table.cases[case].name, frames[case][frame], table.classes.names[class_index]


def gt_ids(table: MatchTable, rows: Array) -> list[str]:
    """The hash of each label's values. Identical labels of a frame lie together and are numbered."""
    if "objects.gt_id" in table.columns:
        return list(table.objects("gt_id")[rows].tolist())
    key, frame = table.objects("key"), table.objects("frame")
    case_start = table.offsets("objects")[table.case_of_rows("objects", rows)]
    ids = [f"{value:016x}" for value in key[rows].tolist()]
    for index in np.flatnonzero((key[rows] == key[rows - 1]) & (rows > case_start)).tolist():
        before = slice(case_start[index], rows[index] + 1)
        if twin := place_in_run(run_starts(key[before]) | run_starts(frame[before]))[-1]:
            ids[index] += f"-{twin}"
    return ids


def entries(table: MatchTable, rows: Array) -> list[Entry]:
    """The entries of these samples. What the table does not know is NaN."""
    if not len(rows):
        return []

    def column(name: str) -> Array:
        return table.objects(name).take(rows, axis=0)

    def side_by_side(*names: str) -> Array:
        return np.column_stack([column(name) for name in names])

    cases, label_box = table.case_of_rows("objects", rows), tidy(column("box"))
    bounds = [table.cases[case].roi_bounds for case in cases.tolist()]
    for case in np.unique(cases).tolist():
        if roi := table.cases[case].roi_bounds:
            own = cases == case
            label_box[own], _ = Crop.of_roi(roi, 0, None).from_image(label_box[own])
    shape, x, z = tidy(column("shape")), column("x"), column("z")
    reference, sizes = column("reference"), shape[:, 1:4]
    values: list[Any] = [
        label_box.round(6),
        reference,
        tidy(column("det_box")),
        (reference + side_by_side("dx", "dy", "dz")).round(ERROR_DECIMALS),
        tidy(column("iou")),
        tidy(column("score")),
        np.column_stack([x, shape[:, 0], z]),
        sizes,
        (sizes + side_by_side("dl", "dh", "dw")).round(ERROR_DECIMALS),
        shape[:, 4],
        tidy(column("det_yaw")),
        np.array([*FACES, None])[column("face")],
        column("fallback"),
        column("clipped"),
    ]
    errors = map(Errors, *(quantity(table, name, rows).tolist() for name in _ERRORS))
    distances = map(Distance, z.tolist(), x.tolist())
    listed = (value.tolist() for value in values)
    return list(map(Entry, gt_ids(table, rows), errors, distances, *listed, bounds))


def tidy(values: Array) -> Array:
    """Single-precision values at their seven true digits, so that 4.36 is not 4.360000133."""
    if values.dtype != np.float32:
        return values
    wide = values.astype(np.float64)
    scale = 10.0 ** np.clip(6 - np.floor(np.log10(np.abs(wide) + 1e-30)), 0, 15)
    result: Array = np.rint(wide * scale) / scale
    return result
