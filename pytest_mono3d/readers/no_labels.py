"""The label side of a run that has none. Its cases and frames are those of the results."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

from ..config.settings import NO_LABELS
from ..data.boxes import Detections, Labels
from ..errors import InputError
from ..wording import printable
from . import open_reader
from .class_names import NAMES_FILE, class_names_in
from .reader import Reader, Request


class NoLabels(Reader):
    """A stated `dataset.gt_path` serves only to find calibration and images."""

    name = NO_LABELS

    def defaults(self) -> dict[str, Any]:
        path = self.config.dataset.det_path
        names = class_names_in([path], [NAMES_FILE]) if path else None
        return {"classes.class_names": names} if names else {}

    @cached_property
    def _results(self) -> Reader:
        if self.side == "det":
            raise self.config.error("dataset.det_format", f"{self.name} is a format of labels only")
        results = open_reader(self.config, "det")
        results.cache_dir = self.cache_dir
        return results

    @property
    def applies_split(self) -> bool:  # type: ignore[override]
        return self._results.applies_split

    def existing_path(self, kind: str = "folder") -> str:
        return self._results.existing_path()

    def cases(self) -> list[str]:
        cases = self._results.cases()
        if not any(map(self.has_frames, cases)):
            raise InputError(f"there are no results. Looked for {printable(self.looked_for())}")
        return cases

    def frames(self, case: str) -> list[str]:
        return self._results.frames(case)

    def has_frames(self, case: str) -> bool:
        # A format that omits empty frames may list a case with none.
        results = self._results
        return (
            bool(results.frames(case)) if results.omits_empty_frames else results.has_frames(case)
        )

    def tags(self, case: str) -> tuple[str, ...]:
        return self._results.tags(case)

    def labels(self, request: Request) -> Labels:
        return Labels.none()

    def detections(self, request: Request) -> Detections:
        return self._results.detections(request)

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        folder = root or self.path
        if folder is None:
            return []
        return [f"{folder}/{case}/images/{frame}", *super().image_stems(case, frame, folder)]

    def part(self, cases: Sequence[str]) -> Self:
        part = copy(self)
        part._results = self._results.part(cases)
        return part

    def looked_for(self) -> str:
        return self._results.looked_for()
