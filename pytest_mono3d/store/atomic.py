"""Write files so that a reader, or a crash, finds the old content or the new and nothing between."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ..errors import Mono3DError
from ..wording import printable


class Staging:
    """Files written under hidden names, to be renamed together."""

    def __init__(self, durable: bool) -> None:
        self._durable = durable
        self.pending: dict[Path, Path] = {}
        self.folders_to_sync: set[Path] = set()
        #: The innermost come first.
        self.new_folders: list[Path] = []

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        with writing(path):
            new_folders = [folder for folder in path.parents if not folder.exists()]
            self.new_folders[:0] = new_folders
            if self._durable:
                # A new name lasts only once its folder is synced, and so does a new folder's.
                self.folders_to_sync |= {new.parent for new in (path, *new_folders)}
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                raise IsADirectoryError(0, "a folder has that name")
            hidden = path.with_name(f".{os.urandom(8).hex()}.part")
            self.pending[hidden] = path
            with hidden.open("xb") as file:
                yield file
                if self._durable:
                    file.flush()
                    os.fsync(file.fileno())

    def write(self, path: Path, content: str | bytes) -> None:
        with self.open(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def staged(durable: bool = False) -> Iterator[Staging]:
    """No file appears until all are written. `durable` also survives a power cut."""
    staging = Staging(durable)
    try:
        yield staging
        for hidden, path in staging.pending.items():
            with writing(path):
                hidden.replace(path)
        for folder in staging.folders_to_sync:
            _sync_folder(folder)
    except BaseException:
        for hidden in staging.pending:
            with suppress(OSError):
                hidden.unlink()
        for folder in staging.new_folders:
            with suppress(OSError):
                folder.rmdir()
        raise


def _sync_folder(folder: Path) -> None:
    # Some network file systems cannot do this. The files are in place, so that is no failure.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_whole(path: Path, content: str | bytes, durable: bool = False) -> None:
    with staged(durable) as staging:
        staging.write(path, content)


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Mono3DError(f"cannot write {printable(path)}: {error.strerror or error}") from error
