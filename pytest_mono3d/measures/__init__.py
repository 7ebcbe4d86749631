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
    return [measure for measure in all_measures() if measure.is_on(settings)]


def all_metrics() -> dict[str, Metric]:
    return {name: m for measure in all_measures() for name, m in measure.metrics.items()}


def all_listings() -> dict[str, Metric]:
    return {name: m for measure in all_measures() for name, m in measure.listings.items()}
