"""Recording a baseline, and what it survives."""

import io
import json
import shutil
import zipfile

import numpy as np
import pytest

from pytest_mono3d import compare
from pytest_mono3d.measures import all_metrics

from ..handmade import assert_holds

DEPTH = "metric: longitudinal_mean, class: vehicle, max_regression: 5%"
UPDATE = "--mono3d-update-baseline"


@pytest.fixture
def stored(project):
    project.stored_suite(DEPTH, "metric: recall, min: 0.6")
    return project


def test_a_missing_baseline_fails_and_is_not_written(project):
    project.suite(DEPTH, baseline={"name": "release"})
    assert UPDATE in project.run(code=1).text
    assert not project.baseline.exists()


def test_a_model_shows_no_change_against_its_own_stored_baseline(project):
    gates = [
        f"metric: {m.name}, max_regression: 0" + (", class: vehicle" if m.needs_class else "")
        for m in all_metrics().values()
        if m.better != "neither" and not m.needs_baseline and not m.measure.is_protocol
    ]
    project.stored_suite(*gates, "metric: lost_fraction, max: 0", metrics_3d={"box_iou": True})
    project.run("-k", "gate").assert_outcomes(passed=len(gates) + 1, deselected=10)


def test_a_stored_baseline_gives_what_the_live_one_gave(stored):
    live = compare("base.yaml", "twin.yaml").report
    shutil.rmtree("base")
    from_file = compare(stored.baseline, "twin.yaml").report
    for section in ("statistics", "2d_comparison", "3d_comparison"):
        assert from_file[section] == live[section]
    assert_holds(from_file["unique_matches"], live["unique_matches"], 1e-4)
    stored.run("--mono3d-det-path=deep", code=1)


def test_an_update_skips_regression_gates_and_shows_old_against_new(stored):
    result = stored.run(UPDATE, "--mono3d-det-path=deep", "-n2")
    result.assert_outcomes(passed=11, skipped=1)
    result.stdout.fnmatch_lines(["baseline written*", "*longitudinal_mean*vehicle* m *+* m"])
    stored.run("--mono3d-det-path=deep")


def test_an_update_waives_a_tests_comparison_and_not_its_other_assertions(stored):
    source = """
        def test_both(mono3d_comparison, mono3d_result):
            mono3d_comparison.assert_no_regression("longitudinal_mean")
            assert mono3d_result.metric("longitudinal_mean") <= 1.5

        def test_change(mono3d_comparison):
            assert mono3d_comparison.metric("recall").diff > 1
    """
    stored.python_suite(source, "suite.eval.yaml")
    stored.suite(baseline={"name": "release"})
    options = ["test_suite.py", UPDATE, "-rs"]
    stored.run(*options, "--mono3d-det-path=twin", "-n2").assert_outcomes(passed=10, skipped=2)
    stored.run(*options, "--mono3d-det-path=deep", code=1).assert_outcomes(
        passed=10, skipped=1, failed=1
    )


def test_a_new_case_is_held_to_the_bounds_of_a_regression_gate(project):
    project.stored_suite("metric: recall, cases: each, min: 0.6, max_regression: 0.01")
    for source, side in (("gt", "gt"), ("blind", "base")):
        shutil.copytree(f"{source}/clip_00000", f"{side}/added")
    assert "recall (all classes, cases added) is 0." in project.run(code=1).text


def test_equal_content_is_left_untouched(stored):
    before = stored.baseline.stat()
    assert "baseline unchanged" in stored.run(UPDATE).text
    after = stored.baseline.stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


@pytest.mark.parametrize("fault", ["a gate", "a file", "results", "labels", "skipped results"])
def test_a_run_that_fails_or_lacks_a_case_leaves_the_old_baseline(stored, fault):
    before, model = stored.baseline.read_bytes(), "blind" if fault == "a gate" else "twin"
    if fault == "a file":
        (stored.path / "twin/clip_00004/txt_results/000000.txt").write_text("broken")
    elif fault != "a gate":
        shutil.rmtree("gt/clip_00004" if fault == "labels" else "twin/clip_00004")
    if fault == "skipped results":
        stored.suite(DEPTH, baseline={"name": "release"}, dataset={"missing_detections": "skip"})
    stored.run(UPDATE, f"--mono3d-det-path={model}", code=1)
    assert list(stored.baseline.parent.iterdir()) == [stored.baseline]
    assert stored.baseline.read_bytes() == before


def test_a_grown_and_mended_test_set_is_still_gated(stored):
    for side in ("gt", "base", "deep"):
        shutil.copytree(f"{side}/clip_00000", f"{side}/added")
    mended = stored.path / "gt/clip_00001/labels/000000.txt"
    mended.write_text(mended.read_text().partition("\n")[2])
    assert "are not compared (new: added)" in stored.run().text
    assert "worse than the baseline" in stored.run("--mono3d-det-path=deep", code=1).text
    for case in ("clip_00002", "clip_00003"):
        shutil.rmtree(f"gt/{case}")
    assert "3 of 11 cases (27.3%)" in stored.run(code=1).text


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:9000] + bytes(40) + data[9040:],
        lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    ],
    ids=["empty", "cut", "zeroed", "LFS pointer"],
)
def test_a_damaged_baseline_is_named_and_an_update_mends_it(stored, damage):
    whole = stored.baseline.read_bytes()
    stored.baseline.write_bytes(damage(whole))
    assert "suite.npz: damaged" in stored.run(code=1).text
    stored.run(UPDATE)
    assert stored.baseline.read_bytes() == whole


def test_a_newer_baseline_is_neither_read_nor_replaced(stored):
    header = io.BytesIO()
    np.save(header, np.frombuffer(json.dumps({"format_version": 3}).encode(), np.uint8))
    with zipfile.ZipFile(stored.baseline, "w") as archive:
        archive.writestr("header.npy", header.getvalue())
    before = stored.baseline.read_bytes()
    for options in ([], [UPDATE]):
        assert "version 3 is newer" in stored.run(*options, code=1).text
    assert stored.baseline.read_bytes() == before


def test_a_baseline_holds_no_pickle_and_no_path(stored):
    with np.load(stored.baseline, allow_pickle=False) as arrays:
        contents = b"".join(arrays[name].tobytes() for name in arrays.files)
    assert b"clip_00009" in contents
    assert stored.path.name.encode() not in contents


def test_two_models_cannot_share_one_baseline_file(stored):
    (stored.path / "sub").mkdir()
    stored.suite(DEPTH, name="sub/suite", extends="../twin.yaml", baseline={"name": "release"})
    for selected in (".", "sub"):
        assert "would both write" in stored.run(selected, UPDATE, code=1).text
    (stored.path / "suite.eval.yaml").unlink()
    assert "baseline written" in stored.run(UPDATE).text
