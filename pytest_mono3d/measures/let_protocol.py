"""Waymo's LET-3D-AP, APL and APH: 3D AP that tolerates some error along the line of sight."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Annotated, Any

import msgspec
import numpy as np

from ..analysis.axes import CLASS, DISTANCE
from ..analysis.measure import BY_CLASS, Block, Evidence, Measure, Metric, Report, Values, View
from ..analysis.ranked_evidence import Ranked, ranked_evidence
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..config.classes import classes_of
from ..config.settings import Group, Settings
from ..data.boxes import Array
from ..data.table import MatchTable
from ..document import Section, number
from ..matching.outcomes import Matched
from ..wording import counted, printable, suggestion, type_problem
from .let_matching import CUTOFFS, gains, let_columns
from .stored_pairs import LEAST_CREDIT, every_row, rows_in_frames

#: In the order of the rows of `gains`.
_FIGURES = ("ap", "apl", "aph")
_RANGES = {"overall": None, "0-30": (0.0, 30.0), "30-50": (30.0, 50.0), "50-inf": (50.0, inf)}
_RECALL_STEP, _RECALL_ROUNDING = 0.05, 1e-6
_VEHICLE_IOU, _SMALL_IOU = 0.5, 0.3
_SMALL_CLASSES = (
    "pedestrian", "person", "person_sitting", "cyclist", "bicyclist", "motorcyclist", "rider",
    "bicycle", "motorcycle", "sign", "traffic_cone",
)  # fmt: skip


class _Options(Group, frozen=True):
    iou_thresholds: dict[str, Annotated[float, msgspec.Meta(gt=0, le=1)]] = msgspec.field(
        default_factory=dict
    )


class LetProtocol(Measure):
    name = "let"
    is_protocol = True

    def __init__(self) -> None:
        super().__init__()
        shared: dict[str, Any] = {
            "axes": BY_CLASS | {"distance"},
            "is_3d": True,
            "is_share": True,
            "cause": "LET",
        }
        listings = ("longitudinal", "longitudinal", "heading")
        self._rows = {
            self.declare(
                f"let_{name}",
                f"LET-3D-{name.upper()}",
                "other",
                "higher",
                listing=listing,
                **shared,
            ): row
            for row, (name, listing) in enumerate(zip(_FIGURES, listings, strict=True))
        }
        self.headlines = [self.metrics["let_apl"]]

    def settings_problem(self, settings: Settings) -> str | None:
        try:
            stated = self._stated_thresholds(settings)
        except msgspec.ValidationError as error:
            problem, key = type_problem(error)
            return f"has a wrong option, protocol_options.let{'.' if key else ''}{key}: {problem}"
        names = classes_of(settings).names_3d
        for name in stated:
            if name.lower() not in {"default", *map(str.lower, names)}:
                return f"has an IoU threshold for {name!r}, which is no 3D class; {suggestion(name, names)}"
        return None if names else "needs a class in classes.3d_classes"

    def columns(self, batch: Matched) -> dict[str, Array]:
        return let_columns(
            batch, [self._threshold(batch.settings, name) for name in batch.classes.names]
        )

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        found: list[Values] = []
        for where in slices:
            areas = [_areas(view.table, *rows) for rows in _by_class(view.table, where).values()]
            means = np.mean(areas, axis=0).tolist() if areas else [None] * len(_FIGURES)
            found.append({metric.name: means[self._rows[metric]] for metric in metrics})
        return found

    def evidence(self, old: View, new: View, metric: Metric, where: Slice) -> list[Evidence]:
        before, now = (
            {
                own: _ranked(view.table, self._rows[metric], *rows)
                for own, rows in _by_class(view.table, where).items()
            }
            for view in (old, new)
        )
        return [
            ranked_evidence(
                old.table, new.table, [(before[own], now[own]) for own in now if own in before]
            )
        ]

    def labels(self, table: MatchTable, metric: Metric) -> Subjects:
        return every_row(table, "let_labels")

    def layout(self, table: MatchTable) -> Sequence[Block]:
        rows = [
            ((name, key), Slice().cut(CLASS, name).cut(DISTANCE, span))
            for name in table.classes.names_3d
            for key, span in _RANGES.items()
        ]
        return [Block(list(self._rows), rows)]

    def section(self, view: View) -> Report:
        table, section = view.table, dict[str, Report]()
        for (name, key), where in self.layout(table)[0].rows:
            labels, detections, added = _rows_of(table, where)
            row: Report = dict(zip(_FIGURES, _areas(table, labels, detections, added), strict=True))
            section.setdefault(name, {})[key] = row | {
                "labels": len(labels),
                "detections": len(detections),
            }
        odd = table["let_detections.class_index"][~table["let_detections.score_is_share"]]
        for name, rows in section.items():
            rows["overall"]["iou_threshold"] = self._threshold(table.settings, name)
            rows["overall"]["scores_outside_0_to_1"] = int(
                np.sum(odd == table.classes.names.index(name))
            )
        return section

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section]:
        section = report[self.report_key]
        rows = [
            [printable(name), key, f"{ranges['overall']['iou_threshold']:g}"]
            + [number(row[count]) for count in ("labels", "detections")]
            + [number(row[figure] if row["labels"] else None) for figure in _FIGURES]
            for name, ranges in section.items()
            for key, row in ranges.items()
            if row["labels"] or row["detections"] or key == "overall"
        ]
        odd = sum(ranges["overall"]["scores_outside_0_to_1"] for ranges in section.values())
        note = (
            f"Note: {counted(odd, 'detection')} with a score outside 0 to 1. LET never counts a "
            "negative score, and does not rank scores over 1."
        )
        header = ["class", "range in m", "IoU", "labels", "detections", *map(str.upper, _FIGURES)]
        return [Section("LET-3D", [note] if odd else [], [header, *rows], word_columns=2)]

    def _stated_thresholds(self, settings: Settings) -> dict[str, float]:
        return msgspec.convert(
            settings.protocol_options.get(self.name, {}), _Options
        ).iou_thresholds

    def _threshold(self, settings: Settings, class_name: str) -> float:
        stated = {name.lower(): value for name, value in self._stated_thresholds(settings).items()}
        usual = _SMALL_IOU if class_name.lower() in _SMALL_CLASSES else _VEHICLE_IOU
        return stated.get(class_name.lower(), stated.get("default", usual))


def _rows_of(table: MatchTable, where: Slice) -> tuple[Array, Array, Array]:
    """The slice's labels and counted detections, and those detections' gains."""
    span = where.get(DISTANCE)

    def matched() -> tuple[Array, Array, Array]:
        has_label, has_detection = (
            DISTANCE.mask(span or (0.0, inf), every_row(table, group))
            for group in ("let_labels", "let_detections")
        )
        has_detection &= table["let_detections.cutoff"] >= 0
        return has_label, has_detection, gains(table, has_label, has_detection)

    def chosen(group: str, takes_part: Array) -> Array:
        rows = rows_in_frames(table, group, where)
        if where.class_name is not None:
            rows = rows[
                table[f"{group}.class_index"][rows] == table.classes.names.index(where.class_name)
            ]
        kept: Array = rows[takes_part[rows]]
        return kept

    has_label, has_detection, added = table.derived(("let", "gains", span), matched)
    detections = chosen("let_detections", has_detection)
    return chosen("let_labels", has_label), detections, added[:, detections]


def _by_class(table: MatchTable, where: Slice) -> dict[str, tuple[Array, Array, Array]]:
    """`_rows_of` each of the slice's classes that has labels."""
    names = (name for name in table.classes.names_3d if where.class_name in (None, name))
    rows = {name: _rows_of(table, where.cut(CLASS, name)) for name in names}
    return {name: found for name, found in rows.items() if len(found[0])}


def _areas(table: MatchTable, labels: Array, detections: Array, added: Array) -> list[float]:
    """AP, APL and APH."""
    cutoff = table["let_detections.cutoff"][detections]
    sums = [np.bincount(cutoff, weights, len(CUTOFFS)) for weights in (None, *added)]
    kept, *earned = np.cumsum(np.array(sums, float)[:, ::-1], axis=1)
    matches = np.rint(earned[0])
    points = np.unique(matches[matches > 0])
    if not len(points):
        return [0.0] * len(_FIGURES)
    at_least = matches >= points[:, None]
    precision = (np.array(earned)[:, None] / np.maximum(kept, 1) * at_least).max(axis=2)
    gap = np.diff(points, prepend=0) / len(labels)
    # Only the start of a wide gap in recall earns the higher precision before it.
    sloped = gap - _RECALL_STEP * np.maximum(
        np.ceil((gap - _RECALL_ROUNDING) / _RECALL_STEP) - 1, 0
    )
    areas: list[float] = (precision @ gap - np.diff(precision, axis=1) @ sloped[1:] / 2).tolist()
    return areas


def _ranked(
    table: MatchTable, figure: int, labels: Array, detections: Array, added: Array
) -> Ranked:
    """By cut-off, because the figures cannot tell the scores within one apart."""
    order = np.argsort(-table["let_detections.cutoff"][detections], kind="stable")
    credit = np.where(added[0] > 0, added[figure].clip(min=LEAST_CREDIT), 0)
    return Ranked(
        table["let_labels.frame"][labels],
        table["let_detections.frame"][detections[order]],
        credit[order],
    )


MEASURE = LetProtocol()
