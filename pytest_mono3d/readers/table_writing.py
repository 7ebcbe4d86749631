"""Write one side of a run, from any reader, as a table that gives the same boxes when it is read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..config.classes import Classes
from ..data.boxes import FACES, FIRST_WORD_CODE, Array, Boxes, Detections, Labels, spread
from ..data.indexing import place_in_run, run_starts
from ..errors import InputError
from .reader import FLAT, Reader
from .table_columns import (
    BOX,
    BOX3D,
    CASE,
    CLASS,
    EXTRA,
    FACE,
    FACE_CENTRES,
    FRAME,
    IN_VIEW,
    ORDER,
    POSITION,
    SCORE,
    plain_extras,
)

_WRITTEN_BY = {b"written_by": b"mono3d convert"}
# As many as the engine evaluates at once, so that a row group usually serves one task.
_FRAMES_AT_A_TIME = 2000
_WORDS = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class _Run:
    case: str
    frames: Sequence[str]
    positions: Sequence[float] | None

    @property
    def slots(self) -> Sequence[str | None]:
        """Each gets at least one row, so that the table holds empty frames and empty cases."""
        return [*self.frames] if self.frames else [None]


_Batch = tuple[Reader, Sequence[_Run]]
#: Like `map`, for work that other processes may do.
_Map = Callable[[Callable[[_Batch], Any], Iterable[_Batch]], Iterable[Any]]


def write_table(
    file: BinaryIO, reader: Reader, frames_of: Callable[[str], list[str]], each: _Map
) -> int:
    """Row groups hold whole cases, in name order. Gives the number of objects."""
    schema, count = pa.schema([], _WRITTEN_BY), 0
    writer = None
    try:
        tables = _tables(reader, frames_of, each)
        for table in tables:
            wider = _widened(schema, table.schema)
            if writer and wider != schema:
                # A later case has a column that the first ones lack: learn them all, and start again.
                for later in tables:
                    wider = _widened(wider, later.schema)
                writer.close()
                file.seek(0)
                file.truncate()
                writer = _writer(file, wider)
                return sum(_write(writer, one) for one in _tables(reader, frames_of, each))
            schema, writer = wider, writer or _writer(file, wider)
            count += _write(writer, table)
        return count
    finally:
        if writer:
            writer.close()


def is_converted(path: str) -> bool:
    """Whether `write_table` wrote this file."""
    try:
        with pa.OSFile(path) as source:
            return bool(_WRITTEN_BY.items() <= (pq.read_metadata(source).metadata or {}).items())
    except pa.ArrowException, OSError:
        return False


def _writer(file: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
    # Plain numbers under LZ4, with NaN rather than null, decode in half the time of the defaults.
    return pq.ParquetWriter(
        file,
        schema,
        compression="lz4",
        use_dictionary=[field.name for field in schema if field.type == _WORDS],
        write_statistics=[CASE],
        write_page_checksum=True,
    )


def _write(writer: pq.ParquetWriter, table: pa.Table) -> int:
    columns = []
    for field in writer.schema:
        if field.name not in table.column_names:
            blank = np.full(len(table), np.nan)
            columns.append(pa.nulls(len(table), field.type) if field.nullable else pa.array(blank))
        elif table[field.name].type != field.type:
            columns.append(_as_words(table[field.name].to_numpy(), {}))
        else:
            columns.append(table[field.name])
    writer.write_table(pa.Table.from_arrays(columns, schema=writer.schema), len(table))
    return int(len(table) - table[CLASS].null_count)


def _widened(schema: pa.Schema, other: pa.Schema) -> pa.Schema:
    types = dict(zip(schema.names, schema.types, strict=True))
    for field in other:
        if types.setdefault(field.name, field.type) != field.type:
            types[field.name] = _WORDS
    fields = [pa.field(name, kind, nullable=kind != pa.float64()) for name, kind in types.items()]
    return pa.schema(fields, _WRITTEN_BY)


def _tables(
    reader: Reader, frames_of: Callable[[str], list[str]], each: _Map
) -> Iterator[pa.Table]:
    error = InputError()
    batches = ((reader.part([run.case for run in own]), own) for own in _batches(reader, frames_of))
    for runs, outcome in each(_boxes_or_faults, batches):
        if isinstance(outcome, InputError):
            if (error := InputError.merged([error, outcome])).is_full:
                break
        elif not error.faults:
            yield _table(runs, outcome, reader)
    if error.faults:
        raise error


def _boxes_or_faults(batch: _Batch) -> tuple[Sequence[_Run], Boxes | InputError]:
    reader, runs = batch
    request = [(run.case, run.frames) for run in runs]
    try:
        return runs, reader.labels(request) if reader.side == "gt" else reader.detections(request)
    except InputError as error:
        return runs, error


def _batches(reader: Reader, frames_of: Callable[[str], list[str]]) -> Iterator[list[_Run]]:
    runs: list[_Run] = []
    size = 0
    for case in reader.cases():
        if reader.side == "gt" and not reader.has_frames(case):
            continue
        frames = frames_of(case)
        positions = reader.positions(case) if reader.side == "gt" else None
        step = _FRAMES_AT_A_TIME if case == FLAT else max(len(frames), 1)
        for start in range(0, max(len(frames), 1), step):
            some = slice(start, start + step)
            runs.append(_Run(case, frames[some], positions and positions[some]))
            if (size := size + len(runs[-1].frames)) >= _FRAMES_AT_A_TIME:
                yield runs
                runs, size = [], 0
    if runs:
        yield runs


def _table(runs: Sequence[_Run], boxes: Boxes, reader: Reader) -> pa.Table:
    frames = [frame for run in runs for frame in run.slots]
    is_named = np.array([frame is not None for frame in frames])
    slot = np.flatnonzero(is_named)[boxes.frame]
    counts = np.bincount(slot, minlength=len(frames))
    slot_of_row = np.repeat(np.arange(len(frames), dtype=np.int32), np.maximum(counts, 1))
    rows, length = np.flatnonzero(counts[slot_of_row]), len(slot_of_row)
    rows_3d = rows[boxes.has_3d]

    def of_frames(values: Sequence[str | None]) -> pa.Array:
        return pa.array(values, pa.string()).dictionary_encode().take(slot_of_row)

    def coded(codes: Array, at: Array, words: Sequence[str]) -> pa.Array:
        index = spread(codes.astype(np.int32) + 1, at, length) - 1
        return pa.DictionaryArray.from_arrays(pa.array(index, mask=index < 0), list(words))

    def columns_of(names: Sequence[str], values: Array, at: Array) -> dict[str, Array]:
        return {name: spread(values[:, i], at, length) for i, name in enumerate(names)}

    columns = {
        CASE: of_frames([run.case for run in runs for _ in run.slots]),
        FRAME: of_frames(frames),
        ORDER: place_in_run(run_starts(slot_of_row)).astype(np.int16),
        CLASS: coded(boxes.type, rows, _spellings(reader.classes)),
        **columns_of(BOX, boxes.box, rows),
        **columns_of(BOX3D, boxes.box3d, rows_3d),
    }
    if any(run.positions for run in runs):
        listed = [p for run in runs for p in run.positions or [np.nan] * len(run.slots)]
        columns[POSITION] = np.array(listed, np.float64)[slot_of_row]
    if (unseen := np.isnan(boxes.box[:, 0])).any():
        columns[IN_VIEW] = pa.array(~spread(unseen, rows, length))
    if isinstance(boxes, Detections):
        columns[SCORE] = spread(boxes.score, rows, length)
        columns[FACE] = coded(boxes.face, rows_3d, FACES)
    elif isinstance(boxes, Labels) and not np.isnan(boxes.faces).all():
        for face, names in enumerate(FACE_CENTRES):
            columns |= columns_of(names, boxes.faces[:, face], rows_3d)

    plain = plain_extras(reader.config, reader.side)
    for name, values in sorted(boxes.extras.items()):
        if values.ndim > 1:
            columns |= columns_of(
                [f"{EXTRA}{name}:{i}" for i in range(values.shape[1])], values, rows
            )
            continue
        column = spread(values, rows, length)
        has_words = boxes.words and (column >= FIRST_WORD_CODE).any()
        columns[name if name in plain else EXTRA + name] = (
            _as_words(column, boxes.words) if has_words else column
        )
    return pa.table(columns)


def _as_words(codes: Array, words: dict[float, str]) -> pa.Array:
    """Numbers among the words are written as text, which is read as the same number."""
    values, index = np.unique(codes, return_inverse=True)
    texts = [words.get(value) or repr(value).removesuffix(".0") for value in values.tolist()]
    return pa.DictionaryArray.from_arrays(
        pa.array(index.astype(np.int32), mask=np.isnan(codes)), texts
    )


def _spellings(classes: Classes) -> list[str]:
    """Each type's name; or its id, where the name is the id of another type."""
    ids = {kind: spelling for spelling, kind in classes.spellings.items()}
    return [
        name if classes.type_of(name) == i else ids.get(i, name)
        for i, name in enumerate(classes.types)
    ]
