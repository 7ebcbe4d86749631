"""The command that shows the objects behind a failed gate."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from ..analysis.slices import Slice
from ..wording import printable


@dataclass(frozen=True)
class Commands:
    #: Flags to the suite's config and to the paths that override it.
    paths: Mapping[str, str | None]
    baseline: str | os.PathLike[str] | None

    def check(self) -> str:
        return " ".join(["mono3d check", *self._flags()])

    def worst(self, listing: str, where: Slice, since_baseline: bool) -> str:
        flags = self._flags()
        for axis, value in where:
            flags += [_flag(*words) for words in axis.flags(value)]
        if self.baseline and since_baseline:
            flags.append(_flag("--baseline", _short(self.baseline)))
        return " ".join(
            ["mono3d worst", *flags, f"--error {listing} --per-case 3 --output worst.json"]
        )

    def _flags(self) -> list[str]:
        return [_flag(flag, _short(path)) for flag, path in self.paths.items() if path]


def _flag(name: str, *values: str) -> str:
    joiner = "=" if len(values) == 1 and values[0].startswith("-") else " "
    return name + joiner + " ".join(map(_quoted, values))


def _quoted(value: str) -> str:
    if printable(value) == value:
        return shlex.quote(value)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(value)) + "'"


def _short(path: str | os.PathLike[str]) -> str:
    relative = os.path.relpath(path)
    return os.fspath(path) if relative.startswith("..") else relative
