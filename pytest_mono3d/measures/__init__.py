"""The measures, one module each, and the list of them."""

from functools import cache
from importlib import import_module

from ..analysis.measure import Measure, Metric
from ..config.settings import Settings

#: Each module has a `MEASURE`. Reports follow this order.
_BUILT_IN = (
    "findings",
    "detection_2d",
    "errors_3d",
    "false_positives",
    "lead",
    "stability",
    "parity",
    "kitti_protocol",
    "let_protocol",
    "nuscenes_protocol",
)


@cache
def _registry() -> dict[str, Measure]:
    built_in = (import_module(f"{__name__}.{module}").MEASURE for module in _BUILT_IN)
    return {measure.name: measure for measure in built_in}


def register_measure(measure: Measure) -> None:
    """Make a measure's metrics known to configs, gates and reports."""
    _registry()[measure.name] = measure


def all_measures() -> list[Measure]:
    return list(_registry().values())


def measures_on(settings: Settings) -> list[Measure]:
    possible = (m for m in all_measures() if settings.dataset.has_labels or not m.needs_labels)
    return [measure for measure in possible if measure.is_on(settings)]


def all_metrics() -> dict[str, Metric]:
    return {name: m for measure in all_measures() for name, m in measure.metrics.items()}


def kinds_of(metric: Metric, settings: Settings) -> list[Metric]:
    """The counts that the mistakes behind `metric` divide into."""
    kinds = (m for measure in measures_on(settings) for m in measure.metrics.values() if m.is_kind)
    return [kind for kind in kinds if kind.cause == metric.cause and not metric.is_kind]


def all_listings() -> dict[str, Metric]:
    return {name: m for measure in all_measures() for name, m in measure.listings.items()}
