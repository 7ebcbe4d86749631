"""Figures that can be checked with pencil and paper."""

import json
import math

import pytest
from pytest import approx

from pytest_mono3d import UndefinedMetricError, compare

from ..handmade import (
    HIDDEN_FACE,
    OLD_RULES,
    detection,
    evaluated,
    label,
    one_frame,
    slot,
    write_frame,
)

RANGES = {"distance_ranges": [[0, 30], [30, 60]]}


def vehicles(result):
    return result.report["3d_evaluation"]["vehicle"]


def test_a_frame_with_no_result_file_is_missed(tmp_path):
    write_frame(tmp_path, [label()], [detection()])
    write_frame(tmp_path, [label()], None, frame="000001")
    result = evaluated(tmp_path)
    assert (result.metric("recall"), result.metric("missing_frames")) == (0.5, 1)


def test_an_empty_result_file_leaves_precision_and_errors_undefined(tmp_path):
    result = one_frame(tmp_path, [label(at=(0, 1, 10))], [])
    row = result.report["2d_evaluation"]["per_class"]["vehicle"]
    assert (row["fn"], row["recall"], row["ap"], row["precision"]) == (1, 0, 0, None)
    assert vehicles(result)["overall"]["longitudinal_mean"] is None
    with pytest.raises(UndefinedMetricError, match="undefined"):
        result.metric("longitudinal_mean", "vehicle")


def test_a_class_without_labels_is_out_of_map(tmp_path):
    result = one_frame(tmp_path, [label()], [detection(), detection(kind="pedestrian")])
    row = result.report["2d_evaluation"]["per_class"]["pedestrian"]
    assert (row["ap"], row["fp"], result.metric("map")) == (None, 1, 1)


@pytest.mark.parametrize(("bottom", "matches"), [(50, 1), (49.999, 0)])
def test_an_iou_of_exactly_the_threshold_matches(tmp_path, bottom, matches):
    result = one_frame(tmp_path, [label((0, 0, 100, 100))], [detection((0, 0, 100, bottom))])
    assert result.metric("tp") == matches


@pytest.mark.parametrize(
    ("method", "ap"),
    [("11point", 4 / 11), ("voc2010", 4 / 11), ("coco", 0.3), ("101point", 31 / 101)],
)
def test_three_of_ten_found(tmp_path, method, ap):
    labels, found = [label(slot(i)) for i in range(10)], [detection(slot(i)) for i in range(3)]
    result = one_frame(tmp_path, labels, found, metrics_2d={"ap_method": method})
    assert result.metric("ap", "vehicle") == approx(ap)
    assert result.metric("ap_allpoint", "vehicle") == approx(0.3)


def test_counts_use_the_score_threshold_and_ap_does_not(tmp_path):
    found = [
        detection(slot(0), score=0.5),
        detection(slot(1), score=0.49),
        detection(slot(9), score=0.8),
    ]
    result = one_frame(tmp_path, [label(slot(i)) for i in range(4)], found)
    assert [result.metric(name) for name in ("tp", "fp", "fn")] == [1, 1, 3]
    assert result.metric("f1_score") == approx(2 / (2 + 1 + 3))
    assert result.metric("ap_allpoint", "vehicle") == approx((2 / 3 + 2 / 3) / 4)


def test_equal_scores_rank_by_case_then_frame(tmp_path):
    write_frame(tmp_path, [label()], [detection()], case="b")
    write_frame(tmp_path, [], [detection()], case="a")
    assert evaluated(tmp_path).metric("ap_allpoint", "vehicle") == 0.5


@pytest.mark.parametrize(
    ("truth", "guess", "strict", "relaxed", "flipped"),
    [
        (3.1, -3.1, 0.083185, 0.083185, 0),
        (0, math.pi, math.pi, 0, 1),
        (0, math.pi / 2, math.pi / 2, math.pi / 2, 0),
        (0.1, 0.3 + 4 * math.pi, 0.2, 0.2, 0),
    ],
)
def test_heading_is_wrapped(tmp_path, truth, guess, strict, relaxed, flipped):
    at = (0, 1, 10)
    result = one_frame(tmp_path, [label(at=at, yaw=truth)], [detection(at=at, yaw=guess)])
    assert result.metric("heading_mean_strict") == approx(strict, abs=1e-6)
    assert result.metric("heading_mean_relaxed") == approx(relaxed, abs=1e-6)
    assert result.metric("heading_flip_rate") == flipped


def test_samples_in_no_range_are_outside(tmp_path):
    places = [(slot(i), (0, 1, z)) for i, z in enumerate([10, 40, -1])]
    result = one_frame(
        tmp_path,
        [label(box, at=at) for box, at in places],
        [detection(box, at=at) for box, at in places],
        metrics_3d=RANGES,
    )
    counts = {key: row["n_samples"] for key, row in vehicles(result)["by_distance"].items()}
    assert counts == {"[0-30m]": 1, "[30-60m]": 1, "outside": 1}
    assert result.metric("n_samples", "vehicle") == 3


def test_a_range_holds_its_lower_end_only(tmp_path):
    result = one_frame(tmp_path, [label(at=(2, 1, 30))], [detection(at=(0, 1, 29))])
    assert result.metric("n_samples", distance=(30, 60), lateral=(2, 5)) == 1
    assert result.metric("n_samples", distance=(0, 30)) == 0
    assert result.metric("n_samples", lateral=(-2, 2)) == 0


@pytest.mark.parametrize("word", ["back", "rear", "TAIL"])
def test_the_error_is_to_the_face_and_the_range_is_the_centres(tmp_path, word):
    result = one_frame(
        tmp_path,
        [label(at=(0, 1, 31), faces={"back": (0, 1, 29)})],
        [detection(at=(0, 1, 28), face=word)],
        metrics_3d=RANGES,
    )
    row = vehicles(result)["by_distance"]["[30-60m]"]
    assert (row["longitudinal_mean"], row["longitudinal_bias"]) == (1, -1)
    assert row["longitudinal_relative_mean"] == approx(1 / 31)


@pytest.mark.parametrize(
    "face", [HIDDEN_FACE, (5, 1, 7, 0, 0, 0, 1, 0), (5, 1, 0, 0, 0, 0, 1, 1), None], ids=str
)
def test_an_invalid_face_falls_back_to_the_centre(tmp_path, face):
    truth = label(at=(2, 1, 8), faces=face and {"right": face})
    result = one_frame(tmp_path, [truth], [detection(at=(2.5, 1, 9), face="right")], **OLD_RULES)
    names = ("lateral_mean", "longitudinal_mean", "n_face_fallback", "face_fallbacks")
    assert [result.metric(name) for name in names] == [0.5, 1, 1, 1]


@pytest.mark.parametrize(
    ("face", "centre"),
    [("front", (2, 1, 10)), ("back", (2, 1, 6)), ("left", (1.1, 1, 8)), ("right", (2.9, 1, 8))],
)
def test_the_geometry_fallback_computes_the_face(tmp_path, face, centre):
    away = -math.pi / 2
    result = one_frame(
        tmp_path,
        [label(at=(2, 1, 8), yaw=away)],
        [detection(at=centre, yaw=away, face=face)],
        metrics_3d={"face_fallback": "geometry", "box_iou": True},
    )
    assert (result.metric("lateral_mean"), result.metric("longitudinal_mean")) == (0, 0)
    assert result.metric("iou_3d_mean") == approx(1)


def test_a_face_at_the_camera_does_not_blow_up_the_relative_error(tmp_path):
    truth = label(at=(3, 1, 2), faces={"back": (3, 1, 1e-6)})
    result = one_frame(tmp_path, [truth], [detection(at=(3, 1, 0.5), face="back")])
    assert result.metric("longitudinal_relative_mean", distance=(0, 10)) == approx(0.25, abs=1e-6)


def test_a_centre_at_the_camera_has_no_relative_error(tmp_path):
    labels = [label(slot(0), at=(3, 1, 0.05)), label(slot(1), at=(3, 1, -10))]
    found = [detection(slot(0), at=(3, 1, 1.05)), detection(slot(1), at=(3, 1, -11))]
    result = one_frame(tmp_path, labels, found)
    assert result.metric("longitudinal_relative_mean") == approx(0.1)
    assert (result.metric("longitudinal_mean"), result.metric("relative_errors_left_out")) == (1, 1)


def test_report_detailed_matches_and_comparison_share_one_reference_point(tmp_path):
    truth = label(at=(1, 1, 31), faces={"back": (1.5, 1, 29)})
    result = one_frame(tmp_path, [truth], [detection(at=(1.25, 1, 28), face="back")])
    result.write(tmp_path / "out", detailed_matches=True)
    path = tmp_path / "out/detailed_3d_matches.json"
    (entry,) = json.loads(path.read_text())["clip"]["000000"]["vehicle"]
    assert entry["gt_center_3d"] == [1.5, 1, 29]
    assert entry["distance"] == {"longitudinal": 31, "lateral": 1}
    assert entry["errors"]["longitudinal"] == result.metric("longitudinal_mean") == 1
    assert compare(path, path).metric("longitudinal_mean").model1 == 1


def test_a_rows_statistics(tmp_path):
    offsets = [-1, 2, 3, 10]
    labels = [label(slot(i), at=(0, 1, 20)) for i in range(5)]
    found = [
        detection(slot(i), at=(d / 10, 1.25, 20 + d), size=(4.5, 1.4, 2.0), score=0.4 + i / 10)
        for i, d in enumerate(offsets)
    ]
    row = vehicles(one_frame(tmp_path, labels, found))["overall"]
    expected = {
        "n_samples": 4, "n_labels": 5, "recall": 3 / 5,
        "longitudinal_mean": 4, "longitudinal_median": 2.5, "longitudinal_std": 12.5**0.5,
        "longitudinal_p90": 3 + 0.7 * 7, "longitudinal_bias": 3.5, "lateral_bias": 0.35,
        "vertical_mean": 0.25, "length_mean": 0.5, "height_mean": 0.1, "width_mean": 0.2,
    }  # fmt: skip
    assert {key: row[key] for key in expected} == approx(expected)
    confident = evaluated(tmp_path, metrics_3d={"conf_threshold": 0.6})
    assert confident.metric("longitudinal_mean") == 6.5


def test_2d_only_boxes_give_no_sample(tmp_path):
    labels = [label(slot(0), at=(-1, -1, -1)), label(slot(1), at=(0, 1, 9))]
    result = one_frame(tmp_path, labels, [detection(slot(0), at=(0, 1, 9)), detection(slot(1))])
    names = ("tp", "n_labels", "n_samples", "detections_without_3d")
    assert [result.metric(name) for name in names] == [2, 1, 0, 1]


def test_boxes_with_no_area(tmp_path):
    flat = (300, 300, 400, 300)
    result = one_frame(tmp_path, [label(), label(flat)], [detection(), detection(flat)])
    names = ("labels", "fp", "labels_without_area", "detections_without_area")
    assert [result.metric(name) for name in names] == [1, 1, 1, 1]


def test_classes_are_renamed_and_left_out(tmp_path):
    classes = {"3d_classes": [0], "2d_classes": [], "map": {"van": "vehicle", "tram": None}}
    labels = [label(slot(0), "Van"), label(slot(1), "tram"), label(slot(2), 1)]
    found = [detection(slot(0)), detection(slot(3), "pedestrian"), detection(slot(4), "tram")]
    result = one_frame(tmp_path, labels, found, classes=classes)
    assert list(result.report["2d_evaluation"]["per_class"]) == ["vehicle"]
    assert [result.metric(name) for name in ("tp", "fp", "fn")] == [1, 0, 0]


@pytest.mark.parametrize("key", ["rider", 3])
def test_a_class_is_mapped_by_its_id_and_its_name_alike(tmp_path, key):
    classes = {"map": {key: "pedestrian"}}
    result = one_frame(tmp_path, [label(kind=3)], [detection(kind="rider")], classes=classes)
    assert (result.metric("tp", "pedestrian"), result.metric("fn"), result.metric("fp")) == (
        1,
        0,
        0,
    )
