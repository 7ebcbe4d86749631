"""Live baselines, and what `confidence` does to a breach."""

import re
import shlex

import pytest

from ..handmade import detection, label, slot, write_frame

DEPTH = "metric: longitudinal_mean, class: vehicle, max_regression: 5%"


@pytest.mark.parametrize("baseline", [{"det_path": "base"}, {"config": "base.yaml"}], ids=str)
def test_a_failure_against_a_live_baseline(project, mono3d, baseline):
    project.suite(DEPTH, extends="twin.yaml", baseline=baseline)
    result = project.run("--mono3d-det-path=deep", code=1)
    result.stdout.fnmatch_lines(
        [
            "longitudinal_mean (vehicle) is worse than the baseline by * m; max_regression allows*",
            "  baseline * m",
            "  this model * m",
            "  95% interval *+* m to +* m",
            "  3D samples * common, 0 lost, 0 gained",
            "  face fallbacks *",
            "  The largest part of the change, *, lies in [[]30-60m].",
            "Cases that contribute most:",
            "Objects that got worse*",
        ]
    )
    command = re.search(r"mono3d (worst .*)", result.text)[1]
    assert "Objects that got worse in depth error" in mono3d(*shlex.split(command)).out


def test_a_baseline_that_is_the_models_own_folder_fails(project):
    (project.path / "alias").symlink_to("base")
    project.suite(DEPTH, baseline={"det_path": "alias"})
    assert "this model's own folder" in project.run(code=1).text


def test_a_fault_in_the_baselines_files_fails_its_case(project):
    project.suite(DEPTH, baseline={"det_path": "twin"})
    (project.path / "twin/clip_00002/txt_results/000000.txt").write_text("broken")
    project.run(code=1).stdout.fnmatch_lines(["FAILED*case[[]clip_00002]*", "*COULD NOT*"])


def test_a_broken_live_baseline_fails_even_if_no_gate_reads_it(project):
    project.suite("metric: recall, min: 0", baseline={"det_path": "twin"})
    (project.path / "twin/clip_00002/txt_results/000000.txt").write_text("broken")
    project.run("-kgate", code=1)


def test_lost_objects_fail_both_kinds_of_gate(project):
    gates = (f"{DEPTH[:-2]}500%", "metric: lost_fraction, max: 0.3")
    project.suite(*gates, extends="blind.yaml", baseline={"det_path": "base"})
    result = project.run(code=1)
    result.assert_outcomes(passed=10, failed=2)
    assert "under min_common (70%)" in result.text
    assert "min_common 70%" in result.text and "% in common" in result.text


def suite_on(project, changes, gate, depths=(20,)):
    """A case for each of `changes`: by that much, the new model's depth error is over 1 m."""
    root = project.path / "made"
    for index, change in enumerate(changes):
        labels = [label(slot(i), at=(0, 1, z)) for i, z in enumerate(depths)]
        for model, error in (("old", 1), ("new", 1 + change)):
            found = [detection(slot(i), at=(0, 1, z + error)) for i, z in enumerate(depths)]
            write_frame(root, labels, found, f"c{index}", model=model)
    (root / "c.yaml").write_text("dataset: {gt_path: gt, det_path: new}\nbaseline: {det_path: old}")
    ranges = {"distance_ranges": [[z, z + 1] for z in depths] + [[900, 999]]}
    project.suite(gate, extends="made/c.yaml", metrics_3d=ranges)


def test_a_breach_that_one_clip_makes_is_inconclusive(project):
    suite_on(project, [0] * 9 + [3], f"{DEPTH}, confidence: 0.95")
    result = project.run("-rx")
    result.assert_outcomes(passed=10, xfailed=1)
    assert "inconclusive" in result.text
    project.run("--mono3d-strict", code=1)


def test_an_inconclusive_assertion_does_not_hide_a_later_failure(project):
    suite_on(project, [0] * 9 + [3], DEPTH)
    source = """
        @pytest.mark.parametrize("floor", [0, 2])
        def test_it(mono3d_comparison, mono3d_result, floor):
            mono3d_comparison.assert_no_regression("longitudinal_mean", confidence=0.95)
            assert mono3d_result.metric("recall") >= floor
    """
    project.python_suite(source, "made/c.yaml")
    project.run("test_suite.py", code=1).assert_outcomes(passed=10, xfailed=1, failed=1)


@pytest.mark.parametrize(
    "changes", [[0.2, 0.3] * 5, [0.2] * 10, [0] * 6 + [3]], ids=["clear", "even", "few"]
)
def test_a_breach_fails_if_it_is_significant_or_has_no_interval(project, changes):
    suite_on(project, changes, f"{DEPTH}, confidence: 0.95")
    project.run(code=1).assert_outcomes(passed=len(changes), failed=1)


@pytest.mark.parametrize(("depths", "code"), [((20,), 1), ((20, 30), 0)])
def test_the_level_is_shared_among_a_gates_live_items(project, depths, code):
    # Six clips are all worse 1 time in 64. The swap test has 1 in 40 for one item, 1 in 80 for two.
    suite_on(project, [0.2] * 6 + [0] * 4, f"{DEPTH}, distance: each, confidence: 0.95", depths)
    outcomes = project.run(code=code).parseoutcomes()
    assert outcomes.get("failed" if code else "xfailed") == len(depths)
