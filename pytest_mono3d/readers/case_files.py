"""Pair one case's label and result files, and hand each side to its format's parser."""

from dataclasses import dataclass
from typing import Self

from ..boxes import Detections, Labels
from ..errors import MAX_FAULTS, InputError
from ..wording import printable
from . import json_frames, kitti, txt
from .layout import ENDINGS, Case
from .parsing import Parser, ParseSettings, Side

_LABEL_PARSERS: dict[str, Parser[Labels]] = {
    "txt": txt.parse_labels,
    "json": json_frames.parse_labels,
    "kitti": kitti.parse_labels,
}
_DETECTION_PARSERS: dict[str, Parser[Detections]] = {
    "txt": txt.parse_detections,
    "json": json_frames.parse_detections,
    "kitti": kitti.parse_detections,
}


@dataclass(frozen=True)
class CaseFiles:
    case: Case
    frames: list[str]
    label_names: dict[str, str]
    result_names: dict[str, str]
    findings: dict[str, int]

    @classmethod
    def paired(cls, case: Case, missing_detections: str) -> Self:
        labels, results = case.labels.files(), case.results.files()
        if not labels:
            raise InputError(f"{printable(case.labels.path)}: the label files have disappeared")
        missing = [frame for frame in labels if frame not in results]
        if missing and missing_detections == "error":
            ending = ENDINGS[case.results.format]
            raise InputError(
                *(
                    printable(f"{case.results.path}/{frame}{ending}")
                    + ": no result file for this labelled frame (dataset.missing_detections: error)"
                    for frame in missing[:MAX_FAULTS]
                )
            )
        skip = missing_detections == "skip"
        frames = [frame for frame in labels if not skip or frame in results]
        unlabelled = len(results) - len(labels) + len(missing)
        findings = {"missing_frames": len(missing), "unlabelled_frames": unlabelled}
        return cls(case, frames, labels, results, findings)

    def read_labels(self) -> Side:
        return self._read(self.case.labels.path, self.label_names)

    def parse_labels(self, side: Side, settings: ParseSettings) -> Labels:
        return side.parse(_LABEL_PARSERS[self.case.labels.format], settings)

    def read_results(self) -> Side:
        return self._read(self.case.results.path, self.result_names)

    def detections(self, settings: ParseSettings) -> Detections:
        return self.read_results().parse(_DETECTION_PARSERS[self.case.results.format], settings)

    def _read(self, folder: str, names: dict[str, str]) -> Side:
        return Side(folder, {i: names[f] for i, f in enumerate(self.frames) if f in names})
