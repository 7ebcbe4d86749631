"""Find which row groups of a table hold each case, and decode them once for many cases."""

import hashlib
import math
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from threading import Lock
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from ..config.settings import Config
from ..data.boxes import Array
from ..data.indexing import run_starts
from ..errors import InputError
from .arrow_columns import WrongValue, distinct, numbers, repeated_word
from .faults import MAX_OBJECTS_PER_FRAME, TOO_MANY_OBJECTS
from .files import fault_in
from .reader import Side
from .table_columns import CASE, CLASS, FRAME, ORDER, POSITION, found_columns

MAX_ROWS = 100_000_000
ORDERS = MAX_OBJECTS_PER_FRAME + 1

# Small row groups are decoded together up to this size, which still fits the processor's cache.
_BLOCK_ROWS = 30_000
# Besides the blocks in use, a process keeps this many rows decoded.
_SPARE_ROWS = 50_000
_MAX_TABLES_KEPT = 4
# How Spark, pandas and Polars name the folders of a partitioned table.
_PARTITION = re.compile(r"([^/=]+)=([^/]*)(?=/)")


@dataclass(frozen=True)
class TableFile:
    path: str
    #: Its size and times, so that a file that was written again is decoded again.
    stamp: tuple[int, ...]
    #: The file's name for each of our columns.
    columns: tuple[tuple[str, str], ...]
    #: Columns that its folders' names give.
    constants: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class RowGroup:
    file: TableFile
    number: int
    first_row: int
    rows: int


#: Row groups that are decoded together.
Groups = tuple[RowGroup, ...]


@contextmanager
def reading(path: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise fault_in(path, 0, f"cannot be read as a Parquet table: {reason}") from error


def table_file(path: str, root: str, config: Config, side: Side) -> TableFile:
    with reading(path):
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("it is not a plain file")
        stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        stored = _metadata(path, stamp).schema.to_arrow_schema().names
    folders = _PARTITION.findall(path.removeprefix(root))
    constants = {key: unquote(value) for key, value in folders if key not in stored}
    columns = found_columns([*stored, *constants], config, side, path)
    return TableFile(path, stamp, tuple(columns.items()), tuple(constants.items()))


@lru_cache(maxsize=1024)
def content_digest(file: TableFile) -> bytes:
    with reading(file.path), open(file.path, "rb") as opened:
        return hashlib.file_digest(opened, xxhash.xxh3_128).digest()


def blocks_by_case(files: Sequence[TableFile]) -> dict[str, list[Groups]]:
    """The cases in name order. Reads the column `case` and nothing else."""
    runs: list[list[RowGroup]] = []
    total = rows = 0
    for file in files:
        for group in _groups_of(file):
            if (total := total + group.rows) > MAX_ROWS:
                raise fault_in(file.path, 0, f"over the limit of {MAX_ROWS:,} rows in a table")
            if not runs or rows + group.rows > _BLOCK_ROWS:
                runs.append([])
                rows = 0
            runs[-1].append(group)
            rows += group.rows
    blocks = [(groups, _cases_in(groups)) for groups in runs]

    every = sorted({case for _, cases in blocks for case in cases})
    # In a shuffled table each case is in most blocks, and one sort then serves them all.
    if sum(len(cases) for _, cases in blocks) > 2 * (len(every) + len(blocks)):
        whole = tuple(group for groups, _ in blocks for group in groups)
        return {case: [whole] for case in every}
    found: dict[str, list[Groups]] = {case: [] for case in every}
    for groups, cases in blocks:
        block = tuple(groups)
        for case in cases:
            found[case].append(block)
    return found


def _cases_in(groups: Sequence[RowGroup]) -> set[str]:
    names, index = Block(tuple(groups)).names(CASE)
    return {names[number] for number in set(index[run_starts(index)].tolist())}


@dataclass(frozen=True)
class FrameIndex:
    """A block's rows, put in order by case and frame. A run is the rows of one frame."""

    #: For each case, its frames in name order and the run of each.
    runs: dict[str, dict[str, int]]
    starts: Array  # (runs + 1,) places in that order
    order: Array | None  # (n,) the row at each place; None if the rows are in order already

    def rows(self, places: Array) -> Array:
        return places if self.order is None else self.order.take(places)


class Block:
    """Row groups, decoded a column at a time as they are needed."""

    def __init__(self, groups: Groups) -> None:
        self.groups = groups
        self._starts = np.cumsum([0, *(group.rows for group in groups)])
        self.length = int(self._starts[-1])
        self.column_names = list(dict.fromkeys(ours for g in groups for ours, _ in g.file.columns))
        self._unconverted: dict[str, pa.ChunkedArray] = {}
        self._converted: dict[tuple[str, object], Any] = {}
        self._lock = Lock()

    def load(self, names: Iterable[str]) -> None:
        """Read columns together, which is quicker than one by one."""
        with self._lock:
            done = {name for name, _ in self._converted} | self._unconverted.keys()
            self._read([name for name in names if name in self.column_names and name not in done])

    def converted[T](self, name: str, convert: Callable[[pa.ChunkedArray], T]) -> T:
        """`convert` of a column. Files that lack the column give nulls."""
        with self._lock:
            if (name, convert) not in self._converted:
                if name not in self._unconverted:
                    self._read([name])
                try:
                    with reading(self.groups[0].file.path):
                        self._converted[name, convert] = convert(self._unconverted.pop(name))
                except WrongValue as error:
                    raise self.fault(error.args[0], name, error.args[1]) from error
            result: T = self._converted[name, convert]
            return result

    def names(self, column: str) -> tuple[list[str], Array]:
        """A column of names: all of them in order, and (n,) indices. Null is the empty name."""
        values, index = self.converted(column, distinct)
        written = [value if type(value) is str else _as_name(value) for value in values]
        names = sorted(set(written))
        rank = dict(zip(names, range(len(names)), strict=True))
        return names, np.array([rank[name] for name in written], np.int32).take(index)

    @cached_property
    def index(self) -> FrameIndex:
        self.load([CASE, FRAME, ORDER])
        (cases, case), (frames, frame) = self.names(CASE), self.names(FRAME)
        for number in (n for n, name in enumerate(frames) if "/" in name and (frame == n).any()):
            problem = f"a frame's name cannot hold a '/', got {frames[number]!r:.60}"
            raise self.fault(int((frame == number).argmax()), FRAME, problem)
        keys, order = case.astype(np.int64) * len(frames) + frame, None
        ranks = keys * ORDERS + self.order_in_frame
        if (ranks[1:] < ranks[:-1]).any():
            order = _stable_order(ranks)
            keys = keys.take(order)
        starts = np.append(np.flatnonzero(run_starts(keys)), len(keys))
        runs: dict[str, dict[str, int]] = {}
        case_of_run, frame_of_run = np.divmod(keys[starts[:-1]], len(frames))
        firsts = [*np.flatnonzero(run_starts(case_of_run)).tolist(), len(case_of_run)]
        named = list(map(frames.__getitem__, frame_of_run.tolist()))
        for first, end in pairwise(firsts):
            runs[cases[case_of_run[first]]] = dict(
                zip(named[first:end], range(first, end), strict=True)
            )
        index = FrameIndex(runs, starts, order)
        for run in np.flatnonzero(np.diff(starts) > MAX_OBJECTS_PER_FRAME)[:1]:
            raise self.fault(int(index.rows(starts[run])), FRAME, TOO_MANY_OBJECTS)
        return index

    @cached_property
    def order_in_frame(self) -> Array:
        """(n,) whole numbers under ORDERS; all 0 if the table does not state them."""
        if ORDER not in self.column_names:
            return np.zeros(self.length, np.int16)
        stated = self.converted(ORDER, numbers)
        order: Array = np.fmin(np.fmax(stated, 0), ORDERS - 1).astype(np.int16)
        return order

    def positions(self, runs: Mapping[str, int]) -> list[float | None] | None:
        """Each frame's place in time: as its first row states it, or else its number if it is one."""
        if POSITION in self.column_names:
            rows = self.index.rows(self.index.starts[list(runs.values())])
            values = self.converted(POSITION, numbers).take(rows).tolist()
            return [value if math.isfinite(value) else None for value in values]
        if isinstance(self.converted(FRAME, distinct)[0][-1], int | float):
            return [float(name) if name.isdecimal() else None for name in runs]
        return None

    def require_no_objects(self, run: int) -> None:
        """A row with no frame only says that its case exists."""
        rows = self.index.rows(np.arange(*self.index.starts[run : run + 2]))
        classes, index = self.names(CLASS)
        for row in rows[np.array([name != "" for name in classes])[index[rows]]][:1].tolist():
            raise self.fault(row, FRAME, "has no value")

    def place(self, row: int) -> tuple[TableFile, int]:
        """A row's file, and its number there, counted from 1."""
        number = int(np.searchsorted(self._starts, row, "right")) - 1
        group = self.groups[number]
        return group.file, group.first_row + row - int(self._starts[number]) + 1

    def fault(self, row: int | None, column: str, problem: str) -> InputError:
        file, number = self.place(row or 0)
        place = file.path if row is None else f"{file.path}, row {number}"
        return fault_in(place, 0, f"column {dict(file.columns).get(column, column)}: {problem}")

    def _read(self, names: Sequence[str]) -> None:
        if not names:
            return
        files = groupby(self.groups, lambda group: group.file)
        parts = [_columns_of(file, list(groups), names) for file, groups in files]
        with reading(self.groups[0].file.path):
            self._unconverted |= {name: _joined([part[name] for part in parts]) for name in names}


class _Kept:
    """Decoded blocks. They belong to the process, because each task brings a new copy of its reader."""

    def __init__(self) -> None:
        self._tables: dict[str, dict[Groups, Block]] = {}
        self._lock = Lock()

    def blocks(self, table: str, wanted: Sequence[Groups]) -> list[Block]:
        with self._lock:
            kept = self._tables.pop(table, {})
            in_use = {
                groups: kept.pop(groups) if groups in kept else Block(groups) for groups in wanted
            }
            while sum(block.length for block in kept.values()) > _SPARE_ROWS:
                del kept[next(iter(kept))]
            self._tables[table] = kept | in_use
            if len(self._tables) > _MAX_TABLES_KEPT:
                del self._tables[next(iter(self._tables))]
            return list(in_use.values())

    def drop(self, table: str) -> None:
        with self._lock:
            self._tables.pop(table, None)
        pa.default_memory_pool().release_unused()  # The report's long arrays would not fit its gaps.


decoded = _Kept()


def _groups_of(file: TableFile) -> Iterable[RowGroup]:
    with reading(file.path):
        metadata = _metadata(file.path, file.stamp)
        sizes = [metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)]
    firsts = np.cumsum([0, *sizes]).tolist()
    return [RowGroup(file, n, firsts[n], rows) for n, rows in enumerate(sizes) if rows > 0]


@lru_cache(maxsize=16)
def _metadata(path: str, stamp: tuple[int, ...]) -> pq.FileMetaData:
    with pa.OSFile(path) as source:
        return pq.ParquetFile(source).metadata


def _columns_of(
    file: TableFile, groups: Sequence[RowGroup], names: Sequence[str]
) -> dict[str, pa.ChunkedArray]:
    rows, constants = sum(group.rows for group in groups), dict(file.constants)
    theirs = {ours: name for ours, name in file.columns if ours in names}
    stored = sorted(set(theirs.values()) - constants.keys())
    with reading(file.path):
        metadata = _metadata(file.path, file.stamp)
        with pa.OSFile(file.path) as source:
            opened = pq.ParquetFile(
                source,
                metadata=metadata,
                read_dictionary=sorted(set(stored) & set(metadata.schema.names)),
                pre_buffer=False,
                page_checksum_verification=True,
            )
            table = opened.read_row_groups([g.number for g in groups], stored, use_threads=False)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        if not set(stored) <= columns.keys() or any(len(c) != rows for c in columns.values()):
            raise pa.ArrowInvalid("its columns are not as its footer describes them")
    for name in constants.keys() & theirs.values():
        columns[name] = pa.chunked_array([repeated_word(constants[name], rows)])
    absent = pa.chunked_array([pa.nulls(rows)])
    return {ours: columns[theirs[ours]] if ours in theirs else absent for ours in names}


def _joined(pieces: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Files of one table may give a column different types."""
    types = {piece.type for piece in pieces} - {pa.null()} or {pa.null()}
    common = next(iter(types))
    if len(types) > 1:
        common = pa.float64() if all(map(pa.types.is_primitive, types)) else pa.string()
    alike = (piece if piece.type == common else piece.cast(common) for piece in pieces)
    return pa.chunked_array([chunk for piece in alike for chunk in piece.chunks], common)


def _stable_order(keys: Array) -> Array:
    """A plain sort is several times as fast as a stable one, and gives the same without ties."""
    order = np.argsort(keys)
    return order if run_starts(keys.take(order)).all() else np.argsort(keys, kind="stable")


def _as_name(value: object) -> str:
    """pandas turns a column of whole numbers into floats as soon as one is missing."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
