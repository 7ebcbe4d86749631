"""Parts of a match table in a run's temporary folder. Columns are read back only when used."""

import os

import msgspec
import numpy as np

from ..boxes import Array
from ..config.settings import Evaluation
from ..core.table import CaseInfo, LazyColumns, MatchTable
from ..errors import Mono3DError
from .atomic import writing
from .packing import LENGTH_BYTES, header_end, header_of, packed

_decode_cases = msgspec.msgpack.Decoder(list[CaseInfo]).decode


def spool(table: MatchTable, path: str) -> None:
    """`path` is new or empty."""
    columns = table.loaded().columns
    with (
        writing(f"{path} (TMPDIR moves temporary files)"),
        # Not "wb": ext4 sends a truncated file to the disk as soon as it is closed.
        open(path, "ab", buffering=1 << 17) as file,
    ):
        file.writelines(packed(table.cases, columns))


def spooled(path: str, settings: Evaluation) -> MatchTable:
    with open(path, "rb") as file:
        head = file.read(LENGTH_BYTES)
        start = header_end(head)
        cases, placements = header_of(head + file.read(start - LENGTH_BYTES))

    def load(name: str) -> Array:
        dtype, shape, offset = placements[name]
        column: Array = np.empty(shape, dtype)
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if column.size and os.preadv(descriptor, [column.data], start + offset) < column.nbytes:
                raise Mono3DError(f"{path}: a temporary file was cut short during the run")
        finally:
            os.close(descriptor)
        return column

    return MatchTable(settings, _decode_cases(cases), LazyColumns(placements, load))
