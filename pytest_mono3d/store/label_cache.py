"""Parsed labels, kept between runs in one slot per case.

A slot begins with a hash of its own content, the label files' names and content, the parser's
settings and our version. So a stale slot and a damaged one are the same thing: a miss.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields

import msgspec
import numpy as np
import xxhash

from .. import __version__
from ..boxes import Labels
from ..core.identity import Identity
from .packing import packed, unpacked

CACHE_FOLDER = ".mono3d_cache"

_SEAL_BYTES = 16


def cached_labels(
    folder: str,
    slot: str,
    inputs: object,
    files: Sequence[bytes],
    parse: Callable[[], tuple[Labels, Identity]],
) -> tuple[Labels, Identity]:
    """`parse()`, or its earlier result for the same `inputs` and `files`."""
    path = os.path.join(folder, "labels", xxhash.xxh3_128_hexdigest(os.fsencode(slot)))
    key = xxhash.xxh3_128(msgspec.msgpack.encode((__version__, inputs, list(map(len, files)))))
    for data in files:
        key.update(data)
    with suppress(OSError), open(path, "rb") as file:
        seal, body = file.read(_SEAL_BYTES), np.fromfile(file, np.uint8).data
        if seal == _seal(key, body):
            return _restored(body)

    labels, identity = parse()
    arrays = vars(labels) | {"objects": identity.objects, "keys": identity.keys}
    content = b"".join(packed(identity.digest, arrays))
    with suppress(OSError):
        _prepare(folder)
        # Written in place: runs side by side can only spoil the seal, and a kill leaves no litter.
        with open(path, "wb") as slot_file:
            slot_file.writelines([_seal(key, content), content])
    return labels, identity


def _seal(key: xxhash.xxh3_128, body: bytes | memoryview) -> bytes:
    seal = key.copy()
    seal.update(body)
    return seal.digest()


def _restored(body: memoryview) -> tuple[Labels, Identity]:
    digest, arrays = unpacked(body)
    labels = Labels(*(arrays[field.name] for field in fields(Labels)))
    return labels, Identity(arrays["objects"], arrays["keys"], msgspec.msgpack.decode(digest))


def _prepare(folder: str) -> None:
    if not os.path.isdir(slots := os.path.join(folder, "labels")):
        os.makedirs(slots, exist_ok=True)
        with open(os.path.join(slots, ".gitignore"), "w", encoding="ascii") as file:
            file.write("*\n")
