"""Any metric of one model on any slice."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from ..boxes import Array
from ..catalogue import FINDINGS, Metric
from ..core.precision_recall import average_precision, precision_envelope
from ..core.table import MatchTable, is_named
from ..protocols import protocol
from .rows import count_true, row_figures, row_ratio_by_case
from .slices import Slice, case_rows, object_rows


class Figures:
    def __init__(self, table: MatchTable, rows: Callable[[Slice], Array] | None = None) -> None:
        """Tables with the same labels can share `rows`, which finds a slice's object rows."""
        self.table = table
        # A gate asks several things about one slice in a row.
        self.rows = rows or lru_cache(maxsize=1)(partial(object_rows, table))
        self._ap: dict[Slice, dict[str, float | None]] = {}
        self._sections: dict[tuple[str, Slice], dict[str, Any] | None] = {}

    @cached_property
    def findings(self) -> dict[str, int]:
        return {name: self._dataset_figure(name, Slice()) for name in FINDINGS}

    def value(self, metric: Metric, where: Slice) -> float | None:
        """None where the metric is undefined."""
        if metric.family == "row":
            return row_figures(self.table, [self.rows(where)], [metric])[0][metric.name]
        if not self.table.has_detections:
            return None
        if metric.family == "dataset":
            return self._dataset_figure(metric.name, where)
        if metric.family == "protocol":
            section = self.protocol_section(metric.protocol, where) or {}
            return dict(flattened(section, "_", metric.protocol)).get(metric.name)
        if metric.statistic == "curve":
            return self._ap_figure(metric.name, where)
        top, bottom = _ratio(metric.name, *self._counts(where).sum(axis=0).tolist())
        return top if metric.statistic == "count" else top / bottom if bottom else None

    def n_labels(self, metric: Metric, where: Slice) -> int:
        """The labels that the metric is about."""
        if metric.takes_ranges:
            return count_true(self.table, "kept", self.rows(where))
        if metric.family == "protocol" and where.class_name:
            table = self.table.take_cases(case_rows(self.table, where))
            return protocol(metric.protocol).label_count(table, metric, where.class_name)
        return int(self._counts(where)[:, 0].sum())

    def n_samples(self, where: Slice) -> int:
        return count_true(self.table, "sample", self.rows(where))

    def population(self, metric: Metric, where: Slice) -> int:
        """The samples behind a 3D error, or the labels behind any other figure."""
        return self.n_samples(where) if metric.quantity else self.n_labels(metric, where)

    def ratio_by_case(self, metric: Metric, where: Slice) -> tuple[Array, Array]:
        """For every case of the table, a numerator and a denominator; zeros outside the slice.

        A mean or a rate is the ratio of their sums. For AP they are mistakes and labels.
        """
        if metric.family == "row":
            return row_ratio_by_case(self.table, metric, self.rows(where))
        cases = case_rows(self.table, where)
        ratio = np.zeros((2, len(self.table.cases)))
        if metric.name in FINDINGS:
            ratio[0, cases] = [self.table.cases[i].findings.get(metric.name, 0) for i in cases]
            ratio[1, cases] = 1
        elif self.table.has_detections:
            ratio[:, cases] = _ratio(metric.name, *self._counts(where).T)
        return ratio[0], ratio[1]

    def envelope(self, where: Slice) -> Array:
        """The best precision at each true positive's recall or beyond, for one class."""
        table, columns = self.table, self.table.columns
        class_index = table.classes.names.index(where.class_name or "")
        if where.cases is None:
            rows = np.flatnonzero(columns["detections.class_index"] == class_index)
        else:
            rows = table.rows_of_cases("detections", case_rows(table, where))
            rows = rows[columns["detections.class_index"][rows] == class_index]
        return precision_envelope(
            columns["detections.score"].take(rows), columns["detections.matched"].take(rows)
        )

    def protocol_section(self, name: str, where: Slice) -> dict[str, Any] | None:
        """None if the table was made without the protocol."""
        if (name, where) not in self._sections:
            section = None
            if where.class_name and any(c.startswith(f"{name}_") for c in self.table.columns):
                table = self.table.take_cases(case_rows(self.table, where))
                section = protocol(name).evaluate(table, where.class_name)
            self._sections[name, where] = section
        return self._sections[name, where]

    def _counts(self, where: Slice) -> Array:
        """(cases in the slice, 3): labels, tp and fp."""
        counts = self.table.columns["cases.counts"]
        counts = counts if where.cases is None else counts[case_rows(self.table, where)]
        if where.class_name in self.table.classes.names:
            counts = counts[:, self.table.classes.names.index(where.class_name), None]
        summed: Array = counts.sum(axis=1, dtype=np.int64)
        return summed

    def _ap_figure(self, name: str, where: Slice) -> float | None:
        if name.startswith("map"):
            each = (Slice(class_name, cases=where.cases) for class_name in self.table.classes.names)
            defined = [ap for one in each if (ap := self._ap_figure(name[1:], one)) is not None]
            return sum(defined) / len(defined) if defined else None
        if where not in self._ap:
            labels = int(self._counts(where)[:, 0].sum())
            envelope = self.envelope(where) if labels else np.zeros(0)
            methods = {
                "ap": self.table.settings.metrics_2d.plain_ap_method,
                "ap_allpoint": "allpoint",
            }
            self._ap[where] = {
                k: average_precision(envelope, labels, m) for k, m in methods.items()
            }
        return self._ap[where][name]

    def _dataset_figure(self, name: str, where: Slice) -> int:
        cases = [self.table.cases[index] for index in case_rows(self.table, where).tolist()]
        match name:
            case "cases":
                return len(cases)
            case "frames":
                return sum(case.n_frames for case in cases)
            case "labels":
                return int(self._counts(where)[:, 0].sum())
            case "detections":
                return sum(case.rows["detections"] for case in cases)
        total = sum(case.findings.get(name, 0) for case in cases)
        for key, count in self.table.findings.items():
            finding, _, left_out = key.partition("/")
            if finding == name and (where.cases is None or is_named(left_out, where.cases)):
                total += count
        return total


def _ratio(name: str, labels: Any, tp: Any, fp: Any) -> tuple[Any, Any]:
    fn = labels - tp
    match name:
        case "precision":
            return tp, tp + fp
        case "recall" | "tp":
            return tp, labels
        case "f1_score":
            return 2 * tp, 2 * tp + fp + fn
        case "fp":
            return fp, labels
        case "fn":
            return fn, labels
    return fp + fn, labels


def flattened(value: Any, separator: str = ".", prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The leaves of nested mappings and lists, under their joined keys."""
    if not isinstance(value, dict | list) or not value:
        yield prefix, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flattened(item, separator, f"{prefix}{separator}{key}" if prefix else str(key))
