"""Split many small text files into lines and fields at once, with no Python object per line.

The files are joined and cut into tokens as arrays. Numbers then go through simdjson as one JSON
list; spellings that JSON lacks (`.5`, `+1`) and faults send that block through `float` instead.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import simdjson

from ..config.classes import Classes
from ..data.boxes import Array
from ..data.indexing import run_starts, spans
from ..errors import MAX_FAULTS
from .faults import MAX_OBJECTS_PER_FRAME, TOO_MANY_OBJECTS, Faults, Rows
from .files import Unreadable, checked_utf8
from .reader import Side
from .row_shapes import format_of_row, likely_cause

# Longer than any class name; a stray megabyte of text is not worth comparing to its end.
_TELLING_BYTES = 1024
_FIELDS_PER_ROW = 50
_SPARE_LINES = 95_000  # For comments and blank lines.
_LARGE_FILE_BYTES = 1 << 20
_FEW_KEYS = 1 << 14  # Takes in every class id of two digits.
_PADDING = 8  # Tokens are compared eight bytes at a time.
_NEWLINE, _TAB, _SPACE, _COMMA = b"\n\t ,"
_WIDE_BLANK = re.compile(r"[^\S\x00-\x7f]")
_LONG_FIELD = re.compile(rb"(?<![^\s,])[^\s,]{%d}" % (_TELLING_BYTES + 1))
_COMMENT = re.compile(rb"(?m)^[ \t]*#.*")
_EMPTY_FIELD = re.compile(rb"(?m)(?:^|,)[ \t]*+,[ \t]*+[^\s,]")
# Such as "0,5" between blanks, in a line that has no decimal point.
_DECIMAL_COMMA = re.compile(rb"(?m)^(?![^.\n]*+\.)[^\n]*?[ \t;]-?\d++,\d++(?![^ \t;\n])")
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


@dataclass(frozen=True)
class LineShape:
    """What a format's lines look like."""

    format: str
    side: Side
    #: The allowed numbers of fields.
    counts: tuple[int, ...]
    called: str
    #: What a certain wrong number of fields means.
    hints: Mapping[int, str] | None = None
    #: Whether fields after the last are passed over.
    allows_more: bool = False
    max_rows: int = MAX_OBJECTS_PER_FRAME

    @property
    def too_many_rows(self) -> str:
        of_one_frame = self.max_rows == MAX_OBJECTS_PER_FRAME
        return TOO_MANY_OBJECTS if of_one_frame else f"over the limit of {self.max_rows:,} rows"

    def wrong_count(self, count: int) -> str:
        *others, last = map(str, self.counts)
        expected = f"{', '.join(others)} or {last}" if others else last
        return f"expected {expected} fields in {self.called}, got {count}"


class Lines(Rows):
    """The lines that have one of the allowed field counts. Other lines are recorded as faults."""

    def __init__(
        self, files: Sequence[bytes], frames: Array, faults: Faults, shape: LineShape
    ) -> None:
        self.faults, self._shape = faults, shape
        self._text, file_starts = _joined(files, frames, faults, shape)
        data = np.frombuffer(self._text, np.uint8)
        blank = data <= _SPACE
        begins = np.empty(len(data), bool)
        np.greater(blank[:-1], blank[1:], out=begins[1:])
        begins[0], begins[-_PADDING] = False, True
        edges = np.flatnonzero(begins)
        # A token takes in the blanks that follow it, all but the last.
        self._starts, self._next_starts = edges[:-1], edges[1:]
        controls = np.flatnonzero(data < _SPACE)
        newlines = controls.compress(data.take(controls) == _NEWLINE)
        first_token = np.searchsorted(self._starts, newlines)
        count = np.diff(first_token)
        filled = np.flatnonzero(count)
        self._line_starts = newlines[filled] + 1
        self._file_starts = file_starts
        self.first, self.count = first_token[filled], count[filled]
        first_lines = np.searchsorted(self._line_starts, file_starts)
        rows_of_file = np.diff(first_lines, append=len(filled))
        self.frame = np.repeat(frames, rows_of_file)
        self._is_garbled = np.zeros(len(filled), bool)

        for file in np.flatnonzero(rows_of_file > shape.max_rows):
            faults.add(frames[file], 0, shape.too_many_rows)
        if len(controls) > len(newlines):
            self._refuse_binary(data, controls, frames)
        most = max(shape.counts)
        allowed = np.bincount(shape.counts, minlength=2 * most + 1) > 0
        # Twice as many fields may be two rows on one line.
        allowed[most + 1 : -1] = shape.allows_more
        right = allowed.take(self.count, mode="clip")
        if not right.all():
            self.blame(np.flatnonzero(~right), self._wrong_count)
            self.first, self.count = self.first[right], self.count[right]
            self.frame, self._line_starts = self.frame[right], self._line_starts[right]
            self._is_garbled = self._is_garbled[right]

        self._is_word = data.take(self._starts) > ord("9")
        self._values = self._numbers(data, begins)

    def line_of(self, row: int) -> int:
        return self._place(int(self._line_starts[row]))[1]

    def numbers(self, rows: Array | slice, fields: Sequence[int] | Array) -> Array:
        """(rows, fields) values. Counts from field 0."""
        first = self.first[rows]
        values = np.empty((len(fields), len(first)))
        for field, column in zip(fields, values if len(first) else (), strict=False):
            self._values[field:].take(first, out=column, mode="clip")
        return values.T

    def require_numbers(self, words_at: Sequence[int], name: Callable[[int, int], str]) -> None:
        """Every field outside `words_at` must be a finite number. `name(count, field)` names one."""
        stray = self._is_word.copy()
        for field in words_at:
            stray[self.first.compress(self.count > field) + field] = False
        if not stray.any():
            return
        tokens = spans(self.first, np.minimum(self.count, max(self._shape.counts)))
        tokens = tokens[stray[tokens]]
        rows = np.searchsorted(self.first, tokens, "right") - 1
        self._is_garbled[rows] = True
        for token, row in zip(tokens[:MAX_FAULTS].tolist(), rows.tolist(), strict=False):
            field, cause = token - int(self.first[row]), self.likely_cause(row)
            if cause and token != tokens[np.searchsorted(rows, row)]:
                continue
            self.faults.add(
                self.frame[row],
                self.line_of(row),
                f"field {field + 1} ({name(int(self.count[row]), field)}): "
                f"expected a finite number, got {self._token(token)!r:.60}{cause}",
            )

    def blame(self, rows: Array, problem: Callable[[int], str]) -> None:
        # The other values of a line with a word in the wrong place mean nothing.
        super().blame(rows[~self._is_garbled[rows]], problem)

    def refuse_other_formats(self, rows: Array) -> None:
        """Where fields are passed over, another format's lines could pass. The first few tell."""
        own = (None, self._shape.format)
        odd = [r for r in rows[:3] if format_of_row(self._fields(r), self._shape.side) not in own]
        self.blame(np.array(odd, np.intp), self._wrong_count)

    def likely_cause(self, row: int) -> str:
        return likely_cause(self._fields(row), self._shape.side, self._shape.format)

    def types(self, field: int, classes: Classes) -> Array:
        """(n,): the type that each line's `field` names."""
        spelling, examples = self._spellings(self.first + field)
        spellings = [*map(self._token, examples.tolist()), classes.types[0]]
        spelling[self._is_garbled] = len(examples)
        return self.types_of(spellings, spelling, classes, f"field {field + 1}")

    def lookup(
        self,
        rows: Array,
        field: int,
        code_of: Callable[[str], int | None],
        unknown: Callable[[str], str],
    ) -> Array:
        """Each row's word or id as a code. `code_of` runs once per spelling, not once per row."""
        tokens = self.first[rows] + field
        spelling, examples = self._spellings(tokens)
        codes = [code_of(self._token(token)) for token in examples.tolist()]
        if None in codes:
            wrong = np.array([code is None for code in codes])[spelling]
            self.blame(
                rows[wrong],
                lambda row: (
                    f"field {field + 1}: {unknown(self._token(int(self.first[row]) + field))}"
                    + self.likely_cause(row)
                ),
            )
        result: Array = np.array([code or 0 for code in codes], np.int16)[spelling]
        return result

    def _wrong_count(self, row: int) -> str:
        count = int(self.count[row])
        hint = (self._shape.hints or {}).get(count)
        return self._shape.wrong_count(count) + (
            self.likely_cause(row) or (f": {hint}" if hint else "")
        )

    def _fields(self, row: int) -> list[str]:
        count = min(int(self.count[row]), 2 * _FIELDS_PER_ROW)
        return [self._token(int(self.first[row]) + field) for field in range(count)]

    def _spellings(self, tokens: Array) -> tuple[Array, Array]:
        """Number equal tokens alike, comparing eight bytes at a time; and an example of each."""
        starts = self._starts[tokens]
        lengths = self._next_starts[tokens] - starts - 1
        eight = np.ndarray(len(self._text) - 7, "<u8", self._text, strides=(1,))
        spelling = np.zeros(len(tokens), np.intp)
        examples = spelling[:1]
        for offset in range(0, min(int(lengths.max(initial=0)), _TELLING_BYTES), 8):
            piece = eight[starts + np.minimum(offset, lengths)]
            piece &= _LOW_BYTES.take(lengths - offset, mode="clip")
            if (piece == piece[examples][spelling]).all():
                continue  # These bytes tell no more tokens apart.
            piece = _numbered(piece)
            spelling = _numbered(spelling * len(tokens) + piece) if len(examples) > 1 else piece
            examples = np.zeros(spelling.max() + 1, np.intp)
            examples[spelling] = np.arange(len(tokens))
        return spelling, tokens[examples]

    def _numbers(self, data: Array, begins: Array) -> Array:
        """Every token's value; 0 for a word. Marks as words the tokens that are not numbers."""
        if not len(self._starts):
            return np.zeros(0)
        listed = begins[1:].view(np.uint8) * _COMMA
        np.maximum(listed, data[:-1], out=listed)
        words = np.flatnonzero(self._is_word)
        word_starts = self._starts[words]
        listed[spans(word_starts + 1, self._next_starts[words] - word_starts - 2)] = _SPACE
        listed[word_starts] = ord("0")
        listed[self._starts[0] - 1], listed[self._next_starts[-1] - 1] = b"[]"
        try:
            numbers: Any = simdjson.Parser().parse(listed.data)
            return np.frombuffer(numbers.as_buffer(of_type="d"))
        except ValueError, TypeError, RuntimeError:
            values = np.array([_plain_number(token) for token in self._text.split()])
            self._is_word = np.isnan(values)
            values[self._is_word] = 0
            return values

    def _refuse_binary(self, data: Array, controls: Array, frames: Array) -> None:
        kinds = data[controls]
        positions = controls[(kinds != _NEWLINE) & (kinds != _TAB)]
        problem = "holds control characters: the file is damaged, binary or not UTF-8"
        if len(positions):
            file_of = np.searchsorted(self._file_starts, positions, "right")
            for position in positions[np.diff(file_of, prepend=-1) > 0][:MAX_FAULTS].tolist():
                file, line = self._place(position)
                self.faults.add(frames[file], line, problem)
            self.faults.raise_any()

    def _place(self, position: int) -> tuple[int, int]:
        file = int(np.searchsorted(self._file_starts, position, "right")) - 1
        return file, self._text.count(b"\n", self._file_starts[file], position) + 1

    def _token(self, token: int) -> str:
        return self._text[self._starts[token] : self._next_starts[token]].rstrip().decode()


def _numbered(keys: Array) -> Array:
    """Equal keys get equal numbers, from 0 up."""
    if keys.max() < _FEW_KEYS:
        keys = keys.astype(np.intp)
        numbers: Array = (np.cumsum(np.bincount(keys) > 0) - 1).take(keys)
        return numbers
    ordered = np.sort(keys)
    return np.searchsorted(ordered[run_starts(ordered)], keys)


def _plain_number(token: bytes) -> float:
    try:
        value = float(token)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and b"_" not in token else math.nan


def _joined(
    files: Sequence[bytes], frames: Array, faults: Faults, shape: LineShape
) -> tuple[bytes, Array]:
    """The files with a newline around each, and the position at which each starts."""
    padding = b" " * _PADDING
    text = b"\n".join([b"", *files, padding])
    plain = text.isascii() and not any(mark in text for mark in (b"\r", b"#", b","))
    sizes = np.fromiter(map(len, files), np.intp, len(files))
    if not plain or sizes.max(initial=0) > _LARGE_FILE_BYTES:
        cleaned = []
        for frame, data in zip(frames.tolist(), files, strict=True):
            try:
                cleaned.append(_cleaned(data, shape))
            except Unreadable as error:
                faults.add(frame, *error.args)
                cleaned.append(b"")
        text = b"\n".join([b"", *cleaned, padding])
        sizes = np.fromiter(map(len, cleaned), np.intp, len(cleaned))
    return text, np.cumsum(sizes + 1) - sizes


def _cleaned(data: bytes, shape: LineShape) -> bytes:
    """One file with only blanks between fields and no comments. Line numbers do not move."""
    data = checked_utf8(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip()
    is_large = len(data) > _LARGE_FILE_BYTES
    max_lines = shape.max_rows + _SPARE_LINES
    if is_large and (data.count(b"\n") > max_lines or _LONG_FIELD.search(data)):
        lines = f"{max_lines:,} lines or {_TELLING_BYTES:,} bytes in a field"
        raise Unreadable(0, f"over the limit of {shape.max_rows:,} objects, {lines}")
    if not data.isascii():
        data = _WIDE_BLANK.sub(" ", data.decode()).encode()
    if b"#" in data:
        data = _COMMENT.sub(b"", data)
    if b"," in data:
        for pattern, problem in (
            (_DECIMAL_COMMA, "numbers have decimal commas; write them with points, as in 0.5"),
            (_EMPTY_FIELD, "an empty field before a comma"),
        ):
            if found := pattern.search(data):
                raise Unreadable(data.count(b"\n", 0, found.start()) + 1, problem)
        data = data.replace(b",", b" ")
    if is_large:
        blank = np.frombuffer(data, np.uint8) <= _SPACE
        if np.count_nonzero(blank[:-1] > blank[1:]) >= _FIELDS_PER_ROW * shape.max_rows:
            raise Unreadable(0, shape.too_many_rows)
    return data
