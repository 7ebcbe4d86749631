"""pytest's and xdist's options, and runs that have nothing to do with us."""

import re
from pathlib import Path

import pytest

from ..user_project import files_under

HOLDS, BREACHED = "metric: map, min: 0.3", "metric: recall, min: 1"
COUNT_READS = """
    from pytest_mono3d.engine.batches import Task

    read = Task.part

    def counted(self, frames, *slot):
        with open("reads.txt", "a") as log:
            log.writelines(f"{own.case.name}\\n" for own in frames)
        return read(self, frames, *slot)

    Task.part = counted
"""


@pytest.mark.parametrize(
    "options",
    [
        *(
            f"--dist={mode}"
            for mode in ("load", "loadscope", "loadfile", "loadgroup", "worksteal", "each")
        ),
        "-kgate",
    ],
)
def test_each_case_is_computed_once(project, options):
    project.pytester.makeconftest(COUNT_READS)
    project.suite(HOLDS, BREACHED)
    project.python_suite("def test_gate(mono3d_result): assert mono3d_result.metric('map') > 0.3")
    assert "1 failed, 1 passed" in project.run("-n2", options, code=1, process=True).text
    assert sorted(Path("reads.txt").read_text().split()) == [f"clip_{i:05d}" for i in range(10)]


def test_reports_have_the_same_bytes_however_they_are_run(project, mono3d, monkeypatch):
    project.suite(HOLDS)
    monkeypatch.setattr("pytest_mono3d.cli.workers._FRAMES_WORTH_A_POOL", 1)
    for name, options in {"a": "-n0", "b": "-n2", "c": "-kgate", "d": "--mono3d-no-cache"}.items():
        project.run(options, f"--mono3d-output-dir={name}")
    outputs = [files_under(project.path / name / "suite") for name in "abcd"]
    for workers in (1, 2):
        mono3d("eval", "--config", "suite.eval.yaml", "--num-workers", workers, "--output-dir", "e")
        outputs.append(files_under(project.path / "e"))
    for name in ("evaluation_report.json", "evaluation_report.txt", "matches.npz"):
        assert len({output[name] for output in outputs}) == 1


def test_one_case_on_four_workers(project):
    (project.path / "one.txt").write_text("clip_00004")
    project.suite(HOLDS, dataset={"split": "one.txt"})
    for workers in "04":
        project.run("-n", workers, f"--mono3d-output-dir={workers}")
    assert files_under(project.path / "0") == files_under(project.path / "4")


def test_stop_at_the_first_failure_and_rerun_it(project):
    project.suite(BREACHED, HOLDS)
    project.run("-x", code=1).assert_outcomes(passed=10, failed=1)
    for again in ("--lf", "suite.eval.yaml::gate[recall]"):
        project.run(again, code=1).assert_outcomes(failed=1)


@pytest.mark.parametrize(
    "options",
    [
        "-W error --strict-markers",
        "-p no:xdist",
        "-p no:cacheprovider",
        "--import-mode=importlib",
        "--assert=plain --tb=line",
    ],
)
def test_other_options(project, options):
    project.pytester.makeconftest("pytest_plugins = ['pytest_mono3d.plugin']")
    project.suite(HOLDS, BREACHED, snapshot=True)
    result = project.run("--snapshot-update", *options.split(), code=1, process=True)
    result.assert_outcomes(passed=12, failed=1)


def test_no_color(project, monkeypatch):
    project.suite(HOLDS, BREACHED)
    monkeypatch.delenv("PY_COLORS", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert re.search(r"\x1b\[31mFAILED +recall", project.run(code=1).text)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in project.run(code=1).text


def test_an_unrelated_run_loads_nothing_heavy(pytester):
    pytester.makepyfile("""
        import sys

        def test_it():
            assert "pytest_mono3d.plugin" in sys.modules
            assert not {"numpy", "yaml", "msgspec", "pytest_mono3d.plugin.worker"} & set(sys.modules)
    """)
    result = pytester.runpytest_subprocess("-p", "no:hypothesispytest")
    result.assert_outcomes(passed=1)
    assert not any(line.startswith("---") for line in result.outlines)


def test_a_workers_collector_still_sees_every_object(project):
    """Hypothesis warns if it does not, which fails a project that makes warnings errors."""
    project.suite("metric: map, min: 0.3")
    (project.path / "test_own.py").write_text(
        "import gc\ndef test_it(): assert not gc.get_freeze_count()\n"
    )
    assert "test_own.py::test_it" in project.run("-n1", "-v").text


def test_a_run_leaves_only_its_cache(project, monkeypatch, tmp_path):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    project.suite(HOLDS, BREACHED)
    project.run("-n2", "--mono3d-cache-dir=elsewhere", code=1, process=True)
    assert not list((tmp_path / "scratch").iterdir())
    assert len(files_under(project.path / "elsewhere")) == 10 + 1
    assert not (project.path / ".mono3d_cache").exists()


@pytest.mark.parametrize("with_suite", [False, True])
def test_a_folder_named_labels_that_is_no_suites_data_is_collected(project, with_suite):
    if with_suite:
        project.suite(HOLDS)
    (project.path / "labels").mkdir()
    (project.path / "labels/usage.txt").write_text(">>> 1 + 1\n3\n")
    assert "FAILED labels/usage.txt" in project.run("--doctest-glob=usage.txt", code=1).text


@pytest.mark.parametrize("kind", ["yaml", "python"])
def test_no_plugin_is_asked_about_a_frame_of_any_model(project, kind):
    project.pytester.makeconftest("""
        def pytest_collect_file(file_path):
            assert file_path.parent.name not in ("labels", "txt_results")
    """)
    if kind == "yaml":
        project.suite(HOLDS)
    else:
        project.python_suite("def test_it(mono3d_result): assert mono3d_result.cases")
    project.run().assert_outcomes(passed=11)
