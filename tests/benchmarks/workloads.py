"""The datasets and suites that are timed. Each is written once and then reused."""

import itertools
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import yaml

from ..synthetic.detector import Detector
from ..synthetic.files import write_dataset

#: Cases, frames, objects in a case, and false detections in a frame.
SHAPES = {
    "fleet": (500, 200, 19, 3.5),
    "5 cases of 20,000 frames": (5, 20_000, 19, 3.5),
    "10,000 cases of 10 frames": (10_000, 10, 19, 3.5),
    "300 detections a frame, 10,000 frames": (50, 200, 19, 285),
    "tiny: 4 cases of 5 frames": (4, 5, 19, 3.5),
}

_RANGES = ([0, 20], [20, 30], [30, 60], [0, 50], None)
_METRICS = (
    "longitudinal_mean",
    "lateral_mean",
    "heading_mean_strict",
    "longitudinal_p90",
    "recall",
)


def dataset(work, shape, form="txt"):
    """With the model `base`. The fleet in txt also has `twin`, and `worse` with more depth noise."""
    root = work / f"{''.join(filter(str.isalnum, shape))}-{form}"
    if not (root / "base.yaml").exists():
        shutil.rmtree(root, ignore_errors=True)
        cases, frames, objects, false = SHAPES[shape]
        base, others = Detector(false_per_frame=false), {}
        if (shape, form) == ("fleet", "txt"):
            others = {"twin": base, "worse": replace(base, depth_spread=1.3 * base.depth_spread)}
        write_dataset(root, cases, frames, objects, others | {"base": base}, form=form)
        (root / "pytest.ini").write_text("[pytest]\n")
    return root


def earlier_release(work, commit):
    """A folder for PYTHONPATH that holds the package as it was at that commit."""
    folder = work / commit
    if not folder.exists():
        line = ["git", "archive", f"--prefix={commit}/", commit, "pytest_mono3d"]
        archive = subprocess.check_output(line, cwd=Path(__file__).parents[2])
        subprocess.run(["tar", "-x"], input=archive, cwd=work, check=True)
    return folder


def tenfold(fleet):
    """Ten links to each case: two million files of their own would not stay in the page cache."""
    root = fleet.with_name("tenfold")
    shutil.rmtree(root, ignore_errors=True)
    for side in ("gt", "base"):
        (root / side).mkdir(parents=True)
        for case, copy in itertools.product((fleet / side).iterdir(), range(10)):
            (root / side / f"{case.name}-{copy}").symlink_to(case)
    shutil.copy(fleet / "base.yaml", root)
    return root


def suite(root, count, against_baseline=False):
    """`count` different gates that pass: absolute ones with a snapshot, or regression gates."""
    slices = itertools.product(
        ([-50, 50], [-10, 10], [-5, 5], [0, 9]), ("vehicle", "pedestrian"), _RANGES, _METRICS
    )
    gates = []
    for lateral, class_name, distance, metric in itertools.islice(slices, count):
        limit = {"min": 0.1} if metric == "recall" else {"max": 10}
        where = {"class": class_name} | ({"distance": distance} if distance else {})
        where |= {"lateral": lateral} if len(gates) >= 50 else {}
        gates.append(
            {
                "metric": metric,
                **where,
                **({"max_regression": "500%"} if against_baseline else limit),
            }
        )
    extra = {"baseline": {"name": "release"}} if against_baseline else {"snapshot": True}
    path = root / f"{'regression' if against_baseline else 'gates'}{count}.eval.yaml"
    path.write_text(yaml.safe_dump({"extends": "base.yaml", **extra, "gates": gates}))
    return path.name
