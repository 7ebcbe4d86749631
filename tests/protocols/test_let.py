"""Waymo's LET figures: on paper, against plain loops, and against the official code's answers."""

import json
import math

import numpy as np
import pytest
import yaml
from pytest import approx

from pytest_mono3d import ConfigError, InputError, UndefinedMetricError, evaluate

from ..handmade import BOX, assert_holds, detection, label, one_frame
from ..real_data import KITTI_MODELS, kitti_config
from ..synthetic.kitti_files import row
from .kitti_frames import as_clips, evaluate_frames
from .plain_let import let_figures

FIGURES = ("let_ap", "let_apl", "let_aph")


def at(z, *score, x=0, yaw=0, kind="Car"):
    return row(kind, BOX, (x, 0, z, 4, 1.5, 1.8, yaw), *score)


def let(root, labels, found, **sections):
    return evaluate_frames(root, "let", [labels], [found], **sections)


def figures(result, name="Car", **where):
    return [result.metric(figure, name, **where) for figure in FIGURES]


@pytest.mark.parametrize(
    ("labels", "found", "expected"),
    [
        ([at(20)], [at(21, 0.9, yaw=math.pi)], [1, 0.5, 0]),
        ([at(20)], [at(22, 0.9)], [0, 0, 0]),
        ([at(3)], [at(3.4, 0.9)], [1, 0.2, 1]),
        ([at(20)], [at(20, -0.1)], [0, 0, 0]),
        ([at(20)], [at(20, 0.57), at(20, 0.565, x=9)], [1, 1, 1]),
        ([at(20)], [at(20, 0.575), at(20, 0.571, x=9)], [0.5, 0.5, 0.5]),
        ([at(40), at(43.5)], [at(40, 0.9), at(36.5, 0.8)], [0.5, 0.5, 0.5]),
        ([at(20)], [], [0, 0, 0]),
    ],
)
def test_scenes_worked_out_on_paper(tmp_path, labels, found, expected):
    assert figures(let(tmp_path, labels, found)) == approx(expected, abs=1e-4)


def test_a_pair_that_straddles_a_range_is_a_miss_and_a_false_positive(tmp_path):
    result = let(tmp_path, [at(29)], [at(31, 0.9)])
    assert (result.metric("let_ap"), result.metric("let_ap", distance=[0, 30])) == (1, 0)
    beyond = result.report["let_evaluation"]["Car"]["30-50"]
    assert beyond == {"ap": 0, "apl": 0, "aph": 0, "labels": 0, "detections": 1}
    with pytest.raises(UndefinedMetricError):
        result.metric("let_ap", "Car", distance=[30, 50])


@pytest.mark.parametrize("seed", range(4))
def test_crowds_agree_with_plain_loops(tmp_path, seed):
    rng = np.random.default_rng(seed)

    def crowd():
        spread = [0.8, 0.1, rng.choice([2, 12]), 0.1, 0.1, 0.1, 0.3]
        return rng.normal([0, 1, 32, 4, 1.5, 1.8, 0], spread, (rng.integers(9), 7)).round(2)

    def scored(boxes):
        return np.column_stack([boxes, rng.integers(-1, 12, len(boxes)) / 10])

    frames = [(crowd(), scored(crowd())) for _ in range(12)]
    sides = (
        [[row("Car", BOX, b[:7], *b[7:]) for b in frame[side]] for frame in frames]
        for side in (0, 1)
    )
    result = evaluate_frames(tmp_path, "let", *sides, dataset=as_clips(tmp_path, 12))
    assert min(figures(result)) > 0
    assert figures(result) == approx(let_figures(frames, 0.5))
    assert figures(result, distance=[30, 50]) == approx(let_figures(frames, 0.5, 30, 50))
    assert figures(result, cases="clip[2-7]") == approx(let_figures(frames[2:8], 0.5))


@pytest.mark.parametrize(
    ("thresholds", "car", "walker"),
    [({}, 0, 1), ({"car": 0.4}, 1, 1), ({"default": 0.5, "Car": 0.4}, 1, 0)],
)
def test_each_class_has_its_threshold(tmp_path, thresholds, car, walker):
    # 1.6 m along a box of 4 m leaves an IoU of about 0.43.
    labels = [at(40), at(40, kind="Pedestrian")]
    found = [at(40, 1, x=1.6), at(40, 1, x=1.6, kind="Pedestrian")]
    result = let(tmp_path, labels, found, protocol_options={"let": {"iou_thresholds": thresholds}})
    measured = [result.metric("let_ap", name) for name in ("Car", "Pedestrian", None)]
    assert measured == [car, walker, (car + walker) / 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iou_thresholds": {"Cars": 0.5}}, "did you mean 'Car'"),
        ({"iou_thresholds": {"Car": 50}}, "iou_thresholds.*<= 1"),
        ({"thresholds": {}}, "unknown field thresholds"),
    ],
)
def test_wrong_options_are_refused(tmp_path, options, message):
    with pytest.raises(ConfigError, match=message):
        let(tmp_path, [at(20)], [at(20, 1)], protocol_options={"let": options})


def test_a_face_is_moved_to_its_centre_and_2d_classes_take_no_part(tmp_path):
    labels = [label(at=(0, 0, 20), yaw=-math.pi / 2), label(kind=6)]
    found = [detection(at=(0, 0, 18), yaw=-math.pi / 2, face="back"), detection(kind="tsr")]
    result = one_frame(tmp_path, labels, found, protocols=["let"])
    assert figures(result, None) == approx([1, 1, 1])
    assert list(result.report["let_evaluation"]) == ["vehicle", "pedestrian", "bicycle", "rider"]


def test_the_table_says_when_scores_are_not_shares(tmp_path):
    assert "outside 0 to 1" not in str(let(tmp_path, [at(20)], [at(20, 1)]))
    assert "1 detection with a score outside 0 to 1" in str(let(tmp_path, [at(20)], [at(20, 85)]))


def test_a_frame_that_is_too_crowded_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"501 labels and 500 detections.*250,000"):
        let(tmp_path, [at(20)] * 501, [at(20, 0.5)] * 500)


def test_gates_against_a_stored_baseline(project):
    stated = yaml.safe_load((project.path / "base.yaml").read_text())
    stated["dataset"]["tags"] = {"early": "clip_0000[0-4]"}
    (project.path / "base.yaml").write_text(yaml.safe_dump(stated | {"protocols": ["let"]}))
    project.stored_suite(
        "metric: let_apl, class: vehicle, distance: [30, 50], max_regression: 0.01, confidence: 0.99",
        "metric: let_ap, tags: early, max_regression: 0.01, confidence: 0.99",
        "metric: let_aph, class: vehicle, distance: [50, 1000], min: 0.4",
    )
    project.run()
    project.run("--mono3d-det-path=twin")
    result = project.run("--mono3d-det-path=deep", code=1)
    assert result.parseoutcomes()["failed"] == 3
    assert "let_apl (vehicle, distance [30-50m]) is worse than the baseline" in result.text


@pytest.mark.parametrize("model", KITTI_MODELS)
def test_the_official_figures_of_real_detectors(real_kitti, real_answers, model):
    answers = json.loads((real_answers / f"let/{model}.json").read_text())["let"]
    result = evaluate({"extends": kitti_config(real_kitti, model), "protocols": ["let"]})
    assert_holds(result.report["let_evaluation"], answers, 2e-6)


def test_the_official_figures_of_small_scenes(real_answers, tmp_path, monkeypatch):
    scenes = json.loads((real_answers / "let/small_scenes.json").read_text())["let"]
    for name, scene in scenes.items():
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        result = evaluate_frames(tmp_path / name, "let", scene["labels"], scene["detections"])
        assert_holds(result.report["let_evaluation"], scene["expected"], 2e-6)
