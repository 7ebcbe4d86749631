"""From a metric's tallies to the losses that chance is judged on."""

from collections.abc import Sequence

import numpy as np

from ..data.boxes import Array
from .chance import Assessment, assess
from .figures import Figures
from .measure import Evidence, Metric
from .reduction import QUANTILES
from .slices import Slice
from .subjects import Tally

ADDITIVE = ("mean", "rate", "count", "per_frame")


def evidence_for(old: Figures, new: Figures, metric: Metric, where: Slice) -> list[Evidence]:
    """That `new` is worse on this slice. Empty if the metric has none."""
    if (own := metric.measure.evidence(old, new, metric, where)) is not None:
        return own
    if metric.statistic == "other":
        return []
    if metric.statistic in ADDITIVE:
        is_low = metric.better == "zero" and (new.value(metric, where) or 0) < 0
        return [_of_sums(old, new, metric, is_low)]
    before, now = old.tally(metric), new.tally(metric)
    values = where.take(before.values, before.subjects)
    values = values[~np.isnan(values)]
    if not len(values):
        return []

    def both(loss_before: Array, loss_now: Array, step: float | None = None) -> Evidence:
        return Evidence(
            Tally(before.subjects, loss_before), Tally(now.subjects, loss_now), step=step
        )

    if metric.statistic == "std":
        mean = values.mean()
        return [both(np.square(before.values - mean), np.square(now.values - mean))]
    # A percentile rises when more values pass the baseline's, or those that do pass it by more.
    past = [
        side.values - np.quantile(values, QUANTILES[metric.statistic]) for side in (before, now)
    ]
    over = [np.maximum(values, 0) for values in past]
    return [both(np.sign(over[0]), np.sign(over[1]), step=1), both(over[0], over[1])]


def assess_sums(
    old: Figures, new: Figures, metric: Metric, slices: Sequence[Slice], budgets: Array
) -> Assessment:
    """For a metric in ADDITIVE, on all slices at once. A bias is judged in its own direction."""
    (evidence,) = metric.measure.evidence(old, new, metric, Slice()) or [
        _of_sums(old, new, metric, is_low=False)
    ]
    high = assess(evidence, slices, budgets)
    if metric.better != "zero":
        return high
    low = assess(_of_sums(old, new, metric, is_low=True), slices, budgets)
    is_high = high.new_loss >= 0
    return Assessment(
        np.where(is_high, high.beyond_chance, low.beyond_chance),
        np.where(is_high, high.strength, low.strength),
        high.new_loss,
    )


def is_summed(metric: Metric) -> bool:
    """Whether it has one piece of evidence, the same for every slice."""
    return metric.statistic in ADDITIVE and list(metric.measure.stands_on(metric)) == [metric]


def _of_sums(old: Figures, new: Figures, metric: Metric, is_low: bool) -> Evidence:
    def losses(tally: Tally) -> Tally:
        values = tally.values.astype(np.float64, copy=False)
        if metric.better == "higher":
            values = 1 - values
        # Events, such as ghosts, are not a share of anything: each is a loss with no weight.
        weights = tally.weights if metric.needs_labels else np.zeros(len(values))
        return Tally(tally.subjects, -values if is_low else values, weights)

    step = None if metric.statistic == "mean" else metric.step
    before, now = losses(old.tally(metric)), losses(new.tally(metric))
    traits = {"tips_by_track": metric.tips_by_track, "is_signed": metric.better == "zero"}
    return Evidence(before, now, None, None, step, **traits)
