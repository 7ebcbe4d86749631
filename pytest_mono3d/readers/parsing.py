"""What every format's parser takes, and how a side of a case is fed to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from ..boxes import Array, Boxes
from ..config.classes import Classes, classes_of
from ..config.settings import Evaluation
from ..core.indexing import batches
from .faults import Faults, require_pixel_corners
from .files import Unreadable, read_bytes
from .folders import opened

# A block's arrays stay in the processor's cache, and a long clip needs no more memory than a short.
_BLOCK_BYTES = 1 << 19

BoxesT = TypeVar("BoxesT", bound=Boxes)


@dataclass(frozen=True)
class ParseSettings:
    """All that a parser's output depends on, besides the files."""

    classes: Classes
    image_size: tuple[int, int]
    json_keys: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, settings: Evaluation) -> Self:
        size = (settings.image.width, settings.image.height)
        return cls(classes_of(settings), size, tuple(sorted(settings.dataset.json_keys.items())))


Parser = Callable[[Sequence[bytes], Array, ParseSettings, Faults], BoxesT]


class Side:
    """The label files or the result files of one case, each read once."""

    def __init__(self, folder: str, names: dict[int, str]) -> None:
        """`names` gives the file name of each frame that has one."""
        self._folder = folder
        self._frames = np.fromiter(names, np.int32, len(names))
        self._faults = Faults(lambda frame: f"{folder}/{names[frame]}")
        self.files: list[bytes] = []
        with opened(folder) as descriptor:
            for frame, name in names.items():
                try:
                    self.files.append(read_bytes(name, descriptor))
                except Unreadable as error:
                    self._faults.add(frame, *error.args)
        self._faults.raise_any()

    def parse(self, parser: Parser[BoxesT], settings: ParseSettings) -> BoxesT:
        sizes = np.fromiter(map(len, self.files), np.intp, len(self.files))
        parts = []
        for block in batches(sizes, _BLOCK_BYTES):
            parts.append(parser(self.files[block], self._frames[block], settings, self._faults))
            if self._faults.full:
                break
        self._faults.raise_any()
        boxes = type(parts[0]).concatenated(parts)
        require_pixel_corners(boxes.box, self._folder)
        return boxes
