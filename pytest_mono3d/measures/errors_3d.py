"""How far the matches are off in 3D: position, heading, size and box overlap."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..analysis.axes import DISTANCE, LATERAL, of_class
from ..analysis.measure import BY_LABEL, Block, Measure, Metric, View
from ..analysis.reduction import Statistic
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects, Tally, kept_labels_3d
from ..config.settings import Settings
from ..data.boxes import Array
from ..data.table import ERROR_DECIMALS, MatchTable
from ..document import Section
from ..matching.samples import MIN_RELATIVE_DEPTH_M
from ..wording import counted
from .errors_3d_text import console_lines, range_tables

_RIGHT_ANGLE = round(np.pi / 2, ERROR_DECIMALS)
_GROSS_M, _GROSS_SHARE = 1.0, 0.2
_SPREAD: dict[Statistic, str] = {
    "mean": "{}",
    "median": "median {}",
    "std": "spread of {}",
    "p90": "90th percentile of {}",
    "p99": "99th percentile of {}",
}
#: Each quantity's column of `samples`, title, unit and cause.
_ERRORS = {
    "lateral": ("x_m", "lateral error", "m", "lateral position"),
    "longitudinal": ("z_m", "depth error", "m", "depth"),
    "longitudinal_relative": ("z_m", "relative depth error", "", "depth"),
    "heading_strict": ("heading_rad", "heading error", "rad", "heading"),
    "heading_relaxed": ("heading_rad", "heading error without flips", "rad", "heading"),
    "vertical": ("y_m", "vertical error", "m", "vertical position"),
    "length": ("length_m", "length error", "m", "sizes"),
    "height": ("height_m", "height error", "m", "sizes"),
    "width": ("width_m", "width error", "m", "sizes"),
}
_AS_STORED = {
    "lateral_bias": "x_m",
    "longitudinal_bias": "z_m",
    "n_face_fallback": "fallback",
    "iou_bev_mean": "iou_bev",
    "iou_3d_mean": "iou_3d",
}


def samples(table: MatchTable) -> Subjects:
    """The labels that gave a sample, in the order of the `samples` group."""
    return table.derived("samples", lambda: Subjects(table, "labels", table["samples.label"]))


def is_flipped(heading_rad: Array) -> Array:
    return heading_rad > _RIGHT_ANGLE


def error_values(quantity: str, stored: Array, depths_m: Callable[[], Array]) -> Array:
    """One of the errors, from its column of `samples` and the labels' z; NaN where there is none."""
    values: Array = np.abs(stored)
    if quantity == "longitudinal_relative":
        depth_m = np.abs(depths_m())
        values /= np.where(depth_m < MIN_RELATIVE_DEPTH_M, np.nan, depth_m)
    elif quantity.startswith("heading"):
        np.minimum(values, np.pi, out=values)  # Rounding takes pi just past itself.
        if quantity == "heading_relaxed":
            np.minimum(values, np.pi - values, out=values)
    return values


def sample_errors(table: MatchTable, rows: Array, depth_m: Array) -> dict[str, Array]:
    """Every error of these rows of `samples`, by quantity."""
    stored = {column: table.take(f"samples.{column}", rows) for column, *_ in _ERRORS.values()}
    return {
        name: error_values(name, stored[column], lambda: depth_m)
        for name, (column, *_) in _ERRORS.items()
    }


class Errors3D(Measure):
    name = "3d"

    def __init__(self) -> None:
        super().__init__()
        of_labels: dict[str, Any] = {"axes": BY_LABEL, "is_3d": True, "cause": "misses"}
        self.n_samples = self.declare(
            "n_samples",
            "3D samples",
            "count",
            "higher",
            listing="lost",
            culprits="objects with no 3D sample",
            **of_labels,
        )
        self.n_labels = self.declare("n_labels", "labels in 3D", "count", "neither", **of_labels)
        #: A report's rows count only labels with 3D values, which a gate does by giving a range.
        self.recall = Metric(self, "recall", "recall", "rate", "higher", is_share=True, **of_labels)

        def of_samples(name: str, *fields: Any, **more: Any) -> Metric:
            return self.declare(
                name, *fields, axes=BY_LABEL, is_3d=True, paired=True, noun="sample", **more
            )

        for quantity, (_, title, unit, cause) in _ERRORS.items():
            stem, _, tolerance = (
                quantity.partition("_") if cause == "heading" else (quantity, "", "")
            )
            listing = quantity.removesuffix("_strict")
            wanted = ("mean", "p99") if cause in ("vertical position", "sizes") else _SPREAD
            for statistic in (s for s in _SPREAD if s in wanted):
                name = "_".join(filter(None, [stem, statistic, tolerance]))
                words = _SPREAD[statistic].format(title)
                metric = of_samples(
                    name, words, statistic, "lower", unit, quantity, listing=listing, cause=cause
                )
                self.listings.setdefault(listing, metric)
        for name, title in (("lateral", "lateral bias"), ("longitudinal", "depth bias")):
            of_samples(
                f"{name}_bias", title, "mean", "zero", "m", listing=name, cause=_ERRORS[name][3]
            )
        flips: dict[str, Any] = {"is_share": True, "listing": "heading", "cause": "heading"}
        of_samples(
            "heading_flip_rate", "flipped headings", "rate", "lower", tips_by_track=True, **flips
        )
        gross: dict[str, Any] = {
            "is_share": True,
            "listing": "longitudinal_relative",
            "cause": "depth",
        }
        of_samples("gross_error_rate", "gross depth errors", "rate", "lower", **gross)
        of_samples(
            "n_face_fallback",
            "face fallbacks",
            "count",
            "lower",
            listing="longitudinal",
            cause="faces",
        )
        for name, title in (("iou_bev", "IoU from above"), ("iou_3d", "3D IoU")):
            self.listings[name] = of_samples(
                f"{name}_mean",
                title,
                "mean",
                "higher",
                is_share=True,
                listing=name,
                cause="3D overlap",
            )
        losses: dict[str, Any] = {"needs_baseline": True, "is_share": True, "listing": "lost"}
        self.lost_fraction = self.declare(
            "lost_fraction",
            "lost samples",
            "rate",
            "lower",
            noun="baseline sample",
            **losses,
            **of_labels,
        )
        self.listings["lost"] = self.n_samples
        self.headlines = [
            self.metrics[n] for n in ("longitudinal_mean", "lateral_mean", "heading_mean_strict")
        ]
        watched = ("vertical_mean", "length_mean", "height_mean", "width_mean", "n_samples")
        self.watched = [self.metrics[name] for name in watched]

    def charted(self, settings: Settings) -> list[Metric]:
        """The errors in depth, sideways and in heading, as the config tolerates flips."""
        if settings.metrics_3d.heading_tolerance != "relaxed":
            return self.headlines
        return [*self.headlines[:2], self.metrics["heading_mean_relaxed"]]

    def is_on(self, settings: Settings) -> bool:
        return settings.metrics_3d.enabled

    def unmet_need(self, metric: Metric, settings: Settings, ranged: bool) -> str | None:
        if (
            self.is_on(settings)
            and metric.cause == "3D overlap"
            and not settings.metrics_3d.box_iou
        ):
            return "metrics_3d.box_iou: true"
        return super().unmet_need(metric, settings, ranged)

    def tally(self, view: View, metric: Metric) -> Tally:
        table = view.table
        if metric is self.lost_fraction:
            had = samples(view.baseline.table)
            return Tally(had, (table["labels.kept"] & ~_gave_a_sample(table))[had.rows])
        if metric.noun == "label":
            labels = kept_labels_3d(table)
            if metric is self.n_samples:
                return Tally(labels, _gave_a_sample(table)[labels.rows])
            # A table made from detailed matches has no `found`, and knows no labels but those.
            found = labels.column("found")
            return Tally(labels, found if metric is self.recall else np.ones(len(found), bool))
        subjects = samples(table)
        if metric.name in _AS_STORED:
            return Tally(subjects, table[f"samples.{_AS_STORED[metric.name]}"])
        if metric.name == "heading_flip_rate":
            return Tally(subjects, is_flipped(table["samples.heading_rad"]))
        if metric.name == "gross_error_rate":
            limit_m = np.maximum(_GROSS_SHARE * np.abs(subjects.column("z")), _GROSS_M)
            return Tally(subjects, np.abs(table["samples.z_m"]) > limit_m)
        stored = table[f"samples.{_ERRORS[metric.quantity][0]}"]
        return Tally(subjects, error_values(metric.quantity, stored, partial(subjects.column, "z")))

    def caveat(self, view: View, metric: Metric, where: Slice) -> str | None:
        if metric.paired and not where.count(samples(view.table)):
            labels = counted(view.n_labels(metric, where), "label")
            return (
                f"it is undefined, as no detection with 3D values gives it for the slice's {labels}"
            )
        return None

    def layout(self, table: MatchTable) -> Sequence[Block]:
        settings, rows = table.settings, list[tuple[tuple[str, ...], Slice]]()
        for name in table.classes.names_3d:
            rows.append(((name, "overall"), of_class(name)))
            for key, axis in (("by_distance", DISTANCE), ("by_lateral_distance", LATERAL)):
                spans = axis.with_outside(settings)
                rows += [((name, key, axis.name(s)), of_class(name).cut(axis, s)) for s in spans]
        usable = [m for m in self.metrics.values() if not self.unmet_need(m, settings, False)]
        own = [m for m in usable if m.paired]
        empty = [
            (n, key)
            for n in table.classes.names_3d
            for key in ("by_distance", "by_lateral_distance")
        ]
        return [
            Block([self.n_samples, self.n_labels, self.recall, *own], rows, counts_samples=True),
            Block([], [(keys, Slice()) for keys in empty]),
        ]

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section]:
        return [Section("3D Metrics:", console_lines(report))] if brief else range_tables(report)


def _gave_a_sample(table: MatchTable) -> Array:
    flags = np.zeros(table.length("labels"), bool)
    flags[table["samples.label"]] = True
    return flags


MEASURE = Errors3D()
