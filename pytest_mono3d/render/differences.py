"""The figures in which two reports differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..views.evaluation_report import figures_of, flattened
from ..wording import aligned

ABSENT = "(absent)"


@dataclass(frozen=True)
class Difference:
    key: str
    old: Any
    new: Any

    @property
    def amount(self) -> float | None:
        numbers = all(isinstance(value, int | float) for value in (self.old, self.new))
        return self.new - self.old if numbers else None


def differences(old: Any, new: Any, tolerance: float) -> list[Difference]:
    """Largest first. Counts must be equal; other figures may move by `tolerance`."""
    found = list(
        _moved(dict(flattened(figures_of(old))), dict(flattened(figures_of(new))), tolerance)
    )
    return sorted(found, key=lambda d: (d.amount is None, -abs(d.amount or 0)))


def difference_lines(found: list[Difference], names: tuple[str, str], most: int) -> list[str]:
    def shown(value: Any, sign: str = "") -> str:
        return (
            f"{value:{sign}.8g}"
            if isinstance(value, int | float)
            else f"{value}".replace("None", "null")
        )

    rows = [
        [d.key, shown(d.old), shown(d.new), "" if d.amount is None else shown(d.amount, "+")]
        for d in found[:most]
    ]
    rest = [f"... and {len(found) - most:,} more"] if len(found) > most else []
    return [f"  {line}" for line in aligned([["figure", *names, "change"], *rows]) + rest]


def _moved(old: dict[str, Any], new: dict[str, Any], tolerance: float) -> Iterator[Difference]:
    for key in old | new:
        difference = Difference(key, old.get(key, ABSENT), new.get(key, ABSENT))
        amount = difference.amount
        if difference.old != difference.new and not (
            isinstance(amount, float) and abs(amount) <= tolerance
        ):
            yield difference
