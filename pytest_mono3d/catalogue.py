"""Every metric, declared once: its name, its unit, its better direction and how it is reduced."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["2d", "row", "dataset", "lost", "protocol"]
Better = Literal["lower", "higher", "zero", "neither"]
Statistic = Literal["mean", "median", "std", "p90", "rate", "count", "curve"]


@dataclass(frozen=True)
class Metric:
    name: str
    family: Family
    statistic: Statistic
    better: Better
    unit: str = ""
    #: For a figure of a 3D row: the per-sample quantity that it reduces.
    quantity: str = ""
    classes: Literal["optional", "required", "none"] = "optional"
    #: For a public benchmark's figure: the protocol's name.
    protocol: str = ""

    @property
    def has_interval(self) -> bool:
        return self.family in ("2d", "row") and self.statistic in ("mean", "rate")

    @property
    def is_share(self) -> bool:
        in_0_to_1 = self.statistic in ("rate", "curve") or self.quantity.startswith("iou_")
        return in_0_to_1 and not self.unit

    @property
    def takes_ranges(self) -> bool:
        return self.family in ("row", "lost")

    @property
    def on_common_matches(self) -> bool:
        """Whether two models are compared on the labels that gave both a sample."""
        return bool(self.quantity)

    def show(self, value: float | None, sign: str = "") -> str:
        """`value` with its unit. `sign` is "+" for a difference."""
        if value is None:
            return "-"
        digits = 0 if self.statistic == "count" and value == int(value) else 4
        return f"{value:{sign},.{digits}f} {self.unit}".rstrip()

    def badness(self, value: float) -> float:
        """`value` on a scale where more is worse."""
        return abs(value) if self.better == "zero" else -value if self.better == "higher" else value


def _by_name(*metrics: Metric) -> dict[str, Metric]:
    return {metric.name: metric for metric in metrics}


def _spread(name: str, quantity: str, unit: str) -> list[Metric]:
    statistics: tuple[Statistic, ...] = ("mean", "median", "std", "p90")
    return [Metric(name.format(s), "row", s, "lower", unit, quantity) for s in statistics]


METRICS_2D = _by_name(
    Metric("precision", "2d", "rate", "higher"),
    Metric("recall", "2d", "rate", "higher"),
    Metric("f1_score", "2d", "rate", "higher"),
    Metric("ap", "2d", "curve", "higher", classes="required"),
    Metric("ap_allpoint", "2d", "curve", "higher", classes="required"),
    Metric("map", "2d", "curve", "higher", classes="none"),
    Metric("map_allpoint", "2d", "curve", "higher", classes="none"),
    Metric("tp", "2d", "count", "higher"),
    Metric("fp", "2d", "count", "lower"),
    Metric("fn", "2d", "count", "lower"),
)

ROW_METRICS = _by_name(
    Metric("n_samples", "row", "count", "higher"),
    Metric("n_labels", "row", "count", "neither"),
    Metric("recall", "row", "rate", "higher"),
    *_spread("lateral_{}", "lateral", "m"),
    *_spread("longitudinal_{}", "longitudinal", "m"),
    *_spread("longitudinal_relative_{}", "longitudinal_relative", ""),
    *_spread("heading_{}_strict", "heading_strict", "rad"),
    *_spread("heading_{}_relaxed", "heading_relaxed", "rad"),
    Metric("lateral_bias", "row", "mean", "zero", "m", "lateral_offset"),
    Metric("longitudinal_bias", "row", "mean", "zero", "m", "longitudinal_offset"),
    Metric("heading_flip_rate", "row", "rate", "lower", "", "heading_flip"),
    Metric("vertical_mean", "row", "mean", "lower", "m", "vertical"),
    Metric("length_mean", "row", "mean", "lower", "m", "length"),
    Metric("height_mean", "row", "mean", "lower", "m", "height"),
    Metric("width_mean", "row", "mean", "lower", "m", "width"),
    Metric("n_face_fallback", "row", "count", "lower", "", "face_fallback"),
)

BOX_IOU_METRICS = _by_name(
    Metric("iou_bev_mean", "row", "mean", "higher", "", "iou_bev"),
    Metric("iou_3d_mean", "row", "mean", "higher", "", "iou_3d"),
)

#: The unit of each per-sample quantity.
UNITS = {m.quantity: m.unit for m in (ROW_METRICS | BOX_IOU_METRICS).values() if m.quantity}

LOST_FRACTION = Metric("lost_fraction", "lost", "rate", "lower")

#: What is odd about the input without being wrong, and how a summary words it.
FINDINGS = {
    "missing_frames": "labelled frames with no result file",
    "skipped_cases": "cases left out for having no results",
    "unlabelled_frames": "result files with no label file",
    "unlabelled_cases": "result cases with no labels",
    "labels_without_area": "labels with no area (dropped)",
    "labels_outside_roi": "labels outside the ROI (dropped)",
    "labels_too_small": "labels under the size limit (dropped)",
    "labels_clipped": "labels clipped by the ROI",
    "detections_without_area": "detections with no area (false positives)",
    "detections_outside_roi": "detections outside the ROI (dropped)",
    "detections_ignored": "detections of labels under the size limit (ignored)",
    "detections_without_3d": "detections of a 3D class with no 3D fields",
    "face_fallbacks": "samples whose named face is not valid in the label",
    "relative_errors_left_out": "samples too near for a relative error",
}

FINDINGS_3D = ("detections_without_3d", "face_fallbacks", "relative_errors_left_out")
DATASET_SIZES = ("cases", "frames", "labels", "detections")

DATASET_METRICS = _by_name(
    *(Metric(name, "dataset", "count", "neither", classes="none") for name in DATASET_SIZES),
    *(Metric(name, "dataset", "count", "lower", classes="none") for name in FINDINGS),
)
