"""Parts of a match table in files of their own. Columns are read back only when they are used."""

import os
from collections.abc import Sequence

import numpy as np

from ..data.boxes import Array
from ..data.part import Part
from ..errors import Mono3DError
from .atomic import writing
from .packing import packed, read_from, unpacked


def spool(parts: Sequence[Part], path: str) -> None:
    """`path` is new or empty. The file begins with the number of parts and each one's size."""
    contents = [packed(part) for part in parts]
    sizes = np.array([len(parts), *(sum(map(len, buffers)) for buffers in contents)], "<u8")
    with (
        writing(f"{path} (TMPDIR moves temporary files)"),
        # Not "wb": ext4 sends a truncated file to the disk as soon as it is closed.
        open(path, "ab", buffering=1 << 17) as file,
    ):
        file.writelines([sizes.tobytes(), *(buffer for buffers in contents for buffer in buffers)])


def spooled(path: str) -> list[Part]:
    def read_at(offset: int, size: int) -> Array:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return read_from(descriptor, offset, size)
        finally:
            os.close(descriptor)

    def explain(error: Exception) -> Exception:
        return Mono3DError(f"{path}: a temporary file changed during the run ({error})")

    def part_at(start: int) -> Part:
        return unpacked(lambda offset, size: read_at(start + offset, size), explain)

    count = int(read_at(0, 8).view("<u8")[0])
    sizes = read_at(8, 8 * count).view("<u8").tolist()
    return [part_at(8 + 8 * count + sum(sizes[:index])) for index in range(count)]
