"""Single objects of a match table, as the entries of listings."""

from typing import Any

import numpy as np

from ..data.boxes import FACES, YAW, Array, X, Z, spread
from ..data.entries import Distance, Entry, Errors
from ..data.identity import label_keys
from ..data.indexing import order_by, place_in_run, run_starts
from ..data.sides import box3d_at, labels_in, rows_3d
from ..data.table import ERROR_COLUMNS, ERROR_DECIMALS, MatchTable
from ..matching.pairs import paired_iou
from ..matching.roi import Crop, Crops
from ..measures.errors_3d import sample_errors

_ERRORS = (
    "lateral", "longitudinal", "heading_strict", "heading_relaxed", "longitudinal_relative",
    "vertical", "length", "height", "width",
)  # fmt: skip


def gt_ids(table: MatchTable, rows: Array) -> list[str]:
    """The hash of each label's values. Identical labels of a frame are numbered."""
    if "labels.gt_id" in table:
        return list(table.take("labels.gt_id", rows).tolist())
    if not len(rows):
        return []
    cases = np.unique(table.case_of_rows("labels", rows))
    own = table if len(cases) == len(table.cases) else table.take_cases(cases)
    keys = own["labels.key"] if "labels.key" in own else label_keys(labels_in(own), table.classes)
    order, twin = order_by(own["labels.frame"], keys), np.zeros(len(keys), int)
    twin[order] = place_in_run(run_starts(keys[order]) | run_starts(own["labels.frame"][order]))
    at = np.searchsorted(table.rows_of_cases("labels", cases), rows)
    ids = keys[at].astype(">u8").tobytes().hex(" ", 8).split()
    for place in np.flatnonzero(twin[at]).tolist():
        ids[place] += f"-{twin[at[place]]}"
    return ids


def sample_rows(table: MatchTable, labels: Array) -> Array:
    """(n,): each label's row of `samples`, or -1."""
    column = np.append(table["samples.label"], np.int32(np.iinfo(np.int32).max))
    rows = np.searchsorted(column, labels.astype(column.dtype))
    return np.where(column[rows] == labels, rows, -1)


def _crops_of(table: MatchTable, group: str, rows: Array) -> Crops:
    """With a "frame" for each of these rows."""
    cases, case = np.unique(table.case_of_rows(group, rows), return_inverse=True)
    bounds = [table.cases[index].roi_bounds for index in cases.tolist()] or [None]
    crops = [Crop.of_roi(own, 0, None) if own else Crop.whole(table.settings) for own in bounds]
    return Crops(crops, case, table.settings)


def label_boxes(table: MatchTable, labels: Array) -> Array:
    """(n, 4) in ROI pixels."""
    return _crops_of(table, "labels", labels).from_image(
        table.take("labels.box", labels), np.arange(len(labels))
    )[0]


def detection_boxes(table: MatchTable, detections: Array) -> Array:
    """(n, 4) in ROI pixels."""
    return _in_crops(_crops_of(table, "detections", detections), table, detections)


def _in_crops(crops: Crops, table: MatchTable, detections: Array) -> Array:
    boxes = table.take("detections.box", detections)
    return crops.of_detections(boxes, np.arange(len(detections)))[0]


def detection_details(table: MatchTable, rows: Array) -> dict[str, Array]:
    """For these detections: `det_box` in ROI pixels, `score`, `box3d` as given, and `face` or -1."""
    has_3d, solid = rows_3d(table, "detections", rows)
    face = np.full(len(rows), -1)
    face[has_3d] = table.take("detections3d.face", solid)
    return {
        "det_box": detection_boxes(table, rows),
        "score": table.take("detections.score", rows),
        "box3d": box3d_at(table, "detections", rows),
        "face": face,
    }


def image_boxes(table: MatchTable, detections: Array) -> Array:
    """(n, 4): these detections' boxes as they are evaluated, in image pixels."""
    crops = _crops_of(table, "detections", detections)
    return crops.to_image(_in_crops(crops, table, detections), np.arange(len(detections)))


def sample_ious(table: MatchTable, samples: Array) -> Array:
    """(n,): the image boxes' IoU."""
    if "samples.iou" in table:
        return table.take("samples.iou", samples)
    found = detection_boxes(table, table.take("samples.detection", samples))
    truth = label_boxes(table, table.take("samples.label", samples))
    return paired_iou(found, truth)


def entries(table: MatchTable, labels: Array) -> list[Entry]:
    """The entries of these labels. What the table does not know, or a miss lacks, is NaN."""
    if not len(labels):
        return []
    sample = sample_rows(table, labels)
    has_sample, truth = sample >= 0, box3d_at(table, "labels", labels)
    own = _sample_values(table, sample[has_sample], truth[has_sample])
    column = {name: spread(values, has_sample, len(labels)) for name, values in own.items()}
    values: list[Any] = [
        label_boxes(table, labels).round(6),
        column["reference"],
        column["det_box"].round(6),
        (column["reference"] + column["offsets"][:, :3]).round(ERROR_DECIMALS),
        column["iou"].round(7),
        column["score"],
        truth[:, :3],
        truth[:, 3:6],
        (truth[:, 3:6] + column["offsets"][:, 3:]).round(ERROR_DECIMALS),
        truth[:, YAW],
        column["det_yaw"],
        np.array([*FACES, None])[np.where(has_sample, column["face"], -1)],
        column["fallback"],
        table.take("labels.clipped", labels),
    ]
    errors = map(Errors, *(column[name].tolist() for name in _ERRORS), strict=True)
    distances = map(Distance, truth[:, Z].tolist(), truth[:, X].tolist(), strict=True)
    bounds = [
        table.cases[case].roi_bounds for case in table.case_of_rows("labels", labels).tolist()
    ]
    return list(
        map(
            Entry,
            gt_ids(table, labels),
            errors,
            distances,
            *(v.tolist() for v in values),
            bounds,
            strict=True,
        )
    )


def _sample_values(table: MatchTable, samples: Array, truth: Array) -> dict[str, Array]:
    offsets = np.column_stack(
        [table.take(f"samples.{name}", samples) for name in ERROR_COLUMNS[:6]]
    )
    if "samples.detection" in table:
        values = detection_details(table, table.take("samples.detection", samples))
        box3d = values.pop("box3d")
        values |= {
            "det_yaw": box3d[:, YAW],
            "reference": (box3d[:, :3] - offsets[:, :3]).round(ERROR_DECIMALS),
        }
    else:
        values = {
            n: table.take(f"samples.{n}", samples)
            for n in ("det_box", "score", "face", "det_yaw", "reference")
        }
    values |= {
        "offsets": offsets,
        "iou": sample_ious(table, samples),
        "fallback": table.take("samples.fallback", samples),
    }
    return values | sample_errors(table, samples, truth[:, Z])
