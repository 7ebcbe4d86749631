"""Rows of a decoded block as labels or detections, with the checks that every format gets."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..config.classes import Classes
from ..data.boxes import FIRST_WORD_CODE, WHOLE, Array, Boxes, Detections, Labels, Z
from ..data.indexing import run_starts
from .arrow_columns import distinct, is_numeric, numbers
from .extras import coded_values, stated_extras
from .faces import face_code, unknown_face
from .faults import LARGEST_FLOAT, MAX_METRES, MAX_PIXELS, Faults, Rows
from .table_blocks import Block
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
)


class TableRows(Rows):
    """Some rows of a block. A fault's `frame` is its row in the block, which gives file and row."""

    def __init__(
        self, block: Block, rows: Array, frames: Array, classes: Classes, extras: list[str]
    ) -> None:
        """`frames` is the value of Boxes.frame for each of `rows`. `extras` names plain extras."""
        self._block, self._classes, self._extras = block, classes, extras
        self.faults = Faults(partial(_place, block))
        block.load(
            name for name in block.column_names if name not in (CASE, FRAME, POSITION, ORDER)
        )
        self._keep(rows, frames)
        spellings, spelling = block.converted(CLASS, distinct)
        self._spellings, self._spelling = spellings, self._at(spelling)
        is_blank = np.array([value in (None, "") for value in spellings]).take(self._spelling)
        if is_blank.any():
            self._drop_empty_frames(is_blank)

    def line_of(self, row: int) -> int:
        return 0

    @property
    def order_in_frame(self) -> Array:
        return self._at(self._block.order_in_frame)

    def labels(self) -> Labels:
        boxes = self._boxes()
        rows = np.flatnonzero(boxes.has_3d)
        faces = np.full((len(rows), 4, 3), np.nan)
        for face, names in enumerate(FACE_CENTRES):
            if names[0] in self._block.column_names:
                centres = self._numbers(names, rows)
                self._require_all_or_none(centres, names, rows, MAX_METRES)
                centres[centres[:, Z] <= 0] = np.nan
                faces[:, face] = centres
        self.faults.raise_any()
        return Labels(**vars(boxes), faces=faces)

    def detections(self) -> Detections:
        boxes = self._boxes()
        score = self._numbers((SCORE,))
        self._require_finite(score, (SCORE,), self._everyone, LARGEST_FLOAT)
        face = self._faces(np.flatnonzero(boxes.has_3d))
        self.faults.raise_any()
        return Detections(**vars(boxes), score=score[:, 0], face=face)

    @cached_property
    def _everyone(self) -> Array:
        return np.arange(len(self.frame))

    def _keep(self, rows: Array, frames: Array) -> None:
        self.frame, self._frames = rows, frames
        # In a sorted table the rows are one stretch, which is quicker to copy.
        is_span = len(rows) and (np.diff(rows) == 1).all()
        self._span = slice(rows[0], rows[-1] + 1) if is_span else None

    def _drop_empty_frames(self, is_blank: Array) -> None:
        blank = np.flatnonzero(is_blank)
        has_box = ~np.isnan(self._numbers(BOX, blank)).all(axis=1)
        self.blame(blank[has_box], lambda row: f"{self._column(row, CLASS)}: a box needs a class")
        kept = ~is_blank
        self._keep(self.frame[kept], self._frames[kept])
        self._spelling = self._spelling[kept]

    def _boxes(self) -> Boxes:
        kind = self.types_of(self._spellings, self._spelling, self._classes, f"column {CLASS}")
        box = seen = self._numbers(BOX)
        if IN_VIEW in self._block.column_names:
            unseen = self._numbers((IN_VIEW,)) == 0
            box, seen = np.where(unseen, np.nan, box), np.where(unseen, 0, box)
        seen = self._require_finite(seen, BOX, self._everyone, MAX_PIXELS)

        rows = self._everyone[:0]
        if BOX3D[0] in self._block.column_names:
            lacking = [np.isnan(self._at(self._block.converted(name, numbers))) for name in BOX3D]
            rows = np.flatnonzero(~np.logical_and.reduce(lacking))
        stated = self._require_finite(self._numbers(BOX3D, rows), BOX3D, rows, MAX_METRES)
        has_3d, box3d = self.checked_geometry(seen, stated, rows)
        extras, words = self._extra_columns()
        return Boxes(
            frame=self._frames,
            type=kind,
            box=box,
            has_3d=has_3d,
            box3d=box3d,
            extras=extras,
            words=words,
        )

    def _faces(self, rows: Array) -> Array:
        if FACE not in self._block.column_names:
            return np.full(len(rows), WHOLE, np.int16)
        words, index = self._block.converted(FACE, distinct)
        index = self._at(index, rows)
        codes = [face_code(word) for word in words]
        face: Array = np.array([-1 if code is None else code for code in codes], np.int16).take(
            index
        )
        self.blame(
            rows[face < 0],
            lambda row: f"{self._column(row, FACE)}: {unknown_face(words[index[rows == row][0]])}",
        )
        return face

    def _extra_columns(self) -> tuple[dict[str, Array], dict[float, str]]:
        present = self._block.column_names
        plain = [name for name in self._extras if name in present]
        columns: dict[str, Array] = {}
        wide: dict[str, dict[int, Array]] = {}
        words: dict[float, str] = {}
        for name in (*plain, *(name for name in present if name.startswith(EXTRA))):
            values, known = self._block.converted(name, _coded)
            values = self._at(values)
            if known:
                used = np.unique(values[run_starts(values)]).tolist()
                words |= {code: known[code] for code in used if code in known}
            stem, _, place = name.removeprefix(EXTRA).rpartition(":")
            if name.startswith(EXTRA) and stem and place.isascii() and place.isdecimal():
                wide.setdefault(stem, {})[int(place[:9])] = values
            else:
                columns[name.removeprefix(EXTRA)] = values
        for stem, parts in wide.items():
            columns[stem] = np.column_stack([parts[place] for place in sorted(parts)])
        return stated_extras(columns), words

    def _numbers(self, names: tuple[str, ...], rows: Array | None = None) -> Array:
        """(rows, names) values, NaN for null."""
        values = np.empty((len(names), len(self.frame if rows is None else rows)))
        if values.size:
            for name, column in zip(names, values, strict=True):
                self._at(self._block.converted(name, numbers), rows, column)
        return values.T

    def _at(self, column: Array, rows: Array | None = None, out: Array | None = None) -> Array:
        """A column of the block at our rows, or at those of them that `rows` lists."""
        if self._span is None:
            rows = self.frame if rows is None else self.frame.take(rows)
        else:
            column = column[self._span]
        if rows is not None:
            return column.take(rows, out=out, mode="clip")
        if out is None:
            return column.copy()
        out[:] = column
        return out

    def _require_finite(
        self, values: Array, names: tuple[str, ...], rows: Array, limit: float
    ) -> Array:
        """`values`, with 1 for those that are at fault, so that no later check blames them again."""
        if -limit <= values.min(initial=0) and values.max(initial=0) <= limit:
            return values
        wrong = ~(np.abs(values) <= limit)

        def problem(row: int) -> str:
            place = np.searchsorted(rows, row)
            column = int(wrong[place].argmax())
            value = values[place, column]
            got = "null or NaN" if np.isnan(value) else f"{value:g}"
            within = "" if limit == LARGEST_FLOAT else f" within the limit of +-{limit:g}"
            return (
                f"{self._column(row, names[column])}: expected a finite number{within}, got {got}"
            )

        self.blame(rows[wrong.any(axis=1)], problem)
        return np.where(wrong, 1, values)

    def _require_all_or_none(
        self, values: Array, names: tuple[str, ...], rows: Array, limit: float
    ) -> None:
        stated = np.flatnonzero(~np.logical_and.reduce(np.isnan(values.T)))
        self._require_finite(values.T.take(stated, axis=1).T, names, rows.take(stated), limit)

    def _column(self, row: int, ours: str) -> str:
        file, _ = self._block.place(int(self.frame[row]))
        return f"column {dict(file.columns).get(ours, ours)}"


def _place(block: Block, row: int) -> str:
    file, number = block.place(row)
    return f"{file.path}, row {number}"


def _coded(column: pa.ChunkedArray) -> tuple[Array, dict[float, str]]:
    """An attribute's (n,) codes, and the words among them."""
    if is_numeric(column):
        values = numbers(column)
        if not (np.abs(values) >= FIRST_WORD_CODE).any():
            return values, {}
    words: dict[float, str] = {}
    listed, index = distinct(column)
    plain: list[Any] = [v if v is None or isinstance(v, int | float) else str(v) for v in listed]
    return coded_values(plain, words).take(index), words
