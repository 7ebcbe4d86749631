"""Turn the names in a gate or a `metric()` call into a metric and a slice, or say what is wrong."""

from collections.abc import Mapping
from typing import Any

from ..analysis.axes import CLASS, DISTANCE, LATERAL, slice_of
from ..analysis.measure import Metric
from ..analysis.slices import Slice
from ..config.classes import classes_of
from ..config.settings import Settings
from ..data.table import MatchTable
from ..errors import ConfigError, UndefinedMetricError
from ..measures import all_metrics
from ..wording import listing, suggestion


def is_ranged(stated: Mapping[str, Any]) -> bool:
    return any(stated.get(axis.key) is not None for axis in (DISTANCE, LATERAL))


def find_metric(name: str, settings: Settings, stated: Mapping[str, Any]) -> Metric:
    """The metric, if the config allows it on a slice with these keys."""
    known = all_metrics()
    metric = next((m for m in known.values() if m.name.lower() == name.lower()), None)
    if metric is None:
        raise ConfigError(f"unknown metric {name!r}; {suggestion(name, known)}")
    return usable(metric, settings, stated)


def usable(metric: Metric, settings: Settings, stated: Mapping[str, Any]) -> Metric:
    for key, value in stated.items():
        if value is not None and key not in metric.axes:
            single = metric.measure.for_one_class(metric) if key == CLASS.key else None
            advice = (
                f"for one class use {single.name}"
                if single
                else f"it takes {listing(sorted(metric.axes))}"
            )
            raise ConfigError(f"{metric.name} takes no {key}; {advice}")
    if not settings.dataset.has_labels and (
        metric.measure.needs_labels or not metric.needs_baseline
    ):
        raise ConfigError(f"{metric.name} needs labels, and this run has none; set dataset.gt_path")
    if need := metric.measure.unmet_need(metric, settings, is_ranged(stated)):
        raise ConfigError(f"{metric.name} needs {need}")
    return metric


def classes_with(metric: Metric, settings: Settings, ranged: bool) -> tuple[str, ...]:
    """A class that is evaluated in 2D only has no place."""
    classes = classes_of(settings)
    flat = set(classes.names) - set(classes.names_3d) if ranged else set()
    return tuple(name for name in metric.measure.classes(metric, settings) if name not in flat)


def with_known_class(
    metric: Metric, where: Slice, settings: Settings, searched: bool = False
) -> Slice:
    """`where`, with its class spelled as the config spells it."""
    name = where.class_name
    if name is None:
        if metric.needs_class and not searched:
            others = (m for m in metric.measure.metrics.values() if m is not metric)
            means = [m.name for m in others if metric.measure.for_one_class(m) is metric]
            mean = f", or use {means[0]}" if means else ""
            raise ConfigError(f"{metric.name} is a figure of one class: name the class{mean}")
        return where
    choices = classes_with(metric, settings, is_ranged(where.stated))
    for choice in choices:
        if choice.lower() == name.lower():
            return where.cut(CLASS, choice)
    classes = classes_of(settings)
    if name in classes.names and name not in classes.names_3d:
        raise ConfigError(
            f"{name!r} is not in classes.3d_classes, so it has no {metric.name} in 3D"
        )
    raise ConfigError(f"unknown class {name!r}; {suggestion(name, choices)}")


def find_slice(table: MatchTable, metric: Metric, stated: Mapping[str, Any]) -> Slice:
    """For a figure that is wanted now, so that what the slice names must exist."""
    where = with_known_class(metric, slice_of(stated), table.settings)
    if problem := where.problem(table):
        raise UndefinedMetricError(f"{metric.name} ({where}): {problem}")
    if where.expanded(table) != [where]:
        raise ConfigError("'each' is for gates and assertions; ask for one slice at a time")
    return where


def find_figure(table: MatchTable, name: str, stated: Mapping[str, Any]) -> tuple[Metric, Slice]:
    # First, so that a mistyped keyword is named as such, and not as an axis that the metric lacks.
    slice_of(stated)
    metric = find_metric(name, table.settings, stated)
    return metric, find_slice(table, metric, stated)
