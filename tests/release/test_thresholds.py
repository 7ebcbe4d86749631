"""A score threshold for each class, and `mono3d thresholds`."""

import re
from pathlib import Path

import pytest
import yaml

from pytest_mono3d import compare, evaluate

from ..handmade import detection, label, leaves, slot, write_frame

BY_CLASS = {"vehicle": 0.8, "Pedestrian": 0.2, "default": 0.6}


def at(threshold, model="base"):
    stated = {
        "metrics_2d": {"conf_threshold": threshold},
        "metrics_3d": {"conf_threshold": "metrics_2d"},
    }
    return {"extends": f"{model}.yaml", **stated}


def test_each_class_has_the_figures_of_its_own_threshold(own_clips):
    mixed = leaves(evaluate(at(BY_CLASS)).report)
    for name, threshold in (("vehicle", 0.8), ("pedestrian", 0.2), ("wheel", 0.6)):
        alone = leaves(evaluate(at(threshold)).report)
        own = [key for key in alone if f"/{name}/" in key and not key.startswith("/lead")]
        assert len(own) > 10
        assert {key: mixed[key] for key in own} == {key: alone[key] for key in own}


def test_the_lead_object_and_parity_use_each_classes_threshold(tmp_path):
    ahead = {"at": (0, 0.8, 10)}
    write_frame(
        tmp_path,
        [label(**ahead)],
        [detection(score=0.7, **ahead), detection(slot(5), "rider", 0.7)],
    )
    write_frame(tmp_path, [label(**ahead)], [detection(slot(5), "rider", 0.7)], model="other")
    for vehicle, missed, unmatched in ((0.8, 1, 0), (0.6, 0, 1 / 3)):
        old, new = (
            {
                "dataset": {"gt_path": "gt", "det_path": results},
                "metrics_2d": {"conf_threshold": {"vehicle": vehicle, "default": 0.1}},
                "metrics_3d": {"enabled": results == "det"},
            }
            for results in ("det", "other")
        )
        assert evaluate(old).metric("lead_miss_rate") == missed
        assert compare(old, new).figure("parity_unmatched_rate") == unmatched


def test_thresholds_by_class_reach_every_output(project, mono3d):
    (project.path / "mixed.yaml").write_text(yaml.safe_dump(at(BY_CLASS)))
    mono3d("init", "--config", "mixed.yaml")
    project.run("--mono3d-output-dir=out")
    assert "each class's threshold" in Path("out/mixed/evaluation_report.txt").read_text()
    listed = mono3d("worst", "--input", "out/mixed", "--error", "fp", "--top-k", 1000).out
    scores = re.findall(r"clip_\d+ +\d+ +(\w+) .* (\S+)\n", listed)
    assert {name for name, score in scores if float(score) < 0.6} == {"pedestrian"}
    text = project.run("--mono3d-det-path=blind", code=1).text
    assert "recall" in text


def test_ties_and_a_class_that_cannot_reach_it(tmp_path, mono3d):
    hits = {0: 0.9, 1: 0.8, 2: 0.6, 3: 0.3}
    lines = [detection(slot(i), score=score) for i, score in hits.items()]
    lines += [detection(slot(10 + i), score=score) for i, score in enumerate([0.85, 0.3, 0.3])]
    lines += [detection(slot(20), "pedestrian", 0.9), detection(slot(21), "pedestrian", 0.8)]
    write_frame(tmp_path, [*(label(slot(i)) for i in range(5)), label(slot(21), kind=1)], lines)
    flags = "thresholds", "--gt-path", "gt", "--det-path", "det", "--eval-2d-only", "--precision"
    out = mono3d(*flags, 0.75).out
    assert yaml.safe_load(out)["metrics_2d"]["conf_threshold"] == {
        "vehicle": 0.6, "pedestrian": 0.5, "default": 0.5
    }  # fmt: skip
    assert "precision 0.7500, recall 0.6000 (3 of 5 labels)" in out
    assert "NOT REACHED, so unchanged: its best precision is 0.5000, at 0.8" in out
    assert "such as 0.95" in mono3d(*flags, 95, code=2).err


def assert_promises_are_kept(mono3d, config, least_classes):
    out = mono3d("thresholds", "--config", config, "--precision", 0.95).out
    Path("pasted.yaml").write_text(f"extends: {config}\n{out}")
    result = evaluate("pasted.yaml")
    promises = re.findall(r"(\w+): \S+ +# precision (\S+), recall (\S+) ", out)
    assert len(promises) >= least_classes
    for name, precision, recall in promises:
        assert result.metric("precision", name) >= 0.95
        kept = [result.metric(figure, name) for figure in ("precision", "recall")]
        assert kept == pytest.approx([float(precision), float(recall)], abs=5e-5)


def test_the_pasted_output_keeps_its_promises(clips, mono3d):
    assert_promises_are_kept(mono3d, clips / "base.yaml", 10)


@pytest.mark.parametrize("model", ["m3drpn_b", "mmdet3d_lidar"])
def test_the_pasted_output_keeps_its_promises_on_real_data(real_native, mono3d, model):
    assert_promises_are_kept(mono3d, real_native / f"{model}.yaml", 3)
