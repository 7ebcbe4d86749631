"""The versioned .npz container of match tables and baselines: arrays and a JSON header, no pickle."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from ..boxes import Array
from ..config.settings import Evaluation
from ..core.table import CaseInfo
from ..errors import InputError
from ..wording import printable

FORMAT_VERSION = 1

#: An array's length, and its rows in one piece or several.
Pieces = tuple[int, Iterable[Array]]


class NewerFormatError(InputError):
    """The file is whole, but only a later release can read it."""


class _Version(msgspec.Struct):
    format_version: int


class Header(_Version):
    kind: str
    settings: Evaluation
    cases: list[CaseInfo]
    findings: dict[str, int]
    #: Every array's name, so that a damaged directory cannot hide one.
    arrays: list[str]
    #: For a baseline: the config that it was recorded from, relative to pytest's rootdir.
    source: str = ""


def write_archive(
    file: IO[bytes], header: Header, arrays: Iterable[Pieces], compress: bool = False
) -> None:
    """`arrays` come in the order of `header.arrays`. Equal content gives equal bytes."""
    text = np.frombuffer(msgspec.json.encode(header), np.uint8)
    named = zip(["header", *header.arrays], chain([whole(text)], arrays), strict=True)
    with zipfile.ZipFile(file, "w") as archive:
        for name, (rows, pieces) in named:
            entry = zipfile.ZipInfo(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            with archive.open(entry, "w", force_zip64=True) as member:
                for index, piece in enumerate(map(np.ascontiguousarray, pieces)):
                    if not index:
                        layout = np.lib.format.header_data_from_array_1_0(piece)
                        layout["shape"] = (rows, *piece.shape[1:])
                        np.lib.format.write_array_header_1_0(member, layout)
                    member.write(piece.reshape(-1).view(np.uint8).data)


def whole(array: Array) -> Pieces:
    return len(array), [array]


class Archive:
    """An open file. Each read is checked against the zip's checksum."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._damage_named():
            self._zip = zipfile.ZipFile(path)
            text = self.read("header").tobytes()
            version = msgspec.json.decode(text, type=_Version).format_version
            if version > FORMAT_VERSION:
                raise NewerFormatError(
                    f"{printable(path)}: format version {version} is newer than this release reads "
                    f"({FORMAT_VERSION}); upgrade pytest-mono3d"
                )
            self.header = msgspec.json.decode(text, type=Header)
            for name in self.header.arrays:
                self._zip.getinfo(f"{name}.npy")

    def read(self, name: str) -> Array:
        with self._damage_named(), self._zip.open(f"{name}.npy") as member:
            data = member.read()  # To the end, or the checksum would go unchecked.
            member.seek(0)
            np.lib.format.read_magic(member)
            shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            return np.frombuffer(data, dtype, offset=member.tell()).reshape(shape)

    @contextmanager
    def _damage_named(self) -> Iterator[None]:
        try:
            yield
        except (
            OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error,
            msgspec.DecodeError,
        ) as error:  # fmt: skip
            raise InputError(
                f"{printable(self.path)}: damaged, or not written by pytest-mono3d "
                f"({printable(error):.100}). Restore it (a Git LFS pointer needs `git lfs pull`), "
                "or write it again"
            ) from error
