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

_POSITION = ("longitudinal_mean", "lateral_mean")
_SHAPE = ("heading_mean_relaxed", "vertical_mean", "length_mean", "height_mean", "width_mean")
# A few flipped cars move the strict heading a long way, so equal models often differ in it.
_NOISY = (*_POSITION, "heading_mean_strict")
_STEADY = (*_POSITION, "heading_mean_relaxed")
_SURE: Stated = {"confidence": 0.99, "min_samples": 20}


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
    few: Stated = {"min_samples": 20, "min_common": 0.3}
    floor = math.floor(90 * (figures.value(METRICS_2D["map_allpoint"], Slice()) or 0)) / 100
    official = [protocol(name).HEADLINE for name in figures.table.settings.protocols]
    return [
        (
            "No further frame may lack its results; and a floor that holds while a baseline is replaced.",
            [
                {"metric": "missing_frames", "max": figures.findings["missing_frames"]},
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
                *(gate(name, "5%") for name in _POSITION),
                *(gate(name, "10%") for name in ("longitudinal_p90", *_SHAPE)),
                gate("heading_flip_rate", 0.03),
                *(gate(name, "25%", classes, min_samples=20) for name in _STEADY),
                {"metric": "lost_fraction", "max": 0.2},
            ],
        ),
        (
            "Noisy figures and small slices: a breach fails only if the cases bear it out.",
            [
                gate("heading_mean_strict", "5%", **_SURE),
                *(gate(name, "5%", ranges, **_SURE) for name in _NOISY),
                gate("recall", 0.03, ranges, **_SURE),
            ],
        ),
        (
            "No clip, range or class may collapse, even where the cases are too few to be sure.",
            [
                *(gate("recall", 0.25, each, min_samples=50) for each in (cases, spans)),
                *(gate("heading_flip_rate", 0.6, each, **few) for each in (cases, spans, classes)),
                *(gate("longitudinal_relative_mean", 0.08, each, **few) for each in (cases, spans)),
            ],
        ),
        (
            "The public benchmark's figure, in points.",
            [gate(name, 1, classes, min_samples=41) for name in official],
        ),
    ]
