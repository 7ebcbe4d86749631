"""What an item found out, and how that reaches its report, the controller and JUnit XML."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pytest

from ..analysis.axes import CASES
from ..analysis.measure import Metric
from ..analysis.reach import share_of_labels
from ..analysis.slices import Slice
from ..api.result import CaseResult, Result
from ..errors import GateFailure, InputError, Mono3DError, UndefinedMetricError
from ..gates.bounds import past_a_bound
from ..gates.grounds import Grounds
from ..gates.verdict import Verdict
from .junit import allows_item_properties
from .suite import Suite
from .suite_records import failure_verdict
lazy from .snapshot import Snapshots

_NOT_EVALUATED = "not evaluated, for the reason that another item of this run failed with"
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Count(int):
    """An int that is an object of its own. Python shares one object among all small equal ints."""


@dataclass(frozen=True)
class Reading:
    """A figure that a test asked `metric()` for."""

    result: Result
    metric: Metric
    where: Slice
    value: float


@dataclass(frozen=True)
class Breach:
    """A comparison of a reading with a limit that came out false."""

    reading: Reading
    op: str
    limit: float
    #: As pytest shows it, by which a later, unrelated failure is told from this one.
    shown: str


@dataclass
class Notes:
    """Of one attempt at an item. Each of its subtests has a report of its own."""

    #: Those since the last report.
    verdicts: list[Verdict] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    readings_reported: int = 0
    snapshots: Snapshots | None = None
    breach: Breach | None = None
    #: Why a part of the test was not held. If the rest passes, it counts as skipped.
    waived: str = ""

    def read(self, result: Result, metric: Metric, where: Slice, value: float) -> float:
        """Gives a new object of equal value, so that `compared` can know it by its identity."""
        own = Count(value) if isinstance(value, int) else value * 1.0
        self.readings.append(Reading(result, metric, where, own))
        return own

    def compared(self, op: str, left: object, right: object) -> None:
        """pytest shows every comparison of a failed assertion, also those that held."""
        if not (
            op in _ORDERINGS and isinstance(left, int | float) and isinstance(right, int | float)
        ):
            return
        if _ORDERINGS[op](left, right):
            return
        flipped = op.translate(str.maketrans("<>", "><"))
        for reading in self.readings:
            for mine, sense, limit in ((right, flipped, left), (left, op, right)):
                if mine is reading.value:
                    self.breach = Breach(reading, sense, float(limit), f"{left!r} {op} {right!r}")

    def take(self) -> tuple[list[Verdict], list[Reading], Breach | None]:
        """What is new since the last report."""
        new = list(self.verdicts), self.readings[self.readings_reported :], self.breach
        self.verdicts.clear()
        self.readings_reported, self.breach = len(self.readings), None
        return new


_NOTES = pytest.StashKey[Notes]()


def notes_of(item: pytest.Item) -> Notes:
    return item.stash.setdefault(_NOTES, Notes())


def begin_attempt(item: pytest.Item) -> None:
    """With --reruns, the same item runs again."""
    item.stash[_NOTES] = Notes()


def annotate(
    item: pytest.Item,
    call: pytest.CallInfo[None],
    report: pytest.TestReport,
    suite: Suite,
    is_first_to_tell: Callable[[str, str], bool],
) -> None:
    """Explain a failure, and attach the item's record to the report.

    `is_first_to_tell` takes a fault and the item's id, and answers for all of the run's workers.
    """
    notes, error = notes_of(item), call.excinfo.value if call.excinfo else None
    verdicts, readings, breach = notes.take()
    properties = _properties(verdicts, readings)
    faults = _faults_of(error) if report.failed else []
    told_here = [fault for fault in faults if is_first_to_tell(fault, item.nodeid)]
    if faults and not told_here:
        _skip(item, report, _NOT_EVALUATED)
    elif report.failed:
        verdicts += _explain(report, error, notes, breach, suite)
        if not any(v.status == "failed" for v in verdicts):
            verdicts.append(failure_verdict(item.name, report))
    elif report.passed and (unsure := [v for v in verdicts if v.status == "inconclusive"]):
        # Only now: raising at the assertion would have hidden a failure later in the same test.
        report.outcome = "skipped"
        report.wasxfail = "inconclusive: " + "; ".join(v.message.partition("\n")[0] for v in unsure)

    held = [_held(r) for r in readings if report.passed and not isinstance(r.result, CaseResult)]
    if report.passed and notes.waived:
        _skip(item, report, notes.waived)
    if not report.failed:
        # The test expected the failure, or another item tells of it.
        verdicts = [replace(v, status="skipped") if v.status == "failed" else v for v in verdicts]
    if allows_item_properties(item.config):
        item.user_properties += properties
        report.user_properties, properties = list(item.user_properties), []
    record = {
        "suite": str(item.path),
        "config": suite.config.source,
        "model": suite.model_name,
        "ran": bool(not report.skipped or verdicts or faults or notes.waived),
        "whole": suite.result.value_if_made() is not None,
        "verdicts": [asdict(verdict) for verdict in verdicts],
        "readings": [asdict(verdict) for verdict in held],
        "faults": faults,
        "properties": properties,
        "standing": _standing(item, suite, is_first_to_tell),
        "is_test": isinstance(item, pytest.Function) and item.path.suffix == ".py",
        "case": getattr(getattr(item, "callspec", None), "params", {}).get("mono3d_case"),
        "notes": suite.notes(item.path),
        "snapshots": notes.snapshots.paths() if notes.snapshots else [],
    }
    vars(report)["mono3d"] = sendable(record)


def sendable(value: Any) -> Any:
    """xdist cannot send a Count or a NumPy value, and loses the worker's later reports over it."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if type(value) is dict:
        return {sendable(key): sendable(item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(sendable, value))
    return int(value) if isinstance(value, Count) else value


def _faults_of(error: BaseException | None) -> list[str]:
    """What kept an item from judging the model."""
    if isinstance(error, InputError):
        return list(error.faults)
    is_fault = isinstance(error, Mono3DError) and not isinstance(error, UndefinedMetricError)
    return [str(error)] if is_fault else []


def _skip(item: pytest.Item, report: pytest.TestReport, reason: str) -> None:
    report.outcome = "skipped"
    report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"Skipped: {reason}")


def _explain(
    report: pytest.TestReport,
    error: BaseException | None,
    notes: Notes,
    breach: Breach | None,
    suite: Suite,
) -> list[Verdict]:
    """Our own errors need no traceback. A test's assertion keeps pytest's message, and gains ours."""
    mismatch = notes.snapshots.mismatch() if notes.snapshots else None
    if isinstance(error, Mono3DError | GateFailure):
        report.longrepr = "\n".join(filter(None, [str(error), mismatch]))
    elif isinstance(error, AssertionError) and breach and breach.shown in str(error):
        verdict = _breach_verdict(breach.reading, breach.op, breach.limit, suite)
        _add_to_message(report, verdict.message)
        return [verdict]
    elif isinstance(error, AssertionError) and mismatch:
        _add_to_message(report, mismatch)
    return []


def _add_to_message(report: pytest.TestReport, text: str) -> None:
    if add_section := getattr(report.longrepr, "addsection", None):
        add_section("mono3d", text)
    else:
        report.longrepr = f"{report.longreprtext}\n\n{text}"


def _held(reading: Reading) -> Verdict:
    metric, where, value = reading.metric, reading.where, reading.value
    held = Verdict("passed", metric.name, str(where), "assert", value=value, where=where.stated)
    return replace(held, shown=metric.show(value), cause=metric.named_cause)


def _breach_verdict(reading: Reading, op: str, limit: float, suite: Suite) -> Verdict:
    metric, figures, where = reading.metric, reading.result.figures, reading.where
    n = figures.population(metric, where)
    reach = share_of_labels(figures.table, figures.n_labels(metric, where))
    if isinstance(reading.result, CaseResult):
        where, reach = where.cut(CASES, (reading.result.name,)), reach / len(suite.cases())
    verdict = replace(
        _held(reading),
        slice=str(where),
        limit=f"{op} {limit:g} {metric.unit}".rstrip(),
        n=n,
        reach=reach,
        where=where.stated,
    )
    # Not those of the suite's judge, as a test of one case must not need the other cases.
    grounds = Grounds(
        figures,
        lambda: suite.comparison().pairing,
        commands=suite.commands,
        explained=suite.explained,
    )
    bound = 1 if op[0] == "<" else -1, limit
    return past_a_bound(grounds, figures, metric, where, verdict, bound)


def _standing(item: pytest.Item, suite: Suite, is_first: Callable[[str, str], bool]) -> Any:
    """From the first item to have the whole result, so that the controller need load nothing."""
    is_ready = suite.result.value_if_made() is not None
    if is_ready and is_first(f"the standing of {suite.config.source}", item.nodeid):
        return asdict(suite.standing())
    return None


def _properties(verdicts: Sequence[Verdict], readings: Sequence[Reading]) -> list[tuple[str, Any]]:
    properties: list[tuple[str, Any]] = [
        (f"{r.metric.name} ({r.where})", r.value) for r in readings
    ]
    for verdict in verdicts:
        keys = ("metric", "slice", "value", "baseline", "limit", "n", "status")
        properties += [(key, value) for key in keys if (value := getattr(verdict, key)) is not None]
    return properties
