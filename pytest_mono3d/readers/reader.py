"""What a format must provide. One reader serves one side of a run: the labels or the results."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from ..config.classes import Classes, classes_of
from ..config.settings import Config
from ..data.boxes import Detections, Labels
from ..data.camera import Camera
from ..errors import InputError

Side = Literal["gt", "det"]
#: Frames to read: one or more runs of a case and some of its frames. `Boxes.frame` counts through
#: them all.
Request = Sequence[tuple[str, Sequence[str]]]

#: The only case of a flat format, whose frames' names hold for the whole dataset.
FLAT = ""

_ARCHIVE_ENDINGS = (".zip", ".tar", ".gz", ".tgz", ".xz", ".bz2", ".zst", ".7z", ".rar")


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
    #: Whether a frame that a case's results do not name has no objects, rather than being missing.
    omits_empty_frames: ClassVar[bool] = False
    #: Whether `cases` has applied `dataset.split` already, in a way of the format's own.
    applies_split: ClassVar[bool] = False
    #: Where it may keep an index between runs; None for nowhere. It is set before any listing.
    cache_dir: str | None = None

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

    @property
    def form(self) -> str:
        """What the files turned out to be, for people to read."""
        return self.name

    def check_settings(self) -> None:  # noqa: B027
        """Refuse wrong values of the settings that only this format reads."""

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

    def has_frames(self, case: str) -> bool:
        """Asked for every case before a run starts, so it should be quick."""
        return True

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
        return [os.path.join(root, inner, frame) for inner in (case, "")] if root else []

    def part(self, cases: Sequence[str]) -> Self:
        """What a worker needs in order to read these cases. It should pickle small."""
        return self

    def release(self) -> None:  # noqa: B027
        """Every case has been read, so drop what was kept from one task for the next."""

    def looked_for(self) -> str:
        """The layout that this format expects, for a message."""
        return f"{self.name} data in {self.path}"

    def frame_place(self, case: str, frame: str) -> str:
        """Where a frame is, or would be, for a message."""
        return f"{self.path}, frame {f'{case}/{frame}'.lstrip('/')}"

    def stray_folders(self, used: Sequence[str]) -> list[str]:
        """Folders that may have been meant as cases, besides the cases in `used`."""
        return []

    def check_whole(self, sample: Callable[[int], Request], lacks_3d: bool) -> None:  # noqa: B027
        """Raise if a mistake explains why a run lacks 3D values or faces. `sample(n)` picks n frames."""

    def existing_path(self, kind: str = "folder") -> str:
        key = f"dataset.{self.side}_path"
        if self.path is None:
            problem = f"not set; state it in the config, or pass --{self.side}-path"
            raise self.config.error(key, problem)
        if not os.path.exists(self.path):
            raise InputError(self.config.missing_path(key, self.path, kind))
        return self.path

    def root_folder(self) -> str:
        """`path`, for a format that needs it to be a folder."""
        path = self.existing_path()
        if os.path.isdir(path):
            return path
        if path.lower().endswith(_ARCHIVE_ENDINGS):
            problem = f"{path} is an archive; unpack it, and give the folder"
        else:
            problem = f"{path} is a file; give the folder that holds all the files"
        raise InputError(str(self.config.error(f"dataset.{self.side}_path", problem)))
