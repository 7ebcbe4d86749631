"""Parity as gates, in suites with labels and without."""

import re
import shlex
import shutil

import pytest
import yaml

from .twins import (
    SUGGESTED_GATES,
    Z,
    dropping,
    in_half_precision,
    shifted,
    with_swapped_sizes,
    write_twin,
)

BASELINES = {"stored": {"name": "release"}, "live": {"det_path": "base"}}


def parity_suite(project, kind, labelled=False, gates=SUGGESTED_GATES):
    if not labelled:
        (project.path / "base.yaml").write_text(yaml.safe_dump({"dataset": {"det_path": "base"}}))
        shutil.rmtree(project.path / "gt")
    project.suite(*gates, baseline=BASELINES[kind])
    if kind == "stored":
        project.run("--mono3d-update-baseline")


def run_twin(project, edit, *flags, code):
    write_twin(project.path / "base", project.path / "deployed", edit, shuffle=True)
    return project.run("--mono3d-det-path=deployed", *flags, code=code).text


@pytest.mark.parametrize("labelled", [False, True], ids=["no labels", "labels"])
@pytest.mark.parametrize("kind", BASELINES)
def test_half_precision_passes_and_a_shifted_class_is_named(project, mono3d, kind, labelled):
    parity_suite(project, kind, labelled)
    assert "mono3d: passed" in run_twin(
        project, in_half_precision, "--mono3d-output-dir=out", code=0
    )
    text = run_twin(project, shifted("pedestrian", Z, 0.25), "--mono3d-output-dir=out", code=1)
    assert "parity_longitudinal_p99 (pedestrian) is 0.2500 m" in text
    assert "(vehicle)" not in text
    assert "pedestrian" in (project.path / "out/suite/report.html").read_text()
    command = shlex.split(re.search(r"mono3d (worst .*)", text)[1])
    assert re.search(r"clip_\d+ +\d+ +pedestrian .* 0\.2500", mono3d(*command).out)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (with_swapped_sizes, r"parity_length_p99 \(vehicle\)"),
        (dropping(0.01), r"(?s)parity_unmatched_rate .*only one model has.*the baseline"),
    ],
    ids=["swapped sizes", "dropped"],
)
def test_faults_are_named(project, edit, named):
    parity_suite(project, "stored")
    assert re.search(named, run_twin(project, edit, code=1))


@pytest.mark.parametrize("kind", BASELINES)
def test_a_case_that_the_model_lacks_fails_and_is_named(project, kind):
    parity_suite(project, kind)
    shutil.copytree(project.path / "base", project.path / "deployed")
    shutil.rmtree(project.path / "deployed/clip_00003")
    text = project.run("--mono3d-det-path=deployed", code=1).text
    assert "parity_unmatched_rate (all classes, cases clip_00003) is 1.0000" in text
    assert "no results for 4 frames of clip_00003" in text


def test_gates_take_ranges_and_tags_under_xdist(project):
    def far_and_late(fields, random):
        return (
            shifted("vehicle", Z, 0.5)(fields, random)
            if len(fields) > Z and float(fields[Z]) > 40
            else fields
        )

    (project.path / "base.yaml").write_text(
        yaml.safe_dump({"dataset": {"det_path": "base", "tags": {"night": "*1"}}})
    )
    gates = (
        f"metric: parity_longitudinal_max, distance: {span}, tags: night, max: 0.1"
        for span in ([0, 30], [45, 200])
    )
    project.stored_suite(*gates)
    write_twin(project.path / "base", project.path / "deployed", far_and_late)
    result = project.run("--mono3d-det-path=deployed", "-n2", code=1, process=True)
    result.assert_outcomes(passed=11, failed=1)
    assert "distance [45-200m], tags night) is 0.5000 m" in result.text


def test_a_run_that_needs_labels_is_still_refused(project, mono3d):
    parity_suite(project, "stored")
    assert "needs labels" in mono3d("eval", "--config", "suite.eval.yaml", code=2).err
    for gate in ("metric: fp, max: 100000", "metric: missing_frames, max: 0"):
        project.suite(gate, baseline=BASELINES["stored"])
        assert "needs labels, and this run has none" in project.run(code=2).text
    project.suite("metric: fp, max: 100000")
    assert "dataset.gt_path: not set" in project.run(code=1).text
