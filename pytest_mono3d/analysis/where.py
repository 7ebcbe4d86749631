"""The `where` axis: conditions on labels' attributes."""

import json
import math
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from ..data.boxes import FIRST_WORD_CODE, Array, word_code
from ..data.table import EXTRA, MatchTable
from ..errors import ConfigError, NotStoredError
from ..wording import listing, printable, suggestion
from .slices import EACH, RowAxis
from .subjects import Subjects, kept_labels

_OF_EVERY_LABEL = ("subtype", "height_px", "clipped")
_SEARCHED = ("subtype", "occlusion", "truncation", "clipped", "height_px")
_HEIGHT_EDGES_PX = (-math.inf, 25, 40, 100, math.inf)
#: With more values than this, numbers are cut into bands, and a search passes words over.
_MOST_VALUES = 32


class Condition(NamedTuple):
    """The attribute is one of `values`, or else in [low, high). With neither, it is `each`."""

    name: str
    values: tuple[str | float, ...] = ()
    bounds: tuple[float, float] | None = None

    @property
    def stated(self) -> Any:
        if self.bounds:
            named = zip(("min", "max"), self.bounds, strict=True)
            return {key: limit for key, limit in named if math.isfinite(limit)}
        plain = [int(v) if isinstance(v, float) and v.is_integer() else v for v in self.values]
        return plain[0] if len(plain) == 1 else plain or EACH

    @property
    def words(self) -> str:
        if not self.bounds:
            stated = self.stated
            return f"{self.name} {' or '.join(map(str, stated)) if isinstance(stated, list) else stated}"
        low, high = self.bounds
        if math.isinf(high):
            return f"{self.name} from {low:g}"
        return (
            f"{self.name} under {high:g}" if math.isinf(low) else f"{self.name} {low:g} to {high:g}"
        )


class Where(RowAxis):
    key = "where"

    def parse(self, stated: Any) -> tuple[Condition, ...]:
        if not isinstance(stated, Mapping) or not stated:
            raise ConfigError(
                f"where takes attributes, such as {{occlusion: [0, 1]}}; got {stated!r}"
            )
        return tuple(_condition(str(name), value) for name, value in stated.items())

    def stated(self, value: tuple[Condition, ...]) -> dict[str, Any]:
        return {condition.name: condition.stated for condition in value}

    def words(self, value: tuple[Condition, ...]) -> str:
        return printable(", ".join(condition.words for condition in value))

    def item_id(self, value: tuple[Condition, ...]) -> str:
        return "-".join(condition.words for condition in value)

    def flags(self, value: tuple[Condition, ...]) -> list[list[str]]:
        return [["--where", f"{c.name}={json.dumps(c.stated, ensure_ascii=False)}"] for c in value]

    def mask(self, value: tuple[Condition, ...], subjects: Subjects) -> Array:
        mask: Array = np.logical_and.reduce([_meets(condition, subjects) for condition in value])
        return mask

    def expanded(self, value: tuple[Condition, ...], table: MatchTable) -> Sequence[Hashable]:
        return list(
            product(*([c] if c.values or c.bounds else _each(c.name, table) for c in value))
        )

    def searched(self, table: MatchTable) -> Sequence[Hashable]:
        names = dict.fromkeys([*_SEARCHED, *table.settings.dataset.attributes])
        each = [_each(name, table) for name in names if name in attribute_names(table)]
        classes = {name.lower() for name in table.classes.names}
        return [
            (condition,)
            for conditions in each
            if 1 < len(conditions) <= _MOST_VALUES
            for condition in conditions
            if condition.name != "subtype" or str(condition.values[0]).lower() not in classes
        ]

    def problem(self, value: tuple[Condition, ...], table: MatchTable) -> str | None:
        for condition in value:
            if condition.name not in (known := attribute_names(table)):
                return (
                    f"no label has the attribute {condition.name!r}; {suggestion(condition.name, known)} "
                    "(dataset.attributes lists the keys or columns that are read)"
                )
            if condition.name not in _OF_EVERY_LABEL and not _each(condition.name, table):
                return f"no kept label has a value for the attribute {condition.name!r}"
            # A mistyped word among right ones would otherwise leave its labels out in silence.
            for word in (v for v in condition.values if isinstance(v, str)):
                if not _is_met(Condition(condition.name, (word,)), table):
                    there = listing(c.stated for c in _each(condition.name, table))
                    return f"no kept label has {condition.name} {word!r}; the values are {there}"
        return None


def attribute_names(table: MatchTable) -> list[str]:
    prefix = f"labels.{EXTRA}"
    extras = (name.removeprefix(prefix) for name in table.column_names if name.startswith(prefix))
    return list(dict.fromkeys([*_OF_EVERY_LABEL, *extras]))


def attribute_values(subjects: Subjects, name: str) -> Array:
    """(n,) float64: numbers as they are, words as their codes, and NaN for no value."""
    table = subjects.table
    if "labels.type" not in table:
        raise NotStoredError("the labels' attributes")
    if name == "height_px":
        return subjects.kept(name, lambda: _heights_px(subjects))
    if name == "clipped":
        return subjects.column("clipped").astype(np.float64)
    stated = subjects.column(EXTRA + name) if f"labels.{EXTRA}{name}" in table else None
    if name == "subtype":
        own: Array = np.array(list(map(word_code, table.classes.types)))[subjects.column("type")]
        return own if stated is None else np.where(np.isnan(stated), own, stated)
    return np.full(len(subjects), np.nan) if stated is None or stated.ndim > 1 else stated


def words_of(table: MatchTable) -> dict[float, str]:
    return table.words | {word_code(name): name for name in table.classes.types}


def _heights_px(subjects: Subjects) -> Array:
    def in_part(index: int, rows: Array) -> Array:
        box = subjects.table.parts[index].column("labels.box", rows)
        heights: Array = (box[:, 3] - box[:, 1]).round(9)
        return heights

    if not len(subjects):
        return np.zeros(0)
    return subjects.table.gathered("labels", subjects.rows, in_part)


def _condition(name: str, stated: Any) -> Condition:
    if isinstance(stated, Mapping):
        low, high = stated.get("min", -math.inf), stated.get("max", math.inf)
        numbers = isinstance(low, int | float) and isinstance(high, int | float)
        if not stated or stated.keys() - {"min", "max"} or not numbers or low >= high:
            raise ConfigError(
                f"where.{name}: a range is {{min: A, max: B}} with A < B; got {stated!r}"
            )
        return Condition(name, bounds=(float(low), float(high)))
    if stated == EACH:
        return Condition(name)
    values = stated if isinstance(stated, list | tuple) else [stated]
    if not values or not all(isinstance(value, str | int | float) for value in values):
        raise ConfigError(
            f"where.{name}: expected a value, a list, {{min, max}} or each; got {stated!r}"
        )
    return Condition(name, tuple(map(_as_read, values)))


def _as_read(value: str | float) -> str | float:
    """In labels, "3" is a number, and an id too long for a number is a word."""
    with suppress(ValueError, OverflowError):
        if abs(float(value)) < FIRST_WORD_CODE and "_" not in str(value):
            return float(value)
    return str(value)


def _in_single_precision(number: float) -> float:
    """What a float32 column holds for it: 0.7 is a little less there, and must still be 0.7."""
    return float(np.float32(number)) if math.isfinite(number) and number % 1 else number


def _meets(condition: Condition, subjects: Subjects) -> Array:
    values = attribute_values(subjects, condition.name)
    if condition.bounds:
        low, high = (min(limit, _in_single_precision(limit)) for limit in condition.bounds)
        inside: Array = (values >= low) & (values < min(high, FIRST_WORD_CODE))
        return inside
    # A class may be called "5", and its name is a word all the same.
    wanted = {v.lower() if isinstance(v, str) else f"{v:.17g}" for v in condition.values}
    codes = [code for code, word in words_of(subjects.table).items() if word.lower() in wanted]
    numbers = [value for value in condition.values if not isinstance(value, str)]
    return np.isin(values, [*codes, *numbers, *map(_in_single_precision, numbers)])


def _is_met(condition: Condition, table: MatchTable) -> bool:
    return table.derived(condition, lambda: bool(_meets(condition, kept_labels(table)).any()))


def _each(name: str, table: MatchTable) -> list[Condition]:
    def make() -> list[Condition]:
        if name == "height_px":
            return [Condition(name, bounds=pair) for pair in pairwise(_HEIGHT_EDGES_PX)]
        values = attribute_values(kept_labels(table), name)
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > _MOST_VALUES and distinct[-1] < FIRST_WORD_CODE:
            edges = sorted({float(f"{q:.3g}") for q in np.quantile(distinct, [0.25, 0.5, 0.75])})
            return [
                Condition(name, bounds=pair) for pair in pairwise([-math.inf, *edges, math.inf])
            ]
        words = words_of(table)
        found = [words.get(value, value) for value in distinct.tolist()]
        return [Condition(name, (v,)) for v in sorted(found, key=lambda v: (isinstance(v, str), v))]

    return table.derived(("each", name), make)
