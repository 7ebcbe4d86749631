import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_mono3d import evaluate

from ..handmade import OLD_RULES
from ..synthetic.kitti_files import row


def test_a_sound_set_up(own_clips, mono3d):
    out = mono3d("check", "--config", "base.yaml").out
    result = evaluate("base.yaml")
    kept, small = result.metric("labels"), result.metric("labels_too_small")
    assert f"{kept + small:,} before the ROI" in out
    assert f"{kept:,} after the size limit" in out
    assert re.search(r"a label: clip_00000, frame 000000: \w+, x1=.* z=", out)
    assert re.search(r"a detection: .*face=\w+, score=", out)
    assert "0 problems found" in out


def test_a_bad_model_is_no_problem(own_clips, mono3d):
    assert "0 problems found" in mono3d("check", "--config", "blind.yaml").out


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("dataset: {det_space: input}", "Set dataset.det_space: roi"),
        ("roi_gt: {enabled: false}", "roi_gt is disabled.*roi_gt.enabled: true"),
        ("roi_gt: {roi_config: [1920, 940]}", r"roi_config of about \[19\d\d, 9[56]\d\]"),
        ("roi_gt: {calib_root: base}", "no calibration"),
        ("dataset: {path_depth: 2}", "layout: no labelled frame"),
    ],
)
def test_a_mistake_and_what_to_change(own_clips, mono3d, keys, message):
    Path("c.yaml").write_text(f"extends: base.yaml\n{keys}")
    assert re.search(f"PROBLEM(.|\n)*{message}", mono3d("check", "--config", "c.yaml", code=2).out)


def test_missing_images_and_result_files(own_clips, mono3d):
    for path in own_clips.glob("gt/*/labels"):
        images = shutil.copytree(path, path.with_name("images"))
        for file in list(images.iterdir()):
            file.rename(file.with_suffix(".jpg"))
    Path("gt/clip_00004/images/000002.jpg").unlink()
    Path("base/clip_00007/txt_results/000001.txt").unlink()
    out = mono3d("check", "--config", "base.yaml", "--image-root", "gt", code=2).out
    assert re.search(r"missing for 1 of 40 frames.*\n +gt/clip_00004/images/000002", out)
    assert re.search(r"missing_frames: 1 .*clip_00007.*Run the model", out)


def test_against_an_old_report(own_clips, mono3d):
    overall = evaluate({"extends": "base.yaml", **OLD_RULES}).report["2d_evaluation"]["overall"]
    old = {
        "2d_evaluation": {"overall": {"recall": overall["recall"], "map": overall["map"] - 0.25}}
    }
    Path("old.json").write_text(json.dumps(old))
    out = mono3d("check", "--config", "base.yaml", "--against", "old.json").out
    assert re.search(r"overall\.map .* \+0\.25\n", out)
    assert "overall.recall" not in out
    assert "2 figures of old.json compared under its rules, and 0 not understood" in out


@pytest.mark.parametrize("rules", [{}, OLD_RULES], ids=["today's", "old"])
def test_against_a_report_of_ours_its_own_rules_hold(own_clips, mono3d, rules):
    evaluate({"extends": "base.yaml", **rules}).write("old")
    out = mono3d("check", "--config", "base.yaml", "--against", "old/evaluation_report.json").out
    assert re.search(r"ok +against: [\d,]{3,} figures .* 0 not understood; all .* agree", out)


def test_against_the_old_scripts_no_lookalike_excuses_a_detection(mono3d):
    for folder, kind, score in (("gt", "Van", []), ("det", "Car", [0.9])):
        Path(folder).mkdir()
        boxes = {"Car": (0, 0, 50, 50)}, {kind: (100, 0, 150, 50)}
        rows = [row(k, b, (0, 1, 9, 4, 2, 2, 0), *score) for own in boxes for k, b in own.items()]
        Path(folder, "000000.txt").write_text("".join(rows))
    Path("c.yaml").write_text(
        "dataset: {gt_path: gt, det_path: det, gt_format: kitti, det_format: kitti}"
    )
    Path("old.json").write_text('{"2d_evaluation": {"overall": {"fp": 1, "odd": 3}}}')
    assert evaluate("c.yaml").metric("fp") == 0
    out = mono3d("check", "--config", "c.yaml", "--against", "old.json").out
    assert re.search(r"1 figure of .* 1 not understood; all that were compared agree", out)
    assert "not understood: 2d_evaluation.overall.odd" in out


def test_against_a_report_with_no_figure_of_ours_is_a_problem(own_clips, mono3d):
    Path("old.json").write_text('{"2d_evaluation": {"total": {"Recall": 0.5}}}')
    out = mono3d("check", "--config", "base.yaml", "--against", "old.json", code=2).out
    assert re.search("PROBLEM +against: 0 figures .* 1 not understood", out)
    assert "agree" not in out
