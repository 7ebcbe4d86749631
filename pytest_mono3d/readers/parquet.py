"""The `table` format: one Parquet file, or a folder of them, with a row for each object.

PyArrow is imported only once a table is read.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate, islice, pairwise, repeat
from typing import Self

import numpy as np

from ..data.boxes import Array, Boxes, Detections, Labels
from ..data.indexing import spans
from ..errors import InputError
from ..wording import listing, printable
from .faults import MAX_OBJECTS_PER_FRAME, TOO_MANY_OBJECTS, require_pixel_corners_by_run
from .files import fault_in
from .reader import FLAT, OpenLabels, Reader, Request, Side
from .table_columns import BOX3D, CASE, check_names, plain_extras
lazy from .table_blocks import Block, Groups, blocks_by_case, content_digest, decoded, table_file
lazy from .table_rows import TableRows

_ENDINGS = (".parquet", ".pq")
_FOLDERS_TO_TRY = 4


class TableReader(Reader):
    name = "table"

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        return path.lower().endswith(_ENDINGS) or any(
            islice(_files_by_folder(path), _FOLDERS_TO_TRY)
        )

    def check_settings(self) -> None:
        check_names(self.config)

    def cases(self) -> list[str]:
        return list(self._blocks)

    def has_frames(self, case: str) -> bool:
        return self.side == "gt" or bool(self.frames(case))

    def frames(self, case: str) -> list[str]:
        return list(self._positions(case))

    def positions(self, case: str) -> list[float] | None:
        positions = [each for each in self._positions(case).values() if each is not None]
        return positions or None

    def labels(self, request: Request) -> Labels:
        return self._read(request, lambda rows: rows.labels())

    def open_labels(self, request: Request) -> OpenLabels:
        blocks = (groups for case, _ in request for groups in self._blocks.get(case, []))
        files = dict.fromkeys(group.file for groups in blocks for group in groups)
        fingerprint = ascii([(content_digest(f), f.columns, f.constants) for f in files])
        return OpenLabels(lambda: self.labels(request), fingerprint.encode())

    def detections(self, request: Request) -> Detections:
        return self._read(request, lambda rows: rows.detections())

    def looked_for(self) -> str:
        return f"rows in {self.path} (a row with no class names a frame that has no objects)"

    def check_whole(self, sample: Callable[[int], Request], lacks_3d: bool) -> None:
        file = next(iter(self._blocks.values()))[0][0].file
        if lacks_3d and BOX3D[0] not in dict(file.columns):
            problem = (
                f"has none of the columns {listing(BOX3D)}, but metrics_3d is enabled. Name yours "
                "in dataset.columns, or set metrics_3d.enabled: false"
            )
            raise fault_in(file.path, 0, problem)

    def part(self, cases: Sequence[str]) -> Self:
        part = copy(self)
        known = [case for case in cases if case in self._blocks] or islice(self._blocks, 1)
        part._blocks = {case: self._blocks[case] for case in known}
        return part

    def release(self) -> None:
        decoded.drop(self._key)

    @property
    def _key(self) -> str:
        return f"{self.side} {self.path}"

    @cached_property
    def _blocks(self) -> dict[str, list[Groups]]:
        root = self.existing_path("file or folder")
        paths = [root] if os.path.isfile(root) else [p for ps in _files_by_folder(root) for p in ps]
        blocks = blocks_by_case([table_file(path, root, self.config, self.side) for path in paths])
        if not blocks:
            raise fault_in(root, 0, "the table has no rows" if paths else "holds no .parquet file")
        if FLAT in blocks and len(blocks) > 1:
            block = self._decoded(blocks[FLAT])[0]
            row = int((block.names(CASE)[1] == 0).argmax())
            raise block.fault(row, CASE, "has no value, but other rows name their case")
        return blocks

    def _decoded(self, blocks: Sequence[Groups]) -> list[Block]:
        return decoded.blocks(self._key, blocks)

    def _positions(self, case: str) -> dict[str, float | None]:
        """The case's frames in order, and the place in time of each if the labels give it."""
        blocks = self._decoded(self._blocks.get(case, []))
        found: dict[str, float | None] = {}
        for block in blocks:
            runs = block.index.runs.get(case, {})
            if "" in runs:
                block.require_no_objects(runs[""])
            positions = block.positions(runs) if self.side == "gt" else None
            found |= zip(runs, positions, strict=True) if positions else dict.fromkeys(runs)
        found.pop("", None)
        if None not in found.values():
            return dict(sorted(found.items(), key=lambda item: (item[1], item[0])))
        return dict.fromkeys(found if len(blocks) == 1 else sorted(found))

    def _read[BoxesT: Boxes](
        self, request: Request, parse: Callable[[TableRows], BoxesT]
    ) -> BoxesT:
        starts = [0, *accumulate(len(frames) for _, frames in request)]
        wanted = [groups for case, _ in request for groups in self._blocks.get(case, [])]
        blocks = self._decoded(list({id(g): g for g in wanted}.values()) or self._any_block)
        asked = [(block, *_rows_asked_for(block, request, starts)) for block in blocks]
        parts, orders, errors = [], [], []
        extras = plain_extras(self.config, self.side)
        for block, rows, frames in [each for each in asked if len(each[1])] or asked[:1]:
            try:
                table_rows = TableRows(block, rows, frames, self.classes, extras)
                parts.append(parse(table_rows))
                orders.append(table_rows.order_in_frame)
            except InputError as error:
                errors.append(error)
        if errors:
            raise InputError.merged(errors)
        boxes = type(parts[0]).concatenated(parts)
        if len(parts) > 1:
            if any(a.frame[-1] >= b.frame[0] for a, b in pairwise(filter(len, parts))):
                boxes = boxes.take(np.lexsort([np.concatenate(orders), boxes.frame]))
            if np.bincount(boxes.frame).max(initial=0) > MAX_OBJECTS_PER_FRAME:
                raise InputError(printable(f"{self.path}: {TOO_MANY_OBJECTS}"))
        require_pixel_corners_by_run(
            boxes, starts, lambda run: f"{self.path}, case {request[run][0]!r}"
        )
        return boxes

    @property
    def _any_block(self) -> list[Groups]:
        return next(iter(self._blocks.values()))[:1]


def _rows_asked_for(block: Block, request: Request, starts: Sequence[int]) -> tuple[Array, Array]:
    """The block's rows for these frames, in their order, and each row's index among the frames."""
    index = block.index
    asked: list[int] = []
    numbers: list[int] = []
    for (case, frames), start in zip(request, starts, strict=False):
        if runs := index.runs.get(case):
            asked += map(runs.get, frames, repeat(-1))
            numbers += range(start, start + len(frames))
    run = np.array(asked, np.intp)
    frame, run = np.array(numbers, np.int32)[run >= 0], run[run >= 0]
    lengths = index.starts[run + 1] - index.starts[run]
    return index.rows(spans(index.starts[run], lengths)), np.repeat(frame, lengths)


def _files_by_folder(root: str) -> Iterator[list[str]]:
    """Names that start with . or _ are the writers' own bookkeeping."""
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(name for name in inner if name[0] not in "._")
        tables = (n for n in names if n[0] not in "._" and n.lower().endswith(_ENDINGS))
        yield [os.path.join(folder, name) for name in sorted(tables)]
