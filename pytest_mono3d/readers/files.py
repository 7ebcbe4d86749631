"""Read input files whole, within the size limit."""

import codecs
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from time import perf_counter

from ..errors import InputError
from ..wording import printable

MAX_FILE_BYTES = 64 << 20

# Enough for most frames; allocating more for each would take longer than reading it.
_FIRST_READ = 1 << 13
# Files are announced to the disk this many at a time, so that their waits overlap.
_READS_IN_FLIGHT = 32
_READ_AHEAD = 1 << 17
_SECONDS_FROM_MEMORY = 20e-6
# Non-blocking, so that a stray named pipe cannot hang a run.
_FLAGS = os.O_RDONLY | os.O_NONBLOCK


class Unreadable(Exception):
    """Arguments: the line (0 for the whole file) and the problem."""


def read_bytes(path: str) -> bytes:
    (data,), failed = read_many([path], None)
    if data is None:
        raise failed[0]
    return data


def read_many(
    names: Sequence[str], folder: int | None
) -> tuple[list[bytes | None], dict[int, Unreadable]]:
    """Each file's content; or None, and under its index why it cannot be read.

    By raw descriptors, `folder` too: with 200,000 small files, `open()` would double the time.
    """
    contents: list[bytes | None] = [None] * len(names)
    failed: dict[int, Unreadable] = {}
    for start in range(0, len(names), _READS_IN_FLIGHT):
        descriptors: dict[int, int] = {}
        try:
            for index, name in enumerate(names[start : start + _READS_IN_FLIGHT], start):
                try:
                    descriptors[index] = os.open(name, _FLAGS, dir_fd=folder)
                except OSError as error:
                    failed[index] = Unreadable(0, f"cannot be read: {error.strerror}")
            _announce(list(descriptors.values()))
            for index, descriptor in descriptors.items():
                try:
                    data = os.read(descriptor, _FIRST_READ)
                    is_whole = len(data) < _FIRST_READ
                    contents[index] = data if is_whole else _with_the_rest(data, descriptor)
                except OSError as error:
                    failed[index] = Unreadable(0, f"cannot be read: {error.strerror}")
                except Unreadable as error:
                    failed[index] = error
        finally:
            for descriptor in descriptors.values():
                os.close(descriptor)
    return contents, failed


def _announce(descriptors: list[int]) -> None:
    """Have the disk fetch these files side by side, unless the first is in memory already."""
    if sys.platform != "linux" or len(descriptors) < 2:
        return
    with suppress(OSError):
        # Timed, because conda's Python lacks the flag for a read that does not wait.
        began = perf_counter()
        os.pread(descriptors[0], 1, 0)
        if perf_counter() - began > _SECONDS_FROM_MEMORY:
            for descriptor in descriptors[1:]:
                os.posix_fadvise(descriptor, 0, _READ_AHEAD, os.POSIX_FADV_WILLNEED)


def _with_the_rest(data: bytes, descriptor: int) -> bytes:
    while (size := max(len(data), os.fstat(descriptor).st_size)) <= MAX_FILE_BYTES:
        if not (more := os.read(descriptor, size)):
            return data
        data += more
    raise Unreadable(0, f"over the limit of {MAX_FILE_BYTES >> 20} MB for a file")


def checked_utf8(data: bytes) -> bytes:
    """`data` without its byte-order mark."""
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, "not UTF-8; save the file as UTF-8") from error
    return data.removeprefix(codecs.BOM_UTF8)


def read_text(path: str) -> str:
    """A file that stands alone, such as a calibration or a split list."""
    try:
        return checked_utf8(read_bytes(path)).decode()
    except Unreadable as error:
        raise fault_in(path, *error.args) from error


def fault_in(path: str, line: int, problem: str) -> InputError:
    return InputError(printable(f"{path}{f', line {line}' if line else ''}: {problem}"))
