"""How often the suite from `mono3d init` stops simulated models, good and faulty, on real drives."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from pytest_mono3d import GateFailure, compare
from pytest_mono3d.gates.starter import starter_gates

from .road_drives import Bench, read_drives
from .road_faults import FAULTS, GOOD, model


def starter_suite(baseline):
    """The gates that `mono3d init` writes for this result."""
    return [gate for _, gates in starter_gates(baseline.figures) for gate in gates]


def failures(gates, baseline, candidate):
    """The message of each gate that fails, as it is found."""
    comparison = compare(baseline, candidate)
    for gate in gates:
        keys = {key: value for key, value in gate.items() if key != "metric"}
        try:
            comparison.assert_gate(gate["metric"], **keys)
        except GateFailure as failure:
            yield str(failure)


def trial(bench, seeds, names):
    """For each model, how often each metric was the first to stop it."""
    stopped = {name: Counter() for name in names}
    for seed in seeds:
        baseline = bench.evaluated(model(bench.drives, seed, "baseline"))
        gates = starter_suite(baseline)
        for name in names:
            candidate = bench.evaluated(model(bench.drives, seed, name))
            if message := next(failures(gates, baseline, candidate), None):
                stopped[name][message.split()[0]] += 1
    return stopped


def print_table(stopped, n_seeds):
    print("| Model | Stopped | Most often by |\n|---|---|---|")
    for name, metrics in stopped.items():
        usual = f"`{metrics.most_common(1)[0][0]}`" if metrics else ""
        print(f"| {name} | {metrics.total()} of {n_seeds} | {usual} |")
    for title, group in (("good", GOOD), ("faulty", FAULTS)):
        if counts := [stopped[name].total() for name in group if name in stopped]:
            print(f"| all {title} models | {sum(counts)} of {len(counts) * n_seeds} | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("label_02", type=Path, help="the folder of KITTI's tracking labels")
    parser.add_argument("--seeds", type=int, default=10, help="how many baselines to try")
    parser.add_argument("--first-seed", type=int, default=1000)
    every = [*GOOD, *FAULTS]
    parser.add_argument("--models", nargs="+", choices=every, default=every, metavar="NAME")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(read_drives(arguments.label_02), Path(folder))
        print_table(trial(bench, seeds, arguments.models), len(seeds))


if __name__ == "__main__":
    main()
