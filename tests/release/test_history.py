"""The history of a baseline, and `mono3d trend`."""

import datetime
import re
import shutil
from pathlib import Path

import pytest
import yaml

from pytest_mono3d import evaluate

from ..user_project import files_under
from .twins import Z, shifted, write_twin

HISTORY = Path("baselines/history/release/suite.yaml")

#: Stops the process dead, before the given one of an update's renames.
KILLING = """
import os, pathlib
rename, renames = pathlib.Path.replace, []
def replace(self, target):
    if "baselines" in str(target):
        if len(renames) == {}:
            os._exit(9)
        renames.append(target)
    return rename(self, target)
pathlib.Path.replace = replace
"""


def update(project, model, label, **keys):
    flags = f"--mono3d-det-path={model}", f"--mono3d-label={label}", "--mono3d-update-baseline"
    return project.run(*flags, **keys).text


def labels():
    return [entry["label"] for entry in yaml.safe_load(HISTORY.read_text())]


def write_history(**columns):
    rows = zip(*columns.values(), strict=True)
    entries = [
        {
            "number": n,
            "label": f"v{n}",
            "date": "2026-01-01",
            "model": str(n),
            "cases": 1,
            "frames": 9,
        }
        | {"test_set": str(figures["labels"]), "labels": figures.pop("labels"), "figures": figures}
        for n, figures in enumerate((dict(zip(columns, row, strict=True)) for row in rows), start=1)
    ]
    HISTORY.parent.mkdir(parents=True)
    HISTORY.write_text(yaml.safe_dump(entries))


def test_each_new_baseline_adds_an_entry_and_keeps_the_text(project):
    project.stored_suite("metric: recall, max_regression: 0.05")
    HISTORY.write_text(earlier := HISTORY.read_text() + "# Shipped in March.\n")
    assert "history: added 1.10" in update(project, "twin", "1.10")
    assert HISTORY.read_text().startswith(earlier)
    assert labels() == ["base", "1.10"]
    entry, twin = yaml.safe_load(HISTORY.read_text())[1], evaluate("twin.yaml")
    assert str(entry["date"]) == str(datetime.date.today())
    assert entry["labels"] == twin.metric("labels")
    for name, value in entry["figures"].items():
        assert value == pytest.approx(twin.metric(*name.split("/")), rel=1e-5)
    assert {"map_allpoint", "longitudinal_mean/vehicle"} < entry["figures"].keys()
    assert "1.10" in project.run("--mono3d-det-path=blind", code=1).text


def test_an_unchanged_or_refused_baseline_adds_nothing(project):
    project.stored_suite("metric: recall, min: 0.6")
    before = files_under(project.path / "baselines")
    assert "baseline unchanged" in update(project, "base", "again")
    update(project, "blind", "bad", code=1)
    assert files_under(project.path / "baselines") == before


def test_the_history_outlives_its_baseline_and_records_a_rollback(project):
    project.stored_suite()
    for model in ("base", "twin", "base"):
        shutil.rmtree("baselines/models")
        update(project, model, model)
    assert labels() == ["base", "twin", "base"]


def test_a_lost_history_begins_again_with_the_stored_model(project):
    project.stored_suite()
    HISTORY.unlink()
    project.run()
    update(project, "twin", "v2")
    assert labels() == ["base", "v2"]


def test_a_broken_history_stops_the_update(project):
    project.stored_suite()
    HISTORY.write_text(HISTORY.read_text() + "<<<<<<< HEAD\n- number: 2\n")
    before = files_under(project.path / "baselines")
    assert "unfinished merge" in update(project, "twin", "v2", code=1)
    assert files_under(project.path / "baselines") == before


@pytest.mark.parametrize("renames", [0, 1])
def test_a_killed_update_leaves_baseline_and_history_in_step(project, mono3d, renames):
    project.stored_suite()
    before = project.baseline.read_bytes()
    Path("conftest.py").write_text(KILLING.format(renames))
    update(project, "twin", "v2", code=9, process=True)
    Path("conftest.py").unlink()
    stored = ["base"] if project.baseline.read_bytes() == before else ["base", "v2"]
    assert len(stored) == renames + 1
    assert mono3d("trend").out.splitlines()[1].split() == stored
    update(project, "deep", "v3")
    assert labels() == [*stored, "v3"]


def test_inits_baseline_is_the_first_entry(project, mono3d):
    mono3d("init", "--config", "base.yaml", "--output", "suite.eval.yaml")
    assert labels() == ["base"]


def test_trend_marks_a_slide_but_no_single_step_or_noise(mono3d):
    write_history(
        labels=[100] * 5,
        recall=[0.90, 0.89, 0.891, 0.88, 0.87],
        precision=[0.90, 0.90, 0.90, 0.90, 0.80],
        map_allpoint=[0.900, 0.899, 0.898, 0.897, 0.896],
        flicker_rate=[0.5, 0.4, 0.3, 0.2, 0.1],
    )
    out = mono3d("trend", "--last", 3).out
    assert re.findall(r"(\w+) .* SLID", out) == ["recall"]
    assert "recall has slid over 4 releases since v1: 0.9000 -> 0.8700 (-3.3%)" in out
    assert out.splitlines()[1].split() == ["v3", "v4", "v5"]
    assert Path("trend.html").read_text().count("<svg") == 4


def test_a_changed_test_set_is_marked_and_is_no_slide(mono3d):
    write_history(labels=[100, 100, 150], recall=[0.9, 0.8, 0.7])
    out = mono3d("trend", HISTORY).out
    assert "The test set changed at v3 (labels 100 -> 150)" in out
    assert "SLID" not in out


def test_output_folders_side_by_side(own_clips, mono3d):
    for index in range(3):
        write_twin(own_clips / "base", own_clips / "moved", shifted("vehicle", Z, index))
        mono3d(
            "eval",
            "--config",
            "base.yaml",
            "--det-path",
            "moved",
            "--output-dir",
            f"out/<v{index}>",
        )
    out = mono3d("trend", "out/<v0>", "out/<v1>", "out/<v2>").out
    assert re.findall(r"(\S+) has slid", out)[0] == "longitudinal_mean/vehicle"
    assert f"{evaluate('base.yaml').metric('longitudinal_mean', 'vehicle'):.4f}" in out
    assert mono3d("trend", "out").out == out
    assert "<v1>" not in Path("trend.html").read_text()
    mono3d("eval", "--config", "base.yaml", "--iou-threshold", 0.7, "--output-dir", "strict")
    assert (
        "changed at strict (other labels or other rules)"
        in mono3d("trend", "out/<v0>", "strict").out
    )
    assert "holds no history" in mono3d("trend", "gt", code=2).err
