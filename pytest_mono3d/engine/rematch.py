"""Match a stored model's detections again, on today's labels and under today's rules."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..config.classes import LEFT_OUT, classes_of
from ..config.comparability import under_todays_rules
from ..config.settings import Settings
from ..data.boxes import Array, Detections
from ..data.indexing import spans
from ..data.part import CaseInfo, Part
from ..data.sides import detections_in, label_side, labels_in
from ..data.table import MatchTable
from ..errors import ConfigError
from ..matching.roi import Crop
from ..measures import measures_on
from ..memory import keep_freed_memory
from ..wording import listing
from .parts import model_part

#: (frames,): whether the baseline was run on the frame.
COVERED = "frames.covered"


def cases_gone(stored: MatchTable, today: MatchTable) -> list[str]:
    """The stored cases of which today's test set has no frame."""
    gone = [case for case in stored.cases if case.name not in today.case_index]
    if not gone or all(case.is_clip for case in (*gone, *today.cases)):
        return [case.name for case in gone]
    frames = {name for case in today.cases for name in case.frame_names}
    return [case.name for case in gone if frames.isdisjoint(case.frame_names)]


def on_shared_frames(table: MatchTable, shared: Array) -> MatchTable:
    """A view in which only the `shared` frames count, even for figures that look along a track."""
    settings, parts, start = table.settings, [], 0
    for part in table.parts:
        bounds = part.offsets("frames")
        own, start = shared[start : start + bounds[-1]], start + bounds[-1]
        counts = np.diff(np.searchsorted(np.flatnonzero(own), bounds))
        if ((counts > 0) & (counts < np.diff(bounds))).any():
            alone, labelled = MatchTable(settings, [part]), label_side(part).loaded()
            part = model_part(
                labelled,
                labels_in(alone),
                detections_in(alone),
                [Crop.at(settings, case.roi_bounds) for case in part.cases],
                [_file_findings(case) for case in part.cases],
                settings,
                table.classes,
                measures_on(settings),
                own,
            ).over(labelled)
        parts.append(part)
    return MatchTable(settings, parts, table.findings).on_frames(shared, settings)


def _file_findings(case: CaseInfo) -> dict[str, int]:
    return {name: case.findings.get(name, 0) for name in ("missing_frames", "unlabelled_frames")}


class Rematcher:
    def __init__(self, stored: MatchTable, today: Settings) -> None:
        self._stored, self._today = stored, today
        self.settings = under_todays_rules(stored.settings, today)
        self._classes = classes_of(self.settings)

    def part(self, today: Part) -> Part:
        """The stored model's own columns for the cases of `today`, to go over its label side."""
        keep_freed_memory()
        labelled = label_side(today).loaded()
        labels = labels_in(MatchTable(self.settings, [labelled]))
        frames = [self._stored_frames(case) for case in today.cases]
        stored_frame = np.concatenate(frames)
        sources = [self._source(case, own) for case, own in zip(today.cases, frames, strict=True)]
        crops = [
            self._crop(case, source) for case, source in zip(today.cases, sources, strict=True)
        ]
        findings = [
            _file_findings(source) if source and source.name == case.name else {}
            for case, source in zip(today.cases, sources, strict=True)
        ]
        rules = self.settings, self._classes, measures_on(self.settings)
        part = model_part(labelled, labels, self._detections(stored_frame), crops, findings, *rules)
        return replace(part, arrays={**part.arrays, COVERED: stored_frame >= 0})

    def _stored_frames(self, case: CaseInfo) -> Array:
        """For each of the case's frames, its row in the stored table, or -1."""
        stored, index = self._stored, self._stored.case_index.get(case.name)
        if index is not None and stored.cases[index].frames == case.frames:
            return np.arange(*stored.offsets("frames")[index : index + 2])
        rows: dict[str, int] = {}
        if not (case.is_clip and stored.cases[0].is_clip):
            rows = self._frames_by_name
        elif index is not None:
            start = int(stored.offsets("frames")[index])
            rows = {name: row for row, name in enumerate(stored.cases[index].frame_names, start)}
        return np.array([rows.get(name, -1) for name in case.frame_names], np.intp)

    @cached_property
    def _frames_by_name(self) -> dict[str, int]:
        """Groups of a flat folder shift as it grows, but its frames' names stay."""
        names = [name for case in self._stored.cases for name in case.frame_names]
        uses = Counter(names)
        return {name: row for row, name in enumerate(names) if uses[name] == 1}

    def _source(self, case: CaseInfo, stored_frames: Array) -> CaseInfo | None:
        known = stored_frames[stored_frames >= 0][:1]
        return (
            self._stored.cases[self._stored.case_of_rows("frames", known)[0]]
            if len(known)
            else None
        )

    def _crop(self, case: CaseInfo, source: CaseInfo | None) -> Crop:
        if source and source.is_clip and case.is_clip:
            # Its boxes are in the crop that it saw, wherever a mended calibration puts today's.
            return Crop.at(self.settings, source.roi_bounds)
        own, today = self.settings.roi_gt, self._today.roi_gt
        if case.roi_bounds and (own.enabled, own.roi_config) == (today.enabled, today.roi_config):
            return Crop.at(self.settings, case.roi_bounds)
        return Crop.at(self.settings, (source or self._stored.cases[0]).roi_bounds)

    def _detections(self, stored_frame: Array) -> Detections:
        stored, covered = self._stored, np.flatnonzero(stored_frame >= 0)
        cases = np.unique(stored.case_of_rows("frames", stored_frame[covered]))
        cases = cases if len(cases) else np.zeros(1, np.intp)
        detections = detections_in(stored.take_cases(cases))
        wanted = np.searchsorted(stored.rows_of_cases("frames", cases), stored_frame[covered])
        starts, stops = (np.searchsorted(detections.frame, wanted + step) for step in (0, 1))
        rows = spans(starts, stops - starts)
        if len(rows) < len(detections) or (np.diff(wanted) < 0).any():
            detections = detections.take(rows)
        frame = np.repeat(covered, stops - starts).astype(np.int32)
        types = self._todays_types[detections.type]
        self._refuse_unknown(np.unique(detections.type[types < 0]).tolist())
        detections = replace(detections, frame=frame, type=types)
        return detections if (types >= 0).all() else detections.take(np.flatnonzero(types >= 0))

    def _refuse_unknown(self, stored_types: list[int]) -> None:
        """After a class is renamed, the baseline would seem to have found nothing of it."""
        then = self._stored.classes
        names = [then.types[t] for t in stored_types if then.class_of_type[t] != LEFT_OUT]
        if names:
            raise ConfigError(
                f"the baseline has detections of classes that the config no longer knows: "
                f"{listing(names)}. In classes.map, give each its new name, or null to leave it out"
            )

    @cached_property
    def _todays_types(self) -> Array:
        """For each stored type: today's of its name, or else of the class that it was mapped to; or -1."""
        then, now, types = self._stored.classes, self._classes, []
        for name, mapped, own in zip(then.types, then.mapped, then.class_of_type, strict=True):
            found = now.type_of(name)
            if found is None and own != LEFT_OUT:
                found = now.type_of(mapped)
            types.append(-1 if found is None else found)
        return np.array(types, np.int16)
