"""What gates are decided on, and whether a slice has enough of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Pairing
from ..analysis.slices import Slice
from ..wording import counted
from .command import Commands
from .rules import Rule
from .verdict import Verdict

#: A breach that reaches this many times as far as another is told in its place.
WIDER = 1.1


@dataclass
class Grounds:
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
    #: By slice and budget of false alarms, its parts that have lost samples.
    thinned: dict[tuple[Slice, float], Sequence[Slice]] = field(default_factory=dict)

    def explains(self, verdict: Verdict) -> bool:
        if self.explained is None:
            return True
        widest = self.explained.setdefault(verdict.cause, verdict)
        if (verdict.is_loss, verdict.reach) > (widest.is_loss, WIDER * widest.reach):
            widest = self.explained[verdict.cause] = verdict
        return verdict == widest

    def shortage(self, rule: Rule, where: Slice, compared: bool) -> str | None:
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
            if compared and count < needed:
                # With a smaller crop or input, the new model alone may keep no label here.
                count = max(count, self.pairing().old.population(metric, where))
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

    def live_slices(self, rule: Rule, compared: bool = True) -> Sequence[Slice]:
        if (rule, compared) not in self._live:
            slices = (part for where in rule.slices for part in where.expanded(self.figures.table))
            self._live[rule, compared] = [s for s in slices if not self.shortage(rule, s, compared)]
        return self._live[rule, compared]
