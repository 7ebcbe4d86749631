"""Real detectors on KITTI's validation split, against a separate implementation and the devkit."""

import json
import shutil

import pytest

from pytest_mono3d import GateFailure, compare, evaluate, load_config

from ..handmade import OLD_RULES, assert_holds, leaves
from ..real_data import KITTI_MODELS, kitti_config
from ..user_project import UserProject


def under_old_rules(root, model):
    """The right answers were made under them."""
    return {"extends": str(root / f"{model}.yaml"), **OLD_RULES}


def expected(root, name):
    return json.loads((root / "expected" / f"{name}.json").read_text())


@pytest.mark.parametrize("model", KITTI_MODELS)
def test_reports(real_native, model):
    report = evaluate(under_old_rules(real_native, model)).report
    assert_holds(report, expected(real_native, model), 1e-6)


@pytest.mark.parametrize("model", KITTI_MODELS[1:])
def test_comparisons(real_native, model):
    report = compare(*(under_old_rules(real_native, name) for name in ("m3drpn_b", model))).report
    answers = expected(real_native, f"m3drpn_b_vs_{model}")
    assert_holds(report["statistics"], answers["statistics"], 1e-6)
    ours = leaves(report["3d_comparison"])
    for side in ("model1", "model2"):
        theirs = leaves(answers[side])
        own = {key: ours[key if key.endswith("/n_samples") else f"{key}/{side}"] for key in theirs}
        assert own == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize("model", KITTI_MODELS)
def test_the_official_kitti_figures(real_kitti, model):
    answers = expected(real_kitti, model)
    assert len(leaves(answers)) == 72
    assert_holds(evaluate(kitti_config(real_kitti, model)).report, answers, 1e-4)


def test_a_depth_gate_stops_the_model_with_broken_3d(real_native, pytester):
    project = UserProject(pytester)
    gate = "metric: longitudinal_mean, class: vehicle, max: 1.0"
    project.suite(gate, **under_old_rules(real_native, "m3drpn_b"))
    project.run()
    text = project.run(f"--mono3d-det-path={real_native}/m3drpn_a", code=1).text
    mean = expected(real_native, "m3drpn_a")["3d_evaluation"]["vehicle"]["overall"]
    assert f"is {mean['longitudinal_mean']:.4f} m, over the max of 1.0000 m" in text
    assert "Cases that contribute most" in text


def test_a_stored_baseline_serves_after_its_results_are_gone(real_native, pytester):
    project = UserProject(pytester)
    released = shutil.copytree(real_native / "m3drpn_b", project.path / "released")
    stated = {"extends": str(real_native / "m3drpn_b.yaml"), "dataset": {"det_path": "released"}}
    project.stored_suite("metric: longitudinal_mean, class: vehicle, max_regression: 5%", **stated)
    shutil.rmtree(released)
    project.run(f"--mono3d-det-path={real_native}/m3drpn_a", code=1)
    project.run(f"--mono3d-det-path={real_native}/mmdet3d_lidar")


def test_kitti_gates_tell_3d_from_2d(real_kitti, pytester):
    project = UserProject(pytester)
    project.stored_suite(
        "metric: kitti_3d_R40_moderate, class: Car, max_regression: 1",
        "metric: kitti_bbox_R40_moderate, class: Car, max_regression: 1",
        extends=str(kitti_config(real_kitti, "m3drpn_b")),
    )
    result = project.run("-v", f"--mono3d-det-path={real_kitti}/results/m3drpn_a", code=1)
    result.stdout.fnmatch_lines(["*kitti_3d_R40_moderate*FAILED*", "*kitti_bbox*PASSED*"])


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_pytest_gives_the_same_figures(real_native, pytester, workers):
    project = UserProject(pytester)
    project.suite(snapshot=True, **under_old_rules(real_native, "m3drpn_b"))
    project.run(workers, "--snapshot-update").assert_outcomes(passed=39 + 1)
    assert_holds(json.loads(project.snapshot.read_text()), expected(real_native, "m3drpn_b"), 1e-6)


def test_real_drives_are_the_cases_and_only_they_give_intervals(real_kitti, real_clips):
    def model(name, overrides):
        return evaluate(load_config(kitti_config(real_kitti, name), overrides))

    drives = {"dataset.clips": str(real_clips / "drives.csv")}
    old, new = model("m3drpn_b", drives), model("m3drpn_a", drives)
    assert len(old.cases) == 45
    assert_holds(old.report, expected(real_kitti, "m3drpn_b"), 1e-4)
    by_drive = compare(old, new).metric("longitudinal_mean", "Car")
    low, high = by_drive.interval()
    assert 0.1 < (high - low) / 2 < 0.4

    grouped = compare(model("m3drpn_b", {}), model("m3drpn_a", {}))
    assert grouped.metric("longitudinal_mean", "Car").diff == pytest.approx(by_drive.diff)
    assert {v for key, v in leaves(grouped.report).items() if key.endswith("/interval")} == {None}
    with pytest.raises(GateFailure):
        grouped.assert_no_regression("longitudinal_mean", max_regression="5%", confidence=0.95)


def test_the_figures_of_the_tracking_clips(real_clips):
    root = real_clips / "tracking"
    paths = {"gt_path": root / "label_02", "det_path": root / "results/pointgnn_rrc"}
    formats = {"gt_format": "kitti_tracking", "det_format": "kitti_tracking"}
    result = evaluate({"dataset": paths | formats, "metrics_2d": {"conf_threshold": 3}})
    rows = expected(root, "pointgnn_rrc")
    assert len(rows) == 67
    ours = [result.metric(row["metric"], row["class"], **row["slice"]) for row in rows]
    assert ours == pytest.approx([row["value"] for row in rows], abs=1e-6)


@pytest.mark.parametrize("iou", [0.5, 0.7])
@pytest.mark.parametrize("model", KITTI_MODELS)
def test_the_types_of_false_positives_are_tides(real_kitti, real_answers, model, iou):
    answers = json.loads((real_answers / f"error_types/{model}.json").read_text())[f"iou_{iou}"]
    result = evaluate(
        {
            "extends": kitti_config(real_kitti, model),
            "protocols": [],
            "classes": {"ignore_regions": [], "lookalikes": {}},
            "matching": {"iou_threshold": iou},
            "metrics_2d": {"conf_threshold": -1e9},
        }
    )
    assert answers == {
        name: {key: result.metric(key if key in ("tp", "fp") else f"fp_{key}", name) for key in row}
        for name, row in answers.items()
    }
