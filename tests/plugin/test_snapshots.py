import json

import pytest

from ..user_project import files_under

HOLDS = "metric: map, min: 0.3"


@pytest.fixture
def pinned(project):
    project.suite(HOLDS, snapshot=True)
    project.run("--snapshot-update")
    return project


def edit(path, key, amount):
    report = json.loads(path.read_text())
    report["2d_evaluation"]["overall"][key] += amount
    path.write_text(json.dumps(report))


def test_a_missing_snapshot_fails_and_is_not_written(project):
    project.suite(HOLDS, snapshot=True)
    assert "--snapshot-update" in project.run(code=1).text
    assert not project.snapshot.exists()


def test_a_snapshot_is_sorted_json_without_paths(pinned):
    text = pinned.snapshot.read_text()
    assert text == json.dumps(json.loads(text), indent=2, sort_keys=True) + "\n"
    assert "evaluation_config" not in text
    assert pinned.snapshot.stat().st_mode == (pinned.path / "suite.eval.yaml").stat().st_mode
    pinned.run()


def test_a_mismatch_lists_what_moved_largest_first(pinned):
    edit(pinned.snapshot, "recall", 2e-6)
    edit(pinned.snapshot, "tp", 1)
    pinned.run(code=1).stdout.fnmatch_lines(
        ["2 figures moved*", "*overall.tp*-1", "*overall.recall*"]
    )


def test_a_file_within_the_tolerance_is_left_untouched(pinned):
    edit(pinned.snapshot, "recall", 5e-7)
    before = pinned.snapshot.read_bytes()
    pinned.run("--snapshot-update")
    assert pinned.snapshot.read_bytes() == before


def test_the_tolerance_is_settable_and_never_covers_counts(pinned):
    pinned.suite(HOLDS, snapshot={"tolerance": 5})
    edit(pinned.snapshot, "recall", 0.1)
    pinned.run()
    edit(pinned.snapshot, "tp", 1)
    pinned.run(code=1)


def test_an_update_repairs_a_damaged_snapshot(pinned):
    whole = pinned.snapshot.read_bytes()
    pinned.snapshot.write_bytes(whole[:500])
    assert "is damaged" in pinned.run(code=1).text
    pinned.run("--snapshot-update")
    assert pinned.snapshot.read_bytes() == whole


def test_under_a_path_option_it_is_skipped_and_never_updated(pinned):
    before = pinned.snapshot.read_bytes()
    text = pinned.run("--snapshot-update", "--mono3d-det-path=twin", "-rs").text
    assert "pins the suite's own inputs" in text
    assert pinned.snapshot.read_bytes() == before


def test_a_skipped_snapshot_does_not_take_the_tests_limits_with_it(project):
    project.python_suite("""
        def test_release(mono3d_result, mono3d_snapshot):
            assert mono3d_result.report == mono3d_snapshot(name="whole")
            assert mono3d_result.metric("longitudinal_mean") <= 1.5
    """)
    project.run("--mono3d-det-path=twin").assert_outcomes(passed=10, skipped=1)
    project.run("--mono3d-det-path=deep", code=1)


@pytest.mark.parametrize(
    ("gate", "options", "code"),
    [
        (HOLDS, [], 0),
        (HOLDS, ["-n2"], 0),
        (HOLDS, ["-k", "gate"], 0),
        (HOLDS, ["--ignore=suite.eval.yaml"], 0),
        ("metric: map, min: 1", [], 1),
        ("metric: map, min: 1", ["-x"], 1),
    ],
    ids=str,
)
def test_an_update_deletes_nothing(pinned, gate, options, code):
    pinned.python_suite("""
        def test_report(mono3d_result, mono3d_snapshot):
            assert mono3d_result.report == mono3d_snapshot
    """)
    pinned.run("--snapshot-update")
    for stray in ("notes.md", "retired.json", "../test_suite/test_gone.json", "../other.json"):
        (pinned.snapshot.parent / stray).write_text("{}")
    before = files_under(pinned.path / "baselines")
    pinned.suite(gate, snapshot=True)
    pinned.run("--snapshot-update", *options, code=code)
    assert files_under(pinned.path / "baselines") == before


def test_stale_snapshots_are_listed(pinned):
    (pinned.snapshot.parent / "retired.json").write_text("{}")
    stale = [line for line in pinned.run().outlines if "stale snapshot" in line]
    assert [line.rpartition("/")[2] for line in stale] == ["retired.json"]


def test_the_ini_key_moves_the_folder(project):
    project.suite(HOLDS, snapshot=True)
    project.run("--snapshot-update", "-o", "mono3d_baselines_dir=golden")
    assert list(files_under(project.path / "golden")) == ["reports/suite.eval/report.json"]


@pytest.mark.parametrize(("version", "code"), [(1, 0), (2, 1)])
def test_only_an_earlier_releases_snapshot_may_lack_figures(pinned, version, code):
    report = json.loads(pinned.snapshot.read_text())
    del report["lead_evaluation"], report["dataset"]["left_out"]
    pinned.snapshot.write_text(json.dumps(report | {"format_version": version}))
    pinned.run(code=code)
