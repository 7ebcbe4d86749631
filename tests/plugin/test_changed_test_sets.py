"""A stored baseline is matched again on today's labels and under today's rules."""

import json
import re
import shutil
from pathlib import Path

import pytest

from pytest_mono3d import ConfigError, InputError, compare, evaluate
from pytest_mono3d.store.table_files import PackedBaseline

from ..handmade import OLD_RULES, config, detection, label, leaves, slot, write_frame
from ..synthetic.kitti_files import write_kitti
from ..synthetic.road import NAMES
from ..user_project import UserProject


def record(source):
    Path("stored.npz").write_bytes(PackedBaseline(evaluate(source).table, "").content())
    return "stored.npz"


def side(report, model):
    cells = leaves({key: value for key, value in report.items() if key.endswith("_comparison")})
    return {key[:-7]: value for key, value in cells.items() if key.endswith(f"/{model}")}


def assert_no_change(stored, today):
    """The comparison of a model with its own baseline."""
    report = compare(stored, today).report
    old, new = side(report, "model1"), side(report, "model2")
    assert sum(value is not None for value in old.values()) > 100
    assert old == new
    return report


def relabel(root):
    """In every frame: the first label goes, the others change places, and each is 1% further."""
    for path in root.glob("gt/*/labels/*.txt"):
        rows = [line.split() for line in path.read_text().splitlines()[:0:-1]]
        for row in (row for row in rows if len(row) > 7):
            row[7] = str(1.01 * float(row[7]))
        path.write_text("".join(" ".join(row) + "\n" for row in rows))


@pytest.mark.parametrize(
    "rules",
    [
        {},
        OLD_RULES,
        {"matching": {"iou_threshold": 0.7}},
        {"metrics_2d": {"ap_method": "101point"}, "metrics_3d": {"box_iou": True}},
        {"metrics_3d": {"conf_threshold": "metrics_2d", "path_half_width": 3}},
        {"metrics_3d": {"distance_ranges": [[5, 25]]}},
        {"model": {"min_box_size_at_input_scale": 14}},
        {"classes": {"map": {"rider": "pedestrian", "plate": None}}},
        {"classes": {"3d_classes": [0], "2d_classes": [1, 9]}},
        {"classes": {"class_names": [*NAMES, "animal"]}},
        {"dataset": {"tags": {"odd": "*[13579]"}}},
    ],
    ids=str,
)
@pytest.mark.parametrize("direction", ["to", "from"])
def test_a_model_equals_its_baseline_after_labels_and_rules_change(own_clips, rules, direction):
    then, now = {"extends": "base.yaml"}, {"extends": "base.yaml", **rules}
    then, now = (then, now) if direction == "to" else (now, then)
    stored = record(then)
    relabel(own_clips)
    assert_no_change(stored, now)


def test_under_pytest_it_passes_against_itself_and_still_stops_a_worse_model(project):
    exact = "metric: [map, recall, fp, longitudinal_mean, flicker_rate], max_regression: 0"
    project.stored_suite(exact)
    relabel(project.path)
    project.suite(exact, baseline={"name": "release"}, matching={"iou_threshold": 0.6})
    project.run("-n2").assert_outcomes(passed=10 + 5)
    assert (
        project.gates("--mono3d-det-path=deep", code=1)["longitudinal_mean-regression"] == "failed"
    )


def test_a_mended_label_does_not_take_its_clip_out_of_the_gate(tmp_path):
    for case in "abcdef":
        write_frame(tmp_path, [label(at=(0, 1, 20))], [detection(at=(0, 1, 21))], case)
    stored = record(config(tmp_path))
    write_frame(tmp_path, [label(at=(0, 1, 20.000001))], [detection(at=(0, 1, 60))], "a")
    assert compare(stored, config(tmp_path)).metric("longitudinal_mean").diff == pytest.approx(
        39 / 6
    )


def test_a_renamed_class_is_never_taken_for_one_that_the_baseline_missed(tmp_path):
    write_frame(tmp_path, [label(slot(0)), label(slot(1))], [detection(slot(i), 0) for i in (0, 1)])
    stored = record(config(tmp_path))
    write_frame(tmp_path, None, [detection(slot(0), 0)])
    renamed = {"class_names": ["car", *NAMES[1:]]}
    with pytest.raises(ConfigError, match=r"no longer knows: vehicle\. In classes\.map"):
        compare(stored, config(tmp_path, classes=renamed))
    mapped = config(tmp_path, classes=renamed | {"map": {"vehicle": "car"}})
    assert compare(stored, mapped).metric("recall", "car").diff == -0.5


def test_the_baseline_keeps_its_own_crop(tmp_path):
    labels = [label((300, 300, 400, 400), at=(0, 1, 20)), label(slot(0), at=(0, 1, 20))]
    write_frame(tmp_path, labels, [detection((100, 100, 200, 200), at=(0, 1, 21))])
    stored = record(config(tmp_path, roi_gt={"enabled": True, "roi_config": [200, 200, 900, 900]}))
    write_frame(tmp_path, labels, [detection((300, 300, 400, 400), at=(0, 1, 23))])
    comparison = compare(stored, config(tmp_path))
    changes = [comparison.metric(name) for name in ("longitudinal_mean", "recall")]
    assert [(change.model1, change.model2) for change in changes] == [(1, 3), (1, 0.5)]


def test_the_baseline_keeps_its_crop_when_a_calibration_is_mended(tmp_path):
    """The crop's top edge is 100 px over the horizon, and each model was run in its day's crop."""

    def run_with(horizon_px):
        top = 500 - (horizon_px - 100)
        write_frame(tmp_path, [label((900, 500, 960, 560))], [detection((40, top, 100, top + 60))])
        camera = f'{{"focal_v": 900, "cv": {horizon_px}, "pitch": 0}}'
        Path("gt/clip/camera4.json").write_text(camera)
        return config(tmp_path, roi_gt={"enabled": True, "roi_config": [200, 200]})

    change = compare(record(run_with(540)), run_with(500)).metric("recall")
    assert (change.model1, change.model2) == (1, 1)


def test_frames_that_the_baseline_never_saw_count_for_neither_model(own_clips):
    """The new frame has a ghost and only misses, in the middle of a clip. Another frame goes."""
    hidden = {path: path.read_bytes() for path in own_clips.glob("*/clip_00003/*/000001.txt")}
    for path in hidden:
        path.unlink()
    stored = record("base.yaml")
    for path, content in hidden.items():
        path.write_bytes(content if "labels" in path.parts else b"vehicle 0.9 0 0 99 99")
    for path in own_clips.glob("*/clip_00005/*/000002.txt"):
        path.unlink()
    report = assert_no_change(stored, "base.yaml")
    assert "with new frames: clip_00003" in " ".join(report["notes"])


@pytest.mark.parametrize(
    ("added", "labels", "removed", "shares", "allowed"),
    [
        (1, 1, 0, r"1 of 9 cases \(11.1%\) and 11.1% of the labels", True),
        (2, 1, 0, r"2 of 10 cases \(20.0%\) and 20.0% of the labels", True),
        (1, 8, 0, r"1 of 9 cases \(11.1%\) and 50.0% of the labels", False),
        (3, 0, 0, r"3 of 11 cases \(27.3%\) and 0.0% of the labels", False),
        (0, 0, 1, r"1 of 8 cases \(12.5%\).*only in the baseline: c0", True),
        (0, 0, 2, r"2 of 8 cases \(25.0%\).*only in the baseline: c0, c1", False),
    ],
)
def test_what_is_uncovered_is_counted_by_cases_and_labels(
    pytester, added, labels, removed, shares, allowed
):
    project = UserProject(pytester)
    for index in range(8):
        write_frame(project.path, [label(at=(0, 1, 20))], [detection(at=(0, 1, 21))], f"c{index}")
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: det}")
    project.stored_suite("metric: [recall, fp, longitudinal_mean], max_regression: 0")
    for index in range(added):
        new = [label(slot(i), at=(0, 1, 20)) for i in range(labels)]
        write_frame(project.path, new, [detection(slot(50))], f"new{index}")
    for index in range(removed):
        shutil.rmtree(f"gt/c{index}")
    text = project.run("--mono3d-output-dir=out", code=0 if allowed else 1).text
    assert re.search(shares, text)
    assert re.search(shares, Path("out/summary.md").read_text().replace("\\", ""))


def test_a_model_does_not_escape_frames_by_having_no_results_for_them(own_clips):
    skipping = {"extends": "base.yaml", "dataset": {"missing_detections": "skip"}}
    Path("base/clip_00000/txt_results/000003.txt").unlink()
    stored = record(skipping)
    assert assert_no_change(stored, skipping)["notes"] == []
    Path("base/clip_00001/txt_results/000003.txt").unlink()
    assert "2.6% of the baseline's frames" in assert_no_change(stored, skipping)["notes"][0]
    for path in own_clips.glob("base/*/*/000001.txt"):
        path.unlink()
    with pytest.raises(InputError, match=r"28\.2% of the baseline's frames.*Run this model"):
        compare(stored, skipping)


def test_a_baseline_with_no_case_in_common_is_refused(tmp_path):
    for root, case in (("a", "old"), ("b", "new")):
        write_frame(tmp_path / root, [label()], [detection()], case)
    with pytest.raises(InputError, match="2 of 2 cases"):
        compare(record(config(tmp_path / "a")), config(tmp_path / "b"), max_uncovered=1)


@pytest.fixture
def flat(tmp_path):
    """250 KITTI frames, which are several groups, and their five drives in drives.csv."""
    write_kitti(tmp_path, cases=5, frames=50, objects=8)
    rows = (f"{frame:06d},drive{frame % 5},{999 - frame}\n" for frame in range(250))
    Path("drives.csv").write_text("frame,case,position\n" + "".join(rows))
    return tmp_path


def test_groups_of_a_flat_folder_may_shift(flat):
    Path("split.txt").write_text("".join(f"{frame:06d}\n" for frame in range(7, 250)))
    stored = record({"extends": "base.yaml", "dataset": {"split": "split.txt"}})
    assert_no_change(stored, "base.yaml")
    Path("split.txt").write_text("".join(f"{frame:06d}\n" for frame in range(19, 250)))
    report = assert_no_change(stored, {"extends": "base.yaml", "dataset": {"split": "split.txt"}})
    assert "not compared" not in str(report["notes"])


@pytest.mark.parametrize("order", [1, -1], ids=["added", "removed"])
def test_real_clips_may_be_stated_later(flat, order):
    then, now = ["base.yaml", {"extends": "base.yaml", "dataset": {"clips": "drives.csv"}}][::order]
    assert "not compared" not in str(assert_no_change(record(then), now)["notes"])


def test_a_protocol_may_be_turned_on_later(flat):
    report = assert_no_change(record({"extends": "base.yaml", "protocols": []}), "base.yaml")
    assert any("kitti" in key and value for key, value in side(report, "model1").items())


@pytest.mark.parametrize("clips", [None, "drives.csv"])
def test_only_real_clips_give_an_interval_or_establish_a_gain(flat, pytester, clips):
    """The new model has every depth right, and the baseline has each 3 m too far."""
    project = UserProject(pytester)
    rows = (f"{frame:06d},drive{frame // 10},{frame}\n" for frame in range(250))
    (flat / "drives.csv").write_text("frame,case,position\n" + "".join(rows))
    for model, error_m in (("good", 0), ("far", 3)):
        (flat / model).mkdir()
        for path in flat.glob("gt/*.txt"):
            lines = [line.split() for line in path.read_text().splitlines()]
            moved = ([*v[:13], str(float(v[13]) + error_m), v[14], "0.9\n"] for v in lines)
            (flat / model / path.name).write_text("".join(map(" ".join, moved)))
    keys = {"extends": str(flat / "base.yaml"), "baseline": {"det_path": str(flat / "far")}}
    dataset = {"det_path": str(flat / "good"), "clips": clips and str(flat / clips)}
    project.suite("metric: longitudinal_mean, max_regression: 0", dataset=dataset, **keys)
    text = project.run("--mono3d-output-dir=out").text
    assert bool(re.search(r"(?m)^Better +depth error", text)) == bool(clips)
    (path,) = Path("out").rglob("comparison_report.json")
    cells = leaves(json.loads(path.read_text())).items()
    assert any(value for key, value in cells if key.endswith("/interval")) == bool(clips)
