"""From a batch's labels and detections to its part of the match table."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import xxhash
from msgspec.structs import replace

from ..analysis.measure import Measure
from ..config.classes import Classes
from ..config.settings import Settings
from ..data.boxes import Array, Detections, Labels
from ..data.frames import CaseFrames
from ..data.part import REFERS_TO, CaseInfo, Part
from ..data.sides import detection_columns, label_columns
from ..matching.outcomes import Matched, match_batch
from ..matching.roi import Crop
from ..matching.samples import sample_columns
from ..matching.tracks import frame_order, link_tracks
from ..measures.findings import FINDINGS_3D

#: Findings that the labels alone decide.
_LINKED = "cases_with_linked_tracks"


def labels_part(frames: Sequence[CaseFrames], labels: Labels, classes: Classes) -> Part:
    """The columns that the labels alone decide."""
    n_frames = [len(case.names) for case in frames]
    case_of_frame = np.repeat(np.arange(len(frames)), n_frames)
    class_index = np.array(classes.class_of_type, np.int16)[labels.type]
    position, before = frame_order(frames)
    tracks = link_tracks(labels, class_index, case_of_frame, before)
    # The last cases may have no frame left, if frames with no results are skipped.
    linked = np.pad(tracks.linked, (0, len(frames) - len(tracks.linked)))
    case = case_of_frame[labels.frame]
    has_tracks = np.bincount(case[tracks.previous >= 0], minlength=len(frames)) > 0
    has_id = labels.extras.get("track_id", np.full(len(labels), np.nan)) >= 0
    columns = label_columns(labels) | {
        "frames.position": position,
        "labels.class_index": class_index,
        "labels.tracked": has_tracks[case] & (linked[case] | has_id),
        "labels.track": tracks.track,
        "labels.previous": tracks.previous,
    }
    bounds = _bounds_by_group(columns, {"frames": np.cumsum([0, *n_frames])})
    hashed = [
        (labels.type.astype(np.int16), "labels"),
        (labels.box, "labels"),
        (labels.has_3d, "labels"),
    ]
    hashed += [(labels.box3d, "labels3d"), (columns["faces.centre"], "faces"), (position, "frames")]
    hashed += [(labels.extras[name], "labels") for name in sorted(labels.extras)]
    hashed.append((labels.frame - bounds["frames"][case], "labels"))
    contents = [(np.ascontiguousarray(column), bounds[group].tolist()) for column, group in hashed]
    cases = []
    for index, (own, rows) in enumerate(zip(frames, _rows_by_case(bounds), strict=True)):
        names = "/".join(own.names)
        digest = xxhash.xxh3_128(names.encode())
        for column, starts in contents:
            digest.update(column[starts[index] : starts[index + 1]].reshape(-1).data)
        findings = {_LINKED: 1} if linked[index] else {}
        cases.append(
            CaseInfo(
                own.case.name,
                digest.hexdigest(),
                names,
                None,
                findings,
                rows,
                own.case.tags,
                own.case.is_clip,
            )
        )
    return Part.compacted(cases, columns, labels.words.values())


def model_part(
    label_side: Part,
    labels: Labels,
    detections: Detections,
    crops: Sequence[Crop],
    file_findings: Sequence[Mapping[str, int]],
    settings: Settings,
    classes: Classes,
    measures: Sequence[Measure],
    on_frames: Array | None = None,
) -> Part:
    """The columns that a model decides, to go `over` the label side. `crops` and `file_findings` go by case.

    With `on_frames`, (frames,), the other frames have no detection and keep no label.
    """
    if on_frames is not None:
        detections = detections.take(np.flatnonzero(on_frames[detections.frame]))
    batch = match_batch(labels, detections, label_side, crops, settings, classes)
    if on_frames is not None:
        batch = dataclasses.replace(batch, kept=batch.kept & on_frames[labels.frame])
    samples, sample_findings = sample_columns(batch)
    columns = detection_columns(detections) | samples
    columns |= {
        "labels.kept": batch.kept,
        "labels.clipped": batch.clipped,
        "labels.found": batch.found,
        "detections.class_index": batch.det_class,
        "detections.counted": batch.counted,
        "detections.confident": batch.confident,
        "detections.matched": batch.label_of >= 0,
        "detections.label": batch.label_of,
    }
    for measure in measures:
        columns |= measure.columns(batch)
    known = {
        group: label_side.offsets(group) for group in ("frames", "labels", "labels3d", "faces")
    }
    bounds = _bounds_by_group(columns, known)
    findings = [{name: n for name, n in own.items() if n} for own in file_findings]
    _count_findings(batch, sample_findings, bounds, findings)
    cases = [
        replace(case, roi_bounds=crop.bounds, rows=rows, findings=found | _of_labels(case))
        for case, crop, rows, found in zip(
            label_side.cases, crops, _rows_by_case(bounds), findings, strict=True
        )
    ]
    return Part.compacted(cases, columns, detections.words.values())


def _of_labels(case: CaseInfo) -> dict[str, int]:
    return {_LINKED: 1} if _LINKED in case.findings else {}


def _bounds_by_group(columns: Mapping[str, Array], known: dict[str, Array]) -> dict[str, Array]:
    """Where each case's rows begin in each group, told from the rows that the group refers to."""
    bounds = dict(known)
    for group in dict.fromkeys(
        ["labels", "detections", *(name.partition(".")[0] for name in columns)]
    ):
        for name in ("frame", "label", "detection"):
            if group not in bounds and f"{group}.{name}" in columns:
                rows = columns[f"{group}.{name}"]
                bounds[group] = np.searchsorted(rows, bounds[REFERS_TO[name]].astype(rows.dtype))
    return bounds


def _rows_by_case(bounds: Mapping[str, Array]) -> list[dict[str, int]]:
    counts = np.diff(np.stack(list(bounds.values())), axis=1).T.tolist()
    return [dict(zip(bounds, own, strict=True)) for own in counts]


def _count_findings(
    batch: Matched,
    of_samples: Mapping[str, Array],
    bounds: Mapping[str, Array],
    findings: list[dict[str, int]],
) -> None:
    def count(name: str, group: str, rows: Array) -> None:
        if len(rows) and (batch.settings.metrics_3d.enabled or name not in FINDINGS_3D):
            for own, n in zip(
                findings, np.diff(np.searchsorted(rows, bounds[group])).tolist(), strict=True
            ):
                if n:
                    own[name] = n

    for name, rows in of_samples.items():
        count(name, "labels", rows)
    sides = (
        ("labels", batch.labels, batch.label_findings | {"labels": batch.kept}),
        ("detections", batch.detections, batch.det_findings | {"detections": batch.counted}),
    )
    for group, boxes, masks in sides:
        for name, mask in masks.items():
            count(name, group, np.flatnonzero(mask))
        left_out = np.flatnonzero(masks[f"{group}_left_out"])
        for kind in np.flatnonzero(np.bincount(boxes.type[left_out])).tolist():
            count(
                f"{group}_left_out/{batch.classes.types[kind]}",
                group,
                left_out[boxes.type[left_out] == kind],
            )
