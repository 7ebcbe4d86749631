"""The dataset's size, and what is odd about the input without being wrong."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..analysis.axes import CASES
from ..analysis.measure import BY_CASE, Block, Measure, Metric, Report, Values, View
from ..analysis.slices import Slice
from ..config.settings import Settings
from ..data.boxes import Array
from ..data.table import MatchTable, find_names
from ..document import Section
from ..wording import counted, listing

#: Each finding, and how a summary words it.
FINDINGS = {
    "missing_frames": "labelled frames with no result file",
    "skipped_cases": "cases left out for having no results",
    "unlabelled_frames": "result files with no label file",
    "unlabelled_cases": "result cases with no labels",
    "labels_left_out": "labels of types that are not evaluated",
    "labels_without_area": "labels with no area in the image (dropped)",
    "labels_outside_roi": "labels outside the ROI (dropped)",
    "labels_too_small": "labels under the size limit (dropped)",
    "labels_clipped": "labels clipped by the ROI",
    "detections_left_out": "detections of types that are not evaluated",
    "detections_without_area": "detections with no area (false positives)",
    "detections_outside_roi": "detections outside the ROI (dropped)",
    "detections_ignored": "detections of small labels, lookalikes or ignore regions (not counted)",
    "detections_without_3d": "detections of a 3D class with no 3D fields",
    "face_fallbacks": "samples whose named face is not valid in the label",
    "relative_errors_left_out": "samples too near for a relative error",
    "cases_with_linked_tracks": "cases with no track ids, whose tracks were linked from the labels",
}
FINDINGS_3D = ("detections_without_3d", "face_fallbacks", "relative_errors_left_out")
#: Those that a sound input has too, which a verdict leaves to -v.
ROUTINE_FINDINGS = (
    "labels_outside_roi", "labels_too_small", "labels_clipped", "detections_outside_roi",
    "detections_ignored", "face_fallbacks", "relative_errors_left_out", "cases_with_linked_tracks",
)  # fmt: skip
_MANY = 0.1
_SIZES = ("cases", "frames", "labels", "detections")


class Findings(Measure):
    name = "findings"
    report_key = "dataset"
    needs_labels = False

    def __init__(self) -> None:
        super().__init__()
        for name in _SIZES:
            self.declare(name, name, "count", "neither", axes=BY_CASE)
        for name, title in FINDINGS.items():
            self.declare(name, title, "count", "lower", axes=BY_CASE, cause="input")

    def unmet_need(self, metric: Metric, settings: Settings, ranged: bool) -> str | None:
        return super().unmet_need(metric, settings, metric.name in FINDINGS_3D)

    def values(
        self, view: View, metrics: Sequence[Metric], slices: Sequence[Slice]
    ) -> list[Values]:
        return [{m.name: total(view.table, m.name, where) for m in metrics} for where in slices]

    def ratio_by_case(self, view: View, metric: Metric, where: Slice) -> tuple[Array, Array]:
        chosen = np.zeros(len(view.table.cases))
        chosen[where.cases(view.table)] = 1
        return _by_case(view.table, metric.name) * chosen, chosen

    def stands_on(self, metric: Metric) -> Sequence[Metric]:
        return []

    def layout(self, table: MatchTable) -> Sequence[Block]:
        return []

    def section(self, view: View) -> Report:
        table = view.table
        by_type: dict[str, Counter[str]] = {"labels": Counter(), "detections": Counter()}
        for case in table.cases:
            for key, count in case.findings.items():
                finding, _, type_name = key.partition("_left_out/")
                if type_name:
                    by_type[finding][type_name] += count
        return {name: total(table, name) for name in _SIZES} | {
            "findings": {name: total(table, name) for name in FINDINGS},
            "left_out": {side: dict(sorted(counts.items())) for side, counts in by_type.items()},
        }

    def tables(self, report: Mapping[str, Any], brief: bool) -> list[Section]:
        dataset = report["dataset"]
        lines = [", ".join(counted(dataset[name], name.removesuffix("s")) for name in _SIZES)]
        roi = (report.get("evaluation_config") or {}).get("roi_gt") or {}
        if roi.get("enabled"):
            lines.append(f"ROI: [{', '.join(f'{value:g}' for value in roi['roi_config'])}]")
        return [Section("Dataset", lines + finding_lines(dataset))]


def finding_lines(dataset: Mapping[str, Any]) -> list[str]:
    """A line for each finding of a report's `dataset` section that is not zero."""
    lines = []
    for name, count in dataset["findings"].items():
        by_type = dataset.get("left_out", {}).get(name.removesuffix("_left_out"), {})
        types = listing(
            (f"{type_name} {n:,}" for type_name, n in Counter(by_type).most_common()), 20
        )
        if count:
            lines.append(
                f"{name}: {count:,} {FINDINGS.get(name, '')}" + (f" ({types})" if by_type else "")
            )
    return lines


def unfinished_results(table: MatchTable) -> str | None:
    """In words, if more result files are missing than frames with no object would explain."""
    missing, frames = total(table, "missing_frames"), table.length("frames")
    if missing < _MANY * frames or table.settings.dataset.missing_detections != "empty":
        return None
    if "detections.frame" not in table:
        return None
    is_empty = np.bincount(table["detections.frame"], minlength=frames) == 0
    unseen = np.count_nonzero(is_empty.take(table["labels.frame"]) & table["labels.kept"])
    if unseen <= _MANY * total(table, "labels"):
        return None
    return (
        f"{missing:,} of {counted(frames, 'frame')} have no result file; did the inference finish?"
    )


def total(table: MatchTable, name: str, where: Slice = Slice()) -> int:  # noqa: B008
    """A size or a finding, with what belongs to cases that were left out."""
    count = int(_by_case(table, name)[where.cases(table)].sum())
    for key, number in table.findings.items():
        finding, _, case = key.partition("/")
        if finding == name and (not where.filters or find_names(where.get(CASES) or (), {case: 0})):
            count += number
    return count


def _by_case(table: MatchTable, name: str) -> Array:
    def make() -> Array:
        frames = table.frames_by_case()
        if name == "frames":
            return frames
        counts = [1 if name == "cases" else case.findings.get(name, 0) for case in table.cases]
        counted: Array = np.array(counts) * ((frames > 0) | (table.shared_frames is None))
        return counted

    return table.derived(("finding", name), make)


MEASURE = Findings()
