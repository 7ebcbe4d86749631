"""Public benchmarks' own figures. Each module here is one protocol, named as configs name it.

A protocol adds groups of columns to each case's table, so its figures can be taken on any set of
cases, and from a stored baseline, like every other figure.
"""

import pkgutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, Protocol, cast

from ..boxes import Array, Detections, Labels
from ..catalogue import Metric
from ..config.settings import Evaluation
from ..core.table import MatchTable


class Benchmark(Protocol):
    """What a protocol's module defines."""

    CLASSES: tuple[str, ...]
    METRICS: Mapping[str, Metric]
    #: With fewer labels than this, the figures say nothing about a model.
    MIN_LABELS: int
    #: The metric that results are usually ranked by.
    HEADLINE: str

    def unmet_need(self, settings: Evaluation) -> str | None:
        """What the settings lack for this protocol."""

    def case_columns(self, labels: Labels, detections: Detections) -> dict[str, Array]:
        """Columns named "<protocol>_<group>.<column>"."""

    def evaluate(self, table: MatchTable, class_name: str) -> dict[str, Any]:
        """One class's figures, nested so that a metric's name is "<protocol>_<key>_<key>..."."""

    def label_count(self, table: MatchTable, metric: Metric, class_name: str) -> int: ...

    def tables(self, section: Mapping[str, Any]) -> Sequence[tuple[str, list[list[str]]]]:
        """The report's section as titled tables, each with its header first."""


def protocol_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def protocol(name: str) -> Benchmark:
    return cast(Benchmark, import_module(f"{__name__}.{name}"))
