"""JSON output: reports, and the per-object listings, which are written a case at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

import msgspec
import numpy as np

from ..analysis.pairing import Pairing
from ..analysis.subjects import Subjects
from ..data.boxes import Array
from ..data.indexing import place_in_run, run_starts
from ..data.table import MatchTable
from ..views.comparison_report import match_statistics
from ..views.object_table import places
from ..views.objects import entries, gt_ids

#: Like `map`, for work on the parts of a table that other processes may do.
Map = Callable[[Callable[[MatchTable], Any], Iterable[MatchTable]], Iterable[Any]]
#: By frame and class, a case's entries.
Frames = dict[str, dict[str, list[Any]]]


class _Common(msgspec.Struct, gc=False):
    gt_id: str
    model1_idx: int
    model2_idx: int


def as_json(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def write_detailed_matches(table: MatchTable, file: IO[bytes], each: Map = map) -> None:
    _write_cases(file, each(_detailed_cases, table.by_part()))
    file.write(b"\n")


def _detailed_cases(part: MatchTable) -> bytes:
    return _by_case(part, part["samples.label"], entries)


def write_common_matches(pairing: Pairing, names: Sequence[str], file: IO[bytes]) -> None:
    """Each index is a position in that model's list in its `detailed_3d_matches.json`."""
    table = pairing.new.table
    positions = [_positions(side.table) for side in (pairing.old, pairing.new)]
    is_common = (positions[0] >= 0) & (positions[1] >= 0)

    def cases() -> Iterator[bytes]:
        start = 0
        for part in table.by_part():
            own = slice(start, start + part.length("labels"))

            def common(part: MatchTable, rows: Array, own: slice = own) -> list[_Common]:
                return list(
                    map(
                        _Common,
                        gt_ids(part, rows),
                        *(p[own][rows].tolist() for p in positions),
                        strict=True,
                    )
                )

            yield _by_case(part, np.flatnonzero(is_common[own]), common)
            start = own.stop

    head = {
        "model1_name": names[0],
        "model2_name": names[1],
        "statistics": match_statistics(pairing),
    }
    file.write(as_json(head).rstrip().removesuffix(b"}").rstrip() + b',\n  "common_matches": ')
    _write_cases(file, cases())
    file.write(b"\n}\n")


def _in_lists(table: MatchTable, labels: Array) -> tuple[Array, Array]:
    """The labels by frame and class, and where each such list begins."""
    group = table["labels.frame"][labels].astype(np.int64) * len(table.classes.names)
    group += table["labels.class_index"][labels]
    order = np.argsort(group, kind="stable")
    return labels[order], run_starts(group[order])


def _positions(table: MatchTable) -> Array:
    """(labels,): each sample's place in its list, or -1."""
    position = np.full(table.length("labels"), -1)
    if "samples.position" in table:
        position[table["samples.label"]] = table["samples.position"]
    else:
        rows, first = _in_lists(table, table["samples.label"])
        position[rows] = place_in_run(first)
    return position


def _by_case(
    table: MatchTable, labels: Array, items_of: Callable[[MatchTable, Array], list[Any]]
) -> bytes:
    """A line for each case."""
    rows, first = _in_lists(table, labels)
    items, starts = items_of(table, rows), np.flatnonzero(first).tolist()
    cases: dict[str, Frames] = {case.name: {} for case in table.cases}
    lists = zip(
        places(Subjects(table, "labels", rows[first])),
        starts,
        [*starts[1:], len(rows)],
        strict=False,
    )
    for (case, frame, class_name), start, stop in lists:
        cases[case].setdefault(frame, {})[class_name] = items[start:stop]
    encode = msgspec.json.encode
    return b",\n".join(encode(name) + b": " + encode(frames) for name, frames in cases.items())


def _write_cases(file: IO[bytes], parts: Iterable[bytes]) -> None:
    for index, lines in enumerate(filter(None, parts)):
        file.writelines([b",\n" if index else b"{\n", lines])
    file.write(b"\n}")
