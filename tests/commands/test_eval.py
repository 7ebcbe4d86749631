import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from pytest_mono3d import evaluate

from ..handmade import detection, label, slot, write_frame
from ..user_project import files_under

PATHS = ["--gt-path", "gt", "--det-path", "det"]
COMMANDS = "init eval compare common-matches report worst plot show check frames schema".split()


def read(path):
    return json.loads(Path(path).read_text())


def test_the_files_and_the_summary(own_clips, mono3d):
    options = ["--per-case-reports", "--save-detailed-matches"]
    out = mono3d("eval", "--config", "base.yaml", *options).out
    assert set(files_under(own_clips / "eval_results")) == {
        "evaluation_report.json", "evaluation_report.txt", "matches.npz", "detailed_3d_matches.json",
        *(f"per_case_reports/clip_{i:05d}.json" for i in range(10)),
    }  # fmt: skip
    report = read("eval_results/evaluation_report.json")
    assert report == evaluate("base.yaml").report
    row = report["3d_evaluation"]["vehicle"]["overall"]
    assert (
        f"vehicle [overall]: Lat={row['lateral_mean']:.3f}m, Long={row['longitudinal_mean']:.3f}m"
        in out
    )
    assert (
        f"{row['longitudinal_p90']:.4f}" in Path("eval_results/evaluation_report.txt").read_text()
    )

    cases = [read(path) for path in sorted(Path("eval_results/per_case_reports").iterdir())]
    assert (
        sum(c["3d_evaluation"]["vehicle"]["overall"]["n_samples"] for c in cases)
        == row["n_samples"]
    )
    detailed = read("eval_results/detailed_3d_matches.json")
    entries = [
        e for frames in detailed.values() for f in frames.values() for e in f.get("vehicle", [])
    ]
    gaps = [abs(e["det_center_3d"][2] - e["gt_center_3d"][2]) for e in entries]
    assert sum(gaps) / row["n_samples"] == pytest.approx(row["longitudinal_mean"])
    assert entries[0]["roi_bounds"] == cases[0]["roi_bounds"] is not None


def test_a_labels_id_is_the_same_whatever_the_roi_or_line_order(tmp_path, mono3d):
    labels = [label(slot(i), at=(i, 1, 20)) for i in (0, 0, 1)]

    def ids(lines, *flags):
        write_frame(tmp_path, lines, [detection(slot(i), at=(i, 1, 20)) for i in (0, 0, 1)])
        mono3d("eval", *PATHS, "--det-space", "image", "--save-detailed-matches", *flags)
        entries = read("eval_results/detailed_3d_matches.json")["clip"]["000000"]["vehicle"]
        return {entry["gt_id"]: entry["distance"] for entry in entries}

    assert sorted(re.sub("^[0-9a-f]{16}", "", each) for each in ids(labels)) == ["", "", "-1"]
    assert ids(labels) == ids(labels[::-1], "--roi", 10, 10, 900, 900)


@pytest.mark.parametrize(
    ("flags", "key", "value"),
    [
        ("--img-width 1900", "image.width", 1900),
        ("--img-height 1081", "image.height", 1081),
        ("--iou-threshold 0.6", "matching.iou_threshold", 0.6),
        ("--conf-threshold 0", "metrics_2d.conf_threshold", 0),
        ("--ap-method coco", "metrics_2d.ap_method", "coco"),
        ("--heading-tolerance relaxed", "metrics_3d.heading_tolerance", "relaxed"),
        ("--det-format txt --gt-format txt --path-depth 1", "dataset.gt_format", "txt"),
        ("--roi 0 60 1920 1020 --iou-threshold 0.01", "roi_gt.roi_config", [0, 60, 1920, 1020]),
        ("--roi-input-size 1920 960", "dataset.det_space", "input"),
        ("--eval-2d-only", "metrics_3d.enabled", False),
        ("--eval-3d-only", "metrics_2d.enabled", False),
    ],
)
def test_a_flag_overrides_the_file(clips, mono3d, flags, key, value):
    mono3d("eval", "--config", clips / "base.yaml", *flags.split())
    report, (section, name) = read("eval_results/evaluation_report.json"), key.split(".")
    assert report["evaluation_config"][section][name] == value
    assert ("2d_evaluation" in report) == (flags != "--eval-3d-only")
    assert ("3d_evaluation" in report) == (flags != "--eval-2d-only")


def test_a_suite_file_with_a_timestamp_in_its_path(own_clips, mono3d):
    Path("s.eval.yaml").write_text(
        "extends: base.yaml\noutput: {save_path: 'runs/{timestamp}', formats: [md]}\n"
        "gates: [{metric: map, min: 1}]"
    )
    assert "gates were not run" in mono3d("eval", "--config", "s.eval.yaml").out
    first, second = sorted(files_under(own_clips / "runs"))
    assert re.fullmatch(r"\d{8}_\d{6}/EVALUATION_REPORT.md", first)
    assert second.endswith("matches.npz")


def test_bad_input_writes_nothing(tmp_path, mono3d):
    write_frame(tmp_path, [label()], ["vehicle 0.9 1 2 3"])
    outcome = mono3d("eval", *PATHS, code=2)
    assert re.fullmatch(
        r"mono3d: error: \S+/000000.txt, line 1: expected 6 or 15 .*\n", outcome.err
    )
    assert not Path("eval_results").exists()


def test_an_earlier_runs_other_files_are_named(clips, mono3d):
    mono3d("eval", "--config", clips / "base.yaml", "--save-detailed-matches")
    assert "earlier run's detailed_3d" in mono3d("eval", "--config", clips / "twin.yaml").out


def test_a_terminal_gets_a_progress_bar(clips):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "pytest_mono3d", "eval", "--config", clips / "base.yaml"]
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while piece := terminal.read(4096):
                shown += piece
    assert b"10/10" in shown
    assert not re.search(rb"\x1b\[[\d;]*3\d[\d;]*m", shown)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(mono3d, command):
    assert f"example:\n  mono3d {command} " in mono3d(command, "--help").out


@pytest.mark.parametrize(
    ("extra", "missing", "ours", "command"),
    [
        ("video", "av", ["cli.video"], "frames clip.mp4"),
        ("plot", "matplotlib", ["cli.drawing", "render.pictures.canvas"], "plot --input w.json"),
        ("dask", "distributed", [], "eval --config base.yaml --scheduler tcp://127.0.0.1:1"),
    ],
)
def test_a_missing_extra_names_its_install_command(
    own_clips, mono3d, monkeypatch, extra, missing, ours, command
):
    monkeypatch.setitem(sys.modules, missing, None)
    for module in ours:
        monkeypatch.delitem(sys.modules, f"pytest_mono3d.{module}")
    assert f'pip install "pytest-mono3d[{extra}]"' in mono3d(*command.split(), code=2).err
