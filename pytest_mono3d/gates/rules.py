"""A gate checked against the config: a rule for each of its metrics, with the slices that it expands to."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import msgspec

from ..analysis.axes import AXES, CLASS
from ..analysis.measure import Metric
from ..analysis.slices import EACH, Axis, Slice
from ..config.settings import MIN_COMMON, Config, Gate, Settings
from ..data.frames import Case
from ..errors import ConfigError
from .lookup import classes_with, find_metric, is_ranged, with_known_class

_PERCENTAGE = re.compile(r"(\d+\.?\d*|\.\d+) *%")
_SEARCH_CONFIDENCE = 0.995

#: Limits are inclusive, and 0.8 - 0.7 is a hair over 0.1.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Rule:
    gate: Gate
    metric: Metric
    #: One for each pytest item. An `each` inside `where` is filled in only once there is data.
    slices: tuple[Slice, ...]
    #: Whether it has `each`, so that a slice with too few labels is no mistake.
    expands: bool = False

    @property
    def has_bounds(self) -> bool:
        return self.gate.min is not None or self.gate.max is not None

    @property
    def is_regression(self) -> bool:
        return self.gate.max_regression is not None

    @property
    def is_search(self) -> bool:
        return self.gate.slices == "all"

    @property
    def min_common(self) -> float:
        return MIN_COMMON if self.gate.min_common is None else self.gate.min_common

    @property
    def false_alarms(self) -> float | None:
        """This metric's part of the gate's allowed chance of failing an equal model."""
        confidence = self.gate.confidence or (_SEARCH_CONFIDENCE if self.is_search else None)
        return None if confidence is None else (1 - confidence) / len(_listed(self.gate.metric))

    @property
    def bounds(self) -> list[tuple[int, float]]:
        """Each limit, after 1 for a max or -1 for a min. A lone max on a bias limits its size."""
        low, high = self.gate.min, self.gate.max
        if self.metric.better == "zero" and low is None and high is not None:
            low = -high
        return [(sign, limit) for sign, limit in ((1, high), (-1, low)) if limit is not None]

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

    def is_too_much_worse(self, old: float, new: float) -> bool:
        worse = self.metric.badness(new) - self.metric.badness(old)
        return worse > self.allowed_regression(old) + ROUNDING

    def label(self, where: Slice) -> str:
        parts = [self.metric.name, *(axis.item_id(value) for axis, value in where)]
        parts += {"all": ["all_slices"], "cases": ["every_case"]}.get(self.gate.slices or "", [])
        return "-".join([*parts, "regression"] if self.is_regression else parts)


def gate_rules(gate: Gate, settings: Settings, cases: Sequence[Case]) -> list[Rule]:
    """Without `cases`, the gate is only checked."""
    keys = msgspec.to_builtins(gate)
    stated = {key: keys[key] for key in AXES if keys[key] is not None}
    if not _listed(gate.metric) or stated.get(CLASS.key) in ((), []):
        raise ConfigError("metric and class must each list at least one name")
    within = (stated.get("where") or {}).values()
    expands = EACH in (*stated.values(), *within)
    rules = []
    for name in _listed(gate.metric):
        metric = find_metric(name, settings, stated)
        _check_limits(gate, metric)
        choices = [
            [(AXES[key], value) for value in _values(AXES[key], stated, metric, settings, cases)]
            for key in stated
        ]
        slices = (
            Slice(tuple(f for f in filters if f[1] is not None)) for filters in product(*choices)
        )
        known: dict[str | None, Any] = {}
        checked = []
        for where in slices:
            if where.class_name not in known:
                known[where.class_name] = with_known_class(
                    metric, where, settings, gate.slices == "all"
                ).class_name
            checked.append(where.cut(CLASS, known[where.class_name]))
        rules.append(Rule(gate, metric, tuple(checked), expands))
    return rules


def rules_of(config: Config, cases: Sequence[Case]) -> list[Rule]:
    rules = []
    for index, gate in enumerate(config.gates):
        try:
            rules += gate_rules(gate, config, cases)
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


def _listed(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _values(
    axis: Axis, stated: dict[str, Any], metric: Metric, settings: Settings, cases: Sequence[Case]
) -> Sequence[Hashable]:
    value = stated[axis.key]
    if axis is not CLASS:
        return axis.each(settings, cases) if value == EACH else [axis.parse(value)]
    if value != EACH:
        return _listed(value)
    if not (names := classes_with(metric, settings, is_ranged(stated))):
        raise ConfigError(f"'each' expands to nothing: no class has {metric.name}")
    return names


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
    if regression is not None and (metric.better == "neither" or metric.needs_baseline):
        raise ConfigError(f"{metric.name} cannot regress: limit it with min or max")
    if gate.slices == "cases" and (regression is not None or gate.cases == EACH):
        raise ConfigError("slices: cases goes with min or max; for max_regression use slices: all")
    if gate.slices == "all" and (
        regression is None or gate.min is not None or gate.max is not None
    ):
        raise ConfigError(
            "slices: all goes with max_regression alone; put min and max in a gate of their own"
        )
    if (gate.confidence is not None or gate.slices == "all") and not metric.measure.stands_on(
        metric
    ):
        raise ConfigError(
            f"{metric.name} does not vary by chance, so it takes no confidence and no search"
        )
    if gate.confidence is not None and regression is None:
        raise ConfigError("confidence applies to max_regression, which this gate lacks")
    if gate.min_common is not None and not (regression is not None and metric.paired):
        raise ConfigError("min_common applies to max_regression on a 3D error")
