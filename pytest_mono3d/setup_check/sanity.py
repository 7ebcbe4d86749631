"""Set-up mistakes that no single file shows, and that would otherwise pass for a bad model."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..analysis.figures import Figures
from ..config.classes import DEFAULT_2D_NAMES, LEFT_OUT
from ..config.settings import Settings
from ..data.frames import CaseFrames
from ..data.table import MatchTable
from ..errors import InputError
from ..matching.roi import Crop, needs_camera
from ..measures.findings import MEASURE as FINDINGS
from ..measures.findings import finding_lines, total
from ..readers.dataset import Dataset
from ..wording import listing, printable
from .alignment import Fit, Sample, best_fit

_SAMPLE_CASES, _SAMPLE_FRAMES = 24, 240
_MIN_MATCHES = 20


def refuse_set_up_mistakes(dataset: Dataset, table: MatchTable) -> None:
    """Files are read again only where the run's own totals leave room for a mistake."""

    def count(*names: str) -> int:
        return sum(total(table, name) for name in names)

    settings = table.settings
    if not settings.dataset.has_labels:
        return
    unpaired = 0 if settings.dataset.missing_detections == "skip" else count("missing_frames")
    if count("frames") == unpaired:
        raise dataset.no_pairs()
    labels = count("labels", "labels_outside_roi", "labels_too_small")
    detections = count("detections", "detections_outside_roi")
    if settings.metrics_3d.enabled:
        no_3d_samples = bool(detections) and not table.length("samples")
        dataset.check_whole(
            not table.length("labels3d"), bool(count("face_fallbacks")), no_3d_samples
        )
    few_matches = 2 * np.count_nonzero(table["detections.matched"]) < min(labels, detections)
    if (
        settings.dataset.check_alignment
        and few_matches
        and (problem := misalignment(dataset, settings, 2))
    ):
        raise InputError(
            f"{problem} To evaluate them as they are, set dataset.check_alignment: false."
        )
    refuse_no_labels(table)
    refuse_unused_3d_values(table)


def refuse_unused_3d_values(table: MatchTable) -> None:
    """The default, 3D for ids 0 to 3, fits our own classes. It must not hide a user's fifth."""
    stated, classes = table.settings.classes, table.classes
    is_default = stated.classes_3d is None and stated.classes_2d is None
    if not (table.settings.metrics_3d.enabled and is_default):
        return
    unused = set(classes.names) - set(classes.names_3d) - set(DEFAULT_2D_NAMES)
    for side in ("label", "detection") if unused else ():
        with_3d = np.unique(table[f"{side}s.class_index"].take(table[f"{side}s3d.{side}"]))
        unused &= {classes.names[index] for index in with_3d[with_3d != LEFT_OUT]}
    if names := [name for name in classes.names if name in unused]:
        wanted = json.dumps([*classes.names_3d, *names], ensure_ascii=False)
        raise InputError(
            f"labels and results have 3D values for {listing(names)}, but by default only the "
            "classes with ids 0 to 3 are evaluated in 3D. Say which classes are, "
            f"as in `classes: {{3d_classes: {printable(wanted)}}}`"
        )


def refuse_no_labels(table: MatchTable) -> None:
    # A protocol has rules of its own, which may need no image box.
    if total(table, "labels") or (table.settings.protocols and table.length("labels")):
        return
    lines = [
        line
        for line in finding_lines(FINDINGS.section(Figures(table)))
        if line.startswith("labels")
    ]
    advice = (
        "Check classes, roi_gt, model.input_size and the image's size"
        if lines
        else "The label files are empty"
    )
    raise InputError("\n  ".join([f"no label is left to evaluate. {advice}", *lines]))


def misalignment(dataset: Dataset, settings: Settings, factor: float) -> str | None:
    """What to change, if another reading of the pixels gives over `factor` times the matches."""
    samples = [
        Sample(
            dataset.open_labels([own]).parse(),
            dataset.detections([own]),
            len(own.names),
            Crop.of(
                settings, dataset.required_camera(own.case) if needs_camera(settings) else None
            ),
            dataset.camera(own.case),
        )
        for own in sampled(dataset, _SAMPLE_FRAMES)
    ]
    best = best_fit(samples, settings)
    if best.matches < _MIN_MATCHES or best.matches <= factor * best.configured:
        return None
    advice, image = _advice(best, settings), settings.image
    if "image.width" in dataset.config.places:
        return advice
    # Labels that are scaled to the wrong size can fit a shift by accident.
    return (
        f"{advice} The images are taken to be {image.width} x {image.height} pixels; "
        "if they are not, set image.width and image.height first."
    )


def sampled(dataset: Dataset, frames: int) -> Iterator[CaseFrames]:
    """Frames spread over the dataset. Many cases, so that one car cannot decide."""
    listed = [
        dataset.frames(case) for case in dataset[:: -(-len(dataset) // min(_SAMPLE_CASES, frames))]
    ]
    if sum(len(own.names) for own in listed) < frames:
        listed = [dataset.frames(case) for case in dataset[:: -(-len(dataset) // frames)]]
    for own in listed:
        yield replace(
            own, names=own.names[:: len(own.names) * len(listed) // frames or 1], positions=None
        )


def _advice(best: Fit, settings: Settings) -> str:
    stated, roi = settings.dataset.det_space, settings.roi_gt
    counts = (
        f"{best.matches:,} matches on a sample of frames, against {best.configured:,} as configured"
    )
    space = f"Set dataset.det_space: {best.det_space} (it is {stated})."
    if best.input_size_px:
        size = "[{:.0f}, {:.0f}]".format(*best.input_size_px)
        return (
            f"the detections look like pixels of an image resized to about {size}: read so, they "
            f"give {counts}. Set model.input_size to the size of the model's input. {space}"
        )
    if best.shift_px is None:
        return f"the detections look like {best.det_space!r} pixels: read so, they give {counts}. {space}"
    state = f"roi_gt.roi_config is [{listing(f'{value:g}' for value in roi.roi_config or ())}]"
    if best.roi_size_px:
        mend = "roi_config of about [{:.0f}, {:.0f}]".format(*best.roi_size_px)
    else:
        mend = "roi_config: [x1, y1, x2, y2] with its top left corner moved by that shift"
    advice = (
        "the detections are off the labels by a constant shift: moved by "
        f"({best.shift_px[0]:+z.0f}, {best.shift_px[1]:+z.0f}) px they give {counts}. "
        f"{state if roi.enabled else 'roi_gt is disabled'}; the model's crop calls for "
        f"roi_gt.enabled: true and {mend}. Use the ROI that it was trained with."
    )
    return advice if best.det_space == stated else f"{advice} {space}"
