"""Labels' attributes and tracks as columns of numbers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..data.boxes import FIRST_WORD_CODE, Array, word_code

TRACK = "track_id"
#: Read wherever labels have them. `dataset.attributes` lists others.
USUAL_ATTRIBUTES = (TRACK, "occlusion", "truncation", "subtype")
NO_TRACK = -1


def is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def coded_values(values: Sequence[Any], words: dict[float, str]) -> Array:
    """(n,) numbers for plain values, NaN for others. Adds the words among them to `words`."""
    if not set(map(type, values)) <= {type(None), str, int, float, bool}:
        values = [value if is_plain(value) else None for value in values]
    codes = {value: _code(value, words) for value in set(values)}
    return np.fromiter(map(codes.__getitem__, values), np.float64, len(values))


def stated_extras(columns: Mapping[str, Array]) -> dict[str, Array]:
    """The columns in which some box has a value."""
    extras = dict(columns)
    if TRACK in extras:
        extras[TRACK] = np.where(extras[TRACK] == NO_TRACK, np.nan, extras[TRACK])
    return {name: column for name, column in extras.items() if not np.isnan(column).all()}


def _code(value: str | float | None, words: dict[float, str]) -> float:
    text = str(value).strip()
    if value is None or not text:
        return math.nan
    try:
        number = float(value)
    except ValueError, OverflowError:
        number = math.inf
    # A longer id would lose digits as a number, and two tracks would become one.
    if math.isnan(number) or (abs(number) < FIRST_WORD_CODE and "_" not in text):
        return number
    words[word_code(text)] = text
    return word_code(text)
