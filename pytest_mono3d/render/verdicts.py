"""The table of gates that closes a run, and the short summary for a pull request."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..document import Document, Section, as_markdown
from ..gates.verdict import Verdict
from .run_outcome import RunOutcome

_SUMMARY_ROWS = 25


def worst_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=lambda verdict: verdict.rank)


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
    """Markdown: for each suite, its worst gates, and why those that did not pass did not."""
    problems = [problem.partition("\n")[0] for problem in outcome.problems[:_SUMMARY_ROWS]]
    sections = [Section("Problems", problems)] if problems else []
    for name, verdicts in suites.items():
        shown = [v for v in worst_first(verdicts) if v.status != "skipped"][:_SUMMARY_ROWS]
        reasons = [
            v.message.partition("\n")[0] for v in shown if v.status != "passed" and v.message
        ]
        table = verdict_table(shown) if shown else []
        lines = [reason for reason in dict.fromkeys(reasons) if reason not in problems][:5]
        sections.append(Section(f"{name}: {tally(verdicts)}", lines, table, word_columns=4))
    return as_markdown(Document(f"mono3d: {outcome.headline}", sections))
