"""Two models' results against each other, object by object: a trained model and its deployed twin."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..analysis.axes import DISTANCE, of_class
from ..analysis.measure import BY_PLACE, Block, Measure, Metric, Values, View
from ..analysis.reduction import Statistic, reduce_tallies, sums_by_case
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, Tally, true_rows
from ..analysis.two_models import TwoModelTable
from ..data.boxes import HEIGHT, LENGTH, WIDTH, YAW, Array, X, Y, Z
from ..data.table import MatchTable
from ..matching.partners import Placed, differences_3d, partners
from .stored_pairs import every_row

#: Each difference's title and unit, and its column of a 3D box if it has one.
DIFFERENCES = {
    "score": ("score difference", "", None),
    "box": ("image box difference", "px", None),
    "longitudinal": ("depth difference", "m", Z),
    "lateral": ("lateral difference", "m", X),
    "vertical": ("vertical difference", "m", Y),
    "heading": ("heading difference", "rad", YAW),
    "length": ("length difference", "m", LENGTH),
    "height": ("height difference", "m", HEIGHT),
    "width": ("width difference", "m", WIDTH),
}
_SPREAD: dict[str, tuple[Statistic, str]] = {
    "p50": ("median", "median {}"),
    "p99": ("p99", "99th percentile of {}"),
    "max": ("max", "largest {}"),
}
#: Finer than any model computes, and coarse enough that equal differences are equal.
_DECIMALS = 7


class Parity(Measure):
    name = "parity"
    needs_labels = False

    def __init__(self) -> None:
        super().__init__()

        def declare(name: str, *fields: Any, **more: Any) -> Metric:
            shared: dict[str, Any] = {
                "axes": BY_PLACE,
                "needs_baseline": True,
                "needs_labels": False,
            }
            return self.declare(f"parity_{name}", *fields, **shared, **more)

        lone: dict[str, Any] = {
            "noun": "object",
            "listing": "parity_unmatched",
            "cause": "partners",
        }
        self.unmatched_rate = self.listings["parity_unmatched"] = declare(
            "unmatched_rate",
            "detections with no partner",
            "rate",
            "lower",
            is_share=True,
            culprits="detections that only one model has",
            **lone,
        )
        self.lost = declare(
            "lost", "detections that only the baseline has", "count", "lower", **lone
        )
        self.gained = declare(
            "gained", "detections that the baseline lacks", "count", "lower", **lone
        )
        self.pairs = declare("pairs", "pairs of detections", "count", "higher", **lone)
        #: For each metric of a difference, which one that is.
        self._difference: dict[Metric, str] = {}
        for name, (title, unit, column) in DIFFERENCES.items():
            listing = f"parity_{name}"
            own: dict[str, Any] = {"noun": "pair", "listing": listing, "cause": title}
            own["is_3d"] = column is not None
            for ending, (statistic, words) in _SPREAD.items():
                fields = words.format(title), statistic, "lower", unit, listing
                self._difference[declare(f"{name}_{ending}", *fields, **own)] = name
            self.listings[listing] = declare(f"{name}_bias", title, "mean", "zero", unit, **own)
            self._difference[self.listings[listing]] = name

    def tally(self, view: View, metric: Metric) -> Tally:
        table = _objects_of(view)
        if metric in self._difference:
            pairs = _pairs(table, metric.is_3d)
            values = table[f"{pairs.group}.{self._difference[metric]}_change"]
            values = values if metric.is_3d else values.take(pairs.rows)
            return Tally(pairs, values if metric.better == "zero" else np.abs(values))
        objects = every_row(table, "objects")
        had, has = table["objects.old_row"] >= 0, table["objects.new_row"] >= 0
        if metric is self.unmatched_rate:
            return Tally(objects, had != has, table["objects.at_threshold"].astype(np.float64))
        if metric is self.lost:
            return Tally(objects, ~has)
        return Tally(objects, ~had if metric is self.gained else had & has)

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        rate = self.unmatched_rate
        rows = reduce_tallies(view.tally, [m for m in metrics if m is not rate], slices)
        for row, where in zip(rows, slices if rate in metrics else (), strict=False):
            # A pair stands for two detections if both reach the threshold.
            lone, detections = (side.sum() for side in sums_by_case(view.tally(rate), rate, where))
            row[rate.name] = float(lone / detections) if detections else None
        return [{metric.name: row[metric.name] for metric in metrics} for row in rows]

    def ratio_by_case(self, view: View, metric: Metric, where: Slice) -> tuple[Array, Array] | None:
        is_spread = metric in self._difference and metric.better != "zero"
        return None if is_spread else super().ratio_by_case(view, metric, where)

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        if where.count(view.tally(metric).subjects):
            return None
        missing = (
            "no detection there has a partner and" if metric.noun == "pair" else "no detection"
        )
        return f"it is undefined, as {missing} reaches metrics_2d.conf_threshold"

    def layout(self, table: MatchTable) -> Sequence[Block]:
        return []

    def blocks(self, table: MatchTable) -> Sequence[Block]:
        """The figures of the report of `mono3d parity`."""
        settings, names = table.settings, table.classes.names
        metrics = [m for m in self.metrics.values() if not self.unmet_need(m, settings, False)]
        rows: list[tuple[tuple[str, ...], Slice]] = [(("overall",), Slice())]
        rows += [(("per_class", name), of_class(name)) for name in names]
        spans = DISTANCE.with_outside(settings) if settings.metrics_3d.enabled else []
        for name in table.classes.names_3d:
            rows += [
                (("by_distance", name, DISTANCE.name(span)), of_class(name).cut(DISTANCE, span))
                for span in spans
            ]
        return [Block(metrics, rows)]


def _objects_of(view: View) -> TwoModelTable:
    old, new = view.baseline.table, view.table
    return new.derived(("partners", old), lambda: TwoModelTable(old, new, _columns))


def _pairs(table: TwoModelTable, in_3d: bool) -> Subjects:
    if in_3d:
        return every_row(table, "pairs3d")

    def make() -> Subjects:
        is_pair = (table["objects.old_row"] >= 0) & (table["objects.new_row"] >= 0)
        return Subjects(table, "objects", true_rows(is_pair))

    return table.derived("pairs", make)


def _columns(old_table: MatchTable, new_table: MatchTable) -> dict[str, Array]:
    """`objects` has each pair and each detection with no partner, if a score reaches its threshold.

    `pairs3d` has the pairs with 3D values once more. An object lies where the baseline put it.
    """
    old, new = Placed.of(old_table), Placed.of(new_table)
    partner = np.full(len(old), -1)
    paired_old, paired_new = partners(old, new, new_table.settings.matching.iou_threshold)
    partner[paired_old] = paired_new
    votes = old.reaches_threshold.astype(np.int8)
    votes[paired_old] += new.reaches_threshold[paired_new]
    is_gained = new.reaches_threshold.copy()
    is_gained[paired_new] = False
    had, gained = np.flatnonzero(votes), np.flatnonzero(is_gained)

    frame = np.concatenate([old.frame[had], new.frame[gained]])
    order = np.argsort(frame, kind="stable")

    def joined(of_old: Array, of_gained: Array) -> Array:
        values: Array = np.concatenate([of_old, of_gained]).take(order, axis=0)
        return values

    before, now = joined(had, np.full(len(gained), -1)), joined(partner[had], gained)
    centre = joined(old.centres(had), new.centres(gained))
    places = {
        "frame": frame[order],
        "class_index": joined(old.class_index[had], new.class_index[gained]),
        "x": centre[:, X].copy(),
        "z": centre[:, Z].copy(),
        "old_row": np.append(old.row.astype(np.int32), np.int32(-1))[before],
        "new_row": np.append(new.row.astype(np.int32), np.int32(-1))[now],
    }
    pairs = np.flatnonzero((before >= 0) & (now >= 0))
    before, now = before[pairs], now[pairs]
    edges = new.box.take(now, axis=0) - old.box.take(before, axis=0)
    columns = {f"objects.{name}": column for name, column in places.items()}
    columns["objects.at_threshold"] = joined(votes[had], np.ones(len(gained), np.int8))
    for name, values in (
        ("score", new.score[now] - old.score[before]),
        ("box", edges[np.arange(len(pairs)), np.abs(edges).argmax(axis=1)]),
    ):
        columns[f"objects.{name}_change"] = np.zeros(len(order))
        columns[f"objects.{name}_change"][pairs] = values.round(_DECIMALS)

    in_3d = old.solid[before] >= 0
    moved = differences_3d(old, before[in_3d], new, now[in_3d]).round(_DECIMALS)
    columns |= {f"pairs3d.{name}": column[pairs[in_3d]] for name, column in places.items()}
    for name, (_, _, axis) in DIFFERENCES.items():
        if axis is not None:
            columns[f"pairs3d.{name}_change"] = moved[:, axis].copy()
    return columns


MEASURE = Parity()
