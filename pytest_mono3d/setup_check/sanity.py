"""Set-up mistakes that no single file shows, and that would otherwise pass for a bad model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..catalogue import DATASET_METRICS
from ..config.settings import Config
from ..core.alignment import Reading, Sample, best_reading
from ..errors import InputError
from ..figures.measure import Figures
from ..figures.slices import Slice
from ..formats.frames import CaseFiles
from ..formats.json_frames import FACE_KEYS, LABEL_KEYS, RESULT_KEYS, passed_over
from ..formats.json_objects import Keys, keys_in, raw_objects
from ..formats.layout import Dataset, no_pairs
from ..formats.parsing import Side
from ..wording import listing
from .cases import CaseReader

_SAMPLE_CASES, _SAMPLE_FRAMES = 24, 240
_MIN_MATCHES = 20


def refuse_set_up_mistakes(config: Config, dataset: Dataset, figures: Figures) -> None:
    """Files are read again only where the run's own totals leave room for a mistake."""

    def total(*names: str) -> int:
        return int(sum(figures.value(DATASET_METRICS[name], Slice()) or 0 for name in names))

    skipping = config.dataset.missing_detections == "skip"
    if total("frames") == (0 if skipping else total("missing_frames")):
        raise no_pairs(config)
    reader, table = CaseReader(config.evaluation, None), figures.table
    labels = total("labels", "labels_outside_roi", "labels_too_small")
    detections = total("detections", "detections_outside_roi")

    if config.metrics_3d.enabled:
        no_3d_labels = not table.offsets("objects")[-1]
        if no_3d_labels or total("face_fallbacks"):
            _refuse_misnamed_label_keys(reader, dataset, no_3d_labels)
        if detections and not table.objects("sample").any():
            sides = (files.read_results() for files in _json_files(reader, dataset, "results"))
            _refuse_absent_key("result", "xyzlhwyaw", _keys_in(sides), RESULT_KEYS, reader)

    matches = int(np.count_nonzero(table.columns["detections.matched"]))
    if 2 * matches < min(labels, detections) and (problem := misalignment(reader, dataset, 2)):
        raise InputError(problem)


def misalignment(reader: CaseReader, dataset: Dataset, factor: float) -> str | None:
    """What to change, if another reading of the pixels gives over `factor` times the matches."""
    samples = [
        Sample(
            reader.labels(files)[0],
            files.detections(reader.parsing),
            reader.crop(files.case.name),
            reader.camera_if_any(files.case.name),
        )
        for files in sampled(reader, dataset, _SAMPLE_FRAMES)
    ]
    best = best_reading(samples, reader.settings, reader.parsing.classes)
    if best.matches < _MIN_MATCHES or best.matches <= factor * best.configured:
        return None
    return _advice(best, reader)


def sampled(reader: CaseReader, dataset: Dataset, frames: int) -> Iterator[CaseFiles]:
    """Frames with results, spread over the dataset. Many cases, so that one car cannot decide."""
    cases = dataset.cases[:: -(-len(dataset) // min(_SAMPLE_CASES, frames))]
    paired = [reader.files(case) for case in cases]
    if sum(len(files.frames) for files in paired) < frames:
        cases = dataset.cases[:: -(-len(dataset) // frames)]
        paired = [reader.files(case) for case in cases]
    for files in paired:
        usable = [frame for frame in files.frames if frame in files.result_names]
        yield replace(files, frames=usable[:: len(usable) * len(cases) // frames or 1])


def _advice(best: Reading, reader: CaseReader) -> str:
    dataset, roi = reader.settings.dataset, reader.settings.roi_gt
    counts = (
        f"{best.matches:,} matches on a sample of frames, against {best.configured:,} as configured"
    )
    space = f"Set dataset.det_space: {best.det_space} (it is {dataset.det_space})."
    if best.shift is None:
        return f"the detections look like {best.det_space!r} pixels: read so, they give {counts}. {space}"
    state = f"roi_gt.roi_config is [{listing(f'{value:g}' for value in roi.roi_config or ())}]"
    if best.roi_size:
        mend = "roi_config of about [{:.0f}, {:.0f}]".format(*best.roi_size)
    else:
        mend = "roi_config: [x1, y1, x2, y2] with its top left corner moved by that shift"
    return (
        "the detections are off the labels by a constant shift: moved by "
        f"({best.shift[0]:+z.0f}, {best.shift[1]:+z.0f}) px they give {counts}. "
        f"{state if roi.enabled else 'roi_gt is disabled'}; the model's crop calls for "
        f"roi_gt.enabled: true and {mend}. Use the ROI that it was trained with."
        + f" {space}"
        * (best.det_space != dataset.det_space)
    )


def _json_files(
    reader: CaseReader, dataset: Dataset, side: str, frames: int = _SAMPLE_FRAMES
) -> Iterator[CaseFiles]:
    in_json = tuple(case for case in dataset if getattr(case, side).format == "json")
    return sampled(reader, Dataset(in_json), frames) if in_json else iter(())


def _keys_in(sides: Iterator[Side]) -> list[str]:
    texts = (raw for side in sides for data in side.files for _, raw in raw_objects(data))
    return list(dict.fromkeys(key for raw in texts for key in keys_in(raw)))


def _refuse_absent_key(
    side: str, key: str, found: list[str], keys: Keys, reader: CaseReader
) -> None:
    theirs = dict(reader.parsing.json_keys).get(key, key)
    if found and theirs not in found:
        raise InputError(
            f"no {side} object has the key {theirs!r}, but metrics_3d is enabled. Keys passed over: "
            f"{listing(passed_over(found, keys, reader.parsing), 20)}. Name yours in "
            f"dataset.json_keys ({{{key}: your_key}}), or set metrics_3d.enabled: false"
        )


def _refuse_misnamed_label_keys(reader: CaseReader, dataset: Dataset, no_3d_labels: bool) -> None:
    chosen = _json_files(reader, dataset, "labels", _SAMPLE_FRAMES if no_3d_labels else 24)
    found = _keys_in(files.read_labels() for files in chosen)
    if no_3d_labels:
        _refuse_absent_key("label", "3d_ori", found, LABEL_KEYS, reader)
    others = [key.lower() for key in passed_over(found, LABEL_KEYS, reader.parsing)]
    for key in FACE_KEYS:
        words = ("back", "rear", "tail") if key == "3d_back" else (key[3:],)
        if any(
            w in other and ("3d" in other or "face" in other) for other in others for w in words
        ):
            _refuse_absent_key("label", key, found, LABEL_KEYS, reader)
