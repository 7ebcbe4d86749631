"""What an item found out, and how that reaches its report, the controller and JUnit XML."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import pytest

from ..api.result import CaseResult, Result
from ..catalogue import Metric
from ..errors import GateFailure, Mono3DError
from ..figures.slices import Slice
from ..gates import explanation
from ..gates.verdict import Verdict
from .suite import Suite

if TYPE_CHECKING:
    from .snapshot import Snapshots


@dataclass(frozen=True)
class Reading:
    """A figure that a test asked `metric()` for."""

    result: Result
    metric: Metric
    where: Slice
    value: float


@dataclass
class Notes:
    verdicts: list[Verdict] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    snapshots: "Snapshots | None" = None
    #: The operator and the limit of a failed comparison of a reading.
    breach: tuple[Reading, str, float] | None = None
    #: Why a part of the test was not held. If the rest passes, it counts as skipped.
    waived: str = ""

    def read(self, result: Result, metric: Metric, where: Slice, value: float) -> None:
        self.readings.append(Reading(result, metric, where, value))

    def compared(self, op: str, left: object, right: object) -> None:
        flipped = op.translate(str.maketrans("<>", "><"))
        for reading in self.readings:
            for mine, sense, limit in ((left, op, right), (right, flipped, left)):
                if mine is reading.value and sense[0] in "<>" and isinstance(limit, int | float):
                    self.breach = reading, sense, float(limit)


_NOTES = pytest.StashKey[Notes]()


def notes_of(item: pytest.Item) -> Notes:
    return item.stash.setdefault(_NOTES, Notes())


def annotate(
    item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport, suite: Suite
) -> None:
    """Give a failure its plain message, and attach the item's record to the report."""
    notes, error = notes_of(item), call.excinfo and call.excinfo.value
    verdicts = list(notes.verdicts)
    if report.failed:
        if isinstance(error, Mono3DError | GateFailure):
            report.longrepr = str(error)
        elif notes.snapshots and isinstance(error, AssertionError) and notes.snapshots.mismatch():
            report.longrepr = notes.snapshots.mismatch()
        elif notes.breach and isinstance(error, AssertionError):
            verdicts.append(_breach_verdict(*notes.breach, suite))
            own_words = (
                str(error).rpartition("assert ")[0].strip() if str(error)[:7] != "assert " else ""
            )
            report.longrepr = f"{verdicts[-1].message}\n\n{own_words}".rstrip()
    elif report.passed and (unsure := [v for v in verdicts if v.status == "inconclusive"]):
        # Only now: raising at the assertion would have hidden a failure later in the same test.
        report.outcome = "skipped"
        report.wasxfail = "inconclusive: " + "; ".join(v.message.partition("\n")[0] for v in unsure)

    if report.passed:
        verdicts += [
            Verdict(
                "passed",
                r.metric.name,
                str(r.where),
                "assert",
                value=r.value,
                shown=r.metric.show(r.value),
            )
            for r in notes.readings
            if not isinstance(r.result, CaseResult)
        ]
    if report.passed and notes.waived:
        report.outcome = "skipped"
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"Skipped: {notes.waived}")
    if report.failed and not any(v.status == "failed" for v in verdicts):
        verdicts.append(Verdict("failed", item.name, "-", "-", report.longreprtext))
    item.user_properties += _properties(notes)
    report.user_properties = list(item.user_properties)
    record = {
        "suite": str(item.path),
        "config": suite.config.source,
        "ran": not report.skipped or bool(verdicts) or bool(notes.waived),
        "whole": suite.result.value_if_made() is not None,
        "verdicts": [asdict(verdict) for verdict in verdicts],
        "notes": suite.notes(item.path),
        "snapshots": notes.snapshots.paths() if notes.snapshots else [],
    }
    vars(report)["mono3d"] = record


def _breach_verdict(reading: Reading, op: str, limit: float, suite: Suite) -> Verdict:
    metric, figures, where = reading.metric, reading.result.figures, reading.where
    sign = 1 if op[0] == "<" else -1
    n = figures.population(metric, where)
    headline = explanation.bound_headline(metric, reading.value, limit, sign, n)
    details = explanation.of_bound(figures, metric, where, limit, sign)
    if isinstance(reading.result, CaseResult):
        where = Slice(where.class_name, where.distance, where.lateral, (reading.result.name,))
    message = explanation.message(
        metric, where, headline, details, suite.command(figures, metric, where, False)
    )
    stated, shown = f"{op} {limit:g} {metric.unit}".rstrip(), metric.show(reading.value)
    return Verdict(
        "failed", metric.name, str(where), stated, message, reading.value, shown=shown, n=n
    )


def _properties(notes: Notes) -> list[tuple[str, Any]]:
    properties: list[tuple[str, Any]] = [
        (f"{r.metric.name} ({r.where})", r.value) for r in notes.readings
    ]
    for verdict in notes.verdicts:
        keys = ("metric", "slice", "value", "baseline", "limit", "n", "status")
        properties += [(key, value) for key in keys if (value := getattr(verdict, key)) is not None]
    return properties
