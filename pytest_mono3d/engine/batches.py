"""Cut a dataset into tasks, and take a task's cases from their files to parts of the match table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..analysis.measure import Measure
from ..config.classes import Classes, classes_of
from ..config.settings import Settings
from ..data.frames import Case, CaseFrames
from ..data.indexing import batches
from ..data.part import Part
from ..data.sides import labels_in
from ..data.table import MatchTable
from ..errors import InputError
from ..matching.roi import Crop, needs_camera
from ..measures import measures_on
from ..memory import keep_freed_memory
from ..readers.dataset import Dataset
from ..store.label_cache import cached_labels
from .parts import labels_part, model_part

#: Enough that a step's fixed cost does not show, and few enough to stay in the processor's cache.
FRAMES_AT_ONCE = 2000
#: A small dataset is still cut into about this many tasks, so that workers stay level.
_MIN_TASKS = 24


@dataclass(frozen=True)
class Task:
    """Some cases, with all that a worker on any machine needs to evaluate them."""

    index: int
    cases: Sequence[Case]
    dataset: Dataset
    settings: Settings
    measures: Sequence[Measure]
    cache_dir: str | None

    @cached_property
    def _classes(self) -> Classes:
        return classes_of(self.settings)

    def parts(self) -> Iterator[Part]:
        """Raises one InputError with the faults of all its cases."""
        keep_freed_memory()
        errors: list[InputError] = []
        listed = [_attempt(errors, self.dataset.frames, case) for case in self.cases]
        frames = [own for own in listed if own is not None]
        sizes = np.array([len(own.names) for own in frames])
        for number, run in enumerate(batches(sizes, 3 * FRAMES_AT_ONCE // 2) if frames else ()):
            if part := _attempt(errors, self.part, frames[run], f"{self.index}/{number}"):
                yield part
            elif InputError.merged(errors).is_full:
                break
        if errors:
            raise InputError.merged(errors)

    def faults_by_case(self) -> dict[str, InputError]:
        """After `parts` has failed: whose fault it was."""
        found: dict[str, InputError] = {}
        for case in self.cases:
            try:
                self.part([self.dataset.frames(case)])
            except InputError as error:
                found[case.name] = error
        return found

    def part(self, frames: Sequence[CaseFrames], slot: str | None = None) -> Part:
        """One run lists the faults of calibration, labels and results together."""
        errors: list[InputError] = []
        crops = [_attempt(errors, self.crop, own.case) for own in frames]
        label_side = _attempt(errors, self._label_side, frames, slot)
        detections = _attempt(errors, self.dataset.detections, frames)
        if errors or label_side is None or detections is None:
            raise InputError.merged(errors)
        labels = labels_in(MatchTable(self.settings, [label_side]))
        findings = [own.findings for own in frames]
        rules = self.settings, self._classes, self.measures
        return model_part(
            label_side, labels, detections, list(filter(None, crops)), findings, *rules
        ).over(label_side)

    def crop(self, case: Case) -> Crop:
        camera = self.dataset.required_camera(case) if needs_camera(self.settings) else None
        return Crop.of(self.settings, camera)

    def _label_side(self, frames: Sequence[CaseFrames], slot: str | None) -> Part:
        opened = self.dataset.open_labels(frames)

        def parse() -> Part:
            return labels_part(frames, opened.parse(), self._classes)

        if self.cache_dir is None or slot is None or opened.fingerprint is None:
            return parse()
        stated, reader = self.settings.dataset, self.dataset.labels
        reading = reader.name, stated.json_keys, stated.columns, stated.attributes, stated.camera
        listed = [(own.case, own.names, own.positions) for own in frames]
        inputs = opened.fingerprint, reading, self.settings.image, self._classes, listed
        return cached_labels(
            self.cache_dir, f"{stated.gt_path}/{stated.split}/{slot}", inputs, parse
        )


def plan_tasks(dataset: Dataset, settings: Settings, cache_dir: str | None) -> list[Task]:
    """They depend on the dataset alone, so that a table has the same bytes for any workers."""
    size = max(
        min(round(FRAMES_AT_ONCE / frames_in_a_case(dataset)), len(dataset) // _MIN_TASKS), 1
    )
    groups = [dataset[start : start + size] for start in range(0, len(dataset), size)]
    measures = measures_on(settings)
    return [
        Task(index, cases, dataset.part(cases), settings, measures, cache_dir)
        for index, cases in enumerate(groups)
    ]


def frames_in_a_case(dataset: Dataset) -> float:
    """An estimate, from a few cases."""
    counts = []
    for index in {0, len(dataset) // 2, len(dataset) - 1}:
        with suppress(InputError):
            counts.append(len(dataset.frames(dataset[index]).names))
    return max(sum(counts), 1) / max(len(counts), 1)


def _attempt[T](errors: list[InputError], step: Callable[..., T], *arguments: object) -> T | None:
    try:
        return step(*arguments)
    except InputError as error:
        errors.append(error)
        return None
