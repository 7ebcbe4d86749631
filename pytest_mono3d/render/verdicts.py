"""The table of gates that closes a run, and the short summary for a pull request."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import starmap

from ..document import Document, Section, as_markdown
from ..gates.verdict import Verdict
from .run_outcome import RunOutcome

_SUMMARY_ROWS = 25


def worst_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """Among those that did not pass, the ones that touch the most data come first."""
    return sorted(verdicts, key=lambda v: (v.rank[0], not v.is_loss, -v.reach, v.rank[1]))


def not_passed(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return [verdict for verdict in verdicts if verdict.status in ("failed", "inconclusive")]


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.status for verdict in worst_first(verdicts))
    return ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no gates ran"


def verdict_table(verdicts: Sequence[Verdict]) -> list[list[str]]:
    rows = [
        [v.status.upper(), v.metric, v.slice, v.limit, v.shown, "-" if v.n is None else f"{v.n:,}"]
        for v in verdicts
    ]
    return [["verdict", "metric", "slice", "limit", "value", "n"], *rows]


def run_summary(suites: Mapping[str, Sequence[Verdict]], outcome: RunOutcome) -> str:
    """Markdown: the run's verdict, then each suite's gates that did not pass."""
    groups: dict[str, list[str]] = {}
    for line in outcome.lines:
        groups.setdefault(line.group, []).append(line.text)
    problems = [problem.partition("\n")[0] for problem in outcome.problems[:_SUMMARY_ROWS]]
    sections = [Section("Problems", problems)] if problems else []
    sections += starmap(Section, groups.items())
    for name, verdicts in suites.items():
        shown = not_passed(verdicts)
        table = verdict_table(shown[:_SUMMARY_ROWS]) if shown else []
        rest = [f"And {len(shown) - _SUMMARY_ROWS:,} more."] if shown[_SUMMARY_ROWS:] else []
        sections.append(Section(f"{name}: {tally(verdicts)}", [], table, 4, rest))
    return as_markdown(Document(f"mono3d: {outcome.headline}", sections))
