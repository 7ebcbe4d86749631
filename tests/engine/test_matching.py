"""Matching against a plain loop, and AP against pycocotools."""

import contextlib
import io
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from pytest_mono3d import Evaluator
from pytest_mono3d.matching.pairs import match

# A coarse grid, so that ties in IoU and in score are common.
boxes = st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(0, 4)] * 2).map(
    lambda b: (b[0], b[1], b[0] + b[2], b[1] + b[3])
)
groups = st.integers(0, 1)


def iou(a, b):
    width, height = (max(min(a[i + 2], b[i + 2]) - max(a[i], b[i]), 0) for i in (0, 1))
    areas = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
    return width * height and width * height / (areas - width * height)


def plain_matching(detections, labels, threshold):
    taken = {}
    for d in sorted(range(len(detections)), key=lambda d: -detections[d][2]):
        group, box, _ = detections[d]
        free = [i for i, (g, _) in enumerate(labels) if g == group and i not in taken.values()]
        best = max(free, key=lambda i: iou(box, labels[i][1]), default=None)
        if best is not None and iou(box, labels[best][1]) >= threshold:
            taken[d] = best
    return taken


@settings(max_examples=400)
@given(
    st.lists(st.tuples(groups, boxes, st.integers(0, 3)), min_size=4, max_size=16),
    st.lists(st.tuples(groups, boxes), min_size=4, max_size=16),
    st.sampled_from([0.05, 0.25, 0.5, 1.0]),
    st.sampled_from([10, 1000]),
)
def test_matching_equals_a_plain_loop(detections, labels, threshold, pairs_in_a_wave):
    det_group, det_box, score = map(np.array, zip(*detections, strict=True))
    label_group, label_box = map(np.array, zip(*labels, strict=True))
    with patch("pytest_mono3d.matching.pairs._PAIRS_IN_A_WAVE", pairs_in_a_wave):
        det, label, _ = match(
            det_group, det_box * 1.0, score * 1.0, label_group, label_box * 1.0, threshold
        )
    found = dict(zip(det.tolist(), label.tolist(), strict=True))
    assert found == plain_matching(detections, labels, threshold)


def random_boxes(rng, count):
    corner = rng.uniform(0, 120, (count, 2))
    return np.hstack([corner, corner + rng.uniform(40, 90, (count, 2))])


@pytest.mark.parametrize("seed", range(8))
def test_ap_equals_pycocotools(seed):
    rng = np.random.default_rng(seed)
    # 97 labels a class: a prime, so no recall lands exactly on a sample point.
    kinds, frames = np.repeat([0, 1, 2], 97), rng.integers(0, 30, 291)
    truth, copied = random_boxes(rng, 291), rng.integers(0, 291, 600)
    guess = truth[copied] + rng.normal(0, 7, (600, 4))
    scores = rng.random(600).round(2)

    evaluator = Evaluator({"metrics_2d": {"ap_method": "101point"}})
    for frame in range(30):
        a, b = frames == frame, frames[copied] == frame
        evaluator.add_frame(
            "clip",
            frame,
            label_classes=kinds[a],
            label_boxes=truth[a],
            det_classes=kinds[copied][b],
            det_boxes=guess[b],
            det_scores=scores[b],
        )

    def record(row, box):
        bbox = [*box[:2], *(box[2:] - box[:2])]
        return {"image_id": int(frames[row]), "category_id": int(kinds[row]), "bbox": bbox}

    with contextlib.redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {
            "images": [{"id": frame} for frame in range(30)],
            "categories": [{"id": kind} for kind in range(3)],
            "annotations": [
                record(row, box) | {"id": row + 1, "area": 1, "iscrowd": 0}
                for row, box in enumerate(truth)
            ],
        }
        coco.createIndex()
        results = [
            record(r, b) | {"score": s} for r, b, s in zip(copied, guess, scores, strict=True)
        ]
        run = COCOeval(coco, coco.loadRes(results), "bbox")
        run.params.iouThrs = np.array([0.5])
        run.evaluate()
        run.accumulate()

    ours = [evaluator.result().metric("ap", name) for name in ("vehicle", "pedestrian", "bicycle")]
    assert ours == pytest.approx(run.eval["precision"][0, :, :, 0, -1].mean(axis=0), abs=1e-12)
    assert 0.1 < min(ours) <= max(ours) < 0.9
