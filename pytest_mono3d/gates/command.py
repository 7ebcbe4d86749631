"""The command that shows the objects behind a failed gate."""

import os
import shlex
from collections.abc import Mapping

from ..catalogue import Metric
from ..figures.measure import Figures
from ..figures.slices import Slice
from ..wording import printable
from .explanation import object_error


def command_for(
    metric: Metric,
    where: Slice,
    figures: Figures,
    paths: Mapping[str, str | None],
    baseline: str | os.PathLike[str] | None,
) -> str | None:
    """`paths` maps flags to the suite's config and to the paths that override it."""
    flags = [_flag(flag, _short(path)) for flag, path in paths.items() if path]
    if metric.family == "dataset":
        return " ".join(["mono3d check", *flags])
    if where.class_name in figures.table.classes.names:
        flags.append(_flag("class", where.class_name))
    flags += [_flag("case", case) for case in where.cases or ()]
    error = object_error(metric, where, figures)
    if error is None:
        return " ".join(["mono3d show", *flags, "--mistakes"])
    for flag, span in (("distance", where.distance), ("lateral", where.lateral)):
        if isinstance(span, tuple):
            flags.append(f"--{flag} {span[0]:g} {span[1]:g}")
    if baseline:
        flags.append(_flag("baseline", _short(baseline)))
    error = error.removesuffix("_strict")
    return " ".join(["mono3d worst", *flags, f"--error {error} --per-case 3 --output worst.json"])


def _flag(name: str, value: str) -> str:
    quoted = shlex.quote(value)
    if printable(value) != value:
        quoted = "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(value)) + "'"
    return f"--{name}{'=' if value.startswith('-') else ' '}{quoted}"


def _short(path: str | os.PathLike[str]) -> str:
    relative = os.path.relpath(path)
    return os.fspath(path) if relative.startswith("..") else relative
