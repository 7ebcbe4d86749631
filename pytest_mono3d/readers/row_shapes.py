"""Tell from a line of text which format it is in: for `auto`, and for errors that name the cause."""

import os
from contextlib import suppress

from .faults import MAX_SHARE
from .files import Unreadable, read_bytes
from .folders import is_frame_file
from .reader import Side

_NATIVE_LONG_LABELS = (18, 47, 50)
_CALLED = {
    "txt": "our own text format",
    "kitti": "KITTI's format",
    "kitti_tracking": "KITTI's tracking format",
    "yolo": "YOLO's format",
}


def format_of_row(fields: list[str], side: Side) -> str | None:
    numeric = [_is_number(field) for field in fields]
    count = len(fields)
    if count >= 17 and numeric[:3] == [True, True, False] and all(numeric[3:17]):
        return "kitti_tracking"
    if count in (5, 6) and all(numeric[1:]):
        in_shares = all(abs(float(field)) <= MAX_SHARE for field in fields[1:])
        if in_shares and (numeric[0] or side == "det"):
            return "yolo"
        return "txt" if (in_shares if side == "gt" else count == 6) else None
    if side == "det" and count == 15 and fields[6].lower() == "cam":
        return "txt"
    if count >= 15 and all(numeric[1:15]):
        sized_in_shares = all(0 < float(field) <= MAX_SHARE for field in fields[3:5])
        return "txt" if count in _NATIVE_LONG_LABELS and sized_in_shares else "kitti"
    return None


def format_of_folder(folder: str, side: Side) -> str | None:
    """By the first rows of the first text files in it that have any."""
    votes: list[str] = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if is_frame_file(entry.name, ".txt"):
                rows = (format_of_row(fields, side) for fields in _first_rows(entry.path))
                votes += filter(None, rows)
            if len(votes) >= 9:
                break
    return max(sorted(votes), key=votes.count, default=None)


def likely_cause(fields: list[str], side: Side, own_format: str) -> str:
    """A sentence to add to the fault of a line that cannot be read; empty if there is no guess."""
    other = format_of_row(fields, side)
    if other and other != own_format:
        return f". The line looks like {_CALLED[other]}; if so, set dataset.{side}_format: {other}"
    if any(";" in field for field in fields):
        return ". Semicolons do not separate fields; use spaces"
    words = next((i for i, field in enumerate(fields) if _is_number(field)), len(fields))
    if words == len(fields):
        return ". The line looks like a header row; remove it, or start it with #"
    if words > 1 and format_of_row(fields[words - 1 :], side):
        name = " ".join(fields[:words])
        return f". The class name {name!r:.60} has a space; write it with _ or use its id"
    return ""


def _first_rows(path: str) -> list[list[str]]:
    try:
        text = read_bytes(path)[:2048].decode("utf-8-sig", "replace")
    except Unreadable:
        return []
    return [line.replace(",", " ").split() for line in text.splitlines()[:3]]


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
