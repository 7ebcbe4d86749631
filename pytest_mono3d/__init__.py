"""Decide whether a monocular 3D detector may ship.

Names load on first use: pytest imports this package in every run, and NumPy is slow to import.
"""

lazy from .analysis.measure import Measure
lazy from .api.comparison import Comparison, compare
lazy from .api.evaluation import evaluate
lazy from .api.evaluator import Evaluator
lazy from .api.result import Result
lazy from .api.roi_processor import ROIProcessor
lazy from .engine.loading import load_config
lazy from .errors import ConfigError, GateFailure, InputError, Mono3DError, UndefinedMetricError
lazy from .measures import register_measure
lazy from .readers import register_reader
lazy from .readers.reader import Reader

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
