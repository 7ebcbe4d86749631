"""The joined tables, kept between runs as a zip file with one entry for each scene."""

import os
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec
import xxhash

from .. import __version__
from .nuscenes_rows import opened
from .nuscenes_tables import LABEL, TABLES, Scene, read_scenes, table_path

#: A larger table is known by its size, its place on the disk and the times of its last change.
_MAX_HASHED_BYTES = 64 << 20


def indexed_scenes(folder: str, names: Sequence[str], cache_dir: str | None) -> dict[str, Scene]:
    """These scenes, by name. Do not change them. A stale or damaged index is made again."""
    return _scenes(folder, _fingerprint(folder), tuple(names), cache_dir)


@lru_cache(maxsize=1)  # The readers of the labels and of the results both ask.
def _scenes(
    folder: str, fingerprint: bytes, names: tuple[str, ...], cache_dir: str | None
) -> dict[str, Scene]:
    if cache_dir is None:
        scenes = read_scenes(folder)
        return {name: scenes[name] for name in names}
    path = Path(cache_dir, "nuscenes", f"{xxhash.xxh3_64_hexdigest(os.fsencode(folder))}.zip")
    # Damage to a zip file can raise nearly anything.
    with suppress(Exception), zipfile.ZipFile(path) as index:
        if index.comment == fingerprint:
            return {name: msgspec.msgpack.decode(index.read(name), type=Scene) for name in names}
    scenes = read_scenes(folder)
    with suppress(OSError):
        _store(path, fingerprint, scenes)
    return {name: scenes[name] for name in names}


def _fingerprint(folder: str) -> bytes:
    digest = xxhash.xxh3_128(f"{__version__} {LABEL}".encode())
    for table in TABLES:
        with opened(table_path(folder, table)) as file:
            facts = os.fstat(file.fileno())
            digest.update(f"{table} {facts.st_size}".encode())
            if facts.st_size > _MAX_HASHED_BYTES:
                digest.update(f"{facts.st_ino} {facts.st_mtime_ns} {facts.st_ctime_ns}".encode())
            else:
                digest.update(file.read())
    return digest.hexdigest().encode()


def _store(path: Path, fingerprint: bytes, scenes: Mapping[str, Scene]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(".gitignore").write_text("*\n", encoding="ascii")
    with tempfile.TemporaryDirectory(dir=path.parent) as unfinished:
        with zipfile.ZipFile(draft := Path(unfinished, path.name), "w") as index:
            index.comment = fingerprint
            for name, scene in scenes.items():
                index.writestr(name, msgspec.msgpack.encode(scene))
        draft.replace(path)
