"""Decode JSON frame files into typed objects under the user's key names, and place their faults."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Annotated, Any

import msgspec
import numpy as np

from ..errors import MAX_FAULTS
from ..wording import listing, type_problem
from .faults import MAX_OBJECTS_PER_FRAME, TOO_MANY_OBJECTS, Rows
from .files import Unreadable, checked_utf8
from .parsing import Block

# The bounds refuse "nan" and "inf" written as strings.
Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
#: Our key, its type, and whether every object must have it.
Keys = tuple[tuple[str, Any, bool], ...]

_decode_raw = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw]).decode
_decode_any = msgspec.json.Decoder(float_hook=str).decode
_STRING_OR_CONSTANT = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_SHAPE = "expected a list of objects, or a mapping whose values are objects"


class Objects(Rows):
    """The objects of a block of files. A file with a fault gives none."""

    def __init__(self, block: Block, keys: Keys) -> None:
        files, frames, self.faults = block.files, block.frames, block.faults
        self._files, self._frames = list(files), frames
        renamed = tuple(block.config.dataset.json_keys.items())
        self._record, self._decode, self._attributes = _decoder(keys, renamed)
        per_file = [self._objects_of(file) for file in range(len(files))]
        self._counts = np.fromiter(map(len, per_file), np.intp, len(per_file))
        self._objects = list(chain.from_iterable(per_file))
        self.frame = np.repeat(frames, self._counts)

    def column(self, key: str) -> list[Any]:
        first, *nested = self._attributes[key]
        values = list(map(attrgetter(first), self._objects))
        for attribute in nested:
            values = [getattr(value, attribute, None) for value in values]
        return values

    def line_of(self, row: int) -> int:
        return self._located(row)[0]

    def keys_of(self, row: int) -> list[str]:
        return keys_in(self._located(row)[1])

    def _located(self, row: int) -> tuple[int, bytes]:
        ends = np.cumsum(self._counts)
        file = int(np.searchsorted(ends, row, "right"))
        return list(raw_objects(self._files[file]))[row - int(ends[file] - self._counts[file])]

    def _objects_of(self, file: int) -> Sequence[Any]:
        data = self._files[file]
        try:
            if not data.isascii():
                data = checked_utf8(data)
            try:
                decoded = self._decode(data)
            except msgspec.DecodeError, RecursionError:
                if (quoted := constants_quoted(data)) != data:
                    self._files[file] = quoted
                    return self._objects_of(file)
                self._explain(file)
                return ()
            if len(decoded) > MAX_OBJECTS_PER_FRAME:
                raise Unreadable(0, TOO_MANY_OBJECTS)
            if isinstance(decoded, list):
                return decoded
            _refuse_repeated_keys(data, decoded)
            return list(decoded.values())
        except Unreadable as error:
            self.faults.add(self._frames[file], *error.args)
            return ()

    def _explain(self, file: int) -> None:
        found = 0
        for line, raw in raw_objects(self._files[file]):
            try:
                msgspec.json.decode(raw, type=self._record, strict=False)
            except msgspec.DecodeError as error:
                self.faults.add(self._frames[file], line, _worded(error, raw))
                found += 1
                if found == MAX_FAULTS:
                    break
        if not found:
            raise Unreadable(0, _SHAPE)


def raw_objects(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each object's line and text."""
    data = constants_quoted(checked_utf8(data))
    try:
        decoded = _decode_raw(data)
    except msgspec.ValidationError as error:
        raise Unreadable(1, _SHAPE) from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise broken_json(data, error) from error
    if len(decoded) > MAX_OBJECTS_PER_FRAME:
        raise Unreadable(0, TOO_MANY_OBJECTS)
    position, line = 0, 1
    for raw in map(bytes, decoded.values() if isinstance(decoded, dict) else decoded):
        start = max(data.find(raw, position), position)
        line += data.count(b"\n", position, start)
        yield line, raw
        position, line = start + len(raw), line + raw.count(b"\n")


def constants_quoted(data: bytes) -> bytes:
    """Python writes NaN and Infinity, which JSON lacks. As text, they are faults only where read."""
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    return _STRING_OR_CONSTANT.sub(lambda found: found[1] or b'"%s"' % found[0], data)


def broken_json(data: bytes, error: Exception) -> Unreadable:
    found = re.search(r" \(byte (\d+)\)", str(error))
    position = int(found[1]) if found else len(data.rstrip())
    if not data.strip():
        problem = "the file is empty (JSON for no objects is [])"
    elif re.match(rb"-?(NaN|Infinity)", data[position : position + 9]):
        problem = "expected a finite number, got NaN or Infinity"
    else:
        problem = re.sub(r"^JSON is malformed: | \(byte \d+\)", "", str(error))
    return Unreadable(data.count(b"\n", 0, position) + 1, f"broken JSON: {problem}")


def keys_in(raw: bytes) -> list[str]:
    """An object's keys, dotted where they nest."""
    try:
        return list(_leaves(_decode_any(raw)))
    except msgspec.DecodeError, RecursionError:
        return []


def _leaves(value: object, prefix: str = "") -> Iterator[str]:
    if isinstance(value, dict) and prefix.count(".") < 8:
        for key, item in value.items():
            yield from _leaves(item, f"{prefix}{key}.")
    elif prefix:
        yield prefix[:-1]


def _refuse_repeated_keys(data: bytes, decoded: Mapping[str, Any]) -> None:
    """A decoder keeps the last value of a repeated key, which would lose an object in silence."""
    keys = re.findall(rb'("(?:[^"\\]|\\.)*+")\s*+:\s*+\{', data) if b"{" in data[1:] else []
    if len(keys) <= len(decoded):
        return
    if len(json.loads(data, object_pairs_hook=list, parse_int=str)) > len(decoded):
        raise Unreadable(0, "two objects have the same key; give each its own, or use a list")


def _worded(error: Exception, raw: bytes) -> str:
    problem, path = type_problem(error)
    if not raw.startswith(b"{"):
        return f"{_SHAPE}; found {raw[:40].decode(errors='replace')}"
    if missing := re.match(r"(?i)(?:object|mapping) missing required field (.*)", problem):
        present = listing(keys_in(raw), most=20)
        return (
            f"no key {missing[1]!r}; the object has {present} (dataset.json_keys maps other names)"
        )
    return f"{path}: {problem}"


@lru_cache
def _decoder(
    keys: Keys, renamed: tuple[tuple[str, str], ...]
) -> tuple[type, Callable[[bytes], Any], dict[str, list[str]]]:
    theirs = dict(renamed)
    paths = {key: theirs.get(key, key).split(".") for key, _, _ in keys}
    attributes: dict[str, list[str]] = {key: [] for key in paths}

    def struct_of(members: Keys, depth: int) -> Any:
        fields: list[Any] = []
        for name in dict.fromkeys(paths[key][depth] for key, _, _ in members):
            inside = tuple(member for member in members if paths[member[0]][depth] == name)
            attribute = f"f{len(fields)}"
            for key, _, _ in inside:
                attributes[key].append(attribute)
            nested = len(paths[inside[0][0]]) > depth + 1
            kind = struct_of(inside, depth + 1) if nested else inside[0][1]
            if any(required for _, _, required in inside):
                fields.append((attribute, kind, msgspec.field(name=name)))
            else:
                fields.append((attribute, kind | None, msgspec.field(default=None, name=name)))
        return msgspec.defstruct("Record", fields, kw_only=True, frozen=True, gc=False)

    record = struct_of(keys, 0)
    decoder: Any = msgspec.json.Decoder(list[record] | dict[str, record], strict=False)  # type: ignore[valid-type]
    return record, decoder.decode, attributes
