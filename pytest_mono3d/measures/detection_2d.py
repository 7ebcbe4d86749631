"""Detection in the image: counts at the score threshold, and AP over all scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..analysis.axes import CLASS, of_class
from ..analysis.measure import (
    BY_CASE,
    BY_LABEL,
    BY_PLACE,
    Block,
    Evidence,
    Measure,
    Metric,
    Values,
    View,
)
from ..analysis.ranked_evidence import Ranked, ranked_evidence
from ..analysis.reduction import reduce_tallies, sums_by_case
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, Tally, kept_labels, true_rows
from ..config.settings import Metrics2DSettings, Settings
from ..data.boxes import Array
from ..data.table import MatchTable
from ..document import Section, number
from .precision_recall import average_precision, precision_envelope, score_order

NO_SCORE_REACHES = (
    "No score reaches metrics_2d.conf_threshold, so nothing counts as found. If the scores are not "
    "between 0 and 1, set a threshold on their scale."
)

_MEANS = {"map": "ap", "map_allpoint": "ap_allpoint"}
_CURVES = (*_MEANS, *_MEANS.values())


def false_positives(table: MatchTable) -> Subjects:
    """At the score threshold."""

    def make() -> Subjects:
        wrong = table["detections.confident"] & ~table["detections.matched"]
        return Subjects(table, "detections", true_rows(wrong))

    return table.derived("false positives", make)


def ranked_detections(table: MatchTable, where: Slice) -> Array:
    """The rows of the slice's matches and false positives, best score first."""
    counted = table.derived(
        "counted detections",
        lambda: Subjects(table, "detections", true_rows(table["detections.counted"])),
    )
    rows = counted.rows.take(where.select(counted))
    return rows.take(score_order(table["detections.score"].take(rows)))


class Detection2D(Measure):
    name = "2d"

    def __init__(self) -> None:
        super().__init__()
        declare = self.declare
        misses: dict[str, Any] = {"listing": "missed", "cause": "misses"}
        ghosts: dict[str, Any] = {"listing": "fp", "cause": "false positives", "axes": BY_PLACE}
        found: dict[str, Any] = {"quantity": "found", "axes": BY_LABEL, **misses}
        curve: dict[str, Any] = {"is_share": True, "listing": "missed", "cause": "AP"}
        precision = declare("precision", "precision", "rate", "higher", is_share=True, **ghosts)
        self.recall = declare(
            "recall", "recall", "rate", "higher", is_share=True, culprits="missed objects", **found
        )
        declare("f1_score", "F1 score", "rate", "higher", is_share=True, **misses)
        for name in ("ap", "ap_allpoint"):
            declare(name, "AP", "other", "higher", needs_class=True, **curve)
        for name in _MEANS:
            declare(name, "mAP", "other", "higher", axes=BY_CASE, **curve)
        self.tp = declare("tp", "found labels", "count", "higher", **found)
        self.fp = declare("fp", "false positives", "count", "lower", needs_labels=False, **ghosts)
        self.fn = declare("fn", "missed labels", "count", "lower", axes=BY_LABEL, **misses)
        self.listings = {"missed": self.recall, "fp": self.fp}
        self.headlines = [self.metrics["map_allpoint"], self.recall, precision]

    def is_on(self, settings: Settings) -> bool:
        return settings.metrics_2d.enabled

    def unmet_need(self, metric: Metric, settings: Settings, ranged: bool) -> str | None:
        if not ranged and not self.is_on(settings):
            return "metrics_2d.enabled: true"
        return super().unmet_need(metric, settings, ranged)

    def tally(self, view: View, metric: Metric) -> Tally:
        if metric is self.fp:
            wrong = false_positives(view.table)
            return Tally(wrong, np.ones(len(wrong), bool))
        labels = kept_labels(view.table)
        found = labels.column("found")
        return Tally(labels, ~found if metric is self.fn else found)

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        names = [metric.name for metric in metrics]
        counted = {self.fp} if {"precision", "f1_score", "fp"} & set(names) else set()
        if {"precision", "f1_score", "recall", "tp", "fn"} & set(names):
            counted.add(self.tp)
        rows = []
        for where, counts in zip(
            slices, reduce_tallies(view.tally, list(counted), slices), strict=True
        ):
            tp, fp = counts.get("tp") or 0, counts.get("fp") or 0
            labels = 0 if set(names) <= {"fp", "precision"} else _n_labels(view.table, where)
            row: Values = {"tp": tp, "fp": fp, "fn": labels - tp}
            for name in ("precision", "recall", "f1_score"):
                top, bottom = _ratio(name, labels, tp, fp)
                row[name] = top / bottom if bottom else None
            rows.append(
                {n: _curve_figure(view.table, n, where) if n in _CURVES else row[n] for n in names}
            )
        return rows

    def ratio_by_case(self, view: View, metric: Metric, where: Slice) -> tuple[Array, Array] | None:
        if metric.name not in ("precision", "f1_score"):
            return super().ratio_by_case(view, metric, where)
        tp, labels = sums_by_case(view.tally(self.tp), None, where)
        return _ratio(metric.name, labels, tp, sums_by_case(view.tally(self.fp), None, where)[0])

    def stands_on(self, metric: Metric) -> Sequence[Metric]:
        return [self.fp, self.recall] if metric.name in ("precision", "f1_score") else [metric]

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence] | None:
        if metric.name not in _CURVES:
            return None
        names = [where.class_name] if where.class_name else new.table.classes.names
        parts = [where.cut(CLASS, name) for name in names]
        curves = [(_ranked(old.table, part), _ranked(new.table, part)) for part in parts]
        return [ranked_evidence(old.table, new.table, curves)]

    def listings_for(self, metric: Metric) -> Sequence[str]:
        is_pure = metric in (self.recall, self.tp, self.fn, self.fp)
        return super().listings_for(metric) if is_pure else list(self.listings)

    def for_one_class(self, metric: Metric) -> Metric:
        return self.metrics[_MEANS.get(metric.name, metric.name)]

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        if metric.name == "precision" and view.value(metric, where) is None:
            return "it is undefined, as no detection reaches metrics_2d.conf_threshold"
        return None

    def layout(self, table: MatchTable) -> Sequence[Block]:
        metrics = self.metrics.values()
        classes = [(("per_class", name), of_class(name)) for name in table.classes.names]
        return [
            Block([m for m in metrics if not m.needs_class], [(("overall",), Slice())]),
            Block([m for m in metrics if m.name not in _MEANS], classes),
        ]

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section]:
        section, config = report[self.report_key], report.get("evaluation_config") or {}
        stated, matching = config.get("metrics_2d") or {}, config.get("matching") or {}
        method = Metrics2DSettings(ap_method=stated.get("ap_method", "")).plain_ap_method
        columns = {key: key for key in ("precision", "recall", "f1_score")}
        columns["ap"] = f"AP {method}".strip()
        if method != "allpoint":
            columns["ap_allpoint"] = "AP allpoint"
        columns |= {key: key for key in ("tp", "fp", "fn")}
        overall = section.get("overall", {})
        used = [(n, r) for n, r in section.get("per_class", {}).items() if any(map(r.get, columns))]
        if brief and not (config.get("output") or {}).get("print_details", True):
            used = []
        rows = [
            [name, *(number(row.get(key, row.get(f"m{key}"))) for key in columns)]
            for name, row in [*used, ("overall (mAP)", overall)]
        ]
        title, score = "2D Metrics", stated.get("conf_threshold")
        if iou := matching.get("iou_threshold"):
            counted = (
                f"score >= {score:g}"
                if isinstance(score, int | float)
                else "each class's threshold"
            )
            title += f" (IoU >= {iou:g}; counts at {counted})"
        notes = threshold_notes(overall, (report.get("dataset") or {}).get("detections", 0))
        return [Section(title, notes, [["class", *columns.values()], *rows])]


def threshold_notes(overall: Mapping[str, Any], detections: int) -> list[str]:
    return [NO_SCORE_REACHES] if detections and overall.get("tp") == overall.get("fp") == 0 else []


def _n_labels(table: MatchTable, where: Slice) -> int:
    return table.derived(("labels", where), lambda: where.count(kept_labels(table)))


def _ratio(name: str, labels: Any, tp: Any, fp: Any) -> tuple[Any, Any]:
    if name == "f1_score":
        return 2 * tp, labels + tp + fp
    return tp, tp + fp if name == "precision" else labels


def _curve_figure(table: MatchTable, name: str, where: Slice) -> float | None:
    if name in _MEANS:
        each = (
            _curve_figure(table, _MEANS[name], where.cut(CLASS, n)) for n in table.classes.names
        )
        defined = [ap for ap in each if ap is not None]
        return sum(defined) / len(defined) if defined else None

    def both() -> Values:
        labels = _n_labels(table, where)
        rows = ranked_detections(table, where) if labels else np.zeros(0, np.intp)
        envelope = precision_envelope(table["detections.matched"].take(rows))
        methods = {"ap": table.settings.metrics_2d.plain_ap_method, "ap_allpoint": "allpoint"}
        return {key: average_precision(envelope, labels, method) for key, method in methods.items()}

    return table.derived(("ap", where), both)[name]


def _ranked(table: MatchTable, where: Slice) -> Ranked:
    def make() -> Ranked:
        labels, rows = kept_labels(table), ranked_detections(table, where)
        return Ranked(
            labels.column("frame").take(where.select(labels)),
            table["detections.frame"].take(rows),
            table["detections.matched"].take(rows).astype(np.int8),
        )

    # A whole class is asked for again and again, and the classes together hold each box once.
    return table.derived(("ranked", where), make) if len(where.filters) == 1 else make()


MEASURE = Detection2D()
