"""Decide gates. Whatever cannot be shown to hold, fails."""

from dataclasses import replace

from ..analysis.slices import Slice
from ..errors import NotStoredError
from .bounds import held_in_every_case, held_to_bounds
from .grounds import Grounds
from .regression import held_in_every_slice, held_to_baseline
from .rules import Rule
from .verdict import UPDATING, Verdict
from .verdict_making import blank_verdict, cannot_hold


class Judge(Grounds):
    def verdicts(self, rule: Rule, where: Slice) -> list[Verdict]:
        """One verdict; or, for an `each` that only the data can fill in, one for each value."""
        table = self.figures.table
        if problem := where.problem(table):
            return [cannot_hold(blank_verdict(rule, where), problem)]
        return [self._verdict(rule, part) for part in where.expanded(table)]

    def _verdict(self, rule: Rule, where: Slice) -> Verdict:
        blank, verdicts = blank_verdict(rule, where), []
        # Each limit stands alone: a case that the baseline lacks is still held to min and max.
        try:
            if rule.is_regression:
                hold = held_in_every_slice if rule.is_search else held_to_baseline
                verdicts.append(
                    self._unless_unable(rule, where, blank, True) or hold(self, rule, where, blank)
                )
            if rule.has_bounds:
                unable = self._unless_unable(rule, where, blank, rule.metric.needs_baseline)
                hold = held_in_every_case if rule.gate.slices else held_to_bounds
                verdicts.append(unable or hold(self, rule, where, blank))
        except NotStoredError as error:
            return cannot_hold(blank, str(error))
        return min(verdicts, key=lambda verdict: verdict.rank)

    def _unless_unable(
        self, rule: Rule, where: Slice, blank: Verdict, compared: bool
    ) -> Verdict | None:
        if compared and self.skip_baseline:
            return replace(blank, status="skipped", message=UPDATING)
        if not (shortage := self.shortage(rule, where, compared)):
            return None
        if not rule.expands:
            return cannot_hold(blank, shortage)
        if self.live_slices(rule, compared):
            return replace(blank, status="skipped", message=shortage)
        return cannot_hold(blank, f"{shortage}, and so has every other slice of this gate")
