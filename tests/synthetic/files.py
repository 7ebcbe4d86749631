"""Write clips and detections in the native layout, or hand them over as arrays."""

import json
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise, starmap

import numpy as np
import yaml

from .detector import Detector, detect
from .road import CLASSES_3D, FOCAL, IMAGE, NAMES, make_clip

FACES = ["front", "back", "left", "right", "whole"]


def write_dataset(
    root, cases=8, frames=10, objects=19, models=None, seed=0, form="txt", decimals=6
):
    """`<root>/gt`, and `<root>/<model>` with `<model>.yaml` for each of `models`.

    `cases` is a number or a list of names.
    """
    models = models or {"base": Detector()}
    names = [f"clip_{i:05d}" for i in range(cases)] if isinstance(cases, int) else cases
    write = partial(_write_case, root, frames, objects, models, seed, form, decimals)
    if len(names) * frames < 5000:
        list(map(write, enumerate(names)))
    else:
        with ProcessPoolExecutor() as pool:
            list(pool.map(write, enumerate(names), chunksize=len(names) // 64 + 1))
    for model, detector in models.items():
        (root / f"{model}.yaml").write_text(
            yaml.safe_dump(config_of(model, detector), sort_keys=False)
        )
    return root


def config_of(model, detector):
    return {
        "dataset": {"gt_path": "gt", "det_path": model},
        "model": {"input_size": 704, "min_box_size_at_input_scale": 8},
        "roi_gt": {"enabled": True, "roi_config": list(detector.roi)},
        "metrics_2d": {"conf_threshold": 0.4},
        "metrics_3d": {
            "heading_tolerance": "both",
            "distance_ranges": [[0, 10], [10, 20], [20, 30], [30, 60], [60, 100], [100, 999]],
            "lateral_distance_ranges": [[-50, -10], [-10, -2], [-2, 2], [2, 10], [10, 50]],
        },
    }


def draws(seed, case, *model):
    """The random numbers of a case's clip, or of a model's detections on it."""
    return np.random.default_rng([seed, case, *(zlib.crc32(name.encode()) for name in model)])


def _write_case(root, frames, objects, models, seed, form, decimals, numbered_name):
    index, name = numbered_name
    clip = make_clip(draws(seed, index), frames, objects)
    folder = root / "gt" / name / {"txt": "labels", "json": "labels_json"}[form]
    _write_frames(folder, form, frames, clip.frame, _labels(clip, form, decimals))
    (folder.parent / "camera4.json").write_text(json.dumps(clip.calibration) + "\n")
    for model, detector in models.items():
        found = detect(draws(seed, index, detector.luck or model), clip, detector)
        _write_frames(
            root / model / name / f"{form}_results",
            form,
            frames,
            found.frame,
            _results(found, form),
        )


def _labels(clip, form, decimals):
    def projected(points):
        return 0.5 + FOCAL * points[..., :2] / points[..., 2:] / IMAGE

    n = len(clip.frame)
    alpha = clip.yaw - np.arctan2(clip.centre[:, 0], clip.centre[:, 2])
    uv = projected(clip.centre)
    body = np.column_stack([clip.centre, clip.size, clip.yaw, uv, uv, alpha, np.zeros(n)])
    faces = np.dstack(
        [clip.faces, np.tile(alpha[:, None], 4), projected(clip.faces), np.ones((n, 4, 2))]
    )
    faces[~clip.facing_us] = [-1, -1, -1, -1, -1, -1, 0, 0]
    middle, extent = (clip.box[:, :2] + clip.box[:, 2:]) / 2, clip.box[:, 2:] - clip.box[:, :2]
    box = (
        np.hstack([middle / IMAGE, extent / IMAGE]).round(6) if form == "txt" else clip.box.round(3)
    )
    columns = (clip.kind, box, body.round(decimals), faces.round(decimals))
    for kind, box, body, faces in zip(*(column.tolist() for column in columns), strict=True):
        faces = faces if kind == 0 else []
        if form == "txt":
            rest = (
                [*body, *(value for face in faces for value in face)] if kind < CLASSES_3D else [-1]
            )
            yield " ".join(map(str, [kind, *box, *rest]))
        else:
            named = {f"3d_{name}": face for name, face in zip(FACES, faces, strict=False)}
            yield (
                {"type": kind, "box2d": box}
                | ({"3d_ori": body} if kind < CLASSES_3D else {})
                | named
            )


def _results(found, form):
    columns = (
        found.kind,
        found.score.round(5),
        found.box.round(2),
        found.box3d.round(3),
        found.face,
    )
    for kind, score, box, box3d, face in zip(*(column.tolist() for column in columns), strict=True):
        if form == "txt":
            rest = ["cam", *box3d, FACES[face]] if kind < CLASSES_3D else []
            yield " ".join(map(str, [NAMES[kind], score, *box, *rest]))
        else:
            rest = {"xyzlhwyaw": box3d, "face_cls": FACES[face]} if kind < CLASSES_3D else {}
            yield {"type": kind, "score": score, "box2d": box} | rest


def _write_frames(folder, form, frames, frame_of, records):
    folder.mkdir(parents=True, exist_ok=True)
    records, ends = list(records), np.searchsorted(frame_of, np.arange(frames + 1)).tolist()
    for frame in range(frames):
        own = records[ends[frame] : ends[frame + 1]]
        text = json.dumps(own) if form == "json" else "".join(f"{line}\n" for line in own)
        (folder / f"{frame:06d}.{form}").write_text(text)


def add_clip(evaluator, name, clip, found):
    """Hand a clip and its detections to an Evaluator as arrays, frame by frame."""
    solid = np.column_stack([clip.centre, clip.size, clip.yaw])
    solid[clip.kind >= CLASSES_3D] = np.nan
    faces = np.where((clip.facing_us & (clip.kind == 0)[:, None])[..., None], clip.faces, np.nan)
    guessed = np.where((found.kind < CLASSES_3D)[:, None], found.box3d, np.nan)
    face_names, calibration = np.array(FACES)[found.face], clip.calibration
    bounds = (
        np.searchsorted(side.frame, np.arange(clip.n_frames + 1)).tolist() for side in (clip, found)
    )
    for frame, (a, b) in enumerate(
        zip(*(starmap(slice, pairwise(ends)) for ends in bounds), strict=True)
    ):
        evaluator.add_frame(
            name,
            frame,
            calibration=calibration,
            label_classes=clip.kind[a],
            label_boxes=clip.box[a],
            label_boxes_3d=solid[a],
            label_faces=faces[a],
            det_classes=found.kind[b],
            det_boxes=found.box[b],
            det_scores=found.score[b],
            det_boxes_3d=guessed[b],
            det_faces=face_names[b],
        )
