"""Two models on the same labels. Model 1 (`old`) is the baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..data.boxes import Array
from ..data.table import MatchTable
from ..errors import ConfigError, NotStoredError
from .chance import assess
from .coverage import Coverage
from .evidence import assess_sums, evidence_for, is_summed
from .figures import CommonFigures, Figures, FiguresWithDropped
from .measure import Metric
from .reduction import sums_by_case
from .slices import Slice
from .subjects import Subjects, true_rows
from .swaps import half_sample_changes

_RATIOS = ("mean", "rate", "per_frame")


@dataclass
class Change:
    model1: float | None
    model2: float | None
    #: Gives how the change varies over halves of the cases. A passing gate never needs that.
    find_spread: Callable[[], Array | None] = field(default=lambda: None, repr=False)

    @property
    def diff(self) -> float | None:
        return None if self.model1 is None or self.model2 is None else self.model2 - self.model1

    @property
    def percent(self) -> float | None:
        return 100 * self.diff / abs(self.model1) if self.diff is not None and self.model1 else None

    @cached_property
    def _spread(self) -> Array | None:
        spread = self.find_spread()
        return None if spread is None else np.sort(spread)

    def interval(self, level: float = 0.95) -> tuple[float, float] | None:
        if not 0 < level < 1:
            raise ConfigError(
                f"an interval's level lies between 0 and 1, such as 0.95; got {level}"
            )
        if self.diff is None or (spread := self._spread) is None:
            return None
        outside = int((1 - level) / 2 * len(spread))
        # Rounded, so that halves with no change give exactly zero.
        low, high = (round(self.diff + float(spread[i]), 12) + 0.0 for i in (outside, -1 - outside))
        return low, high


@dataclass(frozen=True)
class Overlap:
    """How two models' samples relate in a slice. Lost and gained count labels that both keep."""

    model1: int
    model2: int
    common: int
    lost: int
    gained: int


class Pairing:
    def __init__(
        self, old: MatchTable, new: MatchTable, coverage: Coverage, notes: Sequence[str] = ()
    ) -> None:
        """The tables have the same cases, and their labels line up row by row."""
        self.coverage, self.notes = coverage, list(notes)
        self.old = Figures(old)
        self.new = Figures(new, baseline=self.old)
        self._common = CommonFigures(self.old, self.new), CommonFigures(self.new, self.old)

    @property
    def caveats(self) -> list[str]:
        return [*self.notes, *filter(None, [self.coverage.caveat])]

    @cached_property
    def has_clips(self) -> bool:
        """Whether the cases are real clips. Mere groups of frames make every change look sure."""
        return all(case.is_clip for case in self.new.table.cases)

    def reversed(self) -> Pairing:
        """With the models' places traded, so that a gain shows as a loss."""
        return Pairing(self.new.table, self.old.table, self.coverage, self.notes)

    def sides(self, metric: Metric, all_matches: bool = False) -> tuple[Figures, Figures]:
        return self._common if metric.paired and not all_matches else (self.old, self.new)

    def change(self, metric: Metric, where: Slice, all_matches: bool = False) -> Change:
        old, new = (side.value(metric, where) for side in self.sides(metric, all_matches))
        return Change(old, new, lambda: self.spread(metric, where, all_matches))

    def spread(self, metric: Metric, where: Slice, all_matches: bool = False) -> Array | None:
        if not self.has_clips or metric.statistic not in (*_RATIOS, "other"):
            return None
        try:
            found = self.change_by_case(metric, where, all_matches)
        except NotStoredError:
            return None
        spread = None if found is None else half_sample_changes(*found)
        if found is None or spread is None or metric.statistic != "other":
            return spread
        # An AP that is sampled at a few recalls jumps by luck, and the smooth area does not. So the
        # interval reaches over that of the area too.
        jump = found[0].sum() / found[1].sum() - (self.change(metric, where).diff or 0)
        return np.where(spread * jump > 0, spread + jump, spread)

    def change_by_case(
        self, metric: Metric, where: Slice, all_matches: bool = False
    ) -> tuple[Array, Array] | None:
        """(cases,) each: the figure's change is about the first's sum over the second's."""
        old, new = self.sides(metric, all_matches)
        before, now, scale = old.ratio_by_case(metric, where), new.ratio_by_case(metric, where), 1.0
        if before is None or now is None:
            scaled = [e for e in evidence_for(old, new, metric, where) if e.scale is not None]
            if not scaled:
                return None
            part, scale = scaled[0].where or where, scaled[0].scale or 1.0
            before, now = (
                sums_by_case(side, None, part) for side in (scaled[0].old, scaled[0].new)
            )
        if metric.statistic == "count":
            return now[0] - before[0], now[1]
        level = before[0].sum() / before[1].sum() if before[1].any() else 0.0
        return scale * (now[0] - before[0] - level * (now[1] - before[1])), now[1]

    def beyond_chance(self, metric: Metric, slices: Sequence[Slice], budgets: Array) -> Array:
        """(slices,): by how much each slice's loss is beyond chance; 0 where it is not.

        `budgets` is each slice's allowed chance of a false alarm. Without evidence, every loss counts.
        """
        grounds = metric.measure.stands_on(metric)
        found, budgets = np.zeros(len(slices)), budgets / len(grounds)
        for ground in grounds:
            old, new = self.sides(ground)
            if _counts_finds(ground):
                new = FiguresWithDropped(new, old)
            if is_summed(ground):
                judged = assess_sums(old, new, ground, slices, budgets)
                found = np.maximum(found, judged.beyond_chance * judged.strength)
                continue
            for index, where in enumerate(slices):
                evidence = evidence_for(old, new, ground, where)
                for one in evidence:
                    judged = assess(one, [one.where or where], budgets[index, None] / len(evidence))
                    found[index] = max(found[index], judged.beyond_chance[0] * judged.strength[0])
                found[index] = found[index] if evidence else 1.0
        return found

    @cached_property
    def _sample_flags(self) -> tuple[Subjects, list[Array]]:
        old, new = self.old.table, self.new.table
        had, has = np.zeros((2, new.length("labels")), bool)
        had[old["samples.label"]], has[new["samples.label"]] = True, True
        both_keep = old["labels.kept"] & new["labels.kept"]
        rows = true_rows(had | has)
        flags = (had, has, had & has, had & ~has & both_keep, has & ~had & both_keep)
        return Subjects(new, "labels", rows), [flag[rows] for flag in flags]

    def overlap(self, where: Slice) -> Overlap:
        subjects, flags = self._sample_flags
        return Overlap(*(int(np.count_nonzero(where.take(flag, subjects))) for flag in flags))

    def face_fallbacks(self, where: Slice) -> list[int]:
        """Each model's number of them in the slice."""
        tables = self.old.table, self.new.table
        rows = (table["samples.label"][table["samples.fallback"]] for table in tables)
        return [where.count(Subjects(tables[1], "labels", own)) for own in rows]

    def unique_samples(self) -> tuple[Array, Array]:
        """The labels that both keep and that gave a sample to the baseline alone; to this model alone."""
        subjects, flags = self._sample_flags
        return subjects.rows[flags[3] & subjects.shared], subjects.rows[flags[4] & subjects.shared]


def _counts_finds(metric: Metric) -> bool:
    """Whether its tally says of each kept label that it was found or not."""
    is_counted = metric.statistic in ("count", "rate") and is_summed(metric)
    return is_counted and metric.better == "higher" and metric.noun == "label"
