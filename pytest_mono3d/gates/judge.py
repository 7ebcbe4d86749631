"""Decide gates. Whatever cannot be shown to hold, fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..analysis.axes import CASES
from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Pairing
from ..analysis.reach import reach, share_of_labels
from ..analysis.slices import Slice
from ..document import Section
from ..errors import NotStoredError
from ..measures.errors_3d import MEASURE as ERRORS_3D
from ..wording import counted
from . import explanation
from .command import Commands
from .movements import change_words, main_kind, rounded
from .rules import Rule
from .searching import ROUNDING, failing_slices, thinned_slices
from .verdict import UPDATING, Explanation, Status, Verdict

_WORST = 1e9
_WIDER, _SLICES_SHOWN = 1.1, 5


@dataclass
class Judge:
    figures: Figures
    #: Gives the pairing with the baseline, or raises what is missing.
    pairing: Callable[[], Pairing]
    strict: bool = False
    #: While a new baseline is recorded, nothing is held against the old one.
    skip_baseline: bool = False
    commands: Commands | None = None
    #: By cause, the widest breach so far. If it is given, only a wider one is explained in full.
    explained: dict[str, Verdict] | None = None
    _live: dict[tuple[Rule, bool], Sequence[Slice]] = field(default_factory=dict)
    _thinned: dict[tuple[Slice, float], Sequence[Slice]] = field(default_factory=dict)

    def verdicts(self, rule: Rule, where: Slice) -> list[Verdict]:
        """One verdict; or, for an `each` that only the data can fill in, one for each value."""
        table = self.figures.table
        if problem := where.problem(table):
            return [_failed(_blank(rule, where), problem)]
        return [self._verdict(rule, part) for part in where.expanded(table)]

    def past_a_bound(
        self,
        figures: Figures,
        metric: Metric,
        where: Slice,
        verdict: Verdict,
        bound: tuple[int, float],
    ) -> Verdict:
        """`verdict`, failed and explained. `bound` is a limit, after 1 for a max or -1 for a min."""
        (sign, limit), value = bound, verdict.value or 0
        shown = [f"{text} {metric.unit}".rstrip() for text in rounded(metric, value, limit)]
        side = "over the max" if sign > 0 else "under the min"
        words = f"{metric.title} {shown[0]}{_within(where)}, {side} of {shown[1]}"
        verdict = replace(verdict, words=words)
        if not self._explains(verdict):
            headline = explanation.bound_headline(metric, where, value, limit, sign, verdict.n or 0)
            return _breached(verdict, "failed", Explanation(headline))
        pairing = self.pairing() if metric.needs_baseline else None
        details = explanation.of_bound(figures, metric, where, limit, sign, self.commands, pairing)
        return _breached(verdict, "failed", details)

    def _explains(self, verdict: Verdict) -> bool:
        if self.explained is None:
            return True
        widest = self.explained.setdefault(verdict.cause, verdict)
        if (verdict.is_loss, verdict.reach) > (widest.is_loss, _WIDER * widest.reach):
            widest = self.explained[verdict.cause] = verdict
        return verdict == widest

    def _as_loss(self, verdict: Verdict, metric: Metric, where: Slice) -> Verdict:
        """`metric` is the one that shows the loss."""
        change = self.pairing().change(metric, where)
        return replace(
            verdict,
            cause=metric.cause or metric.title,
            words=change_words(metric, change)
            + _within(where)
            + main_kind(self.pairing(), metric, where),
            reach=reach(self.pairing(), metric, where, change),
            is_loss=True,
        )

    def _verdict(self, rule: Rule, where: Slice) -> Verdict:
        blank, verdicts = _blank(rule, where), []
        # Each limit stands alone: a case that the baseline lacks is still held to min and max.
        try:
            if rule.is_regression:
                hold = self._search if rule.is_search else self._regression
                verdicts.append(
                    self._unless_unable(rule, where, blank, True) or hold(rule, where, blank)
                )
            if rule.has_bounds:
                unable = self._unless_unable(rule, where, blank, rule.metric.needs_baseline)
                hold = self._in_every_case if rule.gate.slices else self._bounds
                verdicts.append(unable or hold(rule, where, blank))
        except NotStoredError as error:
            return _failed(blank, str(error))
        return min(verdicts, key=lambda verdict: verdict.rank)

    def _unless_unable(
        self, rule: Rule, where: Slice, blank: Verdict, compared: bool
    ) -> Verdict | None:
        if compared and self.skip_baseline:
            return replace(blank, status="skipped", message=UPDATING)
        if not (shortage := self._shortage(rule, where, compared)):
            return None
        if not rule.expands:
            return _failed(blank, shortage)
        if self._live_slices(rule, compared):
            return replace(blank, status="skipped", message=shortage)
        return _failed(blank, f"{shortage}, and so has every other slice of this gate")

    def _shortage(self, rule: Rule, where: Slice, compared: bool) -> str | None:
        metric, needed = rule.metric, rule.gate.min_samples
        figures = self.pairing().new if compared else self.figures
        if compared and metric.paired:
            count, noun = self.pairing().old.population(metric, where), f"baseline {metric.noun}"
        elif metric.needs_baseline:
            count, noun = figures.population(metric, where), metric.noun
        elif metric.paired or (not metric.needs_labels and needed > 1):
            count, noun = figures.n_labels(metric, where), "label"
        elif metric.needs_labels:
            count, noun = figures.population(metric, where), metric.noun
        else:
            count, noun = where.n_frames(figures.table), "frame"
        if count >= needed:
            is_void = compared and rule.expands and self._has_no_values(metric, where)
            return f"the slice has no {metric.name} in either model" if is_void else None
        covered = " in cases that the baseline covers" if compared and not metric.paired else ""
        shortage = (
            f"the slice has {counted(count, noun)}{covered}, fewer than min_samples ({needed})"
        )
        is_labelled = not count and metric.noun != "label" and figures.n_labels(metric, where)
        reason = metric.measure.caveat(figures, metric, where) if is_labelled else None
        return f"{shortage}; {reason}" if reason else shortage

    def _has_no_values(self, metric: Metric, where: Slice) -> bool:
        """As with the precision of a class that neither model detects."""
        if metric.paired or metric.needs_baseline or (metric.needs_class and not where.class_name):
            return False
        return all(side.value(metric, where) is None for side in self.pairing().sides(metric))

    def _live_slices(self, rule: Rule, compared: bool = True) -> Sequence[Slice]:
        if (rule, compared) not in self._live:
            slices = (part for where in rule.slices for part in where.expanded(self.figures.table))
            self._live[rule, compared] = [
                s for s in slices if not self._shortage(rule, s, compared)
            ]
        return self._live[rule, compared]

    def _bounds(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        metric, needed = rule.metric, rule.gate.min_samples
        figures = self.pairing().new if metric.needs_baseline else self.figures
        value, n = figures.value(metric, where), figures.population(metric, where)
        verdict = replace(blank, value=value, shown=metric.show(value), n=n)
        if value is None or metric.measure.caveat(figures, metric, where):
            return _failed(verdict, explanation.undefined(figures, metric, where))
        if metric.paired and n < needed and not rule.gate.slices:
            return _failed(verdict, f"{counted(n, metric.noun)}, fewer than min_samples ({needed})")
        sign, limit = max(rule.bounds, key=lambda side: side[0] * (value - side[1]))
        verdict = replace(verdict, excess=_share(sign * (value - limit), limit))
        if sign * (value - limit) <= ROUNDING:
            return verdict
        share = share_of_labels(figures.table, figures.n_labels(metric, where))
        return self.past_a_bound(
            figures, metric, where, replace(verdict, reach=share), (sign, limit)
        )

    def _in_every_case(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        """The verdict of the worst case. The labels decide which count, so none escapes by misses."""
        metric = rule.metric
        figures = self.pairing().new if metric.needs_baseline else self.figures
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
            (case for case in order if not self._shortage(rule, case, metric.needs_baseline)),
            None,
        )
        if worst is None:
            return _failed(
                blank, f"every case has fewer than min_samples ({rule.gate.min_samples})"
            )
        return self._bounds(rule, worst, _blank(rule, worst))

    def _regression(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        verdict = self._measured(rule, where, blank)
        if verdict.status == "failed" or verdict.baseline is None or verdict.value is None:
            return verdict
        metric = rule.metric
        breaches = self._too_few_common(rule, where, verdict.n or 0)
        worse = metric.badness(verdict.value) - metric.badness(verdict.baseline)
        if not rule.is_search and worse > rule.allowed_regression(verdict.baseline) + ROUNDING:
            breaches[metric] = _worse_by(rule, verdict)
        if not breaches:
            return verdict
        budget = (
            None if rule.false_alarms is None else rule.false_alarms / len(self._live_slices(rule))
        )
        certain = [
            shown
            for shown in breaches
            if budget is None or self.pairing().beyond_chance(shown, [where], np.array([budget]))[0]
        ]
        headline = f"{metric.name} ({where}) {', and '.join(breaches.values())}"
        if not certain:
            if rule.is_search:
                return verdict
            headline += ", but an equally good model could have done that by chance: inconclusive"
        shown = (certain or list(breaches))[-1]
        if shown is not metric:
            share = (verdict.n or 0) / self.pairing().old.population(metric, where)
            verdict = replace(
                verdict, limit=f"min_common {rule.min_common:.0%}", shown=f"{share:.1%} in common"
            )
        status: Status = "failed" if certain or self.strict else "inconclusive"
        verdict, details = self._as_loss(verdict, shown, where), Explanation(headline)
        # The terminal prints no details of an inconclusive gate, so it must not use up its cause.
        if self._explains(verdict) if status == "failed" else self.explained is None:
            details = explanation.of_regression(
                self.pairing(), shown, where, headline, self.commands
            )
        return _breached(replace(verdict, excess=max(verdict.excess, 0.0)), status, details)

    def _search(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        whole = blank
        if where.class_name or not rule.metric.needs_class:
            whole = self._regression(rule, where, blank)
        if whole.status == "failed":
            return whole
        pairing, budget = self.pairing(), (rule.false_alarms or 0) / len(self._live_slices(rule))
        failing = failing_slices(pairing, rule, where, budget)
        if not failing:
            return self._hollowed_slice(rule, where, budget) or replace(
                whole, slice=f"{where}, and every slice of that", excess=min(whole.excess, 0.0)
            )
        metric, told = rule.metric, failing[0]
        verdict = self._measured(rule, told, _blank(rule, told))
        if verdict.status == "failed":
            return replace(verdict, failed_slices=[part.stated for part in failing])
        verdict = self._as_loss(verdict, metric, told)
        if whole.excess > 0 and told != where:
            # A loss that lies all over must not be told as that of its clearest slice.
            whole = self._as_loss(whole, metric, where)
            is_wider = whole.reach > _WIDER * verdict.reach
            if is_wider and pairing.beyond_chance(metric, [where], np.array([budget]))[0]:
                verdict, told = whole, where
        headline = f"{metric.name} ({told}) {_worse_by(rule, verdict)}"
        verdict = replace(verdict, failed_slices=[part.stated for part in failing])
        if not self._explains(verdict):
            return _breached(verdict, "failed", Explanation(headline))
        details = explanation.of_regression(pairing, metric, told, headline, self.commands)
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
        return _breached(verdict, "failed", details)

    def _hollowed_slice(self, rule: Rule, within: Slice, budget: float) -> Verdict | None:
        """An error is compared on common matches, so a slice must not pass by having lost them."""
        metric, pairing = rule.metric, self.pairing()
        if not metric.paired:
            return None
        if (within, budget) not in self._thinned:
            found = thinned_slices(pairing, ERRORS_3D.n_samples, within, budget)
            self._thinned[within, budget] = found
        for part in self._thinned[within, budget]:
            common = pairing.sides(metric)[1].population(metric, part)
            if self._too_few_common(rule, part, common) and not self._shortage(rule, part, True):
                verdict = self._regression(rule, part, _blank(rule, part))
                if verdict.status == "failed":
                    return replace(verdict, failed_slices=[part.stated])
        return None

    def _measured(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        """With both models' values; failed if there are none to compare."""
        metric, pairing = rule.metric, self.pairing()
        change = pairing.change(metric, where)
        old, new = change.model1, change.model2
        n = pairing.sides(metric)[1].population(metric, where)
        verdict = replace(
            blank, value=new, baseline=old, shown=f"{metric.show(old)} -> {metric.show(new)}", n=n
        )
        if old is None or new is None:
            return _failed(verdict, explanation.undefined_change(pairing, metric, where, change))
        if caveat := metric.measure.caveat(pairing.new, metric, where):
            return _failed(verdict, caveat)
        allowed = rule.allowed_regression(old)
        return replace(
            verdict, excess=_share(metric.badness(new) - metric.badness(old) - allowed, allowed)
        )

    def _too_few_common(self, rule: Rule, where: Slice, n: int) -> dict[Metric, str]:
        """The breach in words, under the metric that shows it."""
        had = self.pairing().old.population(rule.metric, where) if rule.metric.paired else 0
        if n >= rule.min_common * had - ROUNDING:
            return {}
        problem = (
            f"rests on too few common matches: {n:,} of the baseline's {counted(had, rule.metric.noun)} "
            f"({n / had:.1%}), under min_common ({rule.min_common:.0%})"
        )
        return {ERRORS_3D.n_samples: problem}


def _blank(rule: Rule, where: Slice) -> Verdict:
    metric = rule.metric
    blank = Verdict("passed", metric.name, str(where), rule.limits, where=where.stated)
    return replace(blank, cause=metric.cause or metric.title, is_search=rule.is_search)


def _within(where: Slice) -> str:
    return f" in {str(where).removeprefix('all classes, ')}" if where.filters else ""


def _worse_by(rule: Rule, verdict: Verdict) -> str:
    metric, old, new = rule.metric, verdict.baseline or 0, verdict.value or 0
    return (
        f"is worse than the baseline by {metric.show(metric.badness(new) - metric.badness(old))}; "
        f"max_regression allows {metric.show(rule.allowed_regression(old))}"
    )


def _breached(verdict: Verdict, status: Status, details: Explanation) -> Verdict:
    return replace(verdict, status=status, message=str(details), explanation=details)


def _failed(verdict: Verdict, problem: str) -> Verdict:
    headline = f"{verdict.metric} ({verdict.slice}) cannot be held to {verdict.limit}: {problem}"
    return _breached(
        replace(verdict, excess=_WORST, words=headline), "failed", Explanation(headline)
    )


def _share(amount: float, limit: float) -> float:
    return min(amount / abs(limit), _WORST) if limit else _WORST * (amount > ROUNDING)
