"""The versioned .npz container of match tables and baselines: a JSON header, and no pickle."""

import io
import os
import struct
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from ..data.boxes import Array
from ..data.part import Part
from ..errors import InputError
from ..wording import printable, type_problem
from .packing import read_from, unpacked

FORMAT_VERSION = 2

_DAMAGE = (
    OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error,
    struct.error, msgspec.DecodeError,
)  # fmt: skip
#: A zip member's own header, as far as the lengths of its name and extra field.
_LOCAL_HEADER = struct.Struct("<26xHH")


class NewerFormatError(InputError):
    """The file is whole, but only a later release can read it."""


class _Version(msgspec.Struct):
    format_version: int


class Header(_Version):
    """Settings are plain values here, so that the header of any release can be read."""

    kind: str
    settings: dict[str, Any]
    findings: dict[str, int]
    #: 0 for a match table, whose header is written before its parts are made.
    parts: int = 0
    #: For a baseline: the config that it was recorded from, relative to pytest's rootdir.
    source: str = ""
    #: For a baseline: the name that the user gave its model, and its entry in the history.
    label: str = ""
    release: dict[str, Any] | None = None


def write_archive(file: IO[bytes], header: Header, parts: Iterable[Sequence[Any]]) -> None:
    """`parts` are packed. Equal content gives equal bytes."""
    members = chain(
        [("header", [msgspec.json.encode(header)])], ((f"part{i}", p) for i, p in enumerate(parts))
    )
    with zipfile.ZipFile(file, "w") as archive:
        for name, buffers in members:
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                layout = {
                    "descr": "|u1",
                    "fortran_order": False,
                    "shape": (sum(map(len, buffers)),),
                }
                np.lib.format.write_array_header_1_0(member, layout)
                member.writelines(buffers)


class Archive:
    """An open file. It stays open, so that replacing the file cannot mix two tables."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self.damage_named():
            self._file = open(path, "rb")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            self._zip = zipfile.ZipFile(self._file)
            self.header_text = self.read("header").tobytes()
            version = msgspec.json.decode(self.header_text, type=_Version).format_version
            if version > FORMAT_VERSION:
                raise self.too_new(
                    f"format version {version} is newer than this release reads ({FORMAT_VERSION})"
                )
            self.header = msgspec.json.decode(self.header_text, type=Header)

    def read(self, name: str) -> Array:
        """A whole member, checked against the zip's checksum."""
        with self.damage_named():
            array: Array = np.lib.format.read_array(io.BytesIO(self._zip.read(f"{name}.npy")))
            return array

    def parts(self) -> list[Part]:
        count = self.header.parts or len(self._zip.infolist()) - 1
        return list(map(self._part, range(count)))

    def _part(self, index: int) -> Part:
        with self.damage_named():
            member = self._zip.getinfo(f"part{index}.npy")
            with self._zip.open(member) as opened:
                np.lib.format.read_magic(opened)
                np.lib.format.read_array_header_1_0(opened)
                start = member.header_offset + _LOCAL_HEADER.size + opened.tell()
            lengths = os.pread(self._file.fileno(), _LOCAL_HEADER.size, member.header_offset)
            start += sum(_LOCAL_HEADER.unpack(lengths))
        return unpacked(
            lambda at, size: read_from(self._file.fileno(), start + at, size), self.damaged
        )

    def converted(self, values: object, kind: Any) -> Any:
        """A whole file with a setting or a value that is unknown here is from a later release."""
        try:
            return msgspec.convert(values, kind, str_keys=True)
        except msgspec.ValidationError as error:
            problem = ": ".join(filter(None, reversed(type_problem(error))))
            raise self.too_new(f"it was written by a newer release ({problem})") from error

    def too_new(self, reason: str) -> NewerFormatError:
        return NewerFormatError(printable(f"{self.path}: {reason}; upgrade pytest-mono3d"))

    def damaged(self, error: Exception) -> InputError:
        return InputError(
            f"{printable(self.path)}: damaged, or not written by pytest-mono3d "
            f"({printable(error):.100}). Restore it (a Git LFS pointer needs `git lfs pull`), "
            "or write it again"
        )

    @contextmanager
    def damage_named(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise self.damaged(error) from error
