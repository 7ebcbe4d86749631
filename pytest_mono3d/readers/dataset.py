"""A run's cases and frames, and the way to their labels, results, cameras and images."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import filter as matching
from functools import cached_property, partial
from itertools import groupby
from typing import Self, overload

import numpy as np

from ..config.settings import Config
from ..data.boxes import Array, Boxes, Detections
from ..data.camera import Camera
from ..data.frames import Case, CaseFrames
from ..errors import InputError
from ..wording import listing
from . import open_reader
from .calibration import read_calibration
from .frame_pairing import Members, case_frames, no_pairs, paired
from .reader import FLAT, OpenLabels, Reader, Request, Side

_SAMPLE_CASES = 24


@dataclass(frozen=True, eq=False)
class Dataset(Sequence[Case]):
    """The cases in name order. Threads may share one."""

    config: Config
    labels: Reader
    results: Reader
    cases: tuple[Case, ...]
    #: Those that belong to no case: under "<finding>", or "<finding>/<case>" for one that is left out.
    findings: dict[str, int]
    _members: dict[str, Members]

    @property
    def names(self) -> list[str]:
        return [case.name for case in self.cases]

    def __len__(self) -> int:
        return len(self.cases)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Case]: ...
    def __getitem__(self, index: int | slice) -> Case | Sequence[Case]:
        return self.cases[index]

    def frames(self, case: Case) -> CaseFrames:
        return case_frames(
            self.config, case, self.labels, self.results, self._members.get(case.name)
        )

    def open_labels(self, frames: Sequence[CaseFrames]) -> OpenLabels:
        """`Boxes.frame` counts through all of `frames`, which may hold any of a case's frames."""
        request, indices = self._request(frames, "gt")
        opened = self.labels.open_labels(request)
        if indices is None:
            return opened
        fingerprint = opened.fingerprint and opened.fingerprint + indices.tobytes()
        return OpenLabels(lambda: _renumbered(opened.parse(), indices), fingerprint)

    def detections(self, frames: Sequence[CaseFrames]) -> Detections:
        request, indices = self._request(frames, "det")
        detections = self.results.detections(request)
        return detections if indices is None else _renumbered(detections, indices)

    def camera(self, case: Case, frame: str | None = None) -> Camera | None:
        if camera := self.labels.camera(self._label_case(case), frame):
            return camera
        with suppress(InputError):
            return self._calibration(case)
        return None

    def required_camera(self, case: Case) -> Camera:
        """The camera of a whole case, for an ROI given as [width, height]."""
        return self.labels.camera(self._label_case(case)) or self._calibration(case)

    def image_stems(self, case: Case | str, frame: str, root: str | None = None) -> list[str]:
        return self.labels.image_stems(self._label_case(case), frame, root)

    def part(self, cases: Iterable[Case]) -> Self:
        """What a worker needs in order to read these cases."""
        cases = tuple(cases)
        members = {c.name: self._members[c.name] for c in cases if c.name in self._members}
        label_cases = result_cases = [case.name for case in cases]
        if members:
            label_cases = list({each.label_case for each in members.values()})
            result_cases = list(
                {c for each in members.values() for c in each.result_cases.values()}
            )
        labels, results = self.labels.part(label_cases), self.results.part(result_cases)
        return replace(
            self, labels=labels, results=results, cases=cases, findings={}, _members=members
        )

    def no_pairs(self) -> InputError:
        return no_pairs(self.labels, self.results)

    def check_whole(self, no_3d_labels: bool, face_fallbacks: bool, no_3d_samples: bool) -> None:
        """Let the readers look for a set-up mistake behind what a whole run lacks."""
        if no_3d_labels or face_fallbacks:
            self.labels.check_whole(partial(self._sample, "gt"), no_3d_labels)
        if no_3d_samples:
            self.results.check_whole(partial(self._sample, "det"), True)

    def stray_folders(self) -> list[str]:
        """Folders among the labels' cases that are not read."""
        if self.config.dataset.split or self._label_case(self.cases[0]) == FLAT:
            return []
        skipped = (key.partition("/")[2] for key in self.findings if key.startswith("skipped"))
        return self.labels.stray_folders([*self.names, *skipped])

    @cached_property
    def _any_result_case(self) -> str:
        homes = (case for each in self._members.values() for case in each.result_cases.values())
        return next(homes, None) or self.results.cases()[0]

    def _label_case(self, case: Case | str) -> str:
        name = case if isinstance(case, str) else case.name
        return self._members[name].label_case if name in self._members else name

    def _request(self, frames: Sequence[CaseFrames], side: Side) -> tuple[Request, Array | None]:
        """What to ask a reader for and, if that is not all of `frames`, the index of each frame."""
        if not self._members:
            return [(each.case.name, each.names) for each in frames], None
        request: list[tuple[str, Sequence[str]]] = []
        present: list[bool] = []
        for each in frames:
            home = _home_of(self._members[each.case.name], side)
            for case, run in groupby(each.names, home):
                names = list(run)
                present += [case is not None] * len(names)
                if case is not None:
                    request.append((case, names))
        nothing: Request = [(FLAT if side == "gt" else self._any_result_case, [])]
        return request or nothing, None if all(present) else np.flatnonzero(present)

    def _sample(self, side: Side, count: int) -> Request:
        """About `count` frames, spread over the dataset."""
        cases = self.cases[:: -(-len(self) // _SAMPLE_CASES)]
        every = map(self.frames, cases)
        some = [
            replace(f, names=f.names[:: len(f.names) * len(cases) // count or 1]) for f in every
        ]
        return self._request(some, side)[0]

    def _calibration(self, case: Case) -> Camera:
        root = self.config.roi_gt.calib_root or self.labels.path
        if root is None:
            raise InputError(
                f"case {case.name!r} has no calibration, and roi_gt.calib_root is not set"
            )
        # The frames of a flat folder may share one file.
        is_flat = self._label_case(case) == FLAT
        has_own = not is_flat or os.path.isdir(os.path.join(root, case.name))
        return read_calibration(root, case.name if has_own else FLAT)


def find_dataset(config: Config, cache_dir: str | None = None) -> Dataset:
    labels, results = open_reader(config, "gt"), open_reader(config, "det")
    labels.cache_dir = results.cache_dir = cache_dir
    if os.path.samefile(labels.existing_path(), results.existing_path()):
        # The native layout may keep both sides under one root, in folders of their own.
        places = [[r.frame_place(case, "") for case in r.cases()[:1]] for r in (labels, results)]
        if places[0] and places[0] == places[1]:
            problem = (
                f"the labels and the results are the same, {labels.path}; give the model's results"
            )
            raise config.error("dataset.det_path", problem)
    return pair_readers(config, labels, results)


def pair_readers(config: Config, labels: Reader, results: Reader) -> Dataset:
    pairing = paired(config, labels, results)
    cases = _tagged(pairing.cases, config, [key.partition("/")[2] for key in pairing.findings])
    return Dataset(config, labels, results, cases, pairing.findings, pairing.members)


def _tagged(cases: list[Case], config: Config, left_out: list[str]) -> tuple[Case, ...]:
    tags = {case.name: list(case.tags) for case in cases}
    for tag, stated in config.dataset.tags.items():
        for pattern in [stated] if isinstance(stated, str) else stated:
            named = [pattern] if pattern in tags else matching(tags, pattern)
            if not named and pattern not in left_out and not matching(left_out, pattern):
                problem = f"{pattern!r} matches no case; the cases are {listing(tags)}"
                raise config.error("dataset.tags", f"{tag}: {problem}")
            for name in named:
                tags[name].append(tag)
    return tuple(Case(c.name, tuple(sorted(set(tags[c.name]))), c.is_clip) for c in cases)


def _home_of(members: Members, side: Side) -> Callable[[str], str | None]:
    """Gives the case under which a side's reader knows a frame, or None if it lacks the frame."""
    if side == "det":
        return members.result_cases.get
    return lambda frame: None if frame in members.unlabelled else members.label_case


def _renumbered[BoxesT: Boxes](boxes: BoxesT, indices: Array) -> BoxesT:
    return replace(boxes, frame=indices.astype(np.int32)[boxes.frame])
