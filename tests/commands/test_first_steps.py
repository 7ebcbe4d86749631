"""A newcomer's mistakes get a message that names the cause."""

import re
import shutil
from pathlib import Path

import pytest

from pytest_mono3d import InputError, evaluate
from pytest_mono3d.cli import main

from ..synthetic.files import write_dataset


@pytest.fixture
def root():
    return write_dataset(Path("project").absolute(), 8, 6, 24)


def init(root, *flags):
    return main(["init", "--config", str(root / "base.yaml"), *flags])


def without_half_of_the_files(root):
    shutil.copytree(root / "base", root / "half")
    for path in (root / "half").glob("*/*/*[135].txt"):
        path.unlink()
    return root / "half"


@pytest.mark.parametrize("size", [(704, 352), (640, 640)])
def test_results_in_resized_pixels_get_the_size_that_fits(root, size):
    for path in (root / "base").glob("*/*/*.txt"):
        rows = [line.split() for line in path.read_text().splitlines()]
        for row in rows:
            scales = (size[0] / 1920, size[1] / 960) * 2
            row[2:6] = (str(float(v) * scale) for v, scale in zip(row[2:6], scales, strict=True))
        path.write_text("\n".join(map(" ".join, rows)))
    unsized = {"input_size": None, "min_box_size_at_input_scale": 0}
    with pytest.raises(InputError, match=r"Set dataset\.det_space: input") as error:
        evaluate({"extends": root / "base.yaml", "model": unsized})
    found = re.search(r"resized to about \[(\d+), (\d+)\]", str(error.value))
    assert tuple(map(int, found.groups())) == pytest.approx(size, abs=3)


def test_init_refuses_unfinished_results_unless_they_are_meant(root, capsys, monkeypatch):
    monkeypatch.chdir(root)
    half = ["--det-path", str(without_half_of_the_files(root))]
    assert init(root, *half) == 2
    assert "24 of 48 frames have no result file" in capsys.readouterr().err
    assert not (root / "base.eval.yaml").exists()
    config = (root / "base.yaml").read_text()
    meant = config.replace("dataset:\n", "dataset:\n  missing_detections: empty\n")
    (root / "base.yaml").write_text(meant)
    assert init(root, *half) == 0


def test_a_verdict_begins_with_unfinished_results_and_finds_a_baseline_further_down(
    root, pytester, monkeypatch
):
    monkeypatch.chdir(root)
    assert init(root) == 0
    suite = root / "base.eval.yaml"
    result = pytester.runpytest(suite, f"--mono3d-det-path={without_half_of_the_files(root)}")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["Evaluated*24 of 48 frames have no result file; did the*"])
    result = pytester.runpytest(suite, f"--rootdir={root.parent}")
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"*There is one under {root}: run pytest from that folder*"])


def test_init_says_which_threshold_it_took(root, capsys, monkeypatch):
    monkeypatch.chdir(root)
    Path("plain.yaml").write_text("roi_gt: {enabled: true, roi_config: [1920, 960]}")
    assert main(["init", "--config", "plain.yaml", "--gt-path", "gt", "--det-path", "base"]) == 0
    assert "detections count from a score of 0.5, and yours run from" in capsys.readouterr().out
    assert init(root) == 0
    assert "Note:" not in capsys.readouterr().out


def test_init_writes_no_gate_on_a_place_for_data_without_3d(mono3d):
    for folder, ending in (("labels", ""), ("results", " 0.9")):
        Path(folder).mkdir()
        for frame in range(3):
            Path(folder, f"{frame}.txt").write_text(f"0 0.5 0.5 0.2 0.2{ending}\n")
    Path("labels/classes.txt").write_text("cone\n")
    Path("cones.yaml").write_text("dataset: {gt_format: yolo, det_format: yolo}")
    mono3d("init", "--config", "cones.yaml", "--gt-path", "labels", "--det-path", "results")
    suite = Path("cones.eval.yaml").read_text()
    assert "metric: recall" in suite and "distance:" not in suite
