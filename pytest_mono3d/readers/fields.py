"""Split many small text files into lines and fields at once, with no Python object per line.

The files are joined and cut into tokens as arrays. Numbers then go through simdjson as one JSON
list; spellings that JSON lacks (`.5`, `+1`) and faults send that block through `float` instead.
"""

import math
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import simdjson

from ..boxes import Array
from ..core.indexing import run_starts, spans
from ..errors import MAX_FAULTS
from .faults import MAX_OBJECTS_PER_FRAME, TOO_MANY_OBJECTS, Faults, Rows
from .files import Unreadable, checked_utf8

# Longer than any class name; a stray megabyte of text is not worth comparing to its end.
_TELLING_BYTES = 1024
_MAX_FIELDS_PER_FILE = 50 * MAX_OBJECTS_PER_FRAME
_MAX_LINES = 100_000
_LARGE_FILE_BYTES = 1 << 20
_PADDING = 8  # Tokens are compared eight bytes at a time.
_NEWLINE, _TAB, _SPACE, _COMMA = b"\n\t ,"
_WIDE_BLANK = re.compile(r"[^\S\x00-\x7f]")
_LONG_FIELD = re.compile(rb"(?<![^\s,])[^\s,]{%d}" % (_TELLING_BYTES + 1))
_COMMENT = re.compile(rb"(?m)^[ \t]*#.*")
_EMPTY_FIELD = re.compile(rb"(?m)(?:^|,)[ \t]*+,[ \t]*+[^\s,]")
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


class Lines(Rows):
    """The lines that have one of the allowed field counts. Other lines are recorded as faults."""

    def __init__(
        self,
        files: Sequence[bytes],
        frames: Array,
        faults: Faults,
        counts: Sequence[int],
        wrong_count: Callable[[int], str],
    ) -> None:
        self.faults = faults
        self._text, file_starts = _joined(files, frames, faults)
        data = np.frombuffer(self._text, np.uint8)
        blank = data <= _SPACE
        begins = np.zeros(len(data), bool)
        np.greater(blank[:-1], blank[1:], out=begins[1:])
        begins[-_PADDING] = True
        edges = np.flatnonzero(begins)
        # A token takes in the blanks that follow it, all but the last.
        self._starts, self._next_starts = edges[:-1], edges[1:]
        controls = np.flatnonzero(data < _SPACE)
        newlines = controls[data[controls] == _NEWLINE]
        first_token = np.searchsorted(self._starts, newlines)
        count = np.diff(first_token)
        filled = np.flatnonzero(count)
        self._line_starts = newlines[filled] + 1
        self._file_starts = file_starts
        self.first, self.count = first_token[filled], count[filled]
        file_of_line = np.searchsorted(file_starts, self._line_starts, "right") - 1
        self.frame = frames[file_of_line]

        for file in np.flatnonzero(np.bincount(file_of_line) > MAX_OBJECTS_PER_FRAME):
            faults.add(frames[file], 0, TOO_MANY_OBJECTS)
        if len(controls) > len(newlines):
            self._refuse_binary(data, controls, frames)
        right = np.bincount(counts, minlength=max(counts) + 2).take(self.count, mode="clip") > 0
        if not right.all():
            self.blame(np.flatnonzero(~right), lambda row: wrong_count(int(self.count[row])))
            self.first, self.count = self.first[right], self.count[right]
            self.frame, self._line_starts = self.frame[right], self._line_starts[right]

        self._is_word = data.take(self._starts) > ord("9")
        self._values = self._numbers(data, begins)

    def line_of(self, row: int) -> int:
        return self._place(int(self._line_starts[row]))[1]

    def numbers(self, rows: Array | slice, fields: Sequence[int] | Array) -> Array:
        """(rows, fields) values. Counts from field 0."""
        values: Array = self._values.take(np.asarray(fields)[:, None] + self.first[rows]).T
        return values

    def require_numbers(self, words_at: Sequence[int], name: Callable[[int, int], str]) -> None:
        """Every field outside `words_at` must be a finite number. `name(count, field)` names one."""
        stray = self._is_word.copy()
        for field in words_at:
            stray[self.first[self.count > field] + field] = False
        if not stray.any():
            return
        tokens = spans(self.first, self.count)
        for token in tokens[stray[tokens]][:MAX_FAULTS].tolist():
            row = int(np.searchsorted(self.first, token, "right")) - 1
            field = token - int(self.first[row])
            self.faults.add(
                self.frame[row],
                self.line_of(row),
                f"field {field + 1} ({name(int(self.count[row]), field)}): "
                f"expected a finite number, got {self._token(token)!r:.60}",
            )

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
                lambda row: f"field {field + 1}: {unknown(self._token(self.first[row] + field))}",
            )
        result: Array = np.array([code or 0 for code in codes], np.int16)[spelling]
        return result

    def _spellings(self, tokens: Array) -> tuple[Array, Array]:
        """Number equal tokens alike, comparing eight bytes at a time; and an example of each."""
        starts = self._starts[tokens]
        lengths = self._next_starts[tokens] - starts - 1
        eight = np.ndarray(len(self._text) - 7, "<u8", self._text, strides=(1,))
        spelling = np.zeros(len(tokens), np.intp)
        examples = spelling[:1]
        for offset in range(0, min(lengths.max(initial=0), _TELLING_BYTES), 8):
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
        listed = np.maximum(data[:-1], begins[1:].view(np.uint8) * _COMMA)
        words = np.flatnonzero(self._is_word)
        word_starts = self._starts[words]
        listed[spans(word_starts + 1, self._next_starts[words] - word_starts - 2)] = _SPACE
        listed[word_starts] = ord("0")
        listed[self._starts[0] - 1], listed[self._next_starts[-1] - 1] = b"[]"
        try:
            numbers: Any = simdjson.Parser().parse(listed.data)
            return np.frombuffer(numbers.as_buffer(of_type="d"))
        except (ValueError, TypeError, RuntimeError):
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
    ordered = np.sort(keys)
    return np.searchsorted(ordered[run_starts(ordered)], keys)


def _plain_number(token: bytes) -> float:
    try:
        value = float(token)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) and b"_" not in token else math.nan


def _joined(files: Sequence[bytes], frames: Array, faults: Faults) -> tuple[bytes, Array]:
    """The files with a newline around each, and the position at which each starts."""
    padding = b" " * _PADDING
    text = b"\n".join([b"", *files, padding])
    plain = text.isascii() and not any(mark in text for mark in (b"\r", b"#", b","))
    if not plain or len(text) > _LARGE_FILE_BYTES:
        cleaned = []
        for frame, data in zip(frames.tolist(), files, strict=True):
            try:
                cleaned.append(_cleaned(data))
            except Unreadable as error:
                faults.add(frame, *error.args)
                cleaned.append(b"")
        files = cleaned
        text = b"\n".join([b"", *files, padding])
    sizes = np.fromiter(map(len, files), np.intp, len(files)) + 1
    return text, np.cumsum(sizes) - sizes + 1


def _cleaned(data: bytes) -> bytes:
    """One file with only blanks between fields and no comments. Line numbers do not move."""
    data = checked_utf8(data).replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip()
    is_large = len(data) > _LARGE_FILE_BYTES
    if is_large and (data.count(b"\n") > _MAX_LINES or _LONG_FIELD.search(data)):
        lines = f"{_MAX_LINES:,} lines or {_TELLING_BYTES:,} bytes in a field"
        raise Unreadable(0, f"over the limit of {MAX_OBJECTS_PER_FRAME:,} objects, {lines}")
    if not data.isascii():
        data = _WIDE_BLANK.sub(" ", data.decode()).encode()
    if b"#" in data:
        data = _COMMENT.sub(b"", data)
    if b"," in data:
        if empty := _EMPTY_FIELD.search(data):
            raise Unreadable(
                data.count(b"\n", 0, empty.start()) + 1, "an empty field before a comma"
            )
        data = data.replace(b",", b" ")
    fields = re.finditer(rb"\S+", data)
    if is_large and next(islice(fields, _MAX_FIELDS_PER_FILE, None), None):
        raise Unreadable(0, TOO_MANY_OBJECTS)
    return data
