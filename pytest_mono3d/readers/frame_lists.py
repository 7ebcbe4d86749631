"""Files that list frames or cases: `dataset.split` and `dataset.clips`."""

import csv
import math
import os
from collections import defaultdict
from collections.abc import Collection

from ..config.settings import Config
from ..errors import InputError
from ..wording import listing
from .files import fault_in, read_text

CLIP_COLUMNS = ("frame", "case", "position")


class Names:
    """Finds a name as lists write it: perhaps with a path or an ending, or without its zeros."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = set(names)
        self._by_number: dict[str, list[str]] = defaultdict(list)
        for name in filter(str.isdecimal, self._names):
            self._by_number[name.lstrip("0")].append(name)

    def find(self, written: str) -> str | None:
        if written in self._names:
            return written
        parts = written.replace("\\", "/").rstrip("/").split("/")
        # A case at path_depth 2 keeps two parts of its path.
        for tail in ("/".join(parts[-2:]), parts[-1]):
            for name in (tail, os.path.splitext(tail)[0]):
                if name in self._names:
                    return name
                if name.isdecimal() and len(same := self._by_number.get(name.lstrip("0"), [])) == 1:
                    return same[0]
        return None


def read_split(config: Config) -> dict[str, int] | None:
    """Each listed name as it is written, and its line."""
    path = config.dataset.split
    if path is None:
        return None
    if not os.path.isfile(path):
        raise InputError(config.missing_path("dataset.split", path, "file"))
    lines = (line.strip().rstrip(",").strip() for line in read_text(path).splitlines())
    names = {line: n for n, line in enumerate(lines, start=1) if line and not line.startswith("#")}
    if not names:
        raise fault_in(path, 0, "the split lists nothing")
    return names


def read_clips(config: Config, frames: Collection[str]) -> dict[str, tuple[str, float]] | None:
    """The case and the place in time of those of `frames` that `dataset.clips` lists."""
    path = config.dataset.clips
    if path is None:
        return None
    if not os.path.exists(path):
        raise InputError(config.missing_path("dataset.clips", path, "file or folder"))
    names = Names(frames)
    clips: dict[str, tuple[str, float]] = {}
    for line, written, case, position in _mapping(path) if os.path.isdir(path) else _csv(path):
        frame = names.find(written)
        if frame and clips.setdefault(frame, (case, position)) != (case, position):
            raise fault_in(path, line, f"frame {written!r:.60} is listed twice")
    return clips


def _csv(path: str) -> list[tuple[int, str, str, float]]:
    text = read_text(path)
    # Spreadsheets save with semicolons where the decimal mark is a comma.
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [" ".join(cell.split()) for cell in row]) for row in reader]
    except csv.Error as error:
        raise fault_in(path, reader.line_num, f"not valid CSV: {error}") from error
    rows = [(line, row) for line, row in rows if any(row) and not row[0].startswith("#")]
    header = [name.lower() for name in rows[0][1]] if rows else []
    if not set(CLIP_COLUMNS) <= set(header):
        problem = f"expected the header frame,case,position; got {listing(header):.200}"
        raise fault_in(path, rows[0][0] if rows else 0, problem)
    columns = [header.index(name) for name in CLIP_COLUMNS]
    entries = []
    for line, row in rows[1:]:
        if any(row[len(header) :]) or not all(i < len(row) and row[i] for i in columns):
            raise fault_in(path, line, "expected a frame, a case and a position")
        frame, case, position = (row[i] for i in columns)
        entries.append((line, frame, case, _position(position, path, line)))
    return entries


def _mapping(folder: str) -> list[tuple[int, str, str, float]]:
    """The devkit's: the nth number of train_rand.txt is frame n's line in train_mapping.txt."""
    order_path, places_path = (f"{folder}/train_{name}.txt" for name in ("rand", "mapping"))
    places = [line.split() for line in read_text(places_path).splitlines()]
    lines = {str(line): line for line in range(1, len(places) + 1)}
    entries = []
    for frame, written in enumerate(read_text(order_path).replace(",", " ").split()):
        if written not in lines:
            raise fault_in(order_path, 0, f"{written!r:.60} is not a line of train_mapping.txt")
        line = lines[written]
        if len(places[line - 1]) != 3:
            raise fault_in(places_path, line, "expected a date, a drive and a frame number")
        _, drive, position = places[line - 1]
        case = drive.removesuffix("_sync")
        entries.append((line, str(frame), case, _position(position, places_path, line)))
    return entries


def _position(text: str, path: str, line: int) -> float:
    try:
        position = float(text)
    except ValueError:
        position = math.nan
    if not math.isfinite(position):
        raise fault_in(path, line, f"position: expected a finite number, got {text!r:.60}")
    return position
