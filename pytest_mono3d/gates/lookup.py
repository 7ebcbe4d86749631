"""Turn the names in a gate or a `metric()` call into a metric and a slice, or say what is wrong."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..catalogue import (
    BOX_IOU_METRICS,
    DATASET_METRICS,
    FINDINGS_3D,
    LOST_FRACTION,
    METRICS_2D,
    ROW_METRICS,
    Metric,
)
from ..config.classes import classes_of
from ..config.settings import Evaluation
from ..core.table import MatchTable
from ..errors import ConfigError, UndefinedMetricError
from ..figures.slices import Slice, Span
from ..protocols import protocol, protocol_names
from ..wording import suggestion

SpanArgument = Sequence[float] | str | None
CasesArgument = str | Sequence[str] | None


def find_metric(name: str, ranged: bool, settings: Evaluation) -> Metric:
    """`recall` is the 3D row's if it comes with a range, and the 2D figure if not."""
    known = ROW_METRICS | BOX_IOU_METRICS | METRICS_2D | DATASET_METRICS
    known |= {LOST_FRACTION.name: LOST_FRACTION} | (ROW_METRICS if ranged else {})
    if name.lower() not in known:
        for protocol_name in protocol_names():
            known |= protocol(protocol_name).METRICS
    metric = next((m for m in known.values() if m.name.lower() == name.lower()), None)
    if metric is None:
        raise ConfigError(f"unknown metric {name!r}; {suggestion(name, known)}")
    if ranged and not metric.takes_ranges:
        raise ConfigError(
            f"{metric.name} takes no distance or lateral range: ranges apply to the figures of a "
            "3D row and to lost_fraction"
        )
    if need := _unmet_need(metric, settings):
        raise ConfigError(f"{metric.name} needs {need}")
    return metric


def classes_with(metric: Metric, settings: Evaluation) -> tuple[str, ...]:
    if metric.classes == "none":
        return ()
    if metric.protocol:
        return protocol(metric.protocol).CLASSES
    classes = classes_of(settings)
    return classes.names_3d if metric.takes_ranges else classes.names


def find_class(metric: Metric, name: str | None, settings: Evaluation) -> str | None:
    choices = classes_with(metric, settings)
    if name is None:
        if metric.classes == "required":
            mean = f", or use m{metric.name}" if metric.family == "2d" else ""
            raise ConfigError(f"{metric.name} is a figure of one class: name the class{mean}")
        return None
    if metric.classes == "none":
        single = f"; for one class use {metric.name[1:]}" if metric.family == "2d" else ""
        raise ConfigError(f"{metric.name} takes no class{single}")
    for choice in choices:
        if choice.lower() == str(name).lower():
            return choice
    if name == "each":
        raise ConfigError("'each' is for gates and assertions; ask for one class at a time")
    if metric.takes_ranges and name in classes_of(settings).names:
        raise ConfigError(f"{name!r} is not in classes.3d_classes, so it has no {metric.name}")
    raise ConfigError(f"unknown class {name!r}; {suggestion(name, choices)}")


def find_span(key: str, span: SpanArgument) -> Span | None:
    if span is None:
        return None
    if isinstance(span, str) and span == "outside":
        return "outside"
    with suppress(TypeError, ValueError):
        low, high = map(float, span)
        if low < high and not isinstance(span, str):
            return low, high
    raise ConfigError(f"{key} must be [min, max] with min < max, or 'outside'; got {span!r}")


def find(
    settings: Evaluation,
    name: str,
    class_name: str | None,
    distance: SpanArgument,
    lateral: SpanArgument,
    cases: CasesArgument,
) -> tuple[Metric, Slice]:
    if cases is not None and not len(cases):
        raise ConfigError("cases lists nothing")
    metric = find_metric(name, distance is not None or lateral is not None, settings)
    return metric, Slice(
        find_class(metric, class_name, settings),
        find_span("distance", distance),
        find_span("lateral", lateral),
        None if cases is None else (cases,) if isinstance(cases, str) else tuple(cases),
    )


def find_in(table: MatchTable, *names: Any) -> tuple[Metric, Slice]:
    """`find` with the table's settings, for a figure that is wanted now: its cases must exist."""
    metric, where = find(table.settings, *names)
    if problem := unmatched_cases(table, where):
        raise UndefinedMetricError(f"{metric.name} ({where}): {problem}")
    return metric, where


def unmatched_cases(table: MatchTable, where: Slice) -> str | None:
    """A mistyped name among right ones would otherwise leave its case out in silence."""
    for pattern in where.cases or ():
        if not len(table.find_cases([pattern])):
            hint = suggestion(pattern, table.case_index)
            return f"no case matches {pattern!r}, so that part of the slice has 0 labels; {hint}"
    return None


def _unmet_need(metric: Metric, settings: Evaluation) -> str | None:
    if metric.family == "2d" and not settings.metrics_2d.enabled:
        return "metrics_2d.enabled: true"
    if (metric.takes_ranges or metric.name in FINDINGS_3D) and not settings.metrics_3d.enabled:
        return "metrics_3d.enabled: true"
    if metric.name in BOX_IOU_METRICS and not settings.metrics_3d.box_iou:
        return "metrics_3d.box_iou: true"
    if metric.protocol and metric.protocol not in settings.protocols:
        return f"protocols: [{metric.protocol}]"
    return None
