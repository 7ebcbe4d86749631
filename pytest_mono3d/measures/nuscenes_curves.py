"""One class's precision-recall curves on a slice, and the figures that nuScenes takes from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..analysis.axes import CLASS
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..data.boxes import Array
from ..data.indexing import dense_rank
from ..data.table import MatchTable
from ..readers.nuscenes_terms import CLASSES
from .nuscenes_matching import ERROR_THRESHOLD_M, ERRORS, THRESHOLDS_M

MIN_RECALL = MIN_PRECISION = 0.1
#: The error of a class that has too few matches to measure one.
UNMEASURED_ERROR = 1.0

# Not i / 100, which rounds differently at some points.
_RECALL_GRID = np.arange(11, 101) * 0.01
_UNDEFINED_ERRORS = {"traffic_cone": ERRORS[2:], "barrier": ERRORS[3:]}


def has_error(class_name: str, error: str) -> bool:
    return error not in _UNDEFINED_ERRORS.get(class_name, ())


def subjects_of(table: MatchTable, group: str) -> Subjects:
    return table.derived(
        group,
        lambda: Subjects(table, group, np.arange(table.length(group), dtype=np.int32), CLASSES),
    )


@dataclass(frozen=True)
class ClassFigures:
    #: By threshold.
    aps: list[float]
    #: By name; None for one that the class does not have.
    errors: dict[str, float | None]

    @property
    def ap(self) -> float:
        return float(np.mean(self.aps))


def class_figures(table: MatchTable, where: Slice, class_name: str) -> ClassFigures:
    def make() -> ClassFigures:
        curves = Curves(table, where, class_name)
        return ClassFigures(
            [curves.ap(threshold_m) for threshold_m in THRESHOLDS_M],
            {name: curves.error(name) if has_error(class_name, name) else None for name in ERRORS},
        )

    return table.derived(("nuscenes", where.cut(CLASS, class_name)), make)


class Curves:
    def __init__(self, table: MatchTable, where: Slice, class_name: str) -> None:
        self._table, self._where = table, where.cut(CLASS, class_name)
        labels = subjects_of(table, "nuscenes_labels")
        chosen = self._where.select(labels)
        #: Rows of the table's `labels`.
        self.labels = labels.column("label")[chosen]
        self._label_hits = labels.column("hits")[chosen]
        self._detections = self._best_first("nuscenes_detections")
        self._matches = self._best_first("nuscenes_matches")

    def of_detections(self, column: str) -> Array:
        return self._table[f"nuscenes_detections.{column}"][self._detections]

    def of_matches(self, column: str) -> Array:
        return self._table[f"nuscenes_matches.{column}"][self._matches]

    def is_hit(self, threshold_m: float) -> Array:
        """(detections,)"""
        return _has_match(self._hits, threshold_m)

    def is_missed(self, threshold_m: float) -> Array:
        """(labels,)"""
        return ~_has_match(self._label_hits, threshold_m)

    def ap(self, threshold_m: float) -> float:
        if not (is_hit := self.is_hit(threshold_m)).any():
            return 0.0
        hits = np.cumsum(is_hit)
        precision = self._on_grid(hits, hits / np.arange(1, len(hits) + 1))
        return float(np.maximum(precision - MIN_PRECISION, 0).mean() / (1 - MIN_PRECISION))

    def error(self, name: str) -> float:
        values = self.of_matches(name)
        weights = self.error_weights(values)
        return UNMEASURED_ERROR if weights is None else float(np.nansum(weights * values))

    def error_weights(self, values: Array) -> Array | None:
        """(matches,): the class's error is the sum of `values` times these; None if unmeasured.

        The error is a mean of running means, so each match has a share in those from its own on.
        """
        known = ~np.isnan(values)
        if self._running_mean_weights is None or not known.any():
            return None
        shares = self._running_mean_weights / np.maximum(np.cumsum(known), 1)
        weights: Array = np.cumsum(shares[::-1])[::-1] * known
        return weights

    @cached_property
    def _hits(self) -> Array:
        return self.of_detections("hits")

    @cached_property
    def _running_mean_weights(self) -> Array | None:
        """(matches,): the running means are read, by interpolation, at the recall grid's scores."""
        if not (count := len(self._matches)):
            return None
        hits = np.cumsum(self.is_hit(ERROR_THRESHOLD_M))
        scores = np.trim_zeros(self._on_grid(hits, self.of_detections("score")), "b")
        if not len(scores):
            return None
        place = np.interp(scores, self.of_matches("score")[::-1], np.arange(count)[::-1])
        before, onward = np.divmod(place, 1)
        both = np.concatenate([before, np.ceil(place)]).astype(np.intp)
        sums: Array = np.bincount(both, np.concatenate([1 - onward, onward]), count)
        return sums / len(scores)

    def _on_grid(self, hits: Array, values: Array) -> Array:
        on_grid: Array = np.interp(_RECALL_GRID, hits / len(self.labels), values, right=0)
        return on_grid

    def _best_first(self, group: str) -> Array:
        """The slice's rows by falling score. Of equal scores, the later in the file comes first."""
        rows = self._where.select(subjects_of(self._table, group))
        score, rank = (self._table[f"{group}.{name}"][rows] for name in ("score", "rank"))
        ordered: Array = rows[np.argsort(dense_rank(score) << 32 | rank)[::-1]]
        return ordered


def _has_match(hits: Array, threshold_m: float) -> Array:
    flags: Array = (hits & (1 << THRESHOLDS_M.index(threshold_m))) > 0
    return flags
