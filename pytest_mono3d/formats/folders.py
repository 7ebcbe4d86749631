"""Look into folders the way that people fill them: any letter case, links, hidden and stray files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError
from ..wording import listing, printable

# What labelling tools and people leave among frame files.
_NOT_FRAMES = ("classes", "readme", "notes")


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


def names_in(folder: str) -> list[str]:
    with _reading(folder):
        return os.listdir(folder)


def frame_files(folder: str, ending: str) -> dict[str, str]:
    """Frame name to file name, in name order."""
    cut = -len(ending)
    names = [name for name in names_in(folder) if _is_frame(name, ending)]
    _require_utf8(folder, names)
    files = {name[:cut]: name for name in names}
    if len(files) < len(names):
        twin = next(name for name in names if files[name[:cut]] != name)
        raise InputError(
            printable(f"{folder}: {twin} and {files[twin[:cut]]} are the same frame; remove one")
        )
    return {frame: files[frame] for frame in sorted(files)}


def has_frames(folder: str, ending: str) -> bool:
    with _reading(folder), os.scandir(folder) as entries:
        return any(_is_frame(entry.name, ending) for entry in entries)


def sketch(folder: str, depth: int = 4) -> str:
    """What is there, following the first subfolder down."""
    lines = []
    for _ in range(depth):
        names = sorted(name for name in names_in(folder) if not name.startswith("."))
        inner = [name for name in names[:200] if os.path.isdir(os.path.join(folder, name))]
        shown = [name + "/" * (name in inner) for name in names]
        lines.append(f"    {printable(folder)}/ holds {listing(shown, most=5)}")
        if not inner:
            break
        folder = os.path.join(folder, inner[0])
    return "\n".join(lines)


def _is_frame(name: str, ending: str) -> bool:
    lower = name.lower()
    return lower.endswith(ending) and name[0] != "." and lower[: -len(ending)] not in _NOT_FRAMES


def _require_utf8(folder: str, names: list[str]) -> None:
    try:
        "/".join(names).encode()
    except UnicodeEncodeError as error:
        name = names[error.object.count("/", 0, error.start)]
        raise InputError(printable(f"{folder}/{name}: the name is not UTF-8; rename it")) from error
