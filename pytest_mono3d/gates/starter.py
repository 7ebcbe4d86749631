"""The gates that `mono3d init` starts a suite with."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ..analysis.axes import CASES
from ..analysis.coverage import Coverage
from ..analysis.figures import Figures
from ..analysis.measure import Measure
from ..analysis.pairing import Pairing
from ..analysis.slices import Slice
from ..config.settings import Gate
from ..errors import ConfigError
from ..measures import all_metrics, measures_on
from .judge import Judge
from .rules import gate_rules

Stated = dict[str, Any]

#: Each gate's chance of failing an equal model is under 1 in 500, so the suite's is a few in 100.
_SEARCH: Stated = {"slices": "all", "confidence": 0.998}
_OFFICIAL: Stated = {"confidence": 0.99}
_AHEAD: Stated = {"distance": [0, 20], "lateral": [-2, 2]}
_SHARE_MARGIN, _ERROR_MARGIN, _OFFICIAL_MARGIN = 0.05, 0.22, 0.2
_LABELS_IN_A_CASE = 50


def starter_gates(figures: Figures) -> Iterator[tuple[str, list[Stated]]]:
    """Groups of gates with a comment for each, less those that this dataset cannot answer."""
    table = figures.table
    itself = Pairing(table, table, Coverage([case.name for case in table.cases], 0, 0))
    judge = Judge(figures, lambda: itself)

    def holds(stated: Stated) -> bool:
        # A search of a model against itself finds nothing, so the plain gate answers for it.
        if stated.keys() & _AHEAD.keys() and not table.length("labels3d"):
            return False
        plain = {key: value for key, value in stated.items() if (key, value) not in _SEARCH.items()}
        try:
            rules = gate_rules(msgspec.convert(plain, Gate), table.settings, [])
        except ConfigError:
            return False
        verdicts = (
            v for rule in rules for where in rule.slices for v in judge.verdicts(rule, where)
        )
        return all(verdict.status != "failed" for verdict in verdicts)

    for comment, gates in [*_against_the_release(), _official(figures), *_absolute(figures)]:
        if usable := [gate for gate in gates if holds(gate)]:
            yield comment, usable


def _against_the_release() -> list[tuple[str, list[Stated]]]:
    def search(metric: str | list[str], limit: float | str) -> Stated:
        return {"metric": metric, "max_regression": limit, **_SEARCH}

    return [
        (
            "The object ahead: the car must not brake late, or for nothing.",
            [
                search("lead_miss_rate", 0.01),
                search("phantom_lead_rate", "10%"),
                {"metric": "fp", **_AHEAD, "max_regression": "10%", "confidence": 0.995},
                search("flicker_rate", "10%") | _AHEAD,
            ],
        ),
        (
            "Objects that are found, in the image and in 3D, and ghosts.",
            [search("recall", 0.01), search("n_samples", "1%"), search("fp_per_1000_frames", "5%")],
        ),
        (
            "Position, heading and size, on the objects that both models found.",
            [
                search(["longitudinal_mean", "lateral_mean"], "5%"),
                search("longitudinal_bias", 0.1),
                search(["gross_error_rate", "heading_flip_rate"], 0.002),
                search(
                    [
                        "heading_mean_relaxed",
                        "vertical_mean",
                        "length_mean",
                        "height_mean",
                        "width_mean",
                    ],
                    "10%",
                ),
            ],
        ),
        (
            "Steadiness from frame to frame.",
            [
                search(["flicker_rate", "first_found_delay_mean"], "10%"),
                search(
                    ["longitudinal_jitter_mean", "lateral_jitter_mean", "heading_switch_rate"],
                    "10%",
                ),
            ],
        ),
    ]


def _official(figures: Figures) -> tuple[str, list[Stated]]:
    gates: list[Stated] = []
    for measure in _protocols(figures):
        gates.append({"metric": measure.headlines[0].name, "max_regression": "2%", **_OFFICIAL})
        if parts := [metric.name for metric in measure.watched]:
            gates.append({"metric": parts, "max_regression": "20%", **_OFFICIAL})
    return "The public benchmark's figures.", gates


def _protocols(figures: Figures) -> list[Measure]:
    return [measure for measure in measures_on(figures.table.settings) if measure.is_protocol]


def _absolute(figures: Figures) -> list[tuple[str, list[Stated]]]:
    """From this model's own figures, with room for an equal model's luck, which few tracks make large."""
    table, metrics = figures.table, all_metrics()
    tracks = np.count_nonzero(table["labels.track"] == np.arange(table.length("labels")))
    luck = 1 / math.sqrt(max(int(tracks), 1))

    def floor(name: str) -> Stated:
        value = figures.value(metrics[name], Slice()) or 0
        return {"metric": name, "min": math.floor(100 * (value - max(_SHARE_MARGIN, luck))) / 100}

    def ceiling(name: str) -> Stated:
        value = figures.value(metrics[name], Slice()) or 0
        return {"metric": name, "max": _rounded(value * (1 + max(_ERROR_MARGIN, 4 * luck)))}

    def official_floor(name: str) -> Stated:
        # A mean over classes swings with its rarest class, so it needs more room.
        value = figures.value(metrics[name], Slice()) or 0
        return {
            "metric": name,
            "min": float(f"{value * (1 - max(_OFFICIAL_MARGIN, 8 * luck)):.3g}"),
        }

    def by_case(name: str) -> list[float]:
        cases = [Slice().cut(CASES, (case.name,)) for case in table.cases]
        large = [
            where for where in cases if figures.n_labels(metrics[name], where) >= _LABELS_IN_A_CASE
        ]
        return [value for value in figures.values(metrics[name], large) if value is not None]

    in_each: Stated = {"slices": "cases", "min_samples": _LABELS_IN_A_CASE}
    lowest, highest = (
        min(by_case("recall"), default=0),
        max(by_case("longitudinal_relative_mean"), default=0),
    )
    overall = [
        *map(floor, ("recall", "precision")),
        *map(ceiling, ("longitudinal_relative_mean", "lateral_mean")),
        *(official_floor(measure.headlines[0].name) for measure in _protocols(figures)),
    ]
    in_cases = [
        {"metric": "recall", "min": math.floor(50 * lowest) / 100, **in_each},
        {"metric": "longitudinal_relative_mean", "max": _rounded(2.5 * highest), **in_each},
    ]
    groups = {
        "Fixed limits from this first baseline, so that small losses cannot add up over releases.": overall,
        "No clip may collapse, not even a new one that the baseline lacks.": in_cases,
    }
    return [
        (comment, [g for g in gates if g.get("min", 1) > 0]) for comment, gates in groups.items()
    ]


def _rounded(limit: float) -> float:
    """To three digits. A flawless baseline still leaves room for rounding."""
    return max(float(f"{limit:.3g}"), 0.001)
