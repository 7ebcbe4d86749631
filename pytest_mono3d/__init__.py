"""Decide whether a monocular 3D detector may ship.

Names load on first use: pytest imports this package in every run, and NumPy is slow to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.comparison import Comparison, compare
    from .api.evaluation import evaluate
    from .api.evaluator import Evaluator
    from .api.loading import load_config
    from .api.result import Result
    from .api.roi_processor import ROIProcessor
    from .errors import ConfigError, GateFailure, InputError, Mono3DError, UndefinedMetricError

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "ConfigError",
    "Evaluator",
    "GateFailure",
    "InputError",
    "Mono3DError",
    "ROIProcessor",
    "Result",
    "UndefinedMetricError",
    "compare",
    "evaluate",
    "load_config",
]

_HOMES = {
    "Comparison": "api.comparison",
    "compare": "api.comparison",
    "evaluate": "api.evaluation",
    "Evaluator": "api.evaluator",
    "load_config": "api.loading",
    "Result": "api.result",
    "ROIProcessor": "api.roi_processor",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'errors')}"), name)
