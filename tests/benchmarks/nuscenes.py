"""`mono3d eval` beside the nuScenes devkit: the same figures, and the time and memory of each.

python -m tests.benchmarks.nuscenes TABLES RESULTS SPLIT --devkit-python PYTHON
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

TOLERANCE = 1e-9
FIGURES = (
    "label_aps", "mean_dist_aps", "mean_ap", "label_tp_errors", "tp_errors", "tp_scores", "nd_score",
)  # fmt: skip


def flat_figures(summary):
    """The figures of a metrics_summary.json or of our section, by their keys; None for NaN."""

    def walk(keys, value):
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from walk((*keys, key), inner)
        else:
            yield keys, None if value is None or math.isnan(value) else value

    return dict(walk((), {key: summary[key] for key in FIGURES}))


def largest_difference(ours, theirs):
    ours, theirs = flat_figures(ours), flat_figures(theirs)
    if {k: v is None for k, v in ours.items()} != {k: v is None for k, v in theirs.items()}:
        return math.inf
    return max(abs(value - theirs[key]) for key, value in ours.items() if value is not None)


def measured(line, folder):
    """Wall seconds, CPU seconds and peak megabytes, all of a command's processes together."""
    began, before, peak = time.perf_counter(), os.times(), 0
    with (log := folder / "output.txt").open("wb") as output:
        process = subprocess.Popen(list(map(str, line)), cwd=folder, stdout=output, stderr=output)
    while process.poll() is None:
        with suppress(psutil.Error):
            top = psutil.Process(process.pid)
            peak = max(peak, sum(p.memory_info().rss for p in [top, *top.children(recursive=True)]))
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{line} exited with {process.returncode}:\n{log.read_text()[-3000:]}")
    after = os.times()
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return [time.perf_counter() - began, cpu, peak / 1e6]


def run_devkit(options, folder):
    line = [options.devkit_python, "-m", "nuscenes.eval.detection.evaluate", options.results]
    line += ["--dataroot", options.tables.parent, "--version", options.tables.name]
    line += ["--eval_set", options.split, "--output_dir", "devkit"]
    cost = measured([*line, "--plot_examples", 0, "--render_curves", 0], folder)
    return {
        "cost": cost,
        "summary": json.loads((folder / "devkit/metrics_summary.json").read_text()),
    }


def run_ours(options, folder, *flags, cold=False):
    line = [sys.executable, "-m", "pytest_mono3d", "eval", "--gt-path", options.tables]
    line += [
        "--det-path",
        options.results,
        "--split",
        options.split,
        "--output-dir",
        "ours",
        *flags,
    ]
    costs = []
    for _ in range(options.runs):
        if cold:
            shutil.rmtree(folder / ".mono3d_cache", ignore_errors=True)
        costs.append(measured(line, folder))
    return list(map(statistics.median, zip(*costs, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tables", "results"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("split", help="an official name, or one in splits.json")
    parser.add_argument(
        "--devkit-python", type=os.path.abspath, help="a Python with nuscenes-devkit"
    )
    parser.add_argument(
        "--record", type=Path, help="keeps the devkit's run, and replaces it next time"
    )
    parser.add_argument("--runs", type=int, default=3, help="of each of our commands")
    options = parser.parse_args()
    is_recorded = options.record and options.record.exists()
    if not (is_recorded or options.devkit_python):
        parser.error("give --devkit-python, or a --record that exists")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        devkit = (
            json.loads(options.record.read_text()) if is_recorded else run_devkit(options, folder)
        )
        if options.record:
            options.record.write_text(json.dumps(devkit))
        costs = {
            "devkit": devkit["cost"],
            "mono3d, first run": run_ours(options, folder, cold=True),
            "mono3d": run_ours(options, folder),
            "mono3d, one process": run_ours(options, folder, "--num-workers", 1),
        }
        report = json.loads(next(folder.glob("ours/**/evaluation_report.json")).read_text())
    for name, (wall, cpu, megabytes) in costs.items():
        times = devkit["cost"][0] / wall
        print(
            f"{name:20} {wall:6.1f} s {cpu:6.1f} CPU s {megabytes:6,.0f} MB {times:5.1f} times as fast"
        )
    difference = largest_difference(report["nuscenes_evaluation"], devkit["summary"])
    print(f"The figures differ by at most {difference:.1e}.")
    return int(difference > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
