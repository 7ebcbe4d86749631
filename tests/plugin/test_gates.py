"""YAML suites: what is collected, what fails, and what a failure says."""

import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from pytest_mono3d import evaluate

HOLDS, BREACHED = "metric: map, min: 0.3", "metric: longitudinal_mean, class: vehicle, max: 0.2"


def test_cases_come_first_and_ids_are_unique_and_selectable(project):
    ranged = "metric: recall, class: vehicle, distance: [0, 30], lateral: [-2, 2], min: 0.1"
    project.suite(HOLDS, HOLDS, ranged, snapshot=True)
    names = [line.partition("::")[2] for line in project.run("--collect-only", "-q").outlines]
    assert names[:14] == [
        *(f"case[clip_{i:05d}]" for i in range(10)),
        "gate[map]", "gate[map-2]", "gate[recall-vehicle-z0..30-x-2..2]", "report",
    ]  # fmt: skip
    project.run("-k", "recall-vehicle-z0..30-x-2..2").assert_outcomes(passed=1, deselected=13)


def test_collection_opens_no_frame_file(project):
    project.suite(HOLDS)
    (project.path / "gt/clip_00003/labels/000001.txt").write_text("broken")
    assert "11 tests collected" in project.run("--collect-only", "-q").text


def test_a_failure_says_what_is_wrong_and_where(project, mono3d):
    project.suite(HOLDS, BREACHED)
    result = project.run("-v", code=1)
    ours = evaluate("base.yaml")
    value, n = (ours.metric(name, "vehicle") for name in ("longitudinal_mean", "n_samples"))

    def excess(case):
        mean, count = (
            ours.metric(m, "vehicle", cases=case) for m in ("longitudinal_mean", "n_samples")
        )
        return (mean - 0.2) * count

    result.stdout.fnmatch_lines(
        [
            f"longitudinal_mean (vehicle) is {value:.4f} m, over the max of 0.2000 m ({n} samples)",
            "Cases that contribute most:",
            f"  {max(ours.cases, key=excess)} *",
            "Worst objects*",
            "*mono3d suite.eval.yaml: 1 failed, 1 passed*",
            "FAILED*longitudinal_mean*",
            "PASSED*map*",
        ]
    )
    assert not re.search(r"Traceback|\.py:\d", result.text)
    command = re.search(r"mono3d (worst .*)", result.text)[1]
    assert "Worst objects in depth error" in mono3d(*shlex.split(command)).out


def test_limits_are_inclusive(project):
    value = evaluate("base.yaml").metric("recall")
    project.suite(
        f"metric: recall, min: {value}, max: {value}", f"metric: recall, min: {value + 1e-9}"
    )
    project.run("-k", "gate", code=1).assert_outcomes(passed=1, failed=1, deselected=10)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ("metric: lateral_mean, distance: [500, 600], max: 9", "the slice has 0 labels"),
        ("metric: fp, cases: 'nowhere*', max: 9", "the slice has 0 labels"),
        ("metric: recall, cases: [clip_00001, clop_00002], min: 0", "did you mean 'clip_00002'"),
        ("metric: recall, min: 0, min_samples: 99999", "fewer than min_samples (99999)"),
        ("metric: recall, cases: each, min: 0, min_samples: 99999", "so has every other slice"),
        ("metric: map, max_regression: 1", "baseline: not set"),
    ],
)
def test_a_gate_that_cannot_be_shown_to_hold_fails(project, gate, message):
    project.suite(gate)
    assert message in project.run(code=1).text


def test_an_error_gate_fails_when_nothing_is_found(project):
    for path in project.path.glob("base/*/*/*.txt"):
        path.write_text("")
    project.suite("metric: longitudinal_mean, max: 99")
    assert "it is undefined" in project.run(code=1).text


def test_each_skips_its_empty_slices_with_the_reason(project):
    ranges = {"distance_ranges": [[0, 999], [1000, 2000]]}
    project.suite("metric: lateral_mean, distance: each, max: 9", metrics_3d=ranges)
    result = project.run("-k", "gate", "-rs")
    result.assert_outcomes(passed=1, skipped=1, deselected=10)
    assert "the slice has 0 labels" in result.text


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_a_mistyped_gate_stops_the_run(project, options):
    project.suite(HOLDS, "metric: longitudnal_mean, max: 1")
    text = project.run(*options, code=1 if options else 2).text
    assert "did you mean 'longitudinal_mean'" in text


@pytest.mark.parametrize("options", [[], ["-k", "gate"], ["-n2"]], ids=str)
def test_an_unreadable_case_is_one_failure(project, options):
    project.suite(HOLDS, "metric: recall, cases: clip_00000, min: 0")
    (project.path / "base/clip_00003/txt_results/000001.txt").write_text("vehicle 0.5\n")
    result = project.run(*options, code=1)
    assert result.parseoutcomes()["failed"] == 1
    assert "clip_00003/txt_results/000001.txt, line 1: expected 6 or 15" in result.text


def test_a_missing_dataset_is_one_failing_item(project):
    project.suite(HOLDS, BREACHED, snapshot=True)
    shutil.rmtree(project.path / "gt")
    result = project.run(code=1)
    result.assert_outcomes(failed=1)
    assert "gt_path: no such folder" in result.text
    project.run("-k", "gate", code=1)


def test_a_suite_of_case_items_alone_gets_the_checks_of_the_whole(project):
    project.suite()
    project.run()
    project.suite(dataset={"det_space": "input"})
    assert "Set dataset.det_space: roi" in project.run("-n2", code=1).text


@pytest.mark.parametrize("family", ["xunit1", "legacy"])
def test_figures_reach_junit_xml(project, family):
    project.suite(HOLDS, BREACHED)
    project.run("-n2", "--junitxml=out.xml", "-o", f"junit_family={family}", code=1)
    tree = ElementTree.parse(project.path / "out.xml")
    assert (tree.find("testsuite").get("tests"), tree.find("testsuite").get("failures")) == (
        "12",
        "1",
    )
    gate = tree.find(".//testcase[@name='gate[map]']")
    properties = {entry.get("name"): entry.get("value") for entry in gate.iter("property")}
    assert float(properties["value"]) == evaluate("base.yaml").metric("map")


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_one_results_path_cannot_replace_two(project, options):
    project.suite(HOLDS)
    project.suite(HOLDS, name="other", extends="twin.yaml")
    text = project.run(*options, "--mono3d-det-path=deep", code=4).text
    assert "would replace different results" in text
    project.run("other.eval.yaml", "--mono3d-det-path=deep")


def test_an_empty_path_option_is_not_the_suites_own_model(project):
    project.suite(HOLDS)
    assert "--mono3d-det-path: the path is empty" in project.run("--mono3d-det-path=", code=4).text


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_a_run_that_was_given_a_model_and_judged_none_is_not_green(project, options):
    project.pytester.makepyfile("def test_other(): assert 1 + 1 == 2")
    assert "no suite ran" in project.run(*options, "--mono3d-det-path=deep", code=4).text


def test_an_earlier_summary_does_not_outlive_a_run_that_cannot_start(project):
    for gate, code, word in ((HOLDS, 0, "passed"), ("metric: recal, min: 0", 2, "COULD NOT")):
        project.suite(gate)
        project.run("--mono3d-output-dir=out", code=code)
        assert (project.path / "out/summary.md").read_text().startswith(f"# mono3d: {word}")


def test_another_labels_path(project):
    project.suite("metric: cases, max: 9")
    shutil.copytree("gt", "fewer", ignore=shutil.ignore_patterns("clip_00009"))
    project.run(code=1)
    project.run("--mono3d-gt-path=fewer")
