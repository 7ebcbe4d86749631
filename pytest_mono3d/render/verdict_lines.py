"""The lines under a run's headline: its gates and its standings, by cause, the widest first."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..gates.standing import Movement, Standing
from ..gates.verdict import Verdict
from ..wording import counted, listing, printable

WORSE, FAILED, BETTER, UNCLEAR, UNCHANGED = "Worse", "Failed", "Better", "Unclear", "Unchanged"
IDENTICAL, EVALUATED, NOTE = "Identical", "Evaluated", "Note"

#: Each group in its place, with the most lines that it may have.
_GROUPS = {
    EVALUATED: 100, IDENTICAL: 100, WORSE: 8, FAILED: 4, BETTER: 4, UNCLEAR: 3, UNCHANGED: 100, NOTE: 100,
}  # fmt: skip


class Line(NamedTuple):
    group: str
    text: str
    #: The gates of this cause, if it names one, are the ones behind it.
    cause: str = ""


class SuiteFindings(NamedTuple):
    standing: Standing | None
    verdicts: Sequence[Verdict]


def verdict_lines(suites: Mapping[str, SuiteFindings]) -> list[Line]:
    """With several suites, a line that does not hold for them all ends with their names."""
    holds_for: dict[Line, dict[str, float]] = {}
    for name, suite in suites.items():
        for line, weight in _lines_of(suite):
            holds_for.setdefault(line, {})[name] = weight
    ranked = [
        line
        if len(names) == len(suites)
        else line._replace(text=f"{line.text} [{listing(names, 3)}]")
        for line, names in sorted(holds_for.items(), key=lambda item: -max(item[1].values()))
    ]
    lines = []
    for group, most in _GROUPS.items():
        own = [line for line in ranked if line.group == group]
        if len(own) > most:
            rest = own[most - 1 :]
            causes = list(dict.fromkeys(line.cause for line in rest))
            words = f"also {listing(causes)}" if all(causes) else f"and {len(rest):,} more"
            own[most - 1 :] = [Line(group, words)]
        lines += own
    return lines


def line_texts(lines: Sequence[Line]) -> list[str]:
    """For a terminal, with each group's name once."""
    width = max(map(len, _GROUPS)) + 2
    earlier = ["", *(line.group for line in lines)]
    return [
        ("" if line.group == before else line.group).ljust(width) + printable(line.text)
        for line, before in zip(lines, earlier, strict=False)
    ]


def _lines_of(suite: SuiteFindings) -> Iterator[tuple[Line, float]]:
    """Each line, with what it is ranked by."""
    if standing := suite.standing:
        yield Line(EVALUATED, standing.scope), 0
        yield from ((Line(NOTE, note), 0) for note in standing.notes)
        if standing.is_identical:
            yield (
                Line(
                    IDENTICAL, "the results are identical to the baseline's; is it the same model?"
                ),
                0,
            )
    if suite.verdicts and all(verdict.status == "skipped" for verdict in suite.verdicts):
        reason = suite.verdicts[0].message.partition("\n")[0]
        yield Line(NOTE, f"every gate was skipped: {reason}"), 1
    movements = standing.movements if standing else []
    causes = dict.fromkeys([*(m.cause for m in movements), *(v.cause for v in suite.verdicts)])
    unchanged = []
    for cause in filter(None, causes):
        own = [movement for movement in movements if movement.cause == cause]
        lines = list(_lines_of_cause(cause, own, [v for v in suite.verdicts if v.cause == cause]))
        yield from lines
        if own and not lines:
            unchanged.append(cause)
    if unchanged:
        is_all = len(unchanged) == len({movement.cause for movement in movements})
        yield Line(UNCHANGED, ("every main figure: " if is_all else "") + ", ".join(unchanged)), 0
    others = (v for v in suite.verdicts if v.status == "failed" and v.words and not v.cause)
    yield from ((Line(FAILED, verdict.words), 0) for verdict in others)


def _lines_of_cause(
    cause: str, movements: Sequence[Movement], verdicts: Sequence[Verdict]
) -> Iterator[tuple[Line, float]]:
    """Where a gate has judged the very figure of a movement, the gate's word stands."""
    failed = [v for v in verdicts if v.status == "failed" and v.words]
    unsure = [v for v in verdicts if v.status == "inconclusive"]
    in_doubt = {v.metric for v in unsure if not v.where}
    ruled_on = in_doubt | {v.metric for v in failed if v.is_loss and not v.where}

    def moved(direction: str, unless: Iterable[str]) -> list[Movement]:
        return [m for m in movements if m.direction == direction and m.metric not in unless]

    losses: Sequence[Movement | Verdict] = moved("worse", in_doubt)
    losses = losses or [v for v in failed if v.is_loss]
    if losses:
        remark = "" if failed else "; no gate failed on it"
        yield Line(WORSE, _widest(losses).words + remark, cause), max(x.reach for x in losses)
    elif failed:
        widest = _widest(failed)
        others = f"; and {counted(len(failed) - 1, 'more gate')}" if len(failed) > 1 else ""
        yield Line(FAILED, widest.words + others, cause), widest.reach
    if gains := moved("better", ruled_on):
        yield Line(BETTER, _widest(gains).words, cause), max(gain.reach for gain in gains)
    if unsure and not losses:
        widest = _widest(unsure)
        yield Line(UNCLEAR, f"{widest.words}; the gate is inconclusive", cause), 1 + widest.reach
    elif (doubts := moved("unclear", ruled_on)) and not (losses or gains):
        doubt = _widest(doubts)
        yield Line(UNCLEAR, doubt.words, cause), doubt.reach


def _widest(found: Sequence[Movement | Verdict]) -> Movement | Verdict:
    return max(found, key=lambda one: one.reach)
