"""Merge a file, the files that it extends and any flags into one Config."""

import os
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from ..errors import ConfigError
from .layer import PATH_KEYS, Layer, StatedPath
from .settings import Config, ConfigFile
from .yaml_text import read_document

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config

_MAX_EXTENDS = 50


def merged_config(source: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load `source`. `overrides` maps dotted keys to values and wins over every file."""
    cwd = os.getcwd()
    if isinstance(source, Config):
        path = source.source
        stated = {name: getattr(source, name) for name in ConfigFile.__struct_fields__}
        values, places = msgspec.to_builtins(stated, str_keys=True), dict(source.places)
    elif isinstance(source, Mapping):
        path = None
        values, places = _with_parents(Layer("config", cwd), source, ())
    else:
        path = os.path.abspath(os.path.expanduser(source))
        values, places = _from_file(path, ())

    replaced_paths = {
        key: os.path.realpath(
            os.path.join(old.folder, os.path.expanduser(os.path.expandvars(old.text)))
        )
        for key in overrides or ()
        if isinstance(old := _at(values, key), StatedPath)
    }
    flags = Layer("option", cwd)
    values = _merged(values, flags.checked(nested(overrides or {})))
    places |= flags.places
    stated_paths = _resolve_paths(values)
    values |= {"source": path, "places": places, "stated_paths": stated_paths}
    values["replaced_paths"] = replaced_paths
    return msgspec.convert(values, Config, str_keys=True)


def _from_file(path: str, children: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, str]]:
    real = os.path.realpath(path)
    if real in children:
        raise ConfigError(f"extends: these files form a cycle: {' -> '.join([*children, real])}")
    if len(children) > _MAX_EXTENDS:
        raise ConfigError(f"{path}: extends: the limit is a chain of {_MAX_EXTENDS} files")
    document, lines = read_document(path)
    return _with_parents(Layer(path, os.path.dirname(path), lines), document, (*children, real))


def _with_parents(
    layer: Layer, document: object, chain: tuple[str, ...]
) -> tuple[dict[str, Any], dict[str, str]]:
    values = layer.checked(document)
    extends = values.pop("extends", None)
    if extends is None:
        return values, layer.places
    path = _absolute(extends)
    if not os.path.isfile(path):
        stated = Config(places=layer.places, stated_paths={"extends": _expanded(extends)})
        raise ConfigError(stated.missing_path("extends", path, "file"))
    parent, places = _from_file(path, chain)
    inherited = parent.get("gates", [])
    for key, place in layer.places.items():
        places[re.sub(r"(?<=^gates\[)\d+", lambda n: str(int(n[0]) + len(inherited)), key)] = place
    merged = _merged(parent, values) | {"gates": inherited + values.get("gates", [])}
    if "baseline" in values:
        merged["baseline"] = values["baseline"]
    return merged, places


def _merged(base: dict[str, Any], top: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in top.items():
        both_mappings = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_mappings else value
    return merged


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in dotted.items():
        section, _, name = key.rpartition(".")
        group = values.setdefault(section, {}) if section else values
        group[name] = value
    return values


def _at(values: dict[str, Any], key: str) -> object:
    section, _, name = key.partition(".")
    return values[section].get(name) if isinstance(values.get(section), dict) else None


def _resolve_paths(values: dict[str, Any]) -> dict[str, str]:
    """Replace each stated path in `values`; return them as they were written."""
    stated = {}
    for key in PATH_KEYS:
        if isinstance(path := _at(values, key), StatedPath):
            section, name = key.split(".")
            stated[key] = _expanded(path)
            is_kept = section == "output" or (key == "dataset.split" and _is_name(path))
            values[section][name] = stated[key] if is_kept else _absolute(path)
    return stated


def _is_name(path: StatedPath) -> bool:
    """Whether it is a plain word, such as `val`, and no file. A format may know it by that name."""
    return bool(re.fullmatch(r"[\w-]+", _expanded(path))) and not os.path.isfile(_absolute(path))


def _absolute(path: StatedPath) -> str:
    return os.path.realpath(os.path.join(path.folder, _expanded(path)))


def _expanded(path: StatedPath) -> str:
    def variable(found: re.Match[str]) -> str:
        if not os.environ.get(found[1]):
            raise ConfigError(f"{path.place}: the environment variable {found[1]} is not set")
        return os.environ[found[1]]

    return os.path.expanduser(re.sub(r"\$\{(\w+)\}", variable, path.text))
