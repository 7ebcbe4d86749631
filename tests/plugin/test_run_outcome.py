"""The terminal, summary.md, the page and JUnit XML say what pytest says."""

import re
from xml.etree import ElementTree

import pytest
from _pytest._code.code import TracebackEntry

from pytest_mono3d import evaluate

from ..user_project import files_under

OUT = "--mono3d-output-dir=out"
HOLDS, BREACHED = "metric: map, min: 0.3", "metric: recall, min: 1"


def assert_everywhere(project, result, *words, folder="suite"):
    files = [project.path / "out/summary.md", project.path / "out" / folder / "report.html"]
    for output in (result.text, *(file.read_text() for file in files)):
        for word in words:
            assert word in output


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_a_limit_broken_in_a_subtest(project, options):
    project.python_suite("""
        def test_limits(mono3d_result, subtests):
            for name, least in (("recall", 1), ("map", 0)):
                with subtests.test(name):
                    assert mono3d_result.metric(name) >= least
    """)
    result = project.run(OUT, "-v", *options, code=1)
    assert_everywhere(project, result, "FAILED (base)", "1 failed", folder="test_suite")
    assert re.findall(r"(?m)^(\w+) +recall +all", result.text) == ["FAILED"]


def test_a_gate_whose_worker_crashed(project):
    project.suite(HOLDS, "metric: recall, min: 0")
    project.pytester.makeconftest("""
        import os

        def pytest_runtest_call(item):
            if item.name == "gate[recall]":
                os._exit(1)
    """)
    result = project.run(OUT, "-n1", code=1)
    assert_everywhere(
        project, result, "FAILED (base)", "1 failed, 1 passed", "crashed while running"
    )


def test_a_failed_teardown(project):
    project.python_suite("""
        @pytest.fixture
        def messy():
            yield
            raise OSError

        def test_it(mono3d_result, messy):
            assert mono3d_result.metric("recall") > 0
    """)
    assert "test_suite.py: 1 failed -" in project.run(code=1).text


def test_reruns_count_the_last_attempt(project):
    project.suite(HOLDS, BREACHED)
    assert_everywhere(project, project.run(OUT, "--reruns=2", code=1), "1 failed, 1 passed")
    project.python_suite("""
        limits = [0, 1]

        def test_flaky(mono3d_result):
            assert mono3d_result.metric("recall") >= limits.pop()
    """)
    assert "test_suite.py: 1 passed -" in project.run("test_suite.py", "--reruns=2").text


def test_too_many_warnings(project):
    project.suite(HOLDS, baseline={"name": "release"})
    project.pytester.makepyfile("import warnings\ndef test_it(): assert not warnings.warn('old')")
    options = [OUT, "--mono3d-update-baseline", "-Wdefault"]
    assert_everywhere(project, project.run(*options, "--max-warnings=0", code=6), "FAILED (base)")
    assert not project.baseline.exists()
    assert_everywhere(project, project.run(*options, "--max-warnings=1"), "passed (base)")


def test_a_timeout_is_not_a_crashed_worker(project):
    project.suite(HOLDS, "metric: recall, min: 0")
    project.pytester.makeconftest("""
        import os, signal
        from pytest_mono3d.engine.batches import Task

        read = Task.part

        def time_out_once(*_):
            Task.part = read
            os.kill(os.getpid(), signal.SIGALRM)

        Task.part = time_out_once
    """)
    result = project.run("-kgate", "--timeout=300", "--tb=short", code=1, process=True)
    result.assert_outcomes(failed=1, passed=1, deselected=10)
    assert "Timeout" in result.text
    assert "worker crashed" not in result.text


@pytest.mark.parametrize("options", ["-n0", "-kgate", "-n2", "--reruns=1"])
def test_one_unreadable_file_is_one_message(project, options):
    project.suite(HOLDS, "metric: recall, cases: each, min: 0")
    project.python_suite("""
        @pytest.mark.xfail
        def test_known_gate(mono3d_result): assert mono3d_result.cases
        def test_gate(mono3d_result): assert mono3d_result.cases
    """)
    (project.path / "base/clip_00003/txt_results/000001.txt").write_text("vehicle 0.5\n")
    result = project.run(OUT, options, "test_suite.py", "suite.eval.yaml", code=1)
    counts = result.parseoutcomes()
    assert counts.get("failed", 0) + counts.get("errors", 0) == 1
    assert_everywhere(project, result, "COULD NOT EVALUATE", "000001.txt, line 1")


@pytest.mark.parametrize(
    ("file", "text", "option", "code"),
    [
        ("suite.eval.yaml", "gates: 3", "-q", 2),
        ("conftest.py", "import no_such_module", "-q", 4),
        ("conftest.py", "def pytest_runtest_call(): raise KeyboardInterrupt", "-q", 2),
        ("conftest.py", "import os\ndef pytest_runtest_call(): os._exit(9)", "-q", 9),
        ("base/clip_00003/txt_results/000001.txt", "broken", "-q", 1),
        ("unused.txt", "", "--no-such-option", 4),
        ("unused.txt", "", "--mono3d-det-path=", 4),
        ("unused.txt", "", "absent.eval.yaml", 4),
    ],
    ids=["config", "conftest", "interrupt", "kill", "data", "option", "empty path", "argument"],
)
def test_nothing_earlier_looks_current_after_a_broken_run(project, file, text, option, code):
    project.suite(HOLDS)
    project.run(OUT)
    theirs = {"suite/notes.txt": b"mine", "coverage/report.html": b"<!doctype html>mine"}
    (project.path / "out/coverage").mkdir()
    for name, content in theirs.items():
        (project.path / "out" / name).write_bytes(content)
    (project.path / file).write_text(text)
    project.run(OUT, option, code=code, process=True)
    left = {k: v for k, v in files_under(project.path / "out").items() if "/." not in k}
    assert {name: left.pop(name) for name in theirs} == theirs
    assert "summary.md" in left
    assert all(b"COULD NOT EVALUATE" in content for content in left.values())


def test_a_sound_run_and_a_listing_keep_other_reports(project):
    project.suite(HOLDS)
    project.suite(HOLDS, name="other")
    project.run(OUT, "other.eval.yaml")
    before = files_under(project.path / "out")
    project.run(OUT, "--collect-only")
    assert files_under(project.path / "out") == before
    project.run(OUT, "suite.eval.yaml")
    del before["summary.md"]
    assert before.items() <= files_under(project.path / "out").items()


@pytest.mark.parametrize(("name", "code"), [("summary.md", 4), ("suite/report.html", 1)])
def test_a_users_file_in_the_output_folder_is_not_replaced(project, name, code):
    project.suite(HOLDS)
    (project.path / "out/suite").mkdir(parents=True)
    (project.path / "out" / name).write_text("mine")
    assert "is not an earlier output" in project.run(OUT, code=code).text
    assert (project.path / "out" / name).read_text() == "mine"


def test_passed_rows_need_verbosity(project):
    project.suite(HOLDS, BREACHED)
    for option, rows in (("-q", ["FAILED"]), ("-v", ["FAILED", "PASSED"])):
        assert (
            re.findall(r"(?m)^(\w+) +(?:map|recall) +all", project.run(option, code=1).text) == rows
        )


def test_a_failed_gate_renders_no_traceback(project, monkeypatch):
    project.suite(BREACHED)
    project.python_suite("def test_it(mono3d_comparison): assert mono3d_comparison")
    rendered = []
    monkeypatch.setattr(TracebackEntry, "getsource", lambda entry, *_: rendered.append(entry))
    text = project.run(code=1).text
    assert "under the min" in text
    assert "baseline: not set" in text
    assert not rendered


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_xunit2_has_the_figures_on_the_test_suite(project, options):
    project.suite(HOLDS)
    project.python_suite("def test_it(mono3d_result): assert mono3d_result.metric('tp') > 0")
    project.run("--junitxml=out.xml", *options)
    tree, result = ElementTree.parse("out.xml"), evaluate("base.yaml")
    assert tree.findall(".//testcase/properties") == []
    found = {p.get("name"): p.get("value") for p in tree.findall("testsuite/properties/property")}
    assert float(found["suite.eval.yaml::gate[map]::value"]) == result.metric("map")
    assert int(found["test_suite.py::test_it::tp (all classes)"]) == result.metric("tp")


def test_the_label_names_the_model_in_every_output(project):
    project.suite(HOLDS, baseline={"det_path": "twin"})
    result = project.run(OUT, "--mono3d-label=v2 fp16", "--junitxml=out/junit.xml")
    assert_everywhere(project, result, "passed (v2 fp16)")
    for name in ("junit.xml", "suite/comparison_report.json", "suite/EVALUATION_REPORT.md"):
        assert "v2 fp16" in (project.path / "out" / name).read_text()
