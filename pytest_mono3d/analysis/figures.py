"""Any metric of one model on any slice."""

from collections.abc import Sequence

import numpy as np

from ..data.boxes import Array
from ..data.table import MatchTable
from ..errors import ConfigError, NotStoredError
from .measure import Metric, Values
from .slices import Slice
from .subjects import Subjects, Tally


class Figures:
    def __init__(self, table: MatchTable, baseline: Figures | None = None) -> None:
        """`baseline` is for metrics about two models; its table's labels are these."""
        self.table, self._baseline = table, baseline
        self._values: dict[tuple[Metric, Slice], float | None] = {}

    @property
    def baseline(self) -> Figures:
        if self._baseline is None:
            raise ConfigError("this figure needs a baseline: ask a comparison for it")
        return self._baseline

    def tally(self, metric: Metric) -> Tally:
        key = self, metric.measure.name, metric.quantity or metric.name
        return self.table.recent.get(key, lambda: self._new_tally(metric))

    def value(self, metric: Metric, where: Slice) -> float | None:
        """None where the metric is undefined."""
        if (metric, where) not in self._values:
            self._values[metric, where] = self.values(metric, [where])[0]
        return self._values[metric, where]

    def values(self, metric: Metric, slices: Sequence[Slice]) -> list[float | None]:
        return [row[metric.name] for row in metric.measure.values(self, [metric], slices)]

    def grid(self, metrics: Sequence[Metric], slices: Sequence[Slice]) -> list[Values]:
        """Metrics of one measure on each slice. What the table cannot answer is None."""
        try:
            return (
                metrics[0].measure.values(self, metrics, slices)
                if metrics
                else [{} for _ in slices]
            )
        except NotStoredError:
            if len(metrics) == 1:
                return [{metrics[0].name: None} for _ in slices]
        columns = [self.grid([metric], slices) for metric in metrics]
        return [
            {k: v for cell in row for k, v in cell.items()} for row in zip(*columns, strict=True)
        ]

    def n_labels(self, metric: Metric, where: Slice) -> int:
        """The labels that the metric is about."""
        return where.count(metric.measure.labels(self.table, metric))

    def population(self, metric: Metric, where: Slice) -> int:
        """How many of `metric.noun` the figure is taken over."""
        if metric.noun == "frame":
            return where.n_frames(self.table)
        if metric.noun == "label":
            return self.n_labels(metric, where)
        return where.count(self.tally(metric).subjects)

    def ratio_by_case(self, metric: Metric, where: Slice) -> tuple[Array, Array] | None:
        return metric.measure.ratio_by_case(self, metric, where)

    def _new_tally(self, metric: Metric) -> Tally:
        return metric.measure.tally(self, metric)


class CommonFigures(Figures):
    """One model's figures on the subjects that another model has too."""

    def __init__(self, own: Figures, other: Figures) -> None:
        super().__init__(own.table)
        self._own, self._other = own, other
        self._common: dict[Subjects, tuple[Array, Subjects]] = {}

    def _new_tally(self, metric: Metric) -> Tally:
        tally = self._own.tally(metric)
        subjects = tally.subjects
        if subjects not in self._common:
            theirs = np.zeros(self.table.length(subjects.group), bool)
            theirs[self._other.tally(metric).subjects.rows] = True
            common = np.flatnonzero(theirs.take(subjects.rows))
            is_all = len(common) == len(subjects)
            self._common[subjects] = common, subjects if is_all else subjects.take(common)
        common, shared = self._common[subjects]
        return tally if shared is subjects else Tally(shared, tally.values.take(common))


class FiguresWithDropped(Figures):
    """A model's finds, with a miss for each label that only the other model's crop or input keeps."""

    def __init__(self, own: Figures, other: Figures) -> None:
        super().__init__(own.table)
        self._own, self._other = own, other

    def _new_tally(self, metric: Metric) -> Tally:
        tally, theirs = self._own.tally(metric), self._other.tally(metric).subjects.rows
        if np.array_equal(tally.subjects.rows, theirs):
            return tally
        rows = np.union1d(tally.subjects.rows, theirs)
        values = np.zeros(len(rows), bool)
        values[np.searchsorted(rows, tally.subjects.rows)] = tally.values
        return Tally(Subjects(self.table, "labels", rows), values)
