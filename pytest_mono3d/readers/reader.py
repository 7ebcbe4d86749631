"""What a format must provide. One reader serves one side of a run: the labels or the results."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from ..config.classes import Classes, classes_of
from ..config.settings import Config
from ..data.boxes import Detections, Labels
from ..data.camera import Camera

Side = Literal["gt", "det"]
#: Frames to read, as runs of a case and some of its frames. `Boxes.frame` counts through them all.
Request = Sequence[tuple[str, Sequence[str]]]

#: The only case of a flat format, whose frames' names hold for the whole dataset.
FLAT = ""


@dataclass(frozen=True)
class OpenLabels:
    """Labels that are yet to be parsed."""

    parse: Callable[[], Labels]
    #: Changes with anything that `parse` reads, besides the settings. None turns the cache off.
    fingerprint: bytes | None = None


class Reader(ABC):
    """Making one must be cheap and read nothing. Workers get it by pickle, through `part`."""

    #: What `dataset.gt_format` and `dataset.det_format` call it.
    name: ClassVar[str]

    def __init__(self, config: Config, side: Side) -> None:
        self.config, self.side = config, side
        self.path: str | None = getattr(config.dataset, f"{side}_path")

    @cached_property
    def classes(self) -> Classes:
        return classes_of(self.config)

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        """Whether the format `auto` should choose this reader for `path`."""
        return False

    def defaults(self) -> dict[str, Any]:
        """Values, by dotted key, for settings that the config leaves unset, such as its classes."""
        return {}

    @abstractmethod
    def cases(self) -> list[str]:
        """In name order; `[FLAT]` for a flat format."""

    @abstractmethod
    def frames(self, case: str) -> list[str]:
        """The frames that this side has, in name order or else in the order of `positions`."""

    @abstractmethod
    def labels(self, request: Request) -> Labels:
        """A frame that this side lacks gives no rows."""

    @abstractmethod
    def detections(self, request: Request) -> Detections:
        """A frame that this side lacks gives no rows."""

    def open_labels(self, request: Request) -> OpenLabels:
        return OpenLabels(lambda: self.labels(request))

    def positions(self, case: str) -> list[float] | None:
        """Each of `frames(case)`'s place in time, if the names do not give it."""
        return None

    def tags(self, case: str) -> tuple[str, ...]:
        return ()

    def camera(self, case: str, frame: str | None = None) -> Camera | None:
        """The calibration of a frame, or of a whole case; None if the format has none."""
        return None

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        """Where the frame's image may be, with or without an ending. `root` is `--image-root`."""
        return []

    def part(self, cases: Sequence[str]) -> Self:
        """What a worker needs in order to read these cases. It should pickle small."""
        return self
