"""python -m tests.benchmarks [SECTION ...]: the figures of docs/performance.md. Needs the `bench` extra."""

import argparse
import tempfile
from pathlib import Path

from ..real_data import KITTI_MODELS, kitti_config, unpack
from .goals import goals
from .timing import Command, evaluation, median_seconds, mono3d, pytest_run, run, show
from .workloads import SHAPES, dataset, suite

#: The C++ devkit needs Boost and is not built here. These are its times on a 2-core machine.
DEVKIT_SECONDS = {"m3drpn_b": 17, "mmdet3d_lidar": 35}


def commands(work, runs):
    """Every other interface on the fleet workload, in seconds."""
    root = dataset(work, "fleet")
    regression = suite(root, 50, against_baseline=True)
    run(pytest_run(regression, "--mono3d-update-baseline"), root)
    run(pytest_run(suite(root, 200), "--snapshot-update"), root)
    for model in ("base", "twin"):
        run(mono3d("eval", "--config", f"{model}.yaml", "--output-dir", f"out-{model}"), root)
    twin = [regression, "-n2", "--mono3d-det-path=twin"]
    outputs = ["--model1", "out-base", "--model2", "out-twin"]
    timed = {
        "pytest -n2, 50 absolute gates": pytest_run(suite(root, 50), "-n2", "-k", "not report"),
        "pytest -n2, 50 gates against a stored baseline": pytest_run(*twin),
        "  with --mono3d-output-dir": pytest_run(*twin, "--mono3d-output-dir=out-pytest"),
        "pytest -n2, 200 gates and a snapshot": pytest_run(suite(root, 200), "-n2"),
        "evaluate() from Python, serial": Command(
            ["-c", "import pytest_mono3d as m; m.evaluate('base.yaml').report"]
        ),
        "eval": evaluation(),
        "  with the page": evaluation("base.yaml", "html"),
        "  with per-case reports": evaluation("base.yaml", "--per-case-reports"),
        "  with detailed matches": evaluation("base.yaml", "--save-detailed-matches"),
        "  with box IoU": evaluation("box_iou.yaml"),
        "compare, two output folders": mono3d("compare", *outputs),
        "  with the page ": mono3d("compare", *outputs, "--html"),
        "compare, two configs": mono3d("compare", "--model1", "base.yaml", "--model2", "twin.yaml"),
        "common-matches": mono3d(
            "common-matches", "--model1-matches", "out-base", "--model2-matches", "out-twin"
        ),
        "report": mono3d("report", "out-base/evaluation_report.json"),
        "worst --baseline": mono3d(
            "worst", "--input", "out-twin", "--baseline", "out-base", "--output", "worst.json"
        ),
        "plot, 10 objects": mono3d("plot", "--input", "worst.json", "--top-k", "10"),
        "show --mistakes, 20 frames": mono3d("show", "--config", "base.yaml", "--mistakes"),
        "check": mono3d("check", "--config", "base.yaml"),
        "thresholds": mono3d("thresholds", "--input", "out-base", "--precision", "0.95"),
        "export": mono3d("export", "--input", "out-base", "--output", "objects.parquet"),
        "parity": mono3d("parity", "base", "twin", "--config", "base.yaml"),
        "convert": mono3d("convert", "--config", "base.yaml", "--output", "converted", "--force"),
        "init": mono3d("init", "--config", "base.yaml", "--force"),
    }
    (root / "box_iou.yaml").write_text("extends: base.yaml\nmetrics_3d: {box_iou: true}\n")
    show(median_seconds(timed, root, runs))
    sizes = {
        "stored baseline": "baselines/models/release/regression50.npz",
        "matches.npz": "out-base/matches.npz",
        "the page of a pytest run": "out-pytest/regression50/report.html",
    }
    show({f"{name} (MB)": (root / path).stat().st_size / 1e6 for name, path in sizes.items()})


def shapes(work, runs):
    """Seconds on other shapes: eval, eval on JSON, pytest serial and -n2 with 50 gates, Evaluator."""
    for shape in SHAPES:
        root, in_json = dataset(work, shape), dataset(work, shape, "json")
        gates = suite(root, 25 if shape.startswith("tiny") else 50)
        run(pytest_run(gates, "--snapshot-update"), root)
        timed = [
            evaluation(),
            evaluation(in_json / "base.yaml"),
            pytest_run(gates),
            pytest_run(gates, "-n2"),
        ]
        seconds = list(median_seconds(dict(enumerate(timed)), root, runs).values())
        loop = f"import runpy, sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); "
        loop += "runpy.run_module('tests.benchmarks.training_loop', run_name='__main__')"
        seconds.append(float(run(Command(["-c", loop, *SHAPES[shape]]), root)))
        print(f"  {shape:42}", *(f"{value:7.2f}" for value in seconds), flush=True)


def startup(work, runs):
    """What the plugin adds to a pytest run that has no suite."""
    root = work / "unrelated"
    root.mkdir(exist_ok=True)
    (root / "test_nothing.py").write_text("def test_sum():\n    assert 1 + 1 == 2\n")
    timed = {"with": pytest_run(), "without": pytest_run("-p", "no:pytest_mono3d.plugin")}
    seconds = median_seconds(timed, root, 8 * runs)
    show({"added (ms)": 1000 * (seconds["with"] - seconds["without"])})


def kitti(work, runs):
    """The whole command on KITTI's validation split, with no cache. Needs the real data."""
    root = unpack("kitti", work)
    if root is None:
        print("  skipped: the real data is absent")
        return
    timed = {model: evaluation(kitti_config(root, model), "--no-cache") for model in KITTI_MODELS}
    for model, seconds in median_seconds(timed, root, runs).items():
        show({f"{model} (s)": seconds})
        show(
            {"  the devkit's time over ours": DEVKIT_SECONDS[model] / seconds}
            if model in DEVKIT_SECONDS
            else {}
        )


SECTIONS = {section.__name__: section for section in (goals, startup, kitti, commands, shapes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: the first three"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--work", type=Path, help="keep the workloads here, for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.work or Path(temporary)).absolute()
        work.mkdir(parents=True, exist_ok=True)
        for name in arguments.sections or list(SECTIONS)[:3]:
            print(f"{name}: {SECTIONS[name].__doc__}", flush=True)
            SECTIONS[name](work, arguments.runs)
