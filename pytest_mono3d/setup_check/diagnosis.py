"""Check a set-up step by step. Each finding says what to change."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from ..boxes import FACES, Boxes, Detections
from ..catalogue import FINDINGS
from ..config.settings import Config
from ..errors import InputError
from ..formats.folders import subfolders
from ..formats.images import ImageFinder
from ..formats.layout import Dataset, find_dataset
from ..formats.stored_reports import read_report
from ..reports.differences import ABSENT, difference_lines, differences
from ..wording import counted, listing, printable
from .cases import CaseReader
from .result import Result
from .sanity import misalignment, sampled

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
    images: ImageFinder | None,
    against: Path | None,
) -> Iterator[Finding]:
    reader = CaseReader(config.evaluation, None)
    try:
        dataset = find_dataset(config)
    except InputError as error:
        yield Finding("PROBLEM", "layout", str(error))
        return
    yield from _layout(config, dataset)
    try:
        if images:
            yield _images(reader, dataset, images)
        yield from _examples(reader, dataset)
    except InputError:
        pass  # The evaluation meets the same fault, and lists it with all the others.
    try:
        result = evaluate(config)
    except InputError as error:
        yield Finding("PROBLEM", "input", str(error))
        return
    yield from _pairing(result)
    yield from _roi(result)
    if problem := misalignment(reader, dataset, _WORTH_TELLING):
        yield Finding("PROBLEM", "alignment", problem)
    else:
        yield Finding(
            "ok", "alignment", "no other pixel space, and no shift, fits the labels better"
        )
    yield from _samples(result)
    if against:
        yield _against(result, against)


def _layout(config: Config, dataset: Dataset) -> Iterator[Finding]:
    first = dataset[0]
    where = f"labels as {first.labels.format}, results as {first.results.format}"
    yield Finding("ok", "layout", f"{counted(len(dataset), 'case')}; {where}")
    if not config.is_kitti and not config.dataset.split:
        left_out = (key.partition("/")[2] for key in dataset.findings if key.startswith("skipped"))
        used = {name.partition("/")[0] for name in (*dataset.names, *left_out)}
        if others := [
            name for name in subfolders(config.dataset.gt_path or "") if name not in used
        ]:
            text = f"folders with no labels at path_depth {config.dataset.path_depth}: {listing(others)}"
            yield Finding(
                "note", "layout", f"{text}. If they are cases, give them the layout of the others"
            )


def _examples(reader: CaseReader, dataset: Dataset) -> Iterator[Finding]:
    shown = set()
    for files in sampled(reader, dataset, 48):
        for topic, boxes in (
            ("label", reader.labels(files)[0]),
            ("detection", files.detections(reader.parsing)),
        ):
            rows = np.flatnonzero(boxes.class_index >= 0)
            if topic not in shown and len(rows):
                shown.add(topic)
                row = int(rows[boxes.has_3d[rows].argmax()])
                place = f"{files.case.name}, frame {files.frames[boxes.frame[row]]}"
                yield Finding(
                    "ok", f"a {topic}", printable(f"{place}: {_parsed(boxes, row, reader)}")
                )


def _parsed(boxes: Boxes, row: int, reader: CaseReader) -> str:
    def named(names: str, values: list[float]) -> str:
        return " ".join(
            f"{name}={value:.6g}" for name, value in zip(names.split(), values, strict=True)
        )

    parts = [
        reader.parsing.classes.names[boxes.class_index[row]],
        named("x1 y1 x2 y2", boxes.box[row]),
    ]
    if boxes.has_3d[row]:
        parts.append(named("x y z l h w yaw", boxes.box3d[boxes.row_3d[row]]))
    if isinstance(boxes, Detections):
        parts += [f"face={FACES[boxes.face[boxes.row_3d[row]]]}"] if boxes.has_3d[row] else []
        parts.append(f"score={boxes.score[row]:g}")
    return ", ".join(parts)


def _images(reader: CaseReader, dataset: Dataset, images: ImageFinder) -> Finding:
    frames = [(case.name, frame) for case in dataset for frame in reader.files(case).frames]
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


def _pairing(result: Result) -> Iterator[Finding]:
    sizes = result.report["dataset"]
    read = (
        f"{sizes['frames']:,} frames with {sizes['detections']:,} detections read without a fault"
    )
    yield Finding("ok", "files", read)
    for name, advice in _ADVICE.items():
        if count := sizes["findings"][name]:
            cases = [case.name for case in result.table.cases if name in case.findings]
            where = f" (in {listing(cases, 5)})" * bool(cases)
            yield Finding("note", name, f"{count:,} {FINDINGS[name]}{where}. {advice}")


def _roi(result: Result) -> Iterator[Finding]:
    sizes, config = result.report["dataset"], result.config
    kept, outside, small = (
        sizes["labels"],
        *(sizes["findings"][f"labels_{k}"] for k in ("outside_roi", "too_small")),
    )
    text = (
        f"{kept + outside + small:,} before the ROI, {kept + small:,} inside it "
        f"({sizes['findings']['labels_clipped']:,} clipped), {kept:,} after the size limit"
    )
    if kept:
        yield Finding("ok", "labels", text)
    else:
        advice = "Check roi_gt.roi_config, image.width and height, model.input_size and classes"
        yield Finding("PROBLEM", "labels", f"{text}. {advice}")
    if not config.roi_gt.enabled:
        has_camera = os.path.isfile(f"{config.dataset.gt_path}/{result.cases[0]}/camera4.json")
        hint = "; if the model sees a crop, set roi_gt.enabled: true" * (
            has_camera or bool(config.roi_gt.roi_config)
        )
        yield Finding(
            "ok", "ROI", f"roi_gt is disabled, so boxes are matched in the whole image{hint}"
        )
        return
    bounds = np.array([case.roi_bounds for case in result.table.cases])
    spans = (
        f"{n} {low:.1f}" + f" to {high:.1f}" * (high > low)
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
    matches = int(np.count_nonzero(result.table.columns["detections.matched"]))
    if not matches:
        advice = "If the model is not that bad, check the class names, image.width and height, and roi_gt"
        yield Finding("note", "matches", f"no detection matches a label. {advice}")
    rows = {n: groups["overall"] for n, groups in result.report.get("3d_evaluation", {}).items()}
    if rows and not any(row["n_labels"] for row in rows.values()):
        advice = "Use labels with 3D values, or set metrics_3d.enabled: false"
        yield Finding("note", "3D samples", f"no label of a 3D class has 3D values. {advice}")
    for name, row in rows.items():
        counts = f"{printable(name)}: {row['n_samples']:,} for {row['n_labels']:,} labels"
        if row["n_samples"]:
            yield Finding("ok", "3D samples", counts)
        elif row["n_labels"]:
            advice = "A sample needs a 2D match whose detection has 3D fields; check both"
            yield Finding("note", "3D samples", f"{counts}. {advice}")


def _against(result: Result, path: Path) -> Finding:
    moved = [
        d
        for d in differences(read_report(path), result.report, 1e-6)
        if ABSENT not in (d.old, d.new)
    ]
    shared = any(key in result.report for key in read_report(path) if key.endswith("_evaluation"))
    if not shared:
        return Finding("PROBLEM", "against", f"{printable(path)} has no figure that this run has")
    if not moved:
        return Finding(
            "ok", "against", f"every figure that {printable(path)} shares with this run agrees"
        )
    head = f"{counted(len(moved), 'figure')} differ from {printable(path)} (docs/migrating.md says why)"
    return Finding(
        "note", "against", "\n".join([head, *difference_lines(moved, ("old", "now"), 200)])
    )
