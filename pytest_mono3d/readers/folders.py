"""Look into folders the way that people fill them: any letter case, links, hidden and stray files."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from operator import itemgetter

from ..errors import InputError
from ..wording import listing, printable

# What labelling tools and people leave among frame files.
_NOT_FRAMES = "classes|readme|notes"


@contextmanager
def _reading(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{printable(folder)}: cannot be listed: {error.strerror}") from error


def subfolders(folder: str) -> list[str]:
    """Visible subfolders by name. A broken link may be a case on a disk that is not mounted."""
    names = []
    with _reading(folder), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                continue
            if entry.is_dir():
                names.append(entry.name)
            elif entry.is_symlink() and not os.path.exists(entry.path):
                raise InputError(f"{printable(entry.path)}: a broken link; mend or remove it")
    _require_utf8(folder, names)
    return sorted(names)


def visible_subfolders(folder: str) -> Iterator[str]:
    """Their paths, in no order, without reading a long listing to its end."""
    with _reading(folder), os.scandir(folder) as entries:
        yield from (entry.path for entry in entries if entry.is_dir() and entry.name[0] != ".")


def names_in(folder: str) -> list[str]:
    with _reading(folder):
        return os.listdir(folder)


def frame_files(folder: str, ending: str) -> dict[str, str]:
    """Frame name to file name, in name order."""
    found = _frame_pattern(ending).findall("/".join(["", *names_in(folder), ""]))
    found.sort(key=itemgetter(1))
    files = {frame: name for name, frame in found}
    _require_utf8(folder, list(files))
    if len(files) < len(found):
        twin, frame = next(pair for pair in found if files[pair[1]] != pair[0])
        raise InputError(
            printable(f"{folder}: {twin} and {files[frame]} are the same frame; remove one")
        )
    return files


def has_frames(folder: str, ending: str) -> bool:
    with _reading(folder), os.scandir(folder) as entries:
        return any(is_frame_file(entry.name, ending) for entry in entries)


def is_frame_file(name: str, ending: str) -> bool:
    return _frame_pattern(ending).match(f"/{name}/") is not None


@contextmanager
def opened(folder: str) -> Iterator[int]:
    with _reading(folder):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def sketch(folder: str, depth: int = 4) -> str:
    """What is there, following the first subfolder down."""
    lines = []
    for _ in range(depth):
        names = sorted(name for name in names_in(folder) if not name.startswith("."))
        inner = [name for name in names[:200] if os.path.isdir(os.path.join(folder, name))]
        shown = [f"{name}/" if name in inner else name for name in names]
        lines.append(f"    {printable(folder)}/ holds {listing(shown, most=5)}")
        if not inner:
            break
        folder = os.path.join(folder, inner[0])
    return "\n".join(lines)


@cache
def _frame_pattern(ending: str) -> re.Pattern[str]:
    """Finds (file name, frame name) among names that stand between slashes."""
    suffix = re.escape(ending)
    return re.compile(rf"/(?!\.|(?:{_NOT_FRAMES}){suffix}/)(([^/]+){suffix})(?=/)", re.IGNORECASE)


def _require_utf8(folder: str, names: list[str]) -> None:
    try:
        "/".join(names).encode()
    except UnicodeEncodeError as error:
        name = names[error.object.count("/", 0, error.start)]
        raise InputError(printable(f"{folder}/{name}: the name is not UTF-8; rename it")) from error
