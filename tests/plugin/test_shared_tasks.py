"""With many cases, one task holds several, and with very many one item does."""

import json
import re
from pathlib import Path

import pytest

from pytest_mono3d import InputError, evaluate, load_config
from pytest_mono3d.engine.batches import plan_tasks
from pytest_mono3d.readers.dataset import find_dataset

from ..handmade import assert_holds, detection, figures, label, slot, write_frame
from ..user_project import UserProject
from .test_ecosystem import COUNT_READS


def write_cases(pytester, count):
    """Case n has n % 3 + 1 labels, and finds the first of them n cm too far away."""
    project = UserProject(pytester)
    for n in range(count):
        labels = [label(slot(i), at=(0, 1, 20)) for i in range(n % 3 + 1)]
        write_frame(
            project.path, labels, [detection(slot(0), at=(0, 1, 20 + n / 100))], f"c{n:04d}"
        )
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: det}")
    return project


@pytest.fixture
def many(pytester):
    project, config = write_cases(pytester, 75), load_config("base.yaml")
    assert {len(task.cases) for task in plan_tasks(find_dataset(config), config, None)} == {3}
    return project


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_each_case_is_computed_once_and_has_its_own_figures(many, workers):
    many.pytester.makeconftest(COUNT_READS)
    many.suite(
        "metric: longitudinal_mean, min: 0.37, max: 0.37", "metric: recall, min: 0.5, max: 0.5"
    )
    many.python_suite("""
        def test_case(mono3d_case):
            n = int(mono3d_case.name[1:])
            assert mono3d_case.metric("longitudinal_mean") == n / 100
            assert mono3d_case.metric("fn") == n % 3
    """)
    many.run(workers, process=True).assert_outcomes(passed=3 * 75 + 2)
    assert sorted(Path("reads.txt").read_text().split()) == [f"c{n:04d}" for n in range(75)]


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
@pytest.mark.parametrize("broken", ["det/c0040/txt_results", "gt/c0040/labels"])
def test_a_fault_fails_its_own_case_and_no_other_of_its_task(many, workers, broken):
    many.stored_suite("metric: recall, max_regression: 0")
    before = many.baseline.read_bytes()
    Path(broken, "000000.txt").write_text("0 1")
    many.python_suite("def test_case(mono3d_case): assert mono3d_case.metric('tp') == 1")
    result = many.run(workers, code=1)
    assert result.parseoutcomes()["passed"] == 3 * 74
    assert f"{broken}/000000.txt, line 1" in result.text
    many.run(workers, "--mono3d-update-baseline", code=1)
    assert many.baseline.read_bytes() == before


def test_one_error_names_the_faults_of_several_cases_of_a_task(many):
    for case in ("c0039", "c0041", "c0070"):
        Path("det", case, "txt_results/000000.txt").write_text("0 1")
    with pytest.raises(InputError, match=r"(?s)c0039.*c0041.*c0070"):
        evaluate("base.yaml")


def test_a_baseline_serves_when_the_tasks_are_cut_elsewhere(many):
    many.stored_suite("metric: [longitudinal_mean, recall], cases: each, max_regression: 0")
    write_frame(many.path, [label(at=(0, 1, 20))], [detection(at=(0, 1, 90))], "a_first")
    write_frame(many.path, None, [detection(slot(0), at=(0, 1, 20.42))], "c0041")
    outcomes = many.gates("-n2", code=1)
    assert {gate: outcome for gate, outcome in outcomes.items() if outcome != "passed"} == {
        "longitudinal_mean-c0041-regression": "failed",
        "longitudinal_mean-a_first-regression": "skipped",
        "recall-a_first-regression": "skipped",
    }


def test_over_a_thousand_cases_share_items(pytester):
    project = write_cases(pytester, 1001)
    project.suite("metric: tp, min: 1001", snapshot=True)
    result = project.run("-v", "--snapshot-update")
    assert result.parseoutcomes()["passed"] == 25 + 2
    assert "case[c0000..c0040] PASSED" in result.text
    assert_holds(json.loads(project.snapshot.read_text()), figures(evaluate("base.yaml")), 0)
    Path("det/c0500/txt_results/000000.txt").write_text("0 1")
    text = project.run("-v", code=1).text
    assert re.findall(r"case\[(.*)\] FAILED", text) == ["c0492..c0532"]
    assert "c0500/txt_results/000000.txt, line 1" in text
