"""The 3D errors of the matches. They are computed here and nowhere else."""

import numpy as np

from ..data.boxes import HEIGHT, LENGTH, WHOLE, WIDTH, YAW, Array, X, Y, Z, take_rows
from ..data.geometry import about_centre, box_iou, face_centres, heading_error
from ..data.table import ERROR_COLUMNS, ERROR_DECIMALS
from .outcomes import Matched

#: A relative error over a smaller depth says nothing about the model.
MIN_RELATIVE_DEPTH_M = 0.1


def sample_columns(batch: Matched) -> tuple[dict[str, Array], dict[str, Array]]:
    """The `samples` group, and for each finding the labels that it counts, as rows."""
    labels, detections, settings = batch.labels, batch.detections, batch.settings.metrics_3d
    thresholds = np.array(batch.classes.thresholds(settings.conf_threshold, batch.settings))
    usable = (
        (batch.label_of >= 0)
        & detections.has_3d
        & (detections.score >= thresholds.take(batch.det_class))
    )
    usable &= np.array([*batch.classes.is_3d, False]).take(batch.det_class)
    det_of = np.full(len(labels), -1)
    matches = np.flatnonzero(usable)
    det_of[batch.label_of.take(matches).astype(np.intp)] = matches
    label = np.flatnonzero((det_of >= 0) & labels.has_3d)
    det = det_of[label]

    label_3d, det_3d = labels.row_3d[label], detections.row_3d[det]
    truth, guess = take_rows(labels.box3d, label_3d), take_rows(detections.box3d, det_3d)
    face = detections.face[det_3d]
    named = face != WHOLE
    stated = labels.faces.reshape(-1, 3).take(4 * label_3d + face * named, axis=0)
    fallback = named & np.isnan(stated[:, Z])
    reference = np.where(named & ~fallback, stated.T, truth.T[:3]).T
    if settings.face_fallback == "geometry":
        reference[fallback] = face_centres(truth[fallback], face[fallback])

    offsets = [guess[:, axis] - reference[:, axis] for axis in (X, Y, Z)]
    offsets += [guess[:, size] - truth[:, size] for size in (LENGTH, HEIGHT, WIDTH)]
    offsets.append(heading_error(guess[:, YAW], truth[:, YAW]))
    errors = dict(zip(ERROR_COLUMNS, offsets, strict=True))
    if settings.box_iou:
        errors["iou_bev"], errors["iou_3d"] = box_iou(truth, about_centre(guess, face))
    columns = {"label": label, "detection": det, "fallback": fallback}
    columns |= {name: error.round(ERROR_DECIMALS) for name, error in errors.items()}
    findings = {
        "face_fallbacks": label[fallback],
        "relative_errors_left_out": label[np.abs(truth[:, Z]) < MIN_RELATIVE_DEPTH_M],
    }
    return {f"samples.{name}": column for name, column in columns.items()}, findings
