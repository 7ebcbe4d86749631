"""The speed goals: each figure beside what it must reach and what we aim for."""

import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

from .peers import PEERS, convert
from .timing import (
    Command,
    drop_from_page_cache,
    evaluation,
    median_seconds,
    mono3d,
    peak_megabytes,
    pytest_run,
    run,
    show,
)
from .workloads import dataset, earlier_release, suite, tenfold

EARLIER_RELEASE = "85b49f5"
# ultrafast-pycocotools has no wheel for Python 3.15, so the peers may need their own environment.
PEER_PYTHON = os.path.abspath(os.environ.get("MONO3D_PEER_PYTHON") or sys.executable)
PEER_COMMANDS = {
    peer: Command([Path(__file__).with_name("peers.py"), peer, "coco"], python=PEER_PYTHON)
    for peer in PEERS
}


def goals(work, runs):
    """On the fleet workload. Needs 12 GB of disk, and the peers in $MONO3D_PEER_PYTHON."""
    root, many = dataset(work, "fleet"), dataset(work, "10,000 cases of 10 frames")
    _require_equal_map(root)
    run(mono3d("convert", "--config", "base.yaml", "--output", "tables", "--force"), root)
    run(mono3d("init", "--config", "base.yaml", "--force"), root)
    earlier = {"environment": {"PYTHONPATH": str(earlier_release(work, EARLIER_RELEASE))}}
    earlier_flags = ("base.yaml", "--cache-dir", "earlier-cache")
    no_cache = partial(shutil.rmtree, root / ".mono3d_cache", ignore_errors=True)
    gated = partial(pytest_run, "base.eval.yaml", "-n2")
    commands = PEER_COMMANDS | {
        "tables": evaluation("tables/config.yaml"),
        "tables, over an earlier output": evaluation("tables/config.yaml", keeps_output=True),
        "tables, first run": evaluation("tables/config.yaml", before=no_cache),
        "files, first run": evaluation(before=no_cache),
        "files": evaluation(),
        "green suite": gated("--mono3d-det-path=twin"),
        "red suite": gated("--mono3d-det-path=worse", exit_code=1),
        "earlier release": evaluation(*earlier_flags, **earlier),
    }
    seconds = median_seconds(commands, root, runs)
    weighed = [*PEERS, "files", "files, first run", "tables", "tables, first run"]
    megabytes = {name: peak_megabytes(commands[name], root) for name in weighed}

    cold = partial(drop_from_page_cache, root / "gt", root / "base")
    from_disk = {
        "cold files": evaluation(before=cold),
        "cold files, earlier release": evaluation(*earlier_flags, before=cold, **earlier),
    }
    seconds |= median_seconds(from_disk, root, min(runs, 2))
    run(pytest_run(suite(many, 50), "--snapshot-update"), many)
    seconds |= median_seconds({"10,000 cases": pytest_run(suite(many, 50), "-n2")}, many, runs)
    seconds |= median_seconds({"ten fleets": evaluation()}, tenfold(root), min(runs, 2))

    show({f"{name} (s)": value for name, value in seconds.items()})
    show({f"{name} (MB)": value for name, value in megabytes.items()})
    _print_table(seconds, megabytes)


def _require_equal_map(root):
    """The peers know neither small labels that excuse a detection nor our default AP."""
    convert(root, "base", root / "coco")
    (root / "as_coco.yaml").write_text("extends: base.yaml\nmodel: {small_labels: drop}\n")
    run(evaluation("as_coco.yaml", "--ap-method", "101point"), root)
    report = json.loads((root / "out/evaluation_report.json").read_text())
    ours = report["2d_evaluation"]["overall"]["map"]
    for peer, command in PEER_COMMANDS.items():
        theirs = float(run(command, root))
        print(f"  mAP: ours {ours:.9f}, {peer} {theirs:.9f}")
        if abs(theirs - ours) > 1e-6:
            raise SystemExit("the APs differ, so the two are not doing the same job")


def _print_table(seconds, megabytes):
    peer_s, peer_mb = (min(figures[peer] for peer in PEERS) for figures in (seconds, megabytes))
    own_s, own_mb = seconds["files"], megabytes["files"]
    cold_gain = seconds["cold files, earlier release"] / seconds["cold files"]
    at_least = {
        "Speed from tables, over the faster peer's": (peer_s / seconds["tables"], 1.5, 2),
        "The same from frame files, labels cached": (peer_s / own_s, 1.15, 1.5),
        "The same on a first run": (peer_s / seconds["files, first run"], 0.8, 1),
        f"Speed from a cold disk, over {EARLIER_RELEASE}'s": (cold_gain, 1, 2),
    }
    at_most = {
        "Time of init's suite, green, over eval's": (seconds["green suite"] / own_s, 2.5, 1.5),
        "The same, red": (seconds["red suite"] / own_s, 2.5, 1.5),
        "Seconds for 10,000 cases under pytest": (seconds["10,000 cases"], 8, 5),
        "Peak memory, over the leaner peer's": (own_mb / peer_mb, 0.3, 0.2),
        "The same from tables": (megabytes["tables"] / peer_mb, 0.3, 0.2),
        "Time for ten times the frames": (seconds["ten fleets"] / own_s, 11, 10),
    }
    print(f"\n  {'':46} {'figure':>7} {'must':>5} {'goal':>5}")
    for sign, rows in ((1, at_least), (-1, at_most)):
        for name, (figure, must, goal) in rows.items():
            reached = sum(sign * figure >= sign * limit for limit in (must, goal))
            outcome = ("MISSED", "must met", "goal met")[reached]
            print(f"  {name:46} {figure:7.2f} {must:5g} {goal:5g}  {outcome}")
