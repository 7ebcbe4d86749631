"""`max_regression` and `min_common`: limits on how much worse a model is than its baseline."""

from dataclasses import replace

import numpy as np

from ..analysis.measure import Metric
from ..analysis.reach import reach
from ..analysis.slices import Slice
from ..document import Section
from ..measures.errors_3d import MEASURE as ERRORS_3D
from ..wording import counted
from . import explanation
from .grounds import WIDER, Grounds
from .movements import change_words, main_kind
from .rules import ROUNDING, Rule
from .searching import failing_slices, thinned_slices
from .verdict import Explanation, Status, Verdict
from .verdict_making import blank_verdict, breached, cannot_hold, share_of_limit, within_words

_SLICES_SHOWN = 5


def held_to_baseline(grounds: Grounds, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
    verdict = _measured(grounds, rule, where, blank)
    if verdict.status == "failed" or verdict.baseline is None or verdict.value is None:
        return verdict
    metric = rule.metric
    breaches = _too_few_common(grounds, rule, where, verdict.n or 0)
    if not rule.is_search and rule.is_too_much_worse(verdict.baseline, verdict.value):
        breaches[metric] = _worse_by(rule, verdict)
    if not breaches:
        return verdict
    budget = (
        None if rule.false_alarms is None else rule.false_alarms / len(grounds.live_slices(rule))
    )
    certain = [
        shown
        for shown in breaches
        if budget is None or grounds.pairing().beyond_chance(shown, [where], np.array([budget]))[0]
    ]
    headline = f"{metric.name} ({where}) {', and '.join(breaches.values())}"
    if not certain:
        if rule.is_search:
            return verdict
        headline += ", but an equally good model could have done that by chance: inconclusive"
    shown = (certain or list(breaches))[-1]
    if shown is not metric:
        share = (verdict.n or 0) / grounds.pairing().old.population(metric, where)
        verdict = replace(
            verdict, limit=f"min_common {rule.min_common:.0%}", shown=f"{share:.1%} in common"
        )
    status: Status = "failed" if certain or grounds.strict else "inconclusive"
    verdict, details = _as_loss(grounds, verdict, shown, where), Explanation(headline)
    # The terminal prints no details of an inconclusive gate, so it must not use up its cause.
    if grounds.explains(verdict) if status == "failed" else grounds.explained is None:
        details = explanation.of_regression(
            grounds.pairing(), shown, where, headline, grounds.commands
        )
    return breached(replace(verdict, excess=max(verdict.excess, 0.0)), status, details)


def held_in_every_slice(grounds: Grounds, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
    whole = blank
    if where.class_name or not rule.metric.needs_class:
        whole = held_to_baseline(grounds, rule, where, blank)
    if whole.status == "failed":
        return whole
    pairing, budget = grounds.pairing(), (rule.false_alarms or 0) / len(grounds.live_slices(rule))
    failing = failing_slices(pairing, rule, where, budget)
    if not failing:
        shown = f"{whole.shown} (may be chance)" if whole.excess > 0 else whole.shown
        return _hollowed_slice(grounds, rule, where, budget) or replace(
            whole, slice=f"{where}, in every slice", shown=shown, excess=min(whole.excess, 0.0)
        )
    metric, told = rule.metric, failing[0]
    verdict = _measured(grounds, rule, told, blank_verdict(rule, told))
    if verdict.status == "failed":
        return replace(verdict, failed_slices=[part.stated for part in failing])
    verdict = _as_loss(grounds, verdict, metric, told)
    if whole.excess > 0 and told != where:
        # A loss that lies all over must not be told as that of its clearest slice.
        whole = _as_loss(grounds, whole, metric, where)
        is_wider = whole.reach > WIDER * verdict.reach
        if is_wider and pairing.beyond_chance(metric, [where], np.array([budget]))[0]:
            verdict, told = whole, where
    headline = f"{metric.name} ({told}) {_worse_by(rule, verdict)}"
    verdict = replace(verdict, failed_slices=[part.stated for part in failing])
    if not grounds.explains(verdict):
        return breached(verdict, "failed", Explanation(headline))
    details = explanation.of_regression(pairing, metric, told, headline, grounds.commands)
    if told == failing[0] and len(failing) > 1:
        rows = [
            [str(part), *explanation.change_cells(pairing, metric, part)]
            for part in failing[:_SLICES_SHOWN]
        ]
        found = Section(
            "Slices that fail, clearest first:",
            table=[["slice", *explanation.change_header(metric)], *rows],
        )
        details = replace(details, sections=[found, *details.sections])
    return breached(verdict, "failed", details)


def _hollowed_slice(grounds: Grounds, rule: Rule, within: Slice, budget: float) -> Verdict | None:
    """An error is compared on common matches, so a slice must not pass by having lost them."""
    metric, pairing = rule.metric, grounds.pairing()
    if not metric.paired:
        return None
    if (within, budget) not in grounds.thinned:
        found = thinned_slices(pairing, ERRORS_3D.n_samples, within, budget)
        grounds.thinned[within, budget] = found
    for part in grounds.thinned[within, budget]:
        common = pairing.sides(metric)[1].population(metric, part)
        if _too_few_common(grounds, rule, part, common) and not grounds.shortage(rule, part, True):
            verdict = held_to_baseline(grounds, rule, part, blank_verdict(rule, part))
            if verdict.status == "failed":
                return replace(verdict, failed_slices=[part.stated])
    return None


def _measured(grounds: Grounds, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
    """With both models' values; failed if there are none to compare."""
    metric, pairing = rule.metric, grounds.pairing()
    change = pairing.change(metric, where)
    old, new = change.model1, change.model2
    n = pairing.sides(metric)[1].population(metric, where)
    verdict = replace(
        blank, value=new, baseline=old, shown=f"{metric.show(old)} -> {metric.show(new)}", n=n
    )
    if old is None or new is None:
        return cannot_hold(verdict, explanation.undefined_change(pairing, metric, where, change))
    if caveat := metric.measure.caveat(pairing.new, metric, where):
        return cannot_hold(verdict, caveat)
    allowed = rule.allowed_regression(old)
    return replace(
        verdict, excess=share_of_limit(metric.badness(new) - metric.badness(old) - allowed, allowed)
    )


def _too_few_common(grounds: Grounds, rule: Rule, where: Slice, n: int) -> dict[Metric, str]:
    """The breach in words, under the metric that shows it."""
    had = grounds.pairing().old.population(rule.metric, where) if rule.metric.paired else 0
    if n >= rule.min_common * had - ROUNDING:
        return {}
    problem = (
        f"rests on too few common matches: {n:,} of the baseline's {counted(had, rule.metric.noun)} "
        f"({n / had:.1%}), under min_common ({rule.min_common:.0%})"
    )
    return {ERRORS_3D.n_samples: problem}


def _as_loss(grounds: Grounds, verdict: Verdict, metric: Metric, where: Slice) -> Verdict:
    """`metric` is the one that shows the loss."""
    change = grounds.pairing().change(metric, where)
    return replace(
        verdict,
        cause=metric.named_cause,
        words=change_words(metric, change)
        + within_words(where)
        + main_kind(grounds.pairing(), metric, where),
        reach=reach(grounds.pairing(), metric, where, change),
        is_loss=True,
    )


def _worse_by(rule: Rule, verdict: Verdict) -> str:
    metric, old, new = rule.metric, verdict.baseline or 0, verdict.value or 0
    return (
        f"is worse than the baseline by {metric.show(metric.badness(new) - metric.badness(old))}; "
        f"max_regression allows {metric.show(rule.allowed_regression(old))}"
    )
