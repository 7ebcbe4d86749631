"""What is excused, left out or refused under the default settings, by arithmetic."""

import json
import math
from pathlib import Path

import pytest
from pytest import approx

from pytest_mono3d import InputError, evaluate

from ..handmade import OLD_RULES, detection, label, one_frame, slot, write_frame
from ..synthetic.kitti_files import row
from ..user_project import UserProject

SOLID = (0, 1, 20, 4, 1.5, 1.8, 0)
KITTI = {"gt_path": "gt", "det_path": "det", "gt_format": "kitti", "det_format": "kitti"}


def write_kitti_frame(labels, detections):
    """Each is a list of types and image boxes."""
    for folder, boxes, score in (("gt", labels, []), ("det", detections, [0.9])):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, "000000.txt").write_text("".join(row(*box, SOLID, *score) for box in boxes))
    Path("c.yaml").write_text(json.dumps({"dataset": KITTI}))


def false_positives(labels, detections):
    """By default, and under the old rules. A car that is found stands beside them."""
    car = ("Car", slot(9))
    write_kitti_frame([car, *labels], [car, *detections])
    return [evaluate({"dataset": KITTI, **rules}).metric("fp") for rules in ({}, OLD_RULES)]


@pytest.mark.parametrize(("rules", "errors"), [({}, (0, 2)), (OLD_RULES, (2, 0))])
def test_naming_a_hidden_face_neither_costs_nor_hides_an_error(tmp_path, rules, errors):
    """A car 4 m long at 20 m drives away, so its hidden front is at 22 m."""
    away = -math.pi / 2
    truth = label(at=(0, 1, 20), yaw=away, faces={"back": (0, 1, 18)})
    for z, error in zip((22, 20), errors, strict=True):
        found = detection(at=(0, 1, z), yaw=away, face="front")
        result = one_frame(tmp_path, [truth], [found], **rules)
        assert result.metric("longitudinal_mean") == approx(error)


@pytest.mark.parametrize(("rules", "counts"), [({}, [1, 1, 0]), (OLD_RULES, [1, 2, 0])])
def test_finding_a_small_label_is_no_false_positive(tmp_path, rules, counts):
    """Labels under 20 px are too small. A pedestrian on a small vehicle is still wrong."""
    small = (500, 500, 510, 510)
    model = {"input_size": 1920, "min_box_size_at_input_scale": 20} | rules.get("model", {})
    found = [detection(), detection(small), detection(small, "pedestrian")]
    result = one_frame(tmp_path, [label(), label(small)], found, model=model)
    assert [result.metric(name) for name in ("tp", "fp", "fn")] == counts


@pytest.mark.parametrize(
    ("regions", "counted"),
    [
        ([(0, 0, 51, 100)], 0),
        ([(0, 0, 50, 100)], 1),
        ([(0, 0, 900, 300)], 0),
        ([(0, 0, 40, 100), (60, 0, 100, 100)], 1),
    ],
)
def test_over_half_of_a_detection_inside_one_ignore_region(regions, counted):
    labels = [("DontCare", box) for box in regions]
    assert false_positives(labels, [("Pedestrian", (0, 0, 100, 100))]) == [counted, 1]


@pytest.mark.parametrize(
    ("truth", "guess", "bottom", "counted"),
    [
        ("Van", "Car", 50, 0),
        ("Van", "Car", 49, 1),
        ("Truck", "Car", 100, 1),
        ("Van", "Pedestrian", 100, 1),
        ("Person_sitting", "Pedestrian", 100, 0),
        ("Person", "Pedestrian", 100, 0),
    ],
)
def test_a_lookalike_excuses_its_own_class_at_the_iou_threshold(truth, guess, bottom, counted):
    found = [(guess, (0, 0, 100, bottom))]
    assert false_positives([(truth, (0, 0, 100, 100))], found) == [counted, 1]


def test_a_match_inside_an_ignore_region_counts_and_an_excused_box_costs_no_ap():
    cars = [("Car", slot(0)), ("Car", slot(1))]
    write_kitti_frame([cars[1], ("DontCare", (0, 0, 900, 300))], cars)
    result = evaluate("c.yaml")
    names = ("tp", "fp", "map_allpoint", "detections_ignored", "labels_left_out")
    assert [result.metric(name) for name in names] == [1, 0, 1, 1, 0]


def test_what_is_left_out_is_counted_by_type_in_every_output(pytester, mono3d):
    project = UserProject(pytester)
    labels = [(kind, slot(i)) for i, kind in enumerate(["Car", "Truck", "Truck", "Van"])]
    write_kitti_frame(labels, labels[:2])
    Path("d.yaml").write_text("extends: c.yaml\noutput: {formats: [json, txt, md, html]}")
    texts = {"console": mono3d("eval", "--config", "d.yaml", "--output-dir", "out").out}
    texts["check"] = mono3d("check", "--config", "c.yaml").out
    texts["compare"] = mono3d("compare", "--model1", "out", "--model2", "c.yaml").out
    project.suite("metric: recall, min: 0.95", extends="c.yaml")
    texts["pytest"] = project.run("--mono3d-output-dir=run").text
    files = [*Path("out").glob("*.[tmh]*"), Path("run/summary.md"), *Path("run").rglob("*.html")]
    assert len(files) >= 5
    texts |= {str(path): path.read_text() for path in files}
    assert [k for k, text in texts.items() if "Truck 2, Van 1" not in text] == []
    assert [k for k, text in texts.items() if "Truck 1" not in text] == []
    assert json.loads(Path("out/evaluation_report.json").read_text())["dataset"]["left_out"] == {
        "labels": {"Truck": 2, "Van": 1},
        "detections": {"Truck": 1},
    }


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        ([("Truck", slot(0))], r"labels_left_out: 1 .*\(Truck 1\)"),
        ([("Car", (0, 0, 0, 0))], "labels_without_area: 1"),
        ([], "files are empty"),
    ],
)
def test_no_label_left_is_an_error_with_the_true_reason(labels, reason):
    write_kitti_frame(labels, [("Car", slot(0))])
    with pytest.raises(InputError, match=f"(?s)no label is left.*{reason}") as error:
        evaluate("c.yaml")
    assert "3D" not in str(error.value)


def test_labels_without_an_image_box_are_not_said_to_lack_3d_values(mono3d):
    write_kitti_frame([("Car", (0, 0, 0, 0)), ("Pedestrian", slot(0))], [("Car", slot(1))])
    out = mono3d("eval", "--config", "c.yaml").out
    assert "labels_without_area: 1" in out
    assert "3D values" not in out


@pytest.mark.parametrize(("score", "noted"), [(-0.2, True), (0.5, False)])
def test_a_note_when_no_score_reaches_the_threshold(pytester, mono3d, score, noted):
    project = UserProject(pytester)
    write_frame(project.path, [label()], [detection(score=score)])
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: det}")
    project.suite("metric: map, min: 1")
    for text in (mono3d("eval", "--config", "base.yaml").out, project.run().text):
        assert ("No score reaches metrics_2d.conf_threshold" in text) == noted


@pytest.mark.parametrize(
    ("limits", "holding"),
    [
        ("max: 0.1", [-0.1, 0.1]),
        ("min: -5, max: 0.1", [-5, -0.1, 0.1]),
        ("min: 0, max: 5", [0.1, 5]),
        ("min: -0.1", [-0.1, 0.1, 5]),
    ],
)
def test_a_lone_max_limits_the_size_of_a_bias(pytester, limits, holding):
    project, biases = UserProject(pytester), [-5, -0.1, 0.1, 5]
    for index, bias in enumerate(biases):
        found = [detection(at=(bias, 1, 20 + bias))]
        write_frame(project.path, [label(at=(0, 1, 20))], found, f"c{index}")
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: det}")
    project.suite(f"metric: [longitudinal_bias, lateral_bias], cases: each, {limits}")
    outcomes = project.gates(code=1)
    assert list(outcomes.values()) == 2 * ["passed" if b in holding else "failed" for b in biases]
