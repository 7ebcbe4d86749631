"""`matches.npz`: a whole match table."""

from pathlib import Path
from typing import IO

from ..core.table import LazyColumns, MatchTable
from .archive import FORMAT_VERSION, Archive, Header, write_archive
from .baselines import BASELINE, baseline_in, portable

MATCHES_FILE = "matches.npz"


def write_table(table: MatchTable, file: IO[bytes]) -> None:
    names = list(table.columns)
    settings = portable(table.settings)
    header = Header(FORMAT_VERSION, "matches", settings, list(table.cases), table.findings, names)
    arrays = ((int(table.offsets(n.partition(".")[0])[-1]), table.pieces(n)) for n in names)
    write_archive(file, header, arrays)


def read_table(path: Path) -> MatchTable:
    """A match table or a stored baseline."""
    archive = Archive(path)
    header = archive.header
    if header.kind == BASELINE:
        return baseline_in(archive)
    columns = LazyColumns(header.arrays, archive.read)
    return MatchTable(header.settings, header.cases, columns, header.findings)
