"""One case, from its files to its part of the match table."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

import numpy as np

from ..boxes import Detections, Labels
from ..config.classes import Classes
from ..config.settings import Evaluation
from ..core.camera import Camera
from ..core.case import case_columns, match_case
from ..core.identity import Identity, identify
from ..core.roi import Crop, needs_camera
from ..core.table import CaseInfo, MatchTable
from ..errors import InputError
from ..formats.calibration import read_calibration
from ..formats.frames import CaseFiles
from ..formats.layout import Case
from ..formats.parsing import ParseSettings
from ..protocols import protocol
from ..store.label_cache import cached_labels

T = TypeVar("T")


class CaseReader:
    def __init__(self, settings: Evaluation, cache_dir: str | None) -> None:
        self.settings, self.cache_dir = settings, cache_dir
        self.parsing = ParseSettings.of(settings)
        # Freeing one large block teaches glibc to keep that much memory between cases. Otherwise it
        # hands each case's arrays back, and faulting them in again is a fifth of the run.
        np.empty(16 << 20, np.uint8)

    def files(self, case: Case) -> CaseFiles:
        return CaseFiles.paired(case, self.settings.dataset.missing_detections)

    def table(self, case: Case) -> MatchTable:
        files = self.files(case)
        faults: list[str] = []
        crop = _attempt(partial(self.crop, case.name), faults)
        labels = _attempt(partial(self.labels, files), faults)
        detections = _attempt(partial(files.detections, self.parsing), faults)
        if crop is None or labels is None or detections is None:
            raise InputError(*faults)
        return case_table(
            case.name,
            files.frames,
            *labels,
            detections,
            crop,
            files.findings,
            self.settings,
            self.parsing.classes,
        )

    def crop(self, case_name: str) -> Crop:
        camera = self._calibration(case_name) if needs_camera(self.settings) else None
        return Crop.of(self.settings, camera)

    def camera_if_any(self, case_name: str) -> Camera | None:
        with suppress(InputError):
            return self._calibration(case_name)
        return None

    def labels(self, files: CaseFiles) -> tuple[Labels, Identity]:
        side = files.read_labels()

        def parse() -> tuple[Labels, Identity]:
            labels = files.parse_labels(side, self.parsing)
            return labels, identify(labels, files.frames, self.parsing.classes)

        if self.cache_dir is None:
            return parse()
        folder = files.case.labels
        slot = f"{folder.path}/{files.case.name}"
        inputs = (folder.format, self.parsing, files.frames)
        return cached_labels(self.cache_dir, slot, inputs, side.files, parse)

    def _calibration(self, case_name: str) -> Camera:
        root = self.settings.roi_gt.calib_root or self.settings.dataset.gt_path
        if root is None:
            raise InputError(
                f"case {case_name!r} has no calibration, and roi_gt.calib_root is not set"
            )
        return read_calibration(root, case_name)


def case_table(
    name: str,
    frames: Sequence[str],
    labels: Labels,
    identity: Identity,
    detections: Detections,
    crop: Crop,
    file_findings: Mapping[str, int],
    settings: Evaluation,
    classes: Classes,
) -> MatchTable:
    matching = match_case(labels, detections, crop, settings, classes)
    columns, findings = case_columns(labels, identity, detections, matching, settings, classes)
    for protocol_name in settings.protocols:
        try:
            columns |= protocol(protocol_name).case_columns(labels, detections)
        except InputError as error:
            raise InputError(f"case {name!r}, protocol {protocol_name}: {error}") from error
    rows = {key.partition(".")[0]: len(column) for key, column in columns.items()}
    found = dict(Counter(file_findings) + Counter(findings))
    info = CaseInfo(name, identity.digest, len(frames), "/".join(frames), crop.bounds, found, rows)
    return MatchTable(settings, [info], columns)


def _attempt(step: Callable[[], T], faults: list[str]) -> T | None:
    """One run should list the faults of calibration, labels and results together."""
    try:
        return step()
    except InputError as error:
        faults += error.faults
        return None
