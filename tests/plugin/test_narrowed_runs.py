"""A run that leaves gates out is partial, and stores no baseline."""

import pytest

UPDATE, OUT = "--mono3d-update-baseline", "--mono3d-output-dir=out"
HOLDS, RECALL = "metric: map, min: 0.05", "metric: recall, min: 0.6"
TESTS = """
    def test_map(mono3d_result):
        assert mono3d_result.metric("map") > 0.05

    class TestRecall:
        @pytest.mark.filterwarnings("default")
        def test_it(self, mono3d_result):
            assert mono3d_result.metric("recall") > 0.6
"""


def assert_refused(project, *options, left_out):
    before = project.baseline.read_bytes()
    text = project.run(UPDATE, OUT, "--mono3d-det-path=blind", *options, code=1).text
    assert f"no baseline was written, because this run left out {left_out}" in text
    assert project.baseline.read_bytes() == before
    assert (project.path / "out/summary.md").read_text().startswith("# mono3d: FAILED")


@pytest.mark.parametrize(
    "options",
    [
        "-kmap",
        "-kmap -n2",
        "-kcase",
        "--deselect=suite.eval.yaml::gate[recall]",
        "suite.eval.yaml::gate[map]",
    ],
)
def test_an_update_needs_every_gate(project, options):
    project.stored_suite(HOLDS, RECALL)
    assert_refused(project, *options.split(), left_out="2" if "case" in options else "1 gate of")


@pytest.mark.parametrize(
    ("options", "left_out"),
    [
        (["-m", "not filterwarnings"], "1 gate of test_suite.py"),
        (["test_suite.py::test_map", "suite.eval.yaml"], "1 gate of test_suite.py"),
        (["suite.eval.yaml"], "all of test_suite.py"),
        (["--ignore=test_suite.py"], "all of test_suite.py"),
    ],
    ids=str,
)
def test_an_update_needs_every_python_test(project, options, left_out):
    project.stored_suite(HOLDS)
    project.python_suite(TESTS, "suite.eval.yaml")
    assert_refused(project, *options, left_out=left_out)


@pytest.mark.parametrize("option", ["--lf", "--sw"])
def test_an_update_after_a_failure_needs_the_gates_that_passed(project, option):
    project.stored_suite(RECALL, HOLDS)
    project.suite(RECALL, "metric: map, min: 1", baseline={"name": "release"})
    project.run(option, code=2 if option == "--sw" else 1)
    project.suite(RECALL, HOLDS, baseline={"name": "release"})
    assert_refused(project, option, left_out="1 gate of suite.eval.yaml")


def test_an_update_may_leave_out_cases_the_snapshot_and_other_baselines(project):
    project.suite(HOLDS, baseline={"name": "release"}, snapshot=True)
    project.suite(RECALL, name="other", baseline={"name": "release"})
    assert "baseline written" in project.run(UPDATE, "-k", "map").text
    assert list(project.baseline.parent.iterdir()) == [project.baseline]


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_a_partial_run_says_so_everywhere(project, options):
    project.suite(HOLDS, RECALL, "metric: precision, min: 1", extends="blind.yaml")
    text = project.run("-kmap", OUT, *options).text
    files = [
        (project.path / "out" / name).read_text() for name in ("summary.md", "suite/report.html")
    ]
    for output in (text, *files):
        assert "PARTIAL (blind): 2 gates left out" in output


def test_stopping_early_and_rerunning_count_what_is_left_out(project):
    project.suite("metric: recall, min: 1", HOLDS)
    project.python_suite(TESTS)
    for option in ("-x", "--lf"):
        text = project.run(option, code=1).text
        assert "mono3d: FAILED (base), and the run is partial: 3 gates left out" in text
    project.suite(RECALL, HOLDS)
    assert "mono3d: PARTIAL (base): 3 gates left out" in project.run("--lf").text
    assert "mono3d: passed (base)" in project.run("-k", "not case").text
