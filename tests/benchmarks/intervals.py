"""How often two equally good models look different."""

from contextlib import suppress

from pytest_mono3d import Evaluator, GateFailure, compare
from pytest_mono3d.catalogue import ROW_METRICS

from ..synthetic.detector import Detector, detect
from ..synthetic.files import add_clip, config_of, draws
from ..synthetic.road import make_clip

SEEDS, CASES, FRAMES = 40, 120, 50
MEANS = [metric.name for metric in ROW_METRICS.values() if metric.statistic == "mean"]


def equal_models(seed):
    evaluators = {
        m: Evaluator(config_of(m, Detector()) | {"dataset": {}}) for m in ("base", "twin")
    }
    for case in range(CASES):
        clip = make_clip(draws(seed, case), FRAMES, 19)
        for model, evaluator in evaluators.items():
            add_clip(evaluator, str(case), clip, detect(draws(seed, case, model), clip, Detector()))
    return compare(*(evaluator.result() for evaluator in evaluators.values()))


def false_alarms():
    holding, passed = [], 0
    for comparison in map(equal_models, range(SEEDS)):
        for groups in comparison.report["3d_comparison"].values():
            rows = [groups.pop("overall"), *(row for by in groups.values() for row in by.values())]
            found = (row[name]["interval"] for row in rows for name in MEANS)
            holding += [low <= 0 <= high for low, high in filter(None, found)]
        with suppress(GateFailure):
            comparison.assert_no_regression(
                "longitudinal_mean",
                "vehicle",
                distance="each",
                max_regression="5%",
                confidence=0.95,
            )
            passed += 1
    return {
        "intervals for means": len(holding),
        "  that hold zero (%)": 100 * sum(holding) / len(holding),
        f"seeds of {SEEDS} that pass a per-range depth gate": passed,
    }
