"""Choose the frames that `mono3d show` draws, and read them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..catalogue import METRICS_2D
from ..config.settings import Config
from ..core.camera import Camera
from ..core.table import is_named
from ..errors import ConfigError
from ..figures.scene import CaseScenes, Scene
from ..formats.calibration import read_kitti_calibration
from ..formats.frames import CaseFiles
from ..formats.images import ImageFinder
from ..formats.layout import find_dataset
from ..gates.lookup import find_class
from .cases import CaseReader


@dataclass(frozen=True)
class SceneChoice:
    class_name: str | None
    cases: Sequence[str] | None
    frames: Sequence[str] | None
    limit: int
    mistakes: bool


class Scenes:
    """Frames with an image, a frame from each case in turn. With no image at all, any frames."""

    def __init__(self, config: Config, images: ImageFinder, choice: SceneChoice) -> None:
        self._reader = CaseReader(config.evaluation, None)
        self._class_name = find_class(METRICS_2D["recall"], choice.class_name, config)
        cases = [
            self._reader.files(c) for c in find_dataset(config) if _named(c.name, choice.cases)
        ]
        wanted = [(f, [frame for frame in f.frames if _named(frame, choice.frames)]) for f in cases]
        if not any(frames for _, frames in wanted):
            raise ConfigError("no labelled frame has such a case and frame name")
        #: The case and frame of each wanted frame that has no image.
        self.without_image = [
            (files.case.name, frame)
            for files, frames in wanted
            for frame in frames
            if not images.find(files.case.name, frame)
        ]
        if len(self.without_image) < sum(len(frames) for _, frames in wanted):
            absent = set(self.without_image)
            wanted = [
                (f, [n for n in frames if (f.case.name, n) not in absent]) for f, frames in wanted
            ]
        queue = [
            (turn, -mistakes, index, frame)
            for index, (files, frames) in enumerate(wanted)
            for turn, (mistakes, frame) in enumerate(self._ranked(files, frames, choice.mistakes))
        ]
        self._chosen = [
            (wanted[index][0], frame) for _, _, index, frame in sorted(queue)[: choice.limit]
        ]

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Iterator[Scene]:
        for files, frame in self._chosen:
            name = files.case.name
            boxes = self._read(replace(files, frames=[frame])).boxes(0)
            yield Scene(
                name, frame, boxes, self._reader.crop(name).bounds, self._camera(name, frame)
            )

    def _ranked(
        self, files: CaseFiles, frames: list[str], by_mistakes: bool
    ) -> list[tuple[int, str]]:
        if not by_mistakes or not frames:
            return [(0, frame) for frame in frames]
        counts = self._read(replace(files, frames=frames)).mistakes(len(frames)).tolist()
        return sorted((p for p in zip(counts, frames, strict=True) if p[0]), key=lambda p: -p[0])

    def _read(self, files: CaseFiles) -> CaseScenes:
        reader = self._reader
        labels, detections = reader.labels(files)[0], files.detections(reader.parsing)
        crop = reader.crop(files.case.name)
        return CaseScenes(
            labels, detections, crop, reader.settings, reader.parsing.classes, self._class_name
        )

    def _camera(self, case: str, frame: str) -> Camera | None:
        settings = self._reader.settings
        if not settings.is_kitti:
            return self._reader.camera_if_any(case)
        beside = os.path.join(os.path.dirname(settings.dataset.gt_path or ""), "calib")
        path = os.path.join(settings.roi_gt.calib_root or beside, f"{frame}.txt")
        return read_kitti_calibration(path) if os.path.isfile(path) else None


def _named(name: str, patterns: Sequence[str] | None) -> bool:
    return not patterns or is_named(name, patterns)
