"""Decide whether a monocular 3D detector may ship.

Names load on first use: pytest imports this package in every run, and NumPy is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analysis.measure import Measure
    from .api.comparison import Comparison, compare
    from .api.evaluation import evaluate
    from .api.evaluator import Evaluator
    from .api.result import Result
    from .api.roi_processor import ROIProcessor
    from .engine.loading import load_config
    from .errors import ConfigError, GateFailure, InputError, Mono3DError, UndefinedMetricError
    from .measures import register_measure
    from .readers import register_reader
    from .readers.reader import Reader

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "ConfigError",
    "Evaluator",
    "GateFailure",
    "InputError",
    "Measure",
    "Mono3DError",
    "ROIProcessor",
    "Reader",
    "Result",
    "UndefinedMetricError",
    "compare",
    "evaluate",
    "load_config",
    "register_measure",
    "register_reader",
]

_HOMES = {
    "Comparison": "api.comparison",
    "compare": "api.comparison",
    "evaluate": "api.evaluation",
    "Evaluator": "api.evaluator",
    "load_config": "engine.loading",
    "Measure": "analysis.measure",
    "Reader": "readers.reader",
    "register_measure": "measures",
    "register_reader": "readers",
    "Result": "api.result",
    "ROIProcessor": "api.roi_processor",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
