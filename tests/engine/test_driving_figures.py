"""False positives, the lead object, stability and tails: on paper, and in every output."""

import json
import math
import re
import shlex
from pathlib import Path

import pytest
from pytest import approx

from pytest_mono3d import Evaluator, UndefinedMetricError, compare, evaluate

from ..handmade import detection, evaluated, label, leaves, one_frame, slot, write_frame
from ..user_project import UserProject

AWAY = -math.pi / 2
TYPES = ("localisation", "class", "duplicate", "background", "both")


@pytest.mark.parametrize(
    ("kind", "height", "expected"),
    [
        ("vehicle", 100, "duplicate"),
        ("vehicle", 51, "duplicate"),
        ("vehicle", 50, "localisation"),
        ("vehicle", 10, "localisation"),
        ("vehicle", 9, "background"),
        ("rider", 50, "class"),
        ("rider", 49, "both"),
        ("rider", 11, "both"),
        ("rider", 10, "background"),
    ],
)
def test_the_type_of_a_false_positive(kind, height, expected):
    """Its IoU with the label, which another detection has found, is its height over 100."""
    evaluator = Evaluator()
    evaluator.add_frame(
        "clip",
        0,
        label_classes=["vehicle"],
        label_boxes=[(0, 0, 100, 100)],
        det_classes=["vehicle", kind],
        det_boxes=[(0, 0, 100, 100), (0, 0, 100, height)],
        det_scores=[0.9, 0.8],
    )
    counts = {name: evaluator.result().metric(f"fp_{name}", kind) for name in TYPES}
    assert counts == {name: int(name == expected) for name in TYPES}


def test_a_false_positive_lies_where_its_own_centre_is(tmp_path):
    found = [
        detection(slot(0), at=(0, 1, 35)),  # a match, which lies where its label does
        detection(slot(1), at=(0, 1, 19), yaw=AWAY, face="back"),  # its centre is at 21 m
        detection(slot(2), at=(5, 1, 10)),
        detection(slot(3)),
        detection(slot(4), at=(0, 1, 10), score=0.1),
    ]
    write_frame(tmp_path, [label(slot(0), at=(0, 1, 10))], found)
    write_frame(tmp_path, [], [], frame="000001")
    write_frame(tmp_path, [], [], case="empty")
    result = evaluated(tmp_path, metrics_3d={"distance_ranges": [[0, 20], [20, 40]]})
    places = [(0, 20), (20, 40), "outside"]
    assert [result.metric("fp", distance=place) for place in places] == [1, 1, 1]
    assert [result.metric("precision", distance=place) for place in places] == [0.5, 0, 0]
    assert result.metric("precision", distance=(0, 20), lateral=(-2, 2)) == 1
    assert result.metric("fp_per_1000_frames") == 1000
    assert result.metric("fp_per_1000_frames", cases="clip", distance=(0, 20)) == 500


def lead_rates(root, labels, detections, **sections):
    """Boxes are x, z and keywords. They drive away and are 4 m by 1.8 m, so a gap is z - 2."""

    def lines(make, boxes):
        return [
            make(slot(i), at=(x, 1, z), **{"yaw": AWAY, **dict(*keys)})
            for i, (x, z, *keys) in enumerate(boxes)
        ]

    aside = [(30, 30)]
    sides = lines(label, aside + labels), lines(detection, aside + detections)
    overall = one_frame(root, *sides, **sections).report["lead_evaluation"]["overall"]
    return overall["lead_miss_rate"], overall["phantom_lead_rate"]


@pytest.mark.parametrize(
    ("labels", "detections", "rates"),
    [
        ([(0, 22)], [(0, 23.9)], (0, 0)),  # a gap of 20 m tolerates 22 m
        ([(0, 22)], [(0, 24.1)], (1, 0)),
        ([(0, 4)], [(0, 4.45)], (0, 0)),  # and one of 2 m tolerates 2.5 m
        ([(0, 4)], [(0, 4.55)], (1, 0)),
        ([(0, 23.9)], [(0, 22)], (0, 0)),
        ([(0, 24.1)], [(0, 22)], (0, 1)),
        ([(0, 22)], [], (1, 0)),
        ([(0, 22)], [(0, 22, {"score": 0.4})], (1, 0)),
        ([(0, 22)], [(0, 22, {"kind": "rider"})], (0, 0)),
        ([(0, 22)], [(0, 24.5, {"face": "front"})], (0, 0)),  # its centre is at 22.5 m
        ([(0, 12), (0, 22)], [(0, 22)], (1, 0)),
        ([(1.85, 22)], [], (1, 0)),  # its side is 0.95 m from the middle
        ([(1.95, 22)], [], (None, 0)),
        ([(-2.9, 22, {"yaw": 0})], [], (1, 0)),  # crossing, so it reaches 2 m to the side
        ([(0, 61.9)], [], (1, 0)),
        ([(0, 62.1)], [], (None, 0)),
        ([(0, 61.9)], [(0, 67.8)], (0, 0)),  # out of reach, but within the tolerance
        ([(0, 61.9)], [(0, 68.0)], (1, 0)),
        ([(0, 67.8)], [(0, 61.9)], (None, 0)),
        ([(0, 61.9)], [(0, 85, {"face": "front", "size": (20, 4, 2)})], (0, 0)),
        ([(0, 69.9, {"size": (20, 4, 2)})], [], (1, 0)),
        ([(-10.9, 22, {"yaw": 0, "size": (20, 4, 2)})], [], (1, 0)),
        ([], [(0, 61.9)], (None, 1)),
        ([], [(0, 62.1)], (None, 0)),
        ([(0, -5)], [(0, -9)], (None, 0)),
        ([(0, 22, {"kind": "tram"})], [(0, 22)], (None, 0)),  # left out, but it is there
    ],
)
def test_the_lead_object(tmp_path, labels, detections, rates):
    assert lead_rates(tmp_path, labels, detections, classes={"map": {"tram": None}}) == rates


def test_a_phantom_lies_where_the_car_would_brake_for_it(tmp_path):
    """The car is found in the image, but put 40 m too near."""
    result = one_frame(tmp_path, [label(at=(5, 1, 48))], [detection(at=(0, 1, 8))])
    assert result.metric("phantom_lead_rate", distance=(0, 10), lateral=(-2, 2)) == 1
    assert result.metric("phantom_lead_rate", distance=(40, 60)) == 0


def test_the_paths_width_is_a_setting(tmp_path):
    assert lead_rates(tmp_path, [(2.5, 22)], [], metrics_3d={"path_half_width": 2}) == (1, 0)


def tracked(*tracks):
    """A track is, frame by frame, its depth error, its x error and its yaw; "miss"; or None."""
    evaluator = Evaluator()
    for frame in reversed(range(len(tracks[0]))):
        there = [(i, track[frame]) for i, track in enumerate(tracks) if track[frame]]
        found = [(i, errors) for i, errors in there if errors != "miss"]
        evaluator.add_frame(
            "clip",
            frame,
            label_classes=[0] * len(there),
            label_boxes=[slot(i) for i, _ in there],
            label_boxes_3d=[(0, 1, 20 + frame, 4, 2, 2, 0) for _ in there],
            label_attributes={"track_id": [i for i, _ in there]},
            det_classes=[0] * len(found),
            det_boxes=[slot(i) for i, _ in found],
            det_scores=[0.9] * len(found),
            det_boxes_3d=[(dx, 1, 20 + frame + dz, 4, 2, 2, yaw) for _, (dz, dx, yaw) in found],
        )
    return evaluator.result()


def test_stability():
    exact = (0, 0, 0)
    result = tracked(
        ["miss", (1, 0, 0), (-1, 0.3, 3), (-1.5, 0.1, 3), "miss"],  # 4 steps, 2 flicker; delay 1
        [exact, exact, None, (9, 9, 3), None],  # 1 step, as none crosses the gap; delay 0
        [None, None, "miss", "miss", "miss"],  # 2 steps; delay 3
    )
    expected = {
        "flicker_rate": 2 / 7,
        "longitudinal_jitter_mean": (2 + 0.5 + 0) / 3,
        "longitudinal_jitter_p99": 0.5 + 0.98 * 1.5,
        "lateral_jitter_mean": (0.3 + 0.2 + 0) / 3,
        "lateral_jitter_p99": 0.2 + 0.98 * 0.1,
        "heading_switch_rate": 1 / 3,
        "first_found_delay_mean": (1 + 0 + 3) / 3,
    }
    assert {name: result.metric(name) for name in expected} == approx(expected)
    assert result.metric("longitudinal_jitter_mean", distance=(22, 23)) == 2


def test_single_frames_have_no_stability(tmp_path):
    result = one_frame(tmp_path, [label(at=(0, 1, 9))], [detection(at=(0, 1, 9))])
    assert set(leaves(result.report["stability_evaluation"]).values()) == {None}
    with pytest.raises(UndefinedMetricError, match="no sequence"):
        result.metric("flicker_rate")


def test_tails(tmp_path):
    """A gross error is over 1 m and over a fifth of the distance."""
    depths_and_errors = [(2, 1), (2, -1.1), (20, 4), (20, 4.1), (50, -9)]
    labels = [label(slot(i), at=(0, 1, z)) for i, (z, _) in enumerate(depths_and_errors)]
    found = [detection(slot(i), at=(0, 1, z + e)) for i, (z, e) in enumerate(depths_and_errors)]
    result = one_frame(tmp_path, labels, found)
    assert result.metric("gross_error_rate") == 2 / 5
    assert result.metric("longitudinal_p99") == approx(4.1 + 0.96 * 4.9)


def ahead(z=20, **keys):
    return detection(slot(0), at=(0, 1, z), **{"yaw": AWAY, **keys})


#: For each metric: the frame in which a model errs, its detections there, and the figure.
#: The clip has four frames with one car 20 m ahead.
FAULTS = {
    "fp_per_1000_frames": (2, [ahead(), detection(slot(5), at=(9, 1, 9))], 250),
    "fp_background": (2, [ahead(), detection(slot(5))], 1),
    "fp_duplicate": (2, [ahead(), ahead(score=0.8)], 1),
    "fp_class": (2, [ahead(), ahead(kind="rider")], 1),
    "phantom_lead_rate": (2, [ahead(), detection(slot(5), at=(0, 1, 6))], 1 / 4),
    "lead_miss_rate": (2, [ahead(30)], 1 / 4),
    "flicker_rate": (3, [], 1 / 3),
    "longitudinal_jitter_mean": (3, [ahead(23)], 1),
    "heading_switch_rate": (3, [ahead(yaw=-AWAY)], 1 / 3),
    "first_found_delay_mean": (0, [], 1),
    "gross_error_rate": (2, [ahead(30)], 1 / 4),
    "longitudinal_p99": (2, [ahead(30)], 9.7),
}


@pytest.mark.parametrize("metric", FAULTS)
def test_a_figure_from_the_report_to_the_picture(pytester, mono3d, metric):
    project, (faulty, detections, value) = UserProject(pytester), FAULTS[metric]
    for frame in range(4):
        for model, found in (("base", [ahead()]), ("new", detections)):
            found = found if frame == faulty else [ahead()]
            labels = [label(slot(0), at=(0, 1, 20), yaw=AWAY)]
            write_frame(project.path, labels, found, frame=f"{frame:06d}", model=model)
    for model in ("base", "new"):
        Path(f"{model}.yaml").write_text(f"dataset: {{gt_path: gt, det_path: {model}}}")

    def overall(report, ending=""):
        cells = leaves(report).items()
        return next(v for key, v in cells if key.endswith(f"/overall/{metric}{ending}"))

    assert overall(evaluate("new.yaml").report) == approx(value)
    assert overall(compare("base.yaml", "new.yaml").report, "/diff") == approx(value)

    project.stored_suite(f"metric: {metric}, max: 0", f"metric: {metric}, max_regression: 0")
    project.run()
    for gate in ("not regression", "regression"):
        text = project.run("--mono3d-det-path=new", "-k", gate, code=1).text
        assert re.search(rf"clip +{faulty:06d}", text), text
        mono3d(*shlex.split(re.search(r"mono3d (worst .*)", text)[1]))
        assert json.loads(Path("worst.json").read_text())["objects"][0]["frame"] == f"{faulty:06d}"
    mono3d("plot", "--input", "worst.json", "--top-k", 1)
    assert [f"clip_{faulty:06d}" in path.name for path in Path("plots").iterdir()] == [True]


def test_a_fall_in_precision_names_its_duplicates(pytester):
    project = UserProject(pytester)
    for model, found in (("base", [ahead()]), ("new", [ahead(), ahead(score=0.8)])):
        write_frame(project.path, [label(slot(0), at=(0, 1, 20))], found, model=model)
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: base}")
    project.stored_suite("metric: precision, max_regression: 0.01")
    assert re.search(r"\bduplicate", project.run("--mono3d-det-path=new", code=1).text)
