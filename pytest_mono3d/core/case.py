"""One case's boxes to its rows of the match table. Errors are computed here and nowhere else."""

from dataclasses import dataclass

import numpy as np

from ..boxes import HEIGHT, LENGTH, WHOLE, WIDTH, YAW, Array, Detections, Labels, X, Y, Z, has_area
from ..catalogue import FINDINGS_3D
from ..config.classes import LEFT_OUT, Classes
from ..config.settings import Evaluation
from .geometry import about_centre, box_iou, face_centres, heading_error
from .identity import Identity
from .matching import match, overlapping
from .roi import Crop
from .table import BOX_IOU_COLUMNS, ERROR_DECIMALS, OFFSET_COLUMNS

#: A relative error over a smaller depth says nothing about the model.
MIN_RELATIVE_DEPTH_M = 0.1

_MAX_SHOWN = float(np.finfo(np.float32).max)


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
        sides = det_group, det_box, label_group[small], label_box[small]
        for on_small, _, _ in overlapping(*sides, threshold):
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
        for name in FINDINGS_3D:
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
    truth = labels.box3d.take(rows_3d, axis=0)
    match_of_label = np.full(len(labels), -1)
    match_of_label[matching.label] = np.arange(len(matching.label))
    pair = match_of_label[rows]
    # Index -1, which stands for no match, finds the blank row that each `_or_blank` appends.
    score = _or_blank(detections.score[matching.det], pair)
    sample = _or_blank(detections.has_3d[matching.det], pair)
    found = score >= settings.metrics_2d.conf_threshold
    if settings.metrics_3d.conf_threshold is not None:
        sample &= score >= settings.metrics_3d.conf_threshold
    pair[~sample] = -1
    det_3d = np.append(detections.row_3d[matching.det], -1)[pair]

    guess, face = _or_blank(detections.box3d, det_3d), _or_blank(detections.face, det_3d)
    reference, fallback = _reference_points(labels.faces, rows_3d, truth, face, sample, settings)
    offsets = [guess[:, axis] - reference[:, axis] for axis in (X, Y, Z)]
    offsets.append(heading_error(guess[:, YAW], truth[:, YAW]))
    offsets += [guess[:, size] - truth[:, size] for size in (LENGTH, HEIGHT, WIDTH)]
    errors = dict(zip(OFFSET_COLUMNS, offsets, strict=True))
    if settings.metrics_3d.box_iou:
        overlaps = box_iou(truth[sample], about_centre(guess[sample], face[sample]))
        for name, overlap in zip(BOX_IOU_COLUMNS, overlaps, strict=True):
            errors[name] = spread(overlap, sample, len(rows))
    return {
        "frame": labels.frame[rows].astype(np.int32),
        "class_index": labels.class_index[rows],
        "key": identity.keys,
        "x": truth[:, X].copy(),
        "z": truth[:, Z].copy(),
        "box": labels.box.take(rows, axis=0).astype(np.float32),
        "shape": truth[:, [Y, LENGTH, HEIGHT, WIDTH, YAW]].astype(np.float32, order="C"),
        "kept": matching.label_kept[rows],
        "clipped": matching.label_clipped[rows],
        "found": found,
        "sample": sample,
        "fallback": fallback,
        "face": face.astype(np.int8),
        "reference": reference,
        "iou": _or_blank(matching.iou, pair).astype(np.float32),
        "score": score.clip(-_MAX_SHOWN, _MAX_SHOWN).astype(np.float32),
        "det_box": _or_blank(matching.det_box.take(matching.det, axis=0), pair).astype(np.float32),
        "det_yaw": guess[:, YAW].astype(np.float32),
        **{name: error.round(ERROR_DECIMALS) for name, error in errors.items()},
    }


def _reference_points(
    faces: Array, rows: Array, truth: Array, face: Array, sample: Array, settings: Evaluation
) -> tuple[Array, Array]:
    """The point of each label that its detection is measured against, and where that fell back."""
    named = sample & (face != WHOLE)
    stated = faces.reshape(-1, 3).take(4 * rows + face * named, axis=0)
    fallback = named & np.isnan(stated[:, Z])
    reference = np.where((named & ~fallback)[:, None], stated, truth[:, :3])
    if settings.metrics_3d.face_fallback == "geometry":
        reference[fallback] = face_centres(truth[fallback], face[fallback])
    return reference, fallback


def _or_blank(values: Array, rows: Array) -> Array:
    return np.concatenate([values, _blank(values, 1)]).take(rows, axis=0)


def _blank(like: Array, length: int) -> Array:
    return np.full((length, *like.shape[1:]), np.nan if like.dtype.kind == "f" else 0, like.dtype)


def spread(values: Array, rows: Array, length: int) -> Array:
    """A column of `length` rows with `values` at `rows`, and NaN or zero elsewhere."""
    column = _blank(values, length)
    column[rows] = values
    return column
