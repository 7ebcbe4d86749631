"""The steps from a rule to its verdict that every kind of limit takes."""

from dataclasses import replace

from ..analysis.slices import Slice
from .rules import ROUNDING, Rule
from .verdict import Explanation, Status, Verdict

_WORST = 1e9


def blank_verdict(rule: Rule, where: Slice) -> Verdict:
    metric = rule.metric
    blank = Verdict("passed", metric.name, str(where), rule.limits, where=where.stated)
    return replace(blank, cause=metric.named_cause, is_search=rule.is_search)


def within_words(where: Slice) -> str:
    return f" in {str(where).removeprefix('all classes, ')}" if where.filters else ""


def breached(verdict: Verdict, status: Status, details: Explanation) -> Verdict:
    return replace(verdict, status=status, message=str(details), explanation=details)


def cannot_hold(verdict: Verdict, problem: str) -> Verdict:
    headline = (
        f"{verdict.metric} ({verdict.slice}) cannot be checked against {verdict.limit}: {problem}"
    )
    return breached(
        replace(verdict, excess=_WORST, words=headline), "failed", Explanation(headline)
    )


def share_of_limit(amount: float, limit: float) -> float:
    if limit:
        return min(amount / abs(limit), _WORST)
    return _WORST if amount > ROUNDING else 0.0
