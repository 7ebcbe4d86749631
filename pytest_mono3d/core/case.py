"""One case's boxes to its rows of the match table. Errors are computed here and nowhere else."""

from dataclasses import dataclass

import numpy as np

from ..boxes import WHOLE, YAW, Array, Detections, Labels, X, Y, Z, has_area
from ..config.classes import LEFT_OUT, Classes
from ..config.settings import Evaluation
from .geometry import about_centre, box_iou, face_centres, heading_error
from .identity import Identity
from .matching import match, overlapping
from .roi import Crop
from .table import BOX_IOU_COLUMNS, ERROR_DECIMALS, OFFSET_COLUMNS

#: A relative error over a smaller depth says nothing about the model.
MIN_RELATIVE_DEPTH_M = 0.1


@dataclass(frozen=True)
class Matching:
    """The outcome in 2D. Indices refer to the case's labels and detections."""

    label_kept: Array
    label_clipped: Array
    det_box: Array  # in ROI pixels
    det_counted: Array
    det: Array
    label: Array
    iou: Array
    findings: dict[str, int]


def match_case(
    labels: Labels, detections: Detections, crop: Crop, settings: Evaluation, classes: Classes
) -> Matching:
    label_box, clipped = crop.from_image(labels.box)
    evaluated = labels.class_index != LEFT_OUT
    whole = evaluated & has_area(labels.box)
    inside = whole & has_area(label_box)
    side = np.minimum(label_box[:, 2] - label_box[:, 0], label_box[:, 3] - label_box[:, 1])
    # A side that equals the limit on paper must not fall under it by rounding.
    kept = inside & (side >= crop.smallest_label_px(settings) - 1e-9)

    det_box, outside = crop.detections_in(detections.box, settings.dataset.det_space, settings)
    det_evaluated = detections.class_index != LEFT_OUT
    counted = det_evaluated & ~outside

    # Group 0 of each frame holds detections that take no part, so no label may join it.
    stride = len(classes.names) + 1
    det_group = detections.frame * stride + (detections.class_index + 1) * counted
    label_group = labels.frame * stride + labels.class_index + 1
    threshold = settings.matching.iou_threshold
    rows = np.flatnonzero(kept)
    det, label, iou = match(
        det_group, det_box, detections.score, label_group[rows], label_box[rows], threshold
    )

    ignored = np.zeros(len(detections), bool)
    if settings.model.small_labels == "ignore":
        small = inside & ~kept
        on_small, _, _ = overlapping(
            det_group, det_box, label_group[small], label_box[small], threshold
        )
        ignored[on_small] = True
        ignored[det] = False
    of_3d_class = np.array([*classes.is_3d, False])[detections.class_index]
    masks = {
        "labels_without_area": evaluated & ~whole,
        "labels_outside_roi": whole & ~inside,
        "labels_too_small": inside & ~kept,
        "labels_clipped": kept & clipped,
        "detections_without_area": det_evaluated & ~has_area(detections.box),
        "detections_outside_roi": det_evaluated & outside,
        "detections_ignored": ignored,
        "detections_without_3d": of_3d_class & ~detections.has_3d,
    }
    findings = {name: int(np.count_nonzero(mask)) for name, mask in masks.items()}
    return Matching(kept, clipped, det_box, counted & ~ignored, det, rows[label], iou, findings)


def case_columns(
    labels: Labels,
    identity: Identity,
    detections: Detections,
    matching: Matching,
    settings: Evaluation,
    classes: Classes,
) -> tuple[dict[str, Array], dict[str, int]]:
    """The case's columns, and all of its findings."""
    matched = np.zeros(len(detections), bool)
    matched[matching.det] = True
    confident = matching.det_counted & (detections.score >= settings.metrics_2d.conf_threshold)
    tallied = (
        labels.class_index[matching.label_kept],
        detections.class_index[confident & matched],
        detections.class_index[confident & ~matched],
    )
    counts = np.stack([np.bincount(c, minlength=len(classes.names)) for c in tallied], axis=1)
    counted = np.flatnonzero(matching.det_counted)
    objects = _object_columns(labels, identity, detections, matching, settings)
    columns = {
        "cases.counts": counts[None].astype(np.int32),
        "detections.class_index": detections.class_index[counted],
        "detections.score": detections.score[counted],
        "detections.matched": matched[counted],
        **{f"objects.{name}": column for name, column in objects.items()},
    }
    too_near = objects["sample"] & (np.abs(objects["z"]) < MIN_RELATIVE_DEPTH_M)
    findings = matching.findings | {
        "face_fallbacks": int(np.count_nonzero(objects["fallback"])),
        "relative_errors_left_out": int(np.count_nonzero(too_near)),
    }
    if not settings.metrics_3d.enabled:
        for name in ("face_fallbacks", "relative_errors_left_out", "detections_without_3d"):
            del findings[name]
    return columns, findings


def _object_columns(
    labels: Labels,
    identity: Identity,
    detections: Detections,
    matching: Matching,
    settings: Evaluation,
) -> dict[str, Array]:
    rows = identity.objects
    rows_3d = labels.row_3d[rows]
    box3d = labels.box3d.take(rows_3d, axis=0)
    match_of_label = np.full(len(labels), -1)
    match_of_label[matching.label] = np.arange(len(matching.label))
    match_of_object = match_of_label[rows]
    hit = np.flatnonzero(match_of_object >= 0)
    det = matching.det[match_of_object[hit]]

    found = np.zeros(len(rows), bool)
    found[hit] = detections.score[det] >= settings.metrics_2d.conf_threshold
    usable = detections.has_3d[det]
    if settings.metrics_3d.conf_threshold is not None:
        usable &= detections.score[det] >= settings.metrics_3d.conf_threshold
    samples, det = hit[usable], det[usable]

    det_3d = detections.row_3d[det]
    truth, guess = box3d.take(samples, axis=0), detections.box3d.take(det_3d, axis=0)
    face = detections.face[det_3d]
    reference, fallback = _reference_points(labels.faces, rows_3d[samples], truth, face, settings)
    offsets = [guess[:, axis] - reference[:, axis] for axis in (X, Y, Z)]
    offsets.append(heading_error(guess[:, YAW], truth[:, YAW]))
    offsets += [guess[:, size] - truth[:, size] for size in range(3, 6)]
    errors = dict(zip(OFFSET_COLUMNS, offsets, strict=True))
    if settings.metrics_3d.box_iou:
        errors |= zip(BOX_IOU_COLUMNS, box_iou(truth, about_centre(guess, face)), strict=True)
    of_samples = {name: error.round(ERROR_DECIMALS) for name, error in errors.items()} | {
        "sample": np.ones(len(samples), bool),
        "fallback": fallback,
        "face": face.astype(np.int8),
        "reference": reference,
        "iou": matching.iou[match_of_object[samples]].astype(np.float32),
        "score": detections.score[det].astype(np.float32),
        "det_box": matching.det_box.take(det, axis=0).astype(np.float32),
        "det_yaw": guess[:, YAW].astype(np.float32),
    }
    return {
        "frame": labels.frame[rows].astype(np.int32),
        "class_index": labels.class_index[rows],
        "key": identity.keys,
        "x": box3d[:, X].copy(),
        "z": box3d[:, Z].copy(),
        "box": labels.box.take(rows, axis=0).astype(np.float32),
        "shape": box3d[:, [Y, 3, 4, 5, YAW]].astype(np.float32, order="C"),
        "kept": matching.label_kept[rows],
        "clipped": matching.label_clipped[rows],
        "found": found,
        **{name: spread(values, samples, len(rows)) for name, values in of_samples.items()},
    }


def _reference_points(
    faces: Array, rows: Array, truth: Array, face: Array, settings: Evaluation
) -> tuple[Array, Array]:
    """The point of each label that its detection is measured against, and where that fell back."""
    reference = truth[:, :3].copy()
    named = np.flatnonzero(face != WHOLE)
    stated = faces.reshape(-1, 3).take(4 * rows[named] + face[named], axis=0)
    valid = ~np.isnan(stated[:, Z])
    reference[named[valid]] = stated[valid]
    fallback = np.zeros(len(face), bool)
    fallback[named[~valid]] = True
    if settings.metrics_3d.face_fallback == "geometry":
        reference[fallback] = face_centres(truth[fallback], face[fallback])
    return reference, fallback


def spread(values: Array, rows: Array, length: int) -> Array:
    """A column of `length` rows with `values` at `rows`, and NaN or zero elsewhere."""
    blank = np.nan if values.dtype.kind == "f" else 0
    column = np.full((length, *values.shape[1:]), blank, values.dtype)
    column[rows] = values
    return column
