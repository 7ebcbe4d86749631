"""Keep pytest's failure sections short: details once for each cause, and in full for the widest.

Only what the terminal prints is changed. JUnit XML has taken the whole messages by then.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pytest

from ..gates.verdict import Explanation, Verdict

#: What the failures may print in all, before further causes get only their figures and a command.
_DETAIL_LINES = 50


@dataclass(frozen=True)
class _FirstLine:
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class _Failure:
    """As a report's `longrepr`. In CI, pytest would repeat plain text whole in its short summary."""

    text: str

    @property
    def reprcrash(self) -> _FirstLine:
        return _FirstLine(self.text.partition("\n")[0])

    def toterminal(self, writer: Any) -> None:
        writer.line(self.text)

    def __str__(self) -> str:
        return self.text


def shorten_failures(
    failures: Iterable[tuple[pytest.TestReport, Sequence[Verdict]]], causes: Sequence[str]
) -> None:
    """`failures` are reports with their failed verdicts. `causes` come the widest first."""
    ours = [
        (report, verdicts)
        for report, verdicts in failures
        if isinstance(report.longrepr, str)
        and all(verdict.explanation and verdict.message in report.longrepr for verdict in verdicts)
    ]
    widest: dict[str, Verdict] = {}
    for verdict in sorted((v for _, own in ours for v in own), key=lambda v: (v.is_loss, v.reach)):
        if verdict.explanation and (verdict.explanation.sections or verdict.explanation.command):
            widest[verdict.cause] = verdict
    shown: dict[int, str] = {}
    lines_left = _DETAIL_LINES
    for cause in dict.fromkeys([*causes, *widest]):
        if (chosen := widest.get(cause)) and chosen.explanation:
            n_lines = chosen.message.count("\n")
            fits = not shown or n_lines <= lines_left
            shown[id(chosen)] = chosen.message if fits else _brief(chosen.explanation)
            lines_left -= n_lines if fits else 0
    for report, verdicts in ours:
        text = str(report.longrepr)
        for verdict in verdicts:
            headline = verdict.message.partition("\n")[0]
            text = text.replace(verdict.message, shown.get(id(verdict), headline), 1)
        report.longrepr = _Failure(text)  # type: ignore[assignment]


def _brief(explanation: Explanation) -> str:
    return "\n  ".join(filter(None, [explanation.headline, explanation.command]))
