"""`slices: all`: the slices that are past a limit by more than chance explains."""

from collections.abc import Sequence

import numpy as np

from ..analysis.evidence import is_summed
from ..analysis.measure import Metric
from ..analysis.pairing import Pairing
from ..analysis.search import searched_slices
from ..analysis.slices import Slice
from ..data.boxes import Array
from .rules import Rule

_NAMED = 8


def failing_slices(pairing: Pairing, rule: Rule, within: Slice, budget: float) -> list[Slice]:
    """The clearest of them, first to last. `budget` is the whole search's chance of a false alarm."""
    metric = rule.metric
    slices, shares = searched_slices(pairing.new.table, metric, within)
    # Sums are judged on all slices at once. Anything else is judged only where it is in breach.
    if not all(map(is_summed, metric.measure.stands_on(metric))):
        breached = np.flatnonzero(_in_breach(pairing, rule, slices))
        slices, shares = [slices[index] for index in breached], shares[breached]
    order = _clearest(pairing, metric, slices, budget * shares)
    failing: list[Slice] = []
    while order and len(failing) < _NAMED:
        tried, order = [slices[index] for index in order[:_NAMED]], order[_NAMED:]
        failing += [
            where
            for where, past in zip(tried, _in_breach(pairing, rule, tried), strict=True)
            if past
        ]
    return failing[:_NAMED]


def thinned_slices(pairing: Pairing, samples: Metric, within: Slice, budget: float) -> list[Slice]:
    """Those that lost more of the `samples` than chance explains, clearest first."""
    slices, shares = searched_slices(pairing.new.table, samples, within)
    return [slices[index] for index in _clearest(pairing, samples, slices, budget * shares)]


def _clearest(
    pairing: Pairing, metric: Metric, slices: Sequence[Slice], budgets: Array
) -> list[int]:
    strength = pairing.beyond_chance(metric, slices, budgets) if slices else np.zeros(0)
    order: list[int] = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength)].tolist()
    return order


def _in_breach(pairing: Pairing, rule: Rule, slices: Sequence[Slice]) -> list[bool]:
    metric, needed = rule.metric, rule.gate.min_samples

    def is_past(where: Slice, old: float | None, new: float | None) -> bool:
        if old is None:
            return False
        is_worse = new is None or rule.is_too_much_worse(old, new)
        return is_worse and (needed == 1 or pairing.old.population(metric, where) >= needed)

    return list(
        map(
            is_past,
            slices,
            *(side.values(metric, slices) for side in pairing.sides(metric)),
            strict=True,
        )
    )
