"""The gates that `mono3d init` starts a suite with."""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from ..catalogue import METRICS_2D
from ..config.settings import Gate
from ..errors import ConfigError
from ..figures.measure import Figures
from ..figures.pairing import Pairing
from ..figures.slices import Slice
from ..protocols import protocol
from .judge import Judge
from .rules import rule_of

Stated = dict[str, Any]

_ERRORS = ("longitudinal_mean", "lateral_mean", "heading_mean_strict")
_SIZES = ("vertical_mean", "length_mean", "height_mean", "width_mean")


def starter_gates(figures: Figures) -> Iterator[tuple[str, list[Stated]]]:
    """Groups of gates with a comment for each, less those that this dataset cannot answer."""
    table = figures.table
    itself = Pairing(table, table, max_uncovered=0)
    judge = Judge(figures, lambda: itself)

    def holds(stated: Stated) -> bool:
        try:
            rule = rule_of(msgspec.convert(stated, Gate), table.settings, list(table.case_index))
        except ConfigError:
            return False
        return all(judge.verdict(rule, where).status != "failed" for where in rule.slices)

    for comment, gates in _candidates(figures):
        if usable := [gate for gate in gates if holds(gate)]:
            yield comment, usable


def _candidates(figures: Figures) -> list[tuple[str, list[Stated]]]:
    def gate(metric: str, limit: float | str, where: Stated | None = None, **more: Any) -> Stated:
        return {"metric": metric, **(where or {}), "max_regression": limit, **more}

    classes, cases, spans = {"class": "each"}, {"cases": "each"}, {"distance": "each"}
    ranges = classes | spans
    floor = math.floor(90 * (figures.value(METRICS_2D["map_allpoint"], Slice()) or 0)) / 100
    official = [protocol(name).HEADLINE for name in figures.table.settings.protocols]
    return [
        (
            "Every frame has its results, and a floor that holds even while a baseline is replaced.",
            [
                gate("missing_frames", 0),
                gate("detections_without_3d", "10%"),
                {"metric": "map_allpoint", "min": floor},
            ],
        ),
        (
            "2D, overall and for each class.",
            [
                *(gate(name, 0.01) for name in ("map_allpoint", "recall", "precision")),
                *(
                    gate(name, 0.03, classes, min_samples=20)
                    for name in ("ap_allpoint", "recall", "f1_score")
                ),
            ],
        ),
        (
            "3D errors, on the objects that both models found; and few of the baseline's may be lost.",
            [
                *(gate(name, "5%") for name in _ERRORS[:2]),
                *(
                    gate(name, "10%")
                    for name in (
                        "longitudinal_p90",
                        "heading_mean_strict",
                        "heading_mean_relaxed",
                        *_SIZES,
                    )
                ),
                *(gate(name, "25%", classes, min_samples=20) for name in _ERRORS),
                {"metric": "lost_fraction", "max": 0.2},
            ],
        ),
        (
            "Each class and range. These slices are noisy, so a breach fails only if the cases bear it out.",
            [
                *(gate(name, "5%", ranges, confidence=0.95, min_samples=20) for name in _ERRORS),
                gate("recall", 0.03, ranges, confidence=0.95, min_samples=20),
            ],
        ),
        (
            "No single clip or range may collapse, even where the cases are too few for an interval.",
            [
                gate("recall", 0.2, cases, min_samples=50),
                gate("heading_flip_rate", 0.5, cases, min_samples=50, min_common=0.3),
                gate("recall", 0.3, spans, min_samples=50),
                gate("heading_flip_rate", 0.5, spans, min_samples=20, min_common=0.3),
                gate("longitudinal_relative_mean", 0.08, spans, min_samples=20, min_common=0.3),
            ],
        ),
        (
            "The public benchmark's figure, in points.",
            [gate(name, 1, classes, min_samples=41) for name in official],
        ),
    ]
