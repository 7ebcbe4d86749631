"""JSON output: reports, and the per-object listings, which are written a case at a time."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import IO, Any

import msgspec
import numpy as np

from ..boxes import Array
from ..core.indexing import place_in_run, run_starts
from ..core.table import MatchTable
from ..figures.comparison_report import match_statistics
from ..figures.objects import entries, gt_ids, places
from ..figures.pairing import Pairing


class _Common(msgspec.Struct, gc=False):
    gt_id: str
    model1_idx: int
    model2_idx: int


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def write_detailed_matches(table: MatchTable, file: IO[bytes]) -> None:
    table = table.loaded("objects")
    _write_cases(file, table, table.objects("sample"), lambda rows: entries(table, rows))
    file.write(b"\n")


def write_common_matches(pairing: Pairing, names: Sequence[str], file: IO[bytes]) -> None:
    """Each index is a position in that model's list in its `detailed_3d_matches.json`."""
    table = pairing.new.table
    positions = [_positions(side.table) for side in (pairing.old, pairing.new)]

    def common(rows: Array) -> list[_Common]:
        return list(map(_Common, gt_ids(table, rows), *(p[rows].tolist() for p in positions)))

    head = {
        "model1_name": names[0],
        "model2_name": names[1],
        "statistics": match_statistics(pairing),
    }
    file.write(as_json(head).rstrip().removesuffix(b"}").rstrip() + b',\n  "common_matches": ')
    _write_cases(file, table, pairing.common, common)
    file.write(b"\n}\n")


def _grouped(table: MatchTable, chosen: Array) -> Iterable[tuple[Array, Array]]:
    """For each case, its chosen rows by frame and class, and where each such list begins."""
    frame, class_index, offsets = (
        table.objects("frame"),
        table.objects("class_index"),
        table.offsets("objects"),
    )
    for start, stop in pairwise(offsets.tolist()):
        rows = start + np.flatnonzero(chosen[start:stop])
        group = frame[rows].astype(np.int64) * len(table.classes.names) + class_index[rows]
        order = np.argsort(group, kind="stable")
        yield rows[order], run_starts(group[order])


def _positions(table: MatchTable) -> Array:
    if "objects.position" in table.columns:
        return table.objects("position")
    position = np.zeros(len(sample := table.objects("sample")), np.int32)
    for rows, first in _grouped(table, sample):
        position[rows] = place_in_run(first)
    return position


def _write_cases(
    file: IO[bytes], table: MatchTable, chosen: Array, items_of: Callable[[Array], list[Any]]
) -> None:
    for index, (rows, first) in enumerate(_grouped(table, chosen)):
        items, starts = items_of(rows), np.flatnonzero(first).tolist()
        frames: dict[str, dict[str, list[Any]]] = {}
        bounds = zip(places(table, rows[first]), starts, [*starts[1:], len(rows)], strict=False)
        for (_, frame, class_name), start, stop in bounds:
            frames.setdefault(frame, {})[class_name] = items[start:stop]
        name = msgspec.json.encode(table.cases[index].name)
        file.writelines([b",\n" if index else b"{\n", name, b": ", msgspec.json.encode(frames)])
    file.write(b"\n}")
