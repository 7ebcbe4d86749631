"""KITTI's protocol, on frames small enough to work out."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from pytest import approx

from pytest_mono3d import ConfigError, Evaluator, GateFailure, InputError, compare, evaluate
from pytest_mono3d.errors import NotStoredError

from ..handmade import detection, label, leaves, one_frame, slot
from ..synthetic.kitti_files import row
from ..user_project import UserProject
from .kitti_frames import (
    as_clips,
    box3d,
    config_for,
    evaluate_frames,
    objects,
    with_fields,
    write_frames,
)

FORMAT_1 = Path(__file__).parents[1] / "fixtures/v1"
FLAT = {"h": -1, "w": -1, "l": -1, "x": -1000, "y": -1000, "z": -1000}


def kitti(root, labels, found, **sections):
    return evaluate_frames(root, "kitti", [labels], [found], **sections)


def ap(result, kind, level="moderate", name="Car"):
    return result.report["kitti_evaluation"][name][kind]["R40"][level]


def test_identical_boxes_score_100(tmp_path):
    result = kitti(tmp_path, objects(41, yaw=-1.56), objects(41, 7.5, yaw=-1.56 + 2 * math.pi))
    for kind in ("bbox", "bev", "3d", "aos", "bev_loose", "3d_loose"):
        assert ap(result, kind) == result.metric(f"kitti_{kind}_R40_moderate", "Car") == approx(100)
    assert ap(result, "3d", name="Cyclist") is None
    assert "KITTI Car AP" in str(result)
    assert "no Cyclist label counts" in str(result)


def test_orientation_similarity(tmp_path):
    result = kitti(tmp_path, objects(41), objects(41, 1, yaw=math.pi / 3))
    assert (ap(result, "bbox"), ap(result, "aos")) == approx((100, 75), abs=0.01)


@pytest.mark.parametrize(
    ("beneath", "in_image", "in_3d"),
    [("Truck", 4100 / 42, 4100 / 42), ("Van", 100, 100), ("DontCare", 100, 4100 / 42)],
)
def test_what_excuses_a_false_car(tmp_path, beneath, in_image, in_3d):
    result = kitti(tmp_path, [*objects(41), row(beneath, slot(41), box3d(41))], objects(42, 1))
    assert (ap(result, "bbox"), ap(result, "3d")) == approx((in_image, in_3d))


def test_an_occluded_car_counts_only_at_the_hard_level(tmp_path):
    labels = objects(41) + with_fields(objects(82)[41:], occlusion=2)
    result = kitti(tmp_path, labels, objects(41, 1))
    assert (ap(result, "3d"), ap(result, "3d", "hard")) == approx((100, 50))


# Boxes of 1.8 m that lie d apart have an IoU of (1.8 - d) / (1.8 + d).
@pytest.mark.parametrize(
    ("name", "off_m", "strict", "loose"),
    [
        ("Car", 0.3, 100, 100),
        ("Car", 0.59, 0, 100),
        ("Car", 0.61, 0, 0),
        ("Pedestrian", 0.59, 100, 100),
        ("Pedestrian", 1.07, 0, 100),
        ("Cyclist", 1.07, 0, 100),
        ("Cyclist", 1.09, 0, 0),
    ],
)
def test_the_looser_overlaps(tmp_path, name, off_m, strict, loose):
    elsewhere = with_fields(objects(41, 1, kind=name, z=20 + off_m), y1=900, y2=1000)
    result = kitti(tmp_path, objects(41, kind=name), elsewhere)
    figures = [ap(result, kind, name=name) for kind in ("bev", "3d", "bev_loose", "3d_loose")]
    assert figures == approx([strict, strict, loose, loose])


def test_without_a_class_the_figure_is_the_mean_of_those_with_labels(tmp_path):
    walkers = objects(50, kind="Pedestrian")
    result = evaluate_frames(tmp_path, "kitti", [objects(41), walkers], [objects(41, 1), []])
    assert result.metric("kitti_3d_R40_moderate") == approx(50)


def test_few_labels_are_explained_in_the_table_and_fail_a_gate(tmp_path):
    result = kitti(tmp_path, objects(2), objects(2, 1))
    assert ap(result, "3d") == approx(2.5)
    assert "Car has 2 labels at easy" in str(result)
    assert "fewer than 41 even a perfect model" in str(result)
    for name in ("Car", None):
        with pytest.raises(GateFailure, match="fewer than 41 even a perfect model"):
            compare(result, result).assert_no_regression("kitti_3d_R40_easy", name)


def test_the_class_map_moves_our_figures_and_not_the_official_ones(tmp_path):
    labels = [*objects(41), row("Van", slot(41), box3d(41))]
    result = kitti(tmp_path, labels, objects(41, 1), classes={"map": {"van": "Car"}})
    assert (result.metric("fn", "Car"), ap(result, "3d")) == (1, 100)


@pytest.mark.parametrize(("written", "expected"), [("Car", 100), ("Vehicle", None)])
def test_a_merged_class_is_right_or_says_why_not(tmp_path, written, expected):
    classes = {"class_names": ["Vehicle"], "map": {"Car": "Vehicle", "Van": "Vehicle"}}
    result = kitti(tmp_path, objects(41), objects(41, 1, kind=written), classes=classes)
    assert ap(result, "bbox") == ap(result, "3d") == expected
    assert ("merges Car into Vehicle" in str(result)) == (expected is None)


def test_a_type_may_be_mapped_to_a_neutral_one(tmp_path):
    labels = [*objects(41, kind="Pedestrian"), row("Seated", slot(41), box3d(41))]
    classes = {"map": {"Seated": "Person_sitting"}}
    result = kitti(tmp_path, labels, objects(42, 1, kind="Pedestrian"), classes=classes)
    assert ap(result, "3d", name="Pedestrian") == 100


def test_one_result_without_alpha_turns_aos_off_for_every_class(tmp_path):
    stray = with_fields(objects(1, 0.1, kind="Cyclist"), alpha=-10)
    result = kitti(tmp_path, objects(41), objects(41, 1) + stray)
    assert (ap(result, "bbox"), ap(result, "aos")) == (100, None)
    assert "turns aos off for every class" in str(result)


def test_a_label_without_alpha_gives_no_aos(tmp_path):
    result = kitti(tmp_path, with_fields(objects(41), alpha=-10), objects(41, 1))
    assert (ap(result, "3d"), ap(result, "aos")) == (100, None)
    assert "a Car label has no alpha" in str(result)


@pytest.mark.parametrize(
    ("of_labels", "of_results", "from_above", "reason"),
    [
        ({}, {"h": -1, "y": -1000}, 100, "no Car result has a whole 3D box"),
        ({}, FLAT, None, "no Car result has 3D values"),
        (FLAT, {}, None, "no Car label has 3D values"),
    ],
)
def test_placeholders_are_not_boxes(tmp_path, of_labels, of_results, from_above, reason):
    result = kitti(
        tmp_path, with_fields(objects(41), **of_labels), with_fields(objects(41, 1), **of_results)
    )
    assert [ap(result, kind) for kind in ("bbox", "bev", "3d")] == [100, from_above, None]
    assert reason in str(result)


def test_results_of_another_format_get_their_centre_and_alpha_from_the_box(tmp_path):
    fronts = [detection(slot(i), "Car", at=(6 * i + 2, 1, 20), face="front") for i in range(41)]
    result = kitti(tmp_path, objects(41), fronts, dataset={"det_format": "txt"})
    assert [ap(result, kind) for kind in ("3d", "aos")] == approx([100, 100])


def test_labels_without_levels_say_what_they_lack(tmp_path):
    sections = {"protocols": ["kitti"], "classes": {"class_names": ["Car"]}}
    result = one_frame(tmp_path, [label()], [detection(kind="Car")], **sections)
    assert ap(result, "bbox") is None
    assert "no occlusion and truncation" in str(result)


def test_arrays_with_attributes_give_the_official_figures():
    evaluator = Evaluator({"protocols": ["kitti"], "classes": {"class_names": ["Car"]}})
    boxes, solid = np.array([slot(i) for i in range(82)]), np.array([box3d(i) for i in range(82)])
    evaluator.add_frame(
        "clip",
        0,
        label_classes=[0] * 82,
        label_boxes=boxes,
        label_boxes_3d=solid,
        label_attributes={"occlusion": [0] * 41 + [2] * 41, "truncation": [0] * 82},
        det_classes=[0] * 41,
        det_boxes=boxes[:41],
        det_scores=[1] * 41,
        det_boxes_3d=solid[:41],
    )
    result = evaluator.result()
    assert (ap(result, "3d"), ap(result, "aos"), ap(result, "3d", "hard")) == approx((100, 100, 50))


def test_a_failed_3d_gate_blames_the_case_with_the_3d_fault(pytester):
    project, root = UserProject(pytester), pytester.path
    right, too_far = objects(50, 0.9), objects(50, 0.9, z=23)
    write_frames(root / "gt", [objects(50)] * 3)
    write_frames(root / "det", [right] * 3)
    write_frames(root / "new", [right[:45], too_far, right])
    (root / "base.yaml").write_text(yaml.safe_dump(config_for("kitti", dataset=as_clips(root, 3))))
    project.stored_suite(
        "metric: kitti_3d_R40_moderate, class: Car, max_regression: 1, confidence: 0.99",
        "metric: kitti_3d_loose_R40_moderate, class: Car, min: 90",
        "metric: kitti_3d_R40_moderate, cases: clip2, max_regression: 0",
    )
    project.run()
    result = project.run("--mono3d-det-path=new", code=1)
    assert result.parseoutcomes()["failed"] == 2
    blames = result.text.split("Cases that contribute most")[1:]
    assert len(blames) >= 2
    assert all(blame[blame.index("clip") :].startswith("clip1") for blame in blames)


def test_a_format_1_file_gives_the_official_figures_and_no_looser_ones():
    rules = {
        "classes": {"ignore_regions": [], "lookalikes": {}},
        "model": {"small_labels": "drop"},
        "metrics_3d": {"face_fallback": "center"},
    }
    both = compare(
        FORMAT_1 / "kitti-matches.npz", {"extends": FORMAT_1 / "kitti/base.yaml", **rules}
    )
    snapshot = json.loads((FORMAT_1 / "baselines/reports/kitti.eval/report.json").read_text())
    official = {
        "kitti" + key.replace("/", "_"): value
        for key, value in leaves(snapshot["kitti_evaluation"]["Car"]).items()
    }
    assert all(value > 0 for name, value in official.items() if "bbox" in name)
    for name, value in official.items():
        change = both.metric(name, "Car")
        assert (change.model1, change.model2) == approx((value, value), abs=1e-5)
    with pytest.raises(NotStoredError):
        both.metric("kitti_3d_loose_R40_hard", "Car")


def test_detections_must_be_in_image_pixels():
    roi = {"enabled": True, "roi_config": [0, 100, 1000, 300]}
    with pytest.raises(ConfigError, match="det_space must be image"):
        evaluate(config_for("kitti", roi_gt=roi))


def test_the_limit_on_overlapping_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr("pytest_mono3d.measures.stored_pairs.MAX_PAIRS", 299)
    with pytest.raises(InputError, match="limit of 299 overlapping pairs"):
        kitti(tmp_path, objects(1) * 10, objects(1, 1) * 30)
