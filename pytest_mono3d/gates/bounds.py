"""`min` and `max`: limits on a figure itself."""

from dataclasses import replace

import numpy as np

from ..analysis.axes import CASES
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.reach import share_of_labels
from ..analysis.slices import Slice
from ..wording import counted
from . import explanation
from .grounds import Grounds
from .movements import rounded
from .rules import ROUNDING, Rule
from .verdict import Explanation, Verdict
from .verdict_making import blank_verdict, breached, cannot_hold, share_of_limit, within_words


def held_to_bounds(grounds: Grounds, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
    metric, needed = rule.metric, rule.gate.min_samples
    figures = grounds.pairing().new if metric.needs_baseline else grounds.figures
    value, n = figures.value(metric, where), figures.population(metric, where)
    verdict = replace(blank, value=value, shown=metric.show(value), n=n)
    if value is None or metric.measure.caveat(figures, metric, where):
        return cannot_hold(verdict, explanation.undefined(figures, metric, where))
    if metric.paired and n < needed and not rule.gate.slices:
        return cannot_hold(verdict, f"{counted(n, metric.noun)}, fewer than min_samples ({needed})")
    sign, limit = max(rule.bounds, key=lambda side: side[0] * (value - side[1]))
    verdict = replace(verdict, excess=share_of_limit(sign * (value - limit), limit))
    if sign * (value - limit) <= ROUNDING:
        return verdict
    share = share_of_labels(figures.table, figures.n_labels(metric, where))
    return past_a_bound(
        grounds, figures, metric, where, replace(verdict, reach=share), (sign, limit)
    )


def held_in_every_case(grounds: Grounds, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
    """The verdict of the worst case. The labels decide which count, so none escapes by misses."""
    metric = rule.metric
    figures = grounds.pairing().new if metric.needs_baseline else grounds.figures
    cases = [
        where.cut(CASES, (figures.table.cases[i].name,))
        for i in where.cases(figures.table).tolist()
    ]
    excess = [
        np.inf if value is None else max(sign * (value - limit) for sign, limit in rule.bounds)
        for value in figures.values(metric, cases)
    ]
    order = (cases[index] for index in np.argsort(np.negative(excess), kind="stable").tolist())
    worst = next(
        (case for case in order if not grounds.shortage(rule, case, metric.needs_baseline)),
        None,
    )
    if worst is None:
        return cannot_hold(
            blank, f"every case has fewer than min_samples ({rule.gate.min_samples})"
        )
    return held_to_bounds(grounds, rule, worst, blank_verdict(rule, worst))


def past_a_bound(
    grounds: Grounds,
    figures: Figures,
    metric: Metric,
    where: Slice,
    verdict: Verdict,
    bound: tuple[int, float],
) -> Verdict:
    """`verdict`, failed and explained. `bound` is a limit, after 1 for a max or -1 for a min."""
    (sign, limit), value = bound, verdict.value or 0
    shown = [f"{text} {metric.unit}".rstrip() for text in rounded(metric, value, limit)]
    side = explanation.side_words(sign)
    words = f"{metric.title} {shown[0]}{within_words(where)}, {side} of {shown[1]}"
    verdict = replace(verdict, words=words)
    if not grounds.explains(verdict):
        headline = explanation.bound_headline(metric, where, value, limit, sign, verdict.n or 0)
        return breached(verdict, "failed", Explanation(headline))
    pairing = grounds.pairing() if metric.needs_baseline else None
    details = explanation.of_bound(figures, metric, where, limit, sign, grounds.commands, pairing)
    return breached(verdict, "failed", details)
