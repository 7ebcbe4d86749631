"""Decide gates. Whatever cannot be shown to hold, fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..catalogue import ROW_METRICS, Metric
from ..figures.measure import Figures
from ..figures.pairing import Change, Pairing
from ..figures.slices import Slice
from ..protocols import protocol
from ..wording import counted
from . import explanation
from .lookup import unmatched_cases
from .rules import Rule
from .verdict import UPDATING, Status, Verdict

# Limits are inclusive, and 0.8 - 0.7 is a hair over 0.1.
_ROUNDING = 1e-12
_WORST = 1e9
#: The share of labels that gave a sample. It falls where recall does not if 3D values go missing.
_SAMPLE_RATE = Metric("sample_rate", "row", "rate", "higher")


@dataclass
class Judge:
    figures: Figures
    #: Gives the pairing with the baseline, or raises what is missing.
    pairing: Callable[[], Pairing]
    strict: bool = False
    #: While a new baseline is recorded, nothing is held against the old one.
    skip_baseline: bool = False
    #: Turns a metric, a slice and whether it is a regression into a command that shows more.
    command: Callable[[Metric, Slice, bool], str | None] = lambda *_: None
    _live: dict[tuple[Rule, bool], Sequence[Slice]] = field(default_factory=dict)

    def verdict(self, rule: Rule, where: Slice) -> Verdict:
        blank = Verdict("passed", rule.metric.name, str(where), rule.limits)
        if problem := unmatched_cases(self.figures.table, where):
            return _failed(blank, problem)
        # Each limit stands alone: a case that the baseline lacks is still held to min and max.
        limits = [(self._regression, True)] * rule.is_regression
        limits += [(self._bounds, rule.metric.family == "lost")] * rule.has_bounds
        verdicts = [
            self._unless_unable(rule, where, blank, compared) or hold(rule, where, blank)
            for hold, compared in limits
        ]
        return min(verdicts, key=lambda verdict: verdict.rank)

    def _unless_unable(
        self, rule: Rule, where: Slice, blank: Verdict, compared: bool
    ) -> Verdict | None:
        if compared and self.skip_baseline:
            return replace(blank, status="skipped", message=UPDATING)
        if not (shortage := self._shortage(rule, where, compared)):
            return None
        if rule.expands and self._live_slices(rule, compared):
            return replace(blank, status="skipped", message=shortage)
        return _failed(
            blank, shortage + ", and so has every other slice of this gate" * rule.expands
        )

    def _shortage(self, rule: Rule, where: Slice, compared: bool) -> str | None:
        metric, needed = rule.metric, rule.gate.min_samples
        if compared and (metric.on_common_matches or metric.family == "lost"):
            found = counted(count := self.pairing().old.n_samples(where), "baseline sample")
        else:
            figures = self.pairing().new if compared else self.figures
            found = counted(count := figures.n_labels(metric, where), "label")
            found += " in cases that the baseline covers" * compared
        return (
            f"the slice has {found}, fewer than min_samples ({needed})" if count < needed else None
        )

    def _live_slices(self, rule: Rule, compared: bool = True) -> Sequence[Slice]:
        if (rule, compared) not in self._live:
            live = [where for where in rule.slices if not self._shortage(rule, where, compared)]
            self._live[rule, compared] = live
        return self._live[rule, compared]

    def _bounds(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        metric, gate = rule.metric, rule.gate
        if metric.family == "lost":
            value, n = self.pairing().lost_fraction(where), self.pairing().old.n_samples(where)
        else:
            value, n = self.figures.value(metric, where), self.figures.population(metric, where)
        verdict = replace(blank, value=value, shown=metric.show(value), n=n)
        if problem := _too_few_for_protocol(metric, n):
            return _failed(verdict, problem)
        if value is None:
            return _failed(verdict, explanation.undefined(self.figures, metric, where))
        if metric.on_common_matches and n < gate.min_samples:
            return _failed(
                verdict, f"{counted(n, 'sample')}, fewer than min_samples ({gate.min_samples})"
            )

        sides = [(s, limit) for s, limit in ((1, gate.max), (-1, gate.min)) if limit is not None]
        sign, limit = max(sides, key=lambda side: side[0] * (value - side[1]))
        verdict = replace(verdict, excess=_share(sign * (value - limit), limit))
        if sign * (value - limit) <= _ROUNDING:
            return verdict
        headline = explanation.bound_headline(metric, value, limit, sign, n)
        if metric.family == "lost":
            details = explanation.of_losses(self.pairing(), where)
        else:
            details = explanation.of_bound(self.figures, metric, where, limit, sign)
        return self._breached(
            verdict, "failed", rule, where, metric.family == "lost", headline, details
        )

    def _regression(self, rule: Rule, where: Slice, blank: Verdict) -> Verdict:
        metric, pairing = rule.metric, self.pairing()
        change = pairing.change(metric, where)
        old, new = change.model1, change.model2
        n = pairing.sides(metric)[1].population(metric, where)
        shown = f"{metric.show(old)} -> {metric.show(new)}"
        verdict = replace(blank, value=new, baseline=old, shown=shown, n=n)
        if problem := _too_few_for_protocol(metric, n):
            return _failed(verdict, problem)
        if old is None or new is None:
            return _failed(verdict, explanation.undefined_change(pairing, metric, where, change))

        worse, allowed = metric.badness(new) - metric.badness(old), rule.allowed_regression(old)
        verdict = replace(verdict, excess=_share(worse - allowed, allowed))
        breaches: list[tuple[str, Sequence[Metric]]] = []
        had = pairing.old.n_samples(where) if metric.on_common_matches else 0
        if few_common := n < rule.min_common * had - _ROUNDING:
            verdict = replace(verdict, excess=max(verdict.excess, 1 - n / had / rule.min_common))
            problem = (
                f"rests on too few common matches: {n:,} of the baseline's {had:,} samples "
                f"({n / had:.1%}), under min_common ({rule.min_common:.0%})"
            )
            breaches.append((problem, [ROW_METRICS["recall"], _SAMPLE_RATE]))
        if worse > allowed + _ROUNDING:
            problem = (
                f"is worse than the baseline by {metric.show(worse)}; "
                f"max_regression allows {metric.show(allowed)}"
            )
            breaches.append((problem, [metric]))
        if not breaches:
            return verdict

        level = self._level(rule)
        certain = any(self._is_certain(rule, where, evidence, level) for _, evidence in breaches)
        headline = ", and ".join(problem for problem, _ in breaches)
        if not certain:
            headline += ", but the cases do not show it at this confidence: inconclusive"
        details = explanation.of_regression(pairing, metric, where, change, level, few_common)
        status: Status = "failed" if certain or self.strict else "inconclusive"
        return self._breached(verdict, status, rule, where, True, headline, details)

    def _level(self, rule: Rule) -> float:
        """Each of a gate's items gets an equal share of its chance of a false alarm."""
        if rule.gate.confidence is None:
            return 0.95
        return 1 - (1 - rule.gate.confidence) / len(self._live_slices(rule))

    def _is_certain(
        self, rule: Rule, where: Slice, evidence: Sequence[Metric], level: float
    ) -> bool:
        if rule.gate.confidence is None:
            return True
        changes = [self._change(metric, where) for metric in evidence]
        intervals = [interval for change in changes if (interval := change.interval(level))]
        if intervals:
            return any(low > 0 or high < 0 for low, high in intervals)
        # With no interval anywhere, the gate could otherwise never fail.
        return not any(self._change(evidence[0], other).error for other in self._live_slices(rule))

    def _change(self, metric: Metric, where: Slice) -> Change:
        pairing = self.pairing()
        if metric is not _SAMPLE_RATE:
            return pairing.change(metric, where)
        ratios = (side.ratio_by_case(metric, where) for side in (pairing.old, pairing.new))
        old, new = (top.sum() / bottom.sum() if bottom.any() else None for top, bottom in ratios)
        return Change(old, new, pairing.error_finder(metric, where))

    def _breached(
        self,
        verdict: Verdict,
        status: Status,
        rule: Rule,
        where: Slice,
        compared: bool,
        headline: str,
        details: list[str],
    ) -> Verdict:
        command = self.command(rule.metric, where, compared)
        message = explanation.message(rule.metric, where, headline, details, command)
        return replace(verdict, status=status, message=message)


def _failed(verdict: Verdict, problem: str) -> Verdict:
    message = f"{verdict.metric} ({verdict.slice}) cannot be held to {verdict.limit}: {problem}"
    return replace(verdict, status="failed", message=message, excess=_WORST)


def _too_few_for_protocol(metric: Metric, labels: int) -> str | None:
    needed = protocol(metric.protocol).MIN_LABELS if metric.protocol else 0
    if labels >= needed:
        return None
    found = counted(labels, "label")
    return f"it has {found}, and with fewer than {needed} even a perfect model scores under 100"


def _share(amount: float, limit: float) -> float:
    return min(amount / abs(limit), _WORST) if limit else _WORST * (amount > _ROUNDING)
