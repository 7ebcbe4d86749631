"""Real detectors on KITTI's validation split, against a separate implementation and the devkit."""

import json
import shutil

import pytest

from pytest_mono3d import compare, evaluate

from ..handmade import assert_holds, leaves
from ..real_data import KITTI_MODELS, kitti_config
from ..user_project import UserProject


def expected(root, name):
    return json.loads((root / "expected" / f"{name}.json").read_text())


@pytest.mark.parametrize("model", KITTI_MODELS)
def test_reports(real_native, model):
    report = evaluate(real_native / f"{model}.yaml").report
    assert_holds(report, expected(real_native, model), 1e-6)


@pytest.mark.parametrize("model", KITTI_MODELS[1:])
def test_comparisons(real_native, model):
    report = compare(real_native / "m3drpn_b.yaml", real_native / f"{model}.yaml").report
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
    project.suite(gate, extends=str(real_native / "m3drpn_b.yaml"))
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
