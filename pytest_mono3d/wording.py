"""Small helpers that keep messages uniform and users' names harmless."""

import re
from collections.abc import Container, Iterable, Sequence
from unicodedata import east_asian_width
lazy from difflib import get_close_matches
lazy from hashlib import sha256
lazy from urllib.parse import quote

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff]")
_UNSAFE_IN_FILE_NAME = re.compile(r'[\x00-\x1f\x7f/\\:*?"<>|%]|^\.')
_MAX_FILE_NAME_BYTES = 180


def printable(text: object) -> str:
    """`text` with control characters spelled out, so that a name cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def file_name(name: str) -> str:
    """One path component for `name`. Different names give different components."""
    escaped = _UNSAFE_IN_FILE_NAME.sub(lambda c: quote(c[0], safe="").replace(".", "%2E"), name)
    encoded = escaped.encode(errors="replace")
    if len(encoded) <= _MAX_FILE_NAME_BYTES:
        return escaped

    head = encoded[: _MAX_FILE_NAME_BYTES - 17].decode(errors="ignore")
    return f"{head}-{sha256(encoded).hexdigest()[:16]}"


def listing(names: Iterable[object], most: int = 8) -> str:
    """A comma-separated list, cut after `most` names."""
    shown = [printable(name) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest if shown else "nothing"


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The end of a message about a wrong word: the nearest right one, or all of them."""
    by_lower = {choice.lower(): choice for choice in choices}
    typed = str(word)[:100].lower()
    unfinished = [choice for choice in by_lower if choice.startswith(f"{typed}_")]
    nearest = unfinished or get_close_matches(typed, by_lower, n=1, cutoff=0.6)
    if nearest:
        return f"did you mean {by_lower[nearest[0]]!r}?"
    return f"expected one of: {listing(by_lower.values(), most=16)}"


def type_problem(error: Exception) -> tuple[str, str]:
    """A msgspec validation error in plain words, and the dotted key that it is about."""
    problem, _, key = str(error).replace("`", "").partition(" - at $")
    problem = re.sub(r"float [<>]= -?1\.79\d*e\+308", "a finite number", problem)
    for theirs, ours in (("float", "a number"), ("array", "list"), ("object", "mapping")):
        problem = re.sub(rf"\b{theirs}\b", ours, problem)
    return problem[:1].lower() + problem[1:], key.removeprefix(".")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[object]], left: Container[int] = (0,)) -> list[str]:
    """Plain-text table lines. Columns are flush right, except those in `left`."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return cell + gap if column in left else gap + cell

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells]


def _width(text: str) -> int:
    return len(text) + sum(east_asian_width(c) in "WF" for c in text if not c.isascii())
