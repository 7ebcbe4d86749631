"""A gate checked against the config, and the slices that it expands to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from ..catalogue import Metric
from ..config.settings import MIN_COMMON, Config, Evaluation, Gate
from ..errors import ConfigError
from ..figures.slices import Slice
from .lookup import classes_with, find, find_metric

_PERCENTAGE = re.compile(r"(\d+\.?\d*|\.\d+) *%")


@dataclass(frozen=True, eq=False)
class Rule:
    gate: Gate
    metric: Metric
    #: One slice, or one for each value of every `each`.
    slices: tuple[Slice, ...]

    @property
    def expands(self) -> bool:
        gate = self.gate
        return "each" in (gate.class_name, gate.distance, gate.lateral, gate.cases)

    @property
    def has_bounds(self) -> bool:
        return self.gate.min is not None or self.gate.max is not None

    @property
    def is_regression(self) -> bool:
        return self.gate.max_regression is not None

    @property
    def min_common(self) -> float:
        return MIN_COMMON if self.gate.min_common is None else self.gate.min_common

    def allowed_regression(self, baseline: float) -> float:
        limit = self.gate.max_regression or 0.0
        return float(limit.rstrip("% ")) / 100 * abs(baseline) if isinstance(limit, str) else limit

    @property
    def limits(self) -> str:
        gate, unit = self.gate, f" {self.metric.unit}".rstrip()
        stated = {"min": gate.min, "max": gate.max, "max_regression": gate.max_regression}
        return ", ".join(
            f"{key} {value}" if isinstance(value, str) else f"{key} {value:g}{unit}"
            for key, value in stated.items()
            if value is not None
        )

    def label(self, where: Slice) -> str:
        parts = [self.metric.name, where.class_name]
        for axis, span in (("z", where.distance), ("x", where.lateral)):
            if span:
                parts.append(
                    f"{axis}_{span}" if span == "outside" else f"{axis}{span[0]:g}..{span[1]:g}"
                )
        parts += [*(where.cases or ()), "regression" * self.is_regression]
        return "-".join(filter(None, parts))


def rule_of(gate: Gate, settings: Evaluation, case_names: Sequence[str]) -> Rule:
    ranged = gate.distance is not None or gate.lateral is not None
    metric = find_metric(gate.metric, ranged, settings)
    _check_limits(gate, metric)
    ranges = settings.metrics_3d
    classes = _each(gate.class_name, classes_with(metric, settings), f"no class has {metric.name}")
    distances = _each(gate.distance, ranges.distance_ranges, "metrics_3d.distance_ranges is empty")
    laterals = _each(
        gate.lateral, ranges.lateral_distance_ranges, "metrics_3d.lateral_distance_ranges is empty"
    )
    cases = None if gate.cases == "each" else gate.cases
    slices = [
        find(settings, gate.metric, class_name, distance, lateral, cases)[1]
        for class_name, distance, lateral in product(classes, distances, laterals)
    ]
    if gate.cases == "each" and case_names:
        slices = [
            Slice(s.class_name, s.distance, s.lateral, (n,)) for s in slices for n in case_names
        ]
    return Rule(gate, metric, tuple(slices))


def rules_of(config: Config, case_names: Sequence[str]) -> list[Rule]:
    rules = []
    for index, gate in enumerate(config.gates):
        try:
            rules.append(rule_of(gate, config, case_names))
        except ConfigError as error:
            raise config.error(f"gates[{index}]", str(error)) from None
    return rules


def unique_ids(labels: Iterable[str]) -> list[str]:
    """Labels in the characters that `pytest -k` takes, numbered where two would be the same."""
    ids: dict[str, None] = {}
    last_number: dict[str, int] = {}
    for label in labels:
        plain = candidate = re.sub(r"[^\w+./-]", "_", label)
        while candidate in ids:
            last_number[plain] = last_number.get(plain, 1) + 1
            candidate = f"{plain}-{last_number[plain]}"
        ids[candidate] = None
    return list(ids)


def _each(value: Any, configured: Sequence[Any], why_empty: str) -> Sequence[Any]:
    if value != "each":
        return [value]
    if not configured:
        raise ConfigError(f"'each' expands to nothing: {why_empty}")
    return configured


def _check_limits(gate: Gate, metric: Metric) -> None:
    regression = gate.max_regression
    if gate.min is None and gate.max is None and regression is None:
        raise ConfigError("the gate has no limit: give min, max or max_regression")
    if gate.min is not None and gate.max is not None and gate.min > gate.max:
        raise ConfigError(f"min {gate.min:g} is over max {gate.max:g}")
    if isinstance(regression, str) and not _PERCENTAGE.fullmatch(regression):
        raise ConfigError(f"max_regression must be a number or such as 5%, got {regression!r}")
    for key, limit in (("max", gate.max), ("max_regression", regression)):
        if metric.is_share and isinstance(limit, int | float) and limit > 1:
            raise ConfigError(
                f"{metric.name} lies between 0 and 1, so {key}: {limit:g} could never fail; "
                f"did you mean {limit / 100:g}?"
            )
    if regression is not None and (metric.better == "neither" or metric.family == "lost"):
        raise ConfigError(f"{metric.name} cannot regress: limit it with min or max")
    if gate.confidence is not None and not metric.has_interval:
        raise ConfigError(
            f"confidence needs an interval, which {metric.name} lacks: means, biases and rates have one"
        )
    if gate.confidence is not None and regression is None:
        raise ConfigError("confidence applies to max_regression, which this gate lacks")
    if gate.min_common is not None and not (regression is not None and metric.on_common_matches):
        raise ConfigError("min_common applies to max_regression on a 3D error")
