"""Parsed labels, kept between runs in one slot for each batch of cases.

A slot begins with a hash of the label files' content, the settings and this package's own source,
and each array has a checksum. So a stale slot and a damaged one are the same thing: a miss.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
import xxhash

from ..data.part import Part
from .packing import Damaged, packed, read_from, unpacked

CACHE_FOLDER = ".mono3d_cache"

_PACKAGE = Path(__file__).parents[1]
_DECIDING_CODE = ("config", "data", "engine", "matching", "readers", "store")


def cached_labels(folder: str, slot: str, inputs: object, parse: Callable[[], Part]) -> Part:
    """`parse()`, or its earlier result for the same `inputs`."""
    path = os.path.join(folder, "labels", xxhash.xxh3_128_hexdigest(os.fsencode(slot)))
    key = xxhash.xxh3_128_digest(msgspec.msgpack.encode((_source_digest(), inputs)))
    with suppress(OSError, Damaged), open(path, "rb", buffering=0) as file:
        if file.read(len(key)) == key:
            return unpacked(lambda at, size: read_from(file.fileno(), len(key) + at, size)).loaded()

    part = parse()
    with suppress(OSError):
        _prepare(folder)
        # A new file, never an old one written over: runs side by side cannot mix their content.
        with suppress(FileNotFoundError):
            os.unlink(path)
        with open(path, "xb") as slot_file:
            slot_file.writelines([key, *packed(part)])
    return part


@cache
def _source_digest() -> bytes:
    """The version number would not do: it stays the same between installs from git."""
    paths = sorted(path for name in _DECIDING_CODE for path in (_PACKAGE / name).glob("*.py"))
    return xxhash.xxh3_128_digest(b"".join(path.read_bytes() for path in paths))


def _prepare(folder: str) -> None:
    if not os.path.isdir(slots := os.path.join(folder, "labels")):
        os.makedirs(slots, exist_ok=True)
        Path(slots, ".gitignore").write_text("*\n", encoding="ascii")
