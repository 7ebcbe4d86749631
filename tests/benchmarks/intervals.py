"""How often the 95% interval of a change holds zero, for two equally good models on real drives."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from pytest_mono3d import GateFailure, compare

from .road_drives import Bench, read_drives
from .road_faults import model

BY_CLASS = ("recall", "ap", "longitudinal_mean", "longitudinal_bias", "flicker_rate")
FIGURES = [
    *((metric, name) for metric in BY_CLASS for name in ("Car", "Pedestrian")),
    *((metric, None) for metric in ("map", "lead_miss_rate", "fp_per_1000_frames")),
    ("kitti_3d_R40_moderate", "Car"),
    ("kitti_3d_R40_moderate", "Pedestrian"),
    ("let_apl", "Pedestrian"),
    ("let_apl", None),
]


def equal_pairs(bench, seeds):
    """For each of FIGURES: the seeds whose interval holds zero, and those that fail a gate on it."""
    holding, failing = Counter(), Counter()
    for seed in seeds:
        pair = (bench.evaluated(model(bench.drives, seed, name)) for name in ("baseline", "equal"))
        comparison = compare(*pair)
        for figure in FIGURES:
            low, high = comparison.metric(*figure).interval()
            holding[figure] += low <= 0 <= high
            try:
                comparison.assert_no_regression(*figure, confidence=0.95)
            except GateFailure:
                failing[figure] += 1
    return holding, failing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("label_02", type=Path, help="the folder of KITTI's tracking labels")
    parser.add_argument("--seeds", type=int, default=100, help="how many pairs to try")
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(read_drives(arguments.label_02), Path(folder), protocols=["kitti", "let"])
        holding, failing = equal_pairs(bench, seeds)
    print("| Metric | Class | Holds zero | Fails at 0.95 |\n|---|---|---|---|")
    for figure in FIGURES:
        shares = (f"{counts[figure] / len(seeds):.0%}" for counts in (holding, failing))
        print(f"| `{figure[0]}` | {figure[1] or 'all'} |", " | ".join(shares), "|")


if __name__ == "__main__":
    main()
