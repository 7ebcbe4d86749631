"""Choose the frames that `mono3d show` draws, and read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..analysis.slices import Slice
from ..config.settings import Config
from ..data.frames import CaseFrames
from ..data.table import MatchTable, find_names
from ..errors import ConfigError
from ..readers.dataset import Dataset
from ..readers.images import ImageFinder
from ..views.scene import Scene, mistakes_by_frame, scene_boxes
from .batches import Task


@dataclass(frozen=True)
class SceneChoice:
    #: Of the boxes that are drawn.
    where: Slice
    cases: Sequence[str] | None
    frames: Sequence[str] | None
    limit: int
    #: A whole evaluation, if the frames with the most mistakes are wanted.
    mistakes: MatchTable | None


class Scenes:
    """Frames with an image, a frame from each case in turn. With no image at all, any frames."""

    def __init__(
        self, config: Config, dataset: Dataset, images: ImageFinder, choice: SceneChoice
    ) -> None:
        self._dataset, self._choice = dataset, choice
        self._task = Task(0, dataset, dataset, config.settings, [], None)
        wanted = [dataset.frames(dataset[index]) for index in _named(dataset.names, choice.cases)]
        wanted = [
            _only(own, [own.names[i] for i in _named(own.names, choice.frames)]) for own in wanted
        ]
        if not any(own.names for own in wanted):
            raise ConfigError("no labelled frame has such a case and frame name")
        #: The case and frame of each wanted frame that has no image.
        self.without_image = [
            (own.case.name, frame)
            for own in wanted
            for frame in own.names
            if not images.find(own.case.name, frame)
        ]
        if len(absent := set(self.without_image)) < sum(len(own.names) for own in wanted):
            wanted = [
                _only(own, [n for n in own.names if (own.case.name, n) not in absent])
                for own in wanted
            ]
        queue = [
            (turn, -mistakes, index, frame)
            for index, own in enumerate(wanted)
            for turn, (mistakes, frame) in enumerate(self._ranked(own)[: choice.limit])
        ]
        self._chosen = [
            _only(wanted[index], [frame]) for _, _, index, frame in sorted(queue)[: choice.limit]
        ]

    def __len__(self) -> int:
        return len(self._chosen)

    def __iter__(self) -> Iterator[Scene]:
        for own in self._chosen:
            table = MatchTable(self._task.settings, [self._task.part([own])])
            camera = self._dataset.camera(own.case, own.names[0])
            boxes = scene_boxes(table, 0, self._choice.where)
            yield Scene(own.case.name, own.names[0], boxes, table.cases[0].roi_bounds, camera)

    def _ranked(self, own: CaseFrames) -> list[tuple[int, str]]:
        table = self._choice.mistakes
        if table is None:
            return [(0, frame) for frame in own.names]
        counts = table.derived("mistakes", lambda: mistakes_by_frame(table, self._choice.where))
        index = table.case_index[own.case.name]
        by_name = dict(
            zip(
                table.cases[index].frame_names,
                counts[table.offsets("frames")[index] :],
                strict=False,
            )
        )
        return sorted(
            ((int(by_name[n]), n) for n in own.names if by_name[n]), key=lambda pair: -pair[0]
        )


def _named(names: Sequence[str], patterns: Sequence[str] | None) -> Sequence[int]:
    return (
        find_names(patterns, {name: i for i, name in enumerate(names)})
        if patterns
        else range(len(names))
    )


def _only(frames: CaseFrames, names: list[str]) -> CaseFrames:
    return replace(frames, names=names, positions=None)
