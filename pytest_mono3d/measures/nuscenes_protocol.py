"""nuScenes' detection benchmark, all round the car: mAP, the five errors of a match, and NDS."""

from collections.abc import Mapping, Sequence
from typing import Any
lazy from statistics import fmean

from ..analysis.axes import CLASS
from ..analysis.measure import BY_CASE, Block, Evidence, Measure, Metric, Report, Values, View
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..config.settings import Settings
from ..data.boxes import Array
from ..data.table import MatchTable
from ..document import Section, number
from ..matching.outcomes import Matched
from ..readers.nuscenes_terms import CLASSES, MAX_BOXES_IN_A_SAMPLE
from .nuscenes_curves import MIN_PRECISION, MIN_RECALL, class_figures, has_error, subjects_of
from .nuscenes_evidence import Losses
from .nuscenes_matching import (
    CLASS_RANGE_M,
    ERROR_THRESHOLD_M,
    ERRORS,
    THRESHOLDS_M,
    matched_columns,
)

#: For each of ERRORS: its short name, its title and its unit.
_ERROR_WORDS = (
    ("ATE", "translation error", "m"),
    ("ASE", "scale error", ""),
    ("AOE", "orientation error", "rad"),
    ("AVE", "velocity error", "m/s"),
    ("AAE", "attribute error", ""),
)
#: As much as the five errors together.
_AP_WEIGHT = 5


class NuScenesProtocol(Measure):
    name = "nuscenes"
    is_protocol = True

    def __init__(self) -> None:
        super().__init__()

        def share(name: str, title: str, **more: Any) -> Metric:
            return self.declare(f"nuscenes_{name}", title, "other", "higher", is_share=True, **more)

        self._nds = share("nds", "nuScenes detection score", axes=BY_CASE)
        self._map = share("map", "nuScenes mAP", axes=BY_CASE)
        self._class_score = share("class_score", "nuScenes score of a class", needs_class=True)
        self._ap = share("ap", "nuScenes AP")
        #: Each metric's name in ERRORS.
        self._errors = {
            self.declare(
                f"nuscenes_{short.lower()}", f"nuScenes {title}", "other", "lower", unit
            ): name
            for name, (short, title, unit) in zip(ERRORS, _ERROR_WORDS, strict=True)
        }
        self.headlines = [self._nds, self._map]
        self.watched = list(self._errors)

    def settings_problem(self, settings: Settings) -> str | None:
        if settings.protocol_options.get(self.name):
            return "takes no options, because its rules are the benchmark's"
        return None

    def classes(self, metric: Metric, settings: Settings) -> tuple[str, ...]:
        error = self._errors.get(metric)
        return tuple(name for name in CLASSES if error is None or has_error(name, error))

    def columns(self, batch: Matched) -> dict[str, Array]:
        return matched_columns(batch.labels, batch.detections)

    def labels(self, table: MatchTable, metric: Metric) -> Subjects:
        return subjects_of(table, "nuscenes_labels")

    def for_one_class(self, metric: Metric) -> Metric:
        return {self._nds: self._class_score, self._map: self._ap}.get(metric, metric)

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        found = [self._values(view.table, where) for where in slices]
        return [{metric.name: values.get(metric) for metric in metrics} for values in found]

    def _values(self, table: MatchTable, where: Slice) -> dict[Metric, float | None]:
        if not where.n_frames(table):
            return {}
        ap, errors = _means(table, where)
        score = _detection_score(ap, errors)
        return {self._nds: score, self._class_score: score, self._map: ap, self._ap: ap} | {
            metric: errors.get(name) for metric, name in self._errors.items()
        }

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence]:
        losses = Losses(old.table, new.table, where, _class_names(where))
        _, errors = _means(old.table, where)

        def grown(name: str) -> Evidence:
            # An attribute is right or wrong; the other errors are measured.
            usual_mistake = 1.0 if name == "attr_err" else errors.get(name, 0.0)
            return losses.label_evidence(losses.of_error(name), 1, usual_mistake)

        if metric in self._errors:
            # Losing the objects with the largest errors must not hide that the others grew too.
            lost = losses.label_evidence(losses.of_misses((ERROR_THRESHOLD_M,)))
            return [grown(self._errors[metric]), lost]
        lacking, lost = losses.of_ap(), losses.label_evidence(losses.of_misses(THRESHOLDS_M))
        if metric in (self._map, self._ap):
            return [losses.frame_evidence(lacking), lost]
        # An error of 1 or more scores 0, so the candidate can lose nothing there.
        scoring = [name for name, error in errors.items() if error < 1]
        for name in scoring:
            lacking += losses.by_frame(losses.of_error(name)) / len(errors)
        # Each part also stands alone, or the spread of the AP would hide a collapse of one error.
        return [losses.frame_evidence(lacking / 2), lost, *map(grown, scoring)]

    def layout(self, table: MatchTable) -> Sequence[Block]:
        by_class = [(("per_class", name), Slice().cut(CLASS, name)) for name in CLASSES]
        return [
            Block([self._nds, self._map, *self._errors], [(("overall",), Slice())]),
            Block([self._ap, *self._errors], by_class),
        ]

    def section(self, view: View) -> Report:
        """Under the keys of the devkit's metrics_summary.json."""
        figures = {name: class_figures(view.table, Slice(), name) for name in CLASSES}
        ap, errors = _means(view.table, Slice())
        return {
            "label_aps": {
                name: dict(zip(map(str, THRESHOLDS_M), own.aps, strict=True))
                for name, own in figures.items()
            },
            "mean_dist_aps": {name: own.ap for name, own in figures.items()},
            "mean_ap": ap,
            "label_tp_errors": {name: dict(own.errors) for name, own in figures.items()},
            "tp_errors": errors,
            "tp_scores": _error_scores(errors),
            "nd_score": _detection_score(ap, errors),
            "cfg": {
                "class_range": dict(CLASS_RANGE_M),
                "dist_fcn": "center_distance",
                "dist_ths": list(THRESHOLDS_M),
                "dist_th_tp": ERROR_THRESHOLD_M,
                "min_recall": MIN_RECALL,
                "min_precision": MIN_PRECISION,
                "max_boxes_per_sample": MAX_BOXES_IN_A_SAMPLE,
                "mean_ap_weight": _AP_WEIGHT,
            },
        }

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section]:
        section = report[self.report_key]

        def row(name: str, ap: float, errors: Mapping[str, float | None]) -> list[str]:
            return [name, number(ap), *(number(errors[error]) for error in ERRORS)]

        table = [
            ["class", "AP", *(short for short, _, _ in _ERROR_WORDS)],
            *(row(n, section["mean_dist_aps"][n], section["label_tp_errors"][n]) for n in CLASSES),
            row("mean", section["mean_ap"], section["tp_errors"]),
        ]
        lines = [f"NDS: {number(section['nd_score'])}", f"mAP: {number(section['mean_ap'])}"]
        return [Section("nuScenes detection, all round the car", lines, table)]


def _class_names(where: Slice) -> list[str]:
    return [where.class_name] if where.class_name else list(CLASSES)


def _means(table: MatchTable, where: Slice) -> tuple[float, dict[str, float]]:
    """The AP and the errors over the slice's classes, without an error that none of them has."""
    figures = [class_figures(table, where, name) for name in _class_names(where)]
    known = {name: [e for own in figures if (e := own.errors[name]) is not None] for name in ERRORS}
    return fmean(own.ap for own in figures), {name: fmean(e) for name, e in known.items() if e}


def _error_scores(errors: Mapping[str, float]) -> dict[str, float]:
    return {name: max(1 - error, 0.0) for name, error in errors.items()}


def _detection_score(ap: float, errors: Mapping[str, float]) -> float:
    return (ap + fmean(_error_scores(errors).values())) / 2


MEASURE = NuScenesProtocol()
