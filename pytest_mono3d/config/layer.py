"""Check one source of settings (a file, a mapping or flags) against the types, key by key."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal, get_args, get_origin

import msgspec

from ..errors import ConfigError
from ..wording import printable, suggestion, type_problem
from .settings import ConfigFile, Gate, Group
from .yaml_text import read_as_typed

PATH_KEYS = (
    "dataset.det_path", "dataset.gt_path", "dataset.split", "dataset.clips", "roi_gt.calib_root",
    "classes.class_names", "baseline.det_path", "baseline.config", "output.save_path", "extends",
)  # fmt: skip


@dataclass(frozen=True)
class StatedPath:
    """A path as written. It is expanded only if no later layer overrides it."""

    text: str
    folder: str
    place: str


@dataclass
class Layer:
    origin: str
    folder: str
    lines: Mapping[str, int] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)

    def checked(self, document: object) -> dict[str, Any]:
        """The document with words in lower case and paths marked, or the first error in it."""
        return self._section(document, ConfigFile, "")

    def _place(self, key: str) -> str:
        return f"{self.origin}, line {self.lines[key]}" if key in self.lines else self.origin

    def _error(self, key: str, problem: str) -> ConfigError:
        return ConfigError(printable(": ".join(filter(None, [self._place(key), key, problem]))))

    def _section(self, value: object, section: type[Group], key: str) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise self._error(key, f"expected keys and values, got {value!r:.60}")
        fields = _fields_of(section)
        self.places[key] = self._place(key)
        checked = {}
        for name, item in value.items():
            inner = f"{key}.{name}".removeprefix(".")
            if name not in fields:
                raise self._error(inner, _unknown_key(name, list(fields)))
            self.places[inner] = self._place(inner)
            if item is None and section is Gate:
                raise self._error(inner, "has no value; give one or remove the key")
            if item is None and _is_collection(fields[name]):
                continue
            checked[name] = self._value(item, fields[name].type, inner)
        for name, entry in fields.items():
            if entry.required and name not in checked:
                raise self._error(key, f"needs the key {name!r}")
        return checked

    def _value(self, value: object, kind: Any, key: str) -> Any:
        section = next(_sections_in(kind), None)
        if section and get_origin(kind) is tuple:
            if not isinstance(value, list | tuple):
                raise self._error(key, f"expected a list, got {value!r:.60}")
            return [self._section(item, section, f"{key}[{i}]") for i, item in enumerate(value)]
        if section and (isinstance(value, Mapping) or kind is section):
            return self._section(value, section, key)
        words = [word for word in _literals_in(kind) if isinstance(word, str)]
        value = self._plain(value, key, words)
        try:
            msgspec.convert(value, kind, str_keys=isinstance(value, dict))
        except msgspec.ValidationError as error:
            with suppress(ValueError, msgspec.ValidationError):
                msgspec.convert(typed := read_as_typed(value), kind)
                return typed
            raise self._error(key, _wrong_value(value, kind, words, error)) from error
        if key in PATH_KEYS and isinstance(value, str):
            return StatedPath(value, self.folder, f"{self._place(key)}: {key}")
        return value

    def _plain(self, value: object, key: str, words: list[str]) -> object:
        if isinstance(value, Mapping):
            return {
                self._plain(str(name), key, words): self._plain(item, key, [])
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._plain(item, key, words) for item in value]
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, float):
            if not math.isfinite(value):
                raise self._error(key, f"numbers must be finite, got {value}")
            return float(value)
        if isinstance(value, str):
            if value in ("...", "\N{HORIZONTAL ELLIPSIS}"):
                raise self._error(key, "'...' is an abbreviation; write every entry out")
            if printable(value) != value:
                raise self._error(key, f"{value!r:.60} holds a control character; check its quotes")
            return value.lower() if value.lower() in words else value
        return value


@cache
def _fields_of(section: type[Group]) -> dict[str, msgspec.structs.FieldInfo]:
    return {entry.encode_name: entry for entry in msgspec.structs.fields(section)}


def _is_collection(entry: msgspec.structs.FieldInfo) -> bool:
    """Whether a key left blank just means that nothing is listed under it."""
    return (
        isinstance(entry.default, Group | tuple) or entry.default_factory is not msgspec.NODEFAULT
    )


def _sections_in(kind: Any) -> Iterator[type[Group]]:
    for option in (kind, *get_args(kind)):
        if isinstance(option, type) and issubclass(option, Group):
            yield option


def _literals_in(kind: Any) -> Iterator[object]:
    for argument in get_args(kind):
        yield from [argument] if get_origin(kind) is Literal else _literals_in(argument)


def _unknown_key(name: object, known: list[str]) -> str:
    for outer in _fields_of(ConfigFile).values():
        for section in _sections_in(outer.type):
            if name in section.__struct_encode_fields__ and "extends" in known:
                return f"unknown key here; it belongs under {outer.encode_name!r}"
    return f"unknown key; {suggestion(name, known)}"


def _wrong_value(value: object, kind: Any, words: list[str], error: Exception) -> str:
    for item in value if isinstance(value, list | dict) else [value]:
        if words and isinstance(item, str) and item not in words:
            return f"unknown value {item!r:.60}; {suggestion(item, words)}"
    if choices := [word for word in _literals_in(kind) if isinstance(word, int)]:
        return f"expected {' or '.join(map(str, choices))}, got {value!r:.60}"
    problem, _ = type_problem(error)
    quote = "; put it in quotes" if problem.startswith("expected str") else ""
    return f"wrong value {value!r:.60}: {problem}{quote}"
