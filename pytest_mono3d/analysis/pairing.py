"""Two models on the cases that they share. Model 1 (`old`) is the baseline."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..boxes import Array
from ..catalogue import Metric
from ..core.statistics import interval, jackknife_error
from ..core.table import LABEL_COLUMNS, LazyColumns, MatchTable
from ..errors import ConfigError, InputError
from .comparability import coverage, setting_notes
from .measure import Figures
from .slices import Slice


@dataclass
class Change:
    model1: float | None
    model2: float | None
    #: Gives the standard error and its degrees of freedom. A passing gate never needs them.
    find_error: Callable[[], tuple[float, int] | None] = lambda: None

    @property
    def diff(self) -> float | None:
        return None if self.model1 is None or self.model2 is None else self.model2 - self.model1

    @property
    def percent(self) -> float | None:
        return 100 * self.diff / abs(self.model1) if self.diff is not None and self.model1 else None

    @cached_property
    def error(self) -> tuple[float, int] | None:
        return None if self.diff is None else self.find_error()

    def interval(self, level: float = 0.95) -> tuple[float, float] | None:
        if not 0 < level < 1:
            raise ConfigError(
                f"an interval's level lies between 0 and 1, such as 0.95; got {level}"
            )
        return (
            None if self.diff is None or not self.error else interval(self.diff, self.error, level)
        )


@dataclass(frozen=True)
class Overlap:
    """How two models' samples relate in a slice. Lost and gained count labels that both keep."""

    model1: int
    model2: int
    common: int
    lost: int
    gained: int


class Pairing:
    def __init__(self, model1: MatchTable, model2: MatchTable, max_uncovered: float) -> None:
        self.notes = setting_notes(model1.settings, model2.settings)
        if not model2.has_detections:
            self.notes.append(
                "made from detailed-match files alone: labels were not checked, nor were settings, "
                "and only 3D errors are known"
            )
        self.coverage = coverage(model1, model2, max_uncovered)
        if "objects.z" not in model2.columns:
            raise InputError("a stored baseline holds no labels, so it can only be model 1")
        old, new = (_on_cases(table, self.coverage.covered) for table in (model1, model2))
        labels = {f"objects.{name}": new for name in LABEL_COLUMNS}
        old = _view(old, new, {name: t for name, t in labels.items() if name in new.columns})
        self.new = Figures(new)
        self.old = Figures(old, self.new.rows)

        had, has = old.objects("sample"), new.objects("sample")
        both_keep = old.objects("kept") & new.objects("kept")
        self.common, self.lost, self.gained = (
            had & has,
            had & ~has & both_keep,
            has & ~had & both_keep,
        )
        common = MatchTable(new.settings, new.cases, {"objects.sample": self.common})
        self.old_common, self.new_common = (
            Figures(_view(table, new, {"objects.sample": common}), self.new.rows)
            for table in (old, new)
        )

    @property
    def caveats(self) -> list[str]:
        uncovered = str(self.coverage)
        return self.notes + [f"cases not compared ({uncovered})"] * bool(uncovered)

    def sides(self, metric: Metric, all_matches: bool = False) -> tuple[Figures, Figures]:
        if metric.on_common_matches and not all_matches:
            return self.old_common, self.new_common
        return self.old, self.new

    def change(self, metric: Metric, where: Slice, all_matches: bool = False) -> Change:
        old, new = self.sides(metric, all_matches)
        error = self.error_finder(metric, where, all_matches)
        return Change(old.value(metric, where), new.value(metric, where), error)

    def error_finder(
        self, metric: Metric, where: Slice, all_matches: bool = False
    ) -> Callable[[], tuple[float, int] | None]:
        def find() -> tuple[float, int] | None:
            if not metric.has_interval:
                return None
            old, new = (
                side.ratio_by_case(metric, where) for side in self.sides(metric, all_matches)
            )
            return jackknife_error(old, new, metric.statistic)

        return find

    def overlap(self, where: Slice) -> Overlap:
        rows = self.new.rows(where)
        samples = (side.table.objects("sample") for side in (self.old, self.new))
        flags = (*samples, self.common, self.lost, self.gained)
        return Overlap(*(int(np.count_nonzero(flag.take(rows))) for flag in flags))

    def lost_fraction(self, where: Slice) -> float | None:
        overlap = self.overlap(where)
        return overlap.lost / overlap.model1 if overlap.model1 else None


def _on_cases(table: MatchTable, names: list[str]) -> MatchTable:
    taken = table.take_cases(np.array([table.case_index[name] for name in names]))
    return MatchTable(taken.settings, taken.cases, taken.columns, table.findings)


def _view(table: MatchTable, like: MatchTable, borrowed: Mapping[str, MatchTable]) -> MatchTable:
    """`table` with some columns from other tables, and with the ranges of `like`."""

    def load(name: str) -> Array:
        return borrowed.get(name, table).columns[name]

    columns = LazyColumns([*table.columns, *borrowed], load, cached=False)
    return MatchTable(like.settings, table.cases, columns, table.findings)
