"""What the parser of a frame file takes, and how many files are fed to one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..config.classes import Classes
from ..config.settings import Config
from ..data.boxes import Array, Boxes, Detections, Labels
from ..data.indexing import batches
from .faults import Faults

# A block's arrays stay in the processor's cache, and a long clip needs no more memory than a short.
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Block:
    """Files that are parsed together."""

    files: Sequence[bytes]
    frames: Array  # (files,) the value of Boxes.frame for each file's rows
    config: Config
    classes: Classes
    faults: Faults


@dataclass(frozen=True)
class Syntax:
    """One way to write a frame in a file."""

    ending: str
    labels: Callable[[Block], Labels]
    detections: Callable[[Block], Detections]


def parsed_in_blocks[BoxesT: Boxes](whole: Block, parse: Callable[[Block], BoxesT]) -> list[BoxesT]:
    sizes = np.fromiter(map(len, whole.files), np.intp, len(whole.files))
    parts = []
    for some in batches(sizes, _BLOCK_BYTES):
        files, frames = whole.files[some], whole.frames[some]
        parts.append(parse(Block(files, frames, whole.config, whole.classes, whole.faults)))
        if whole.faults.full:
            break
    return parts
