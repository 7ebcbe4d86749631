"""Two models' results against each other, through `mono3d parity` and `compare`."""

import json
import math
import shutil
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from pytest_mono3d import compare

from ..handmade import config, detection, label, slot, write_frame
from ..synthetic.kitti_files import write_kitti
from ..synthetic.nuscenes_files import settings, write_nuscenes
from .twins import Z, dropping, shifted, write_twin

AHEAD = (1.0, 0.8, 20.0)


@pytest.fixture
def parity(mono3d):
    def run(old="a", new="b", *flags):
        mono3d("parity", old, new, "--output-dir", "out", *flags)
        return json.loads(Path("out/parity_report.json").read_text())

    return run


def write_both(root, old, new, **place):
    write_frame(root, None, old, model="a", **place)
    write_frame(root, None, new, model="b", **place)


def test_each_difference_is_the_new_value_minus_the_old(tmp_path, parity):
    old = detection(score=0.9, at=AHEAD, size=(4, 1.5, 1.8), yaw=3.1)
    new = detection(
        (101, 100, 197, 202), score=0.8, at=(1.2, 0.7, 19.5), size=(4.3, 1.4, 1.8), yaw=-3.1
    )
    write_both(tmp_path, [old], [new])
    expected = {
        "score": -0.1, "box": -3, "lateral": 0.2, "vertical": -0.1, "longitudinal": -0.5,
        "heading": 2 * math.pi - 6.2, "length": 0.3, "height": -0.1, "width": 0,
    }  # fmt: skip
    report = parity()
    for row in (
        report["overall"],
        report["per_class"]["vehicle"],
        report["by_distance"]["vehicle"]["[15-30m]"],
    ):
        for name, value in expected.items():
            assert row[f"parity_{name}_bias"] == pytest.approx(value, abs=1e-6)
            assert row[f"parity_{name}_max"] == pytest.approx(abs(value), abs=1e-6)
    assert report["per_class"]["rider"]["parity_unmatched_rate"] is None


def test_the_spread_is_numpys(tmp_path, parity):
    moves = np.random.default_rng(0).normal(0.1, 0.3, 60).round(3)
    old = [detection(slot(i), at=AHEAD) for i in range(60)]
    write_both(
        tmp_path, old, [detection(slot(i), at=(1, 0.8, 20 + m)) for i, m in enumerate(moves)]
    )
    report = parity()
    figures = [report["overall"][f"parity_longitudinal_{s}"] for s in ("p50", "p99", "max", "bias")]
    assert figures == pytest.approx([*np.percentile(abs(moves), [50, 99, 100]), moves.mean()])
    worst = [pair["difference"] for pair in report["worst"]["parity_longitudinal"]]
    assert worst == pytest.approx(sorted(moves, key=abs)[::-1][:5])


def test_boxes_that_name_different_faces_are_compared_at_their_centres(tmp_path, parity):
    away = {"yaw": -math.pi / 2, "size": (4, 1.5, 1.8)}
    write_both(
        tmp_path,
        [
            detection(slot(0), at=(1, 0.8, 18), face="back", **away),
            detection(slot(1), at=(1, 0.8, 22), face="front", **away),
        ],
        [
            detection(slot(0), at=AHEAD, **away),
            detection(slot(1), at=(0.1, 0.8, 20), face="left", **away),
        ],
    )
    overall = parity()["overall"]
    assert overall["parity_pairs"] == 2
    assert overall["parity_longitudinal_max"] == overall["parity_lateral_max"] == 0


def test_a_partner_may_have_any_score_but_needs_the_class_and_3d_values(tmp_path, parity):
    pairs = [
        ({"score": 0.9}, {"score": 0.9}),
        ({"score": 0.51}, {"score": 0.49}),
        ({"score": 0.2}, None),
        ({"score": 0.9}, None),
        ({"kind": "rider"}, {"kind": "pedestrian"}),
        ({"at": AHEAD}, {}),
    ]
    old, new = (
        [detection(slot(i), **pair[side]) for i, pair in enumerate(pairs) if pair[side] is not None]
        for side in (0, 1)
    )
    write_both(tmp_path, old, new)
    overall = parity()["overall"]
    assert [overall[f"parity_{key}"] for key in ("pairs", "lost", "gained")] == [2, 3, 2]
    assert overall["parity_unmatched_rate"] == 5 / 8


def test_equal_models_agree_even_on_duplicates_and_flat_boxes(tmp_path, parity):
    lines = [detection(at=(1, 0.8, z), score=s) for z in (20, 21, 22) for s in (0.6, 0.9)]
    lines += [lines[0], detection((300, 300, 300, 320)), detection((500, 500, 480, 520))]
    write_both(tmp_path, lines, lines[::-1])
    overall = parity()["overall"]
    assert overall.pop("parity_pairs") == len(lines)
    assert set(overall.values()) == {0}


def test_ties_do_not_depend_on_the_order_of_lines(tmp_path, parity):
    """Each detection is exactly as like one of the other model's as it is like the next."""
    old = [detection(at=(1, 0.8, 20)), detection(at=(1, 0.8, 20), yaw=0.5), detection(slot(5))]
    new = [detection(at=(1, 0.8, z), yaw=0.25) for z in (19.5, 20.5)] + [
        detection(at=(1.5, 0.8, 20), yaw=0.25)
    ]
    reports = []
    for first, second in zip(permutations(old), permutations(new), strict=True):
        write_both(tmp_path, list(first), list(second))
        reports.append(parity())
    assert reports[0]["overall"]["parity_pairs"] == 2
    assert all(report == reports[0] for report in reports)


def test_shuffled_lines_give_the_same_report(own_clips, parity):
    flags = "--config", "base.yaml"
    report = parity("base", "twin", *flags)
    for name in ("base", "twin"):
        write_twin(own_clips / name, own_clips / name, shuffle=True)
    assert 0 < report["overall"]["parity_unmatched_rate"] < 1
    assert parity("base", "twin", *flags) == report


def test_a_frame_or_a_case_that_one_model_lacks_counts_and_is_named(tmp_path, parity, mono3d):
    write_both(tmp_path, [detection()], [detection()])
    write_frame(tmp_path, None, [detection()], model="a", frame="000001")
    write_frame(tmp_path, None, [detection()], model="a", case="earlier")
    write_frame(tmp_path, None, [detection()], model="b", case="later")
    report = parity()
    assert (report["cases"], report["frames"]) == (3, 4)
    assert report["overall"]["parity_unmatched_rate"] == 3 / 5
    assert "this model has no results for 2 frames of clip, earlier" in report["notes"][0]
    assert "the baseline has no results for 1 frame of later" in report["notes"][1]
    lone = {
        (o["case"], o["frame"], o["model1_box"] is None)
        for o in report["worst"]["parity_unmatched"]
    }
    assert lone == {
        ("clip", "000001", False),
        ("earlier", "000000", False),
        ("later", "000000", True),
    }
    shutil.rmtree("b/clip")
    assert "no frame in common" in mono3d("parity", "a", "b", code=2).err


def test_flat_folders_pair_by_frame_names(tmp_path, parity):
    made = write_kitti(tmp_path / "made", 13, 10)
    shutil.copytree(made / "base", "b")
    first = min(Path("b").iterdir())
    confident = sum(float(line.split()[-1]) >= 0.5 for line in first.read_text().splitlines())
    first.unlink()
    report = parity(made / "base", "b")
    assert report["frames"] == 130
    assert (report["overall"]["parity_lost"], report["overall"]["parity_gained"]) == (confident, 0)
    assert report["per_class"]["Car"]["parity_longitudinal_max"] == 0


def test_the_two_sides_may_have_different_formats(own_clips, parity, mono3d):
    mono3d("convert", "--config", "base.yaml", "--output", "tables")
    overall = parity("base", "tables/results.parquet")["overall"]
    assert overall.pop("parity_pairs") > 500
    assert set(overall.values()) == {0}


@pytest.mark.parametrize(
    ("name", "line", "class_name"),
    [
        ("clip.txt", "3 7 Car 0 0 0 {} 100 200 200 1.5 1.6 4 1 1.6 20 0 0.9", "Car"),
        ("frame.txt", "1 0.{} 0.5 0.1 0.1 0.9", "dog"),
    ],
    ids=["tracking", "yolo"],
)
def test_other_formats_need_no_config(parity, name, line, class_name):
    for folder, left in (("a", 100), ("b", 101)):
        Path(folder).mkdir()
        Path(folder, name).write_text(line.format(left))
        if class_name == "dog":
            Path(folder, "classes.txt").write_text("cat\ndog\n")
    row = parity()["per_class"][class_name]
    assert row["parity_box_bias"] == pytest.approx(1 if class_name == "Car" else 1.92)


def test_nuscenes_results_take_their_poses_from_the_config(tmp_path, parity):
    write_nuscenes(tmp_path)
    stated = settings(tmp_path, "release")
    Path("config.yaml").write_text(json.dumps(stated, default=str))
    shutil.copy(stated["dataset"]["det_path"], "copy.json")
    overall = parity(stated["dataset"]["det_path"], "copy.json", "--config", "config.yaml")[
        "overall"
    ]
    assert overall.pop("parity_pairs") > 20
    assert set(overall.values()) == {0}


def test_a_frame_past_the_limit_is_refused(tmp_path, mono3d):
    write_both(tmp_path, [detection()], [detection()])
    write_both(tmp_path, [detection()] * 1001, [detection()] * 1001, frame="crowded")
    assert "frame 'crowded'" in mono3d("parity", "a", "b", code=2).err


def test_boxes_are_compared_in_image_pixels(tmp_path):
    write_frame(tmp_path, [label()], [detection()], model="a")
    write_frame(tmp_path, [label()], [detection((25, 40, 75, 91))], model="b")
    cropped = {
        "roi_gt": {"enabled": True, "roi_config": [50, 20, 1050, 520]},
        "model": {"input_size": 500},
        "dataset": {"det_space": "input"},
    }
    comparison = compare(config(tmp_path, "a"), config(tmp_path, "b", **cropped))
    assert comparison.figure("parity_box_bias") == 2


def test_labels_change_no_figure(own_clips, parity):
    write_twin(own_clips / "base", own_clips / "b", dropping(0.05))
    report = parity("base", "b", "--config", "base.yaml")
    comparison = compare("base.yaml", {"extends": "base.yaml", "dataset": {"det_path": "b"}})
    assert {name: comparison.figure(name) for name in report["overall"]} == report["overall"]


def test_the_worst_pairs_are_drawn(own_clips, mono3d):
    def edit(fields, random):
        return dropping(0.05)(shifted("pedestrian", Z, 0.25)(fields, random), random)

    write_twin(own_clips / "base", own_clips / "b", edit)
    out = mono3d("parity", "base", "b").out
    assert "pedestrian 0.2500" in out
    mono3d(*out.splitlines()[-1].split()[1:-1], 1)
    mono3d(
        "plot", "--input", "parity_results/worst/unmatched.json", "--top-k", 1, "--output", "lone"
    )
    assert [len(list(Path(folder).glob("*.png"))) for folder in ("plots", "lone")] == [1, 1]
    worst = json.loads(Path("parity_results/worst/longitudinal.json").read_text())["objects"][0]
    assert worst["class"] == "pedestrian"
    assert worst["det_center_3d"][2] - worst["gt_center_3d"][2] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        (("a", "a"), "the same results"),
        (("a", "absent"), "no such"),
        (("a", "empty"), "no results"),
    ],
)
def test_mistaken_folders_are_refused(tmp_path, mono3d, paths, message):
    write_frame(tmp_path, None, [detection()], model="a")
    Path("empty").mkdir()
    assert message in mono3d("parity", *paths, code=2).err
