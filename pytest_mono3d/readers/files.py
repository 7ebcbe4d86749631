"""Read input files whole, within the size limit."""

import codecs
import os
from collections.abc import Sequence

from ..errors import InputError
from ..wording import printable

MAX_FILE_BYTES = 64 << 20

# Enough for most frames; allocating more for each would take longer than reading it.
_FIRST_READ = 1 << 13
# Non-blocking, so that a stray named pipe cannot hang a run.
_FLAGS = os.O_RDONLY | os.O_NONBLOCK


class Unreadable(Exception):
    """Arguments: the line (0 for the whole file) and the problem."""


def read_bytes(path: str, folder: int | None = None) -> bytes:
    """By raw descriptors, `folder` too: with 200,000 small files, `open()` would double the time."""
    try:
        descriptor = os.open(path, _FLAGS, dir_fd=folder)
        try:
            data = os.read(descriptor, _FIRST_READ)
            return data if len(data) < _FIRST_READ else _with_the_rest(data, descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Unreadable(0, f"cannot be read: {error.strerror}") from error


def read_many(
    names: Sequence[str], folder: int
) -> tuple[list[bytes | None], dict[int, Unreadable]]:
    """Each file's content; or None, and under its index why it cannot be read."""
    contents: list[bytes | None] = []
    failed = {}
    for name in names:
        try:
            contents.append(read_bytes(name, folder))
        except Unreadable as error:
            failed[len(contents)] = error
            contents.append(None)
    return contents, failed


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
