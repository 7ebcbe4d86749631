"""Check a set-up step by step. Each finding says what to change."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec.structs import replace

from ..api.result import Result
from ..config.classes import LEFT_OUT, Classes, classes_of
from ..config.settings import Config
from ..data.boxes import FACES, Boxes, Detections
from ..engine.loading import load_config
from ..errors import InputError
from ..measures.detection_2d import threshold_notes
from ..measures.findings import FINDINGS, finding_lines
from ..readers.dataset import Dataset, find_dataset
from ..readers.images import ImageFinder
from ..setup_check.old_reports import against, rules_of_report
from ..setup_check.sanity import misalignment, sampled
from ..store.stored_reports import read_report
from ..wording import counted, listing, printable

# Far under what stops a run: a shift that costs one match in twenty is worth knowing about.
_WORTH_TELLING = 1.05
_ADVICE = {
    "missing_frames": "Run the model on them; until then their labels count as missed, unless "
    "dataset.missing_detections says otherwise",
    "skipped_cases": "Run the model on them, or list the cases that you mean in dataset.split",
    "unlabelled_frames": "They are passed over; check that both sides name their frames alike",
    "unlabelled_cases": "They are passed over; check that both sides name their cases alike",
    "labels_without_area": "Mend or remove those labels",
    "detections_without_area": "Check the code that writes the boxes",
    "detections_without_3d": "They give no 3D sample; check the code that writes the results",
}


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "PROBLEM"]
    topic: str
    text: str


def diagnose(
    config: Config,
    evaluate: Callable[[Config], Result],
    image_root: str | None,
    image_pattern: str | None,
    old_report: Path | None,
) -> Iterator[Finding]:
    try:
        dataset = find_dataset(config)
    except InputError as error:
        yield Finding("PROBLEM", "layout", str(error))
        return
    yield from _layout(dataset)
    # The evaluation meets the same fault, and lists it with all the others.
    with suppress(InputError):
        if image_root or image_pattern:
            yield _images(dataset, ImageFinder(dataset.image_stems, image_root, image_pattern))
        yield from _examples(dataset, classes_of(config))
    try:
        result = evaluate(config)
    except InputError as error:
        yield Finding("PROBLEM", "input", str(error))
        return
    yield from _pairing(result)
    yield from _roi(result, dataset)
    # A format turns this check off if its results have no pixels of their own.
    if config.dataset.check_alignment or "dataset.check_alignment" in config.places:
        yield _alignment(dataset, config)
    yield from _samples(result)
    if old_report:
        old = read_report(old_report)
        rules = rules_of_report(old)
        # Stated anew, because an empty mapping would merge with the config's and not replace it.
        cleared = replace(config, classes=replace(config.classes, lookalikes={}))
        compared, agree, text = against(
            old, evaluate(load_config(cleared, rules)).report, printable(old_report)
        )
        yield Finding("PROBLEM" if not compared else "ok" if agree else "note", "against", text)


def _layout(dataset: Dataset) -> Iterator[Finding]:
    forms = f"labels as {dataset.labels.form}, results as {dataset.results.form}"
    yield Finding("ok", "layout", f"{counted(len(dataset), 'case')}; {forms}")
    if others := dataset.stray_folders():
        text = f"folders with no labels at path_depth {dataset.config.dataset.path_depth}: {listing(others)}"
        yield Finding(
            "note", "layout", f"{text}. If they are cases, give them the layout of the others"
        )
    if not dataset[0].is_clip:
        text = "the cases are mere groups of frames, so there are no intervals and no tracks"
        yield Finding("note", "layout", f"{text}. dataset.clips gives the frames their real clips")


def _examples(dataset: Dataset, classes: Classes) -> Iterator[Finding]:
    shown = set()
    for own in sampled(dataset, 48):
        sides = {
            "label": dataset.open_labels([own]).parse(),
            "detection": dataset.detections([own]),
        }
        for topic, boxes in sides.items():
            is_evaluated = np.array(classes.class_of_type)[boxes.type] != LEFT_OUT
            rows = np.flatnonzero(is_evaluated & ~np.isnan(boxes.box[:, 0]))
            if topic not in shown and len(rows):
                shown.add(topic)
                row = int(rows[boxes.has_3d[rows].argmax()])
                place = f"{own.case.name}, frame {own.names[boxes.frame[row]]}"
                yield Finding(
                    "ok", f"a {topic}", printable(f"{place}: {_parsed(boxes, row, classes)}")
                )
        if len(shown) == len(sides):
            return


def _parsed(boxes: Boxes, row: int, classes: Classes) -> str:
    def named(names: str, values: list[float]) -> str:
        return " ".join(
            f"{name}={value:.6g}" for name, value in zip(names.split(), values, strict=True)
        )

    parts = [
        classes.mapped[boxes.type[row]],
        named("x1 y1 x2 y2", boxes.box[row]),
    ]
    if boxes.has_3d[row]:
        parts.append(named("x y z l h w yaw", boxes.box3d[boxes.row_3d[row]]))
    if isinstance(boxes, Detections):
        if boxes.has_3d[row]:
            parts.append(f"face={FACES[boxes.face[boxes.row_3d[row]]]}")
        parts.append(f"score={boxes.score[row]:g}")
    return ", ".join(parts)


def _images(dataset: Dataset, images: ImageFinder) -> Finding:
    frames = [(case.name, frame) for case in dataset for frame in dataset.frames(case).names]
    missing = [images.expected(*frame) for frame in frames if not images.find(*frame)]
    if not missing:
        return Finding("ok", "images", f"all {len(frames):,} frames have one")
    lines = "".join(f"\n{printable(path)}" for path in missing[:10])
    advice = "Add them (`mono3d frames` cuts a video), or set --image-root or --image-pattern"
    return Finding(
        "PROBLEM",
        "images",
        f"missing for {len(missing):,} of {len(frames):,} frames. {advice}:{lines}",
    )


def _alignment(dataset: Dataset, config: Config) -> Finding:
    if problem := misalignment(dataset, config.settings, _WORTH_TELLING):
        return Finding(
            "PROBLEM" if config.dataset.check_alignment else "note", "alignment", problem
        )
    return Finding("ok", "alignment", "no other pixel space, and no shift, fits the labels better")


def _pairing(result: Result) -> Iterator[Finding]:
    sizes = result.report["dataset"]
    read = (
        f"{sizes['frames']:,} frames with {sizes['detections']:,} detections read without a fault"
    )
    yield Finding("ok", "files", read)
    for name, advice in _ADVICE.items():
        if count := sizes["findings"][name]:
            cases = [case.name for case in result.table.cases if name in case.findings]
            where = f" (in {listing(cases, 5)})" if cases else ""
            yield Finding("note", name, f"{count:,} {FINDINGS[name]}{where}. {advice}")
    for line in finding_lines(sizes):
        if "_left_out:" in line.partition(" ")[0] and not line.startswith("relative"):
            yield Finding("note", "classes", f"{line}. classes.map can put a type into a class")
    overall = result.report.get("2d_evaluation", {}).get("overall", {})
    yield from (
        Finding("note", "scores", note) for note in threshold_notes(overall, sizes["detections"])
    )


def _roi(result: Result, dataset: Dataset) -> Iterator[Finding]:
    sizes, config = result.report["dataset"], result.config
    kept, findings = sizes["labels"], sizes["findings"]
    outside, small = findings["labels_outside_roi"], findings["labels_too_small"]
    text = (
        f"{kept + outside + small:,} before the ROI, {kept + small:,} inside it "
        f"({findings['labels_clipped']:,} clipped), {kept:,} after the size limit"
    )
    if kept:
        yield Finding("ok", "labels", text)
    else:
        advice = "Check roi_gt.roi_config, image.width and height, model.input_size and classes"
        yield Finding("PROBLEM", "labels", f"{text}. {advice}")
    if not config.roi_gt.enabled:
        could_crop = config.roi_gt.roi_config or dataset.camera(dataset[0])
        hint = "; if the model sees a crop, set roi_gt.enabled: true" if could_crop else ""
        yield Finding(
            "ok", "ROI", f"roi_gt is disabled, so boxes are matched in the whole image{hint}"
        )
        return
    bounds = np.array([case.roi_bounds for case in result.table.cases])
    spans = (
        f"{n} {low:.1f}" + (f" to {high:.1f}" if high > low else "")
        for n, low, high in zip(
            ("x1", "y1", "x2", "y2"), bounds.min(0).tolist(), bounds.max(0).tolist(), strict=True
        )
    )
    yield Finding("ok", "ROI", ", ".join(spans))
    centre = (bounds[:, 1] + bounds[:, 3]) / 2
    if astray := [
        n for n, y in zip(result.cases, centre, strict=True) if not 0 <= y <= config.image.height
    ]:
        advice = "Check cv, focal_v and pitch (in degrees) in their camera4.json, and image.height"
        yield Finding(
            "PROBLEM",
            "calibration",
            f"the ROI's centre is off the image in {listing(astray)}. {advice}",
        )


def _samples(result: Result) -> Iterator[Finding]:
    matches = int(np.count_nonzero(result.table["detections.matched"]))
    if not matches:
        advice = "If the model is not that bad, check the class names, image.width and height, and roi_gt"
        yield Finding("note", "matches", f"no detection matches a label. {advice}")
    rows = {n: groups["overall"] for n, groups in result.report.get("3d_evaluation", {}).items()}
    if rows and not any(row["n_labels"] for row in rows.values()):
        advice = "Use labels with 3D values, or set metrics_3d.enabled: false"
        yield Finding("note", "3D samples", f"no kept label of a 3D class has 3D values. {advice}")
    for name, row in rows.items():
        counts = f"{printable(name)}: {row['n_samples']:,} for {row['n_labels']:,} labels"
        if row["n_samples"]:
            yield Finding("ok", "3D samples", counts)
        elif row["n_labels"]:
            advice = "A sample needs a 2D match whose detection has 3D fields; check both"
            yield Finding("note", "3D samples", f"{counts}. {advice}")
