"""From the reports of a run's items to one record for each suite."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from ..gates.standing import Standing
from ..gates.verdict import PythonTest, Status, Verdict
from ..render.verdicts import worst_first
from ..store.atomic import write_whole

USAGE_ERROR_FILE = "usage-error"

_ROSTER_FILE = "roster.json"


class Listed(NamedTuple):
    """An item of a suite, selected or not."""

    file: str
    config: str
    #: A gate or a Python test, and not a case item or the snapshot item.
    is_gate: bool


@dataclass
class SuiteRecord:
    """What the items of one file and config reported."""

    file: Path
    config: str
    model: str = ""
    verdicts: list[Verdict] = field(default_factory=list)
    #: Each failed report, with its failed verdicts.
    failures: list[tuple[pytest.TestReport, list[Verdict]]] = field(default_factory=list)
    tests: list[PythonTest] = field(default_factory=list)
    standing: Standing | None = None
    snapshots: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)
    #: The figures for JUnit XML, each named after its item.
    properties: list[tuple[str, Any]] = field(default_factory=list)
    #: Why items could not be evaluated.
    faults: list[str] = field(default_factory=list)
    #: Whether an item failed for another reason than those faults.
    breached: bool = False
    gates_left_out: int = 0
    ran: bool = False
    skipped: bool = False
    #: Whether any item took the cases together, which runs the checks that no single case can.
    whole: bool = False


def write_roster(run_folder: str, roster: Mapping[str, Listed]) -> None:
    """Through a file, because under xdist the controller collects nothing."""
    write_whole(Path(run_folder, _ROSTER_FILE), json.dumps(roster))


def suite_records(run_folder: str, reports: Sequence[pytest.TestReport]) -> list[SuiteRecord]:
    """One for each suite that the run opened, even if none of its items ran."""
    roster, by_item = _read_roster(run_folder), _last_attempts(reports)
    records: dict[tuple[str, str], SuiteRecord] = {}
    standings = {s["config"]: s["standing"] for s in map(_sent, reports) if s.get("standing")}

    def record_of(file: str, config: str) -> SuiteRecord:
        return records.setdefault((file, config), SuiteRecord(Path(file), config))

    for node_id, listed in roster.items():
        record = record_of(listed.file, listed.config)
        if listed.is_gate and node_id not in by_item:
            record.gates_left_out += 1
    for node_id, own in sorted(by_item.items()):
        if sent := next(filter(None, map(_sent, own)), None):
            _add_item(record_of(sent["suite"], sent["config"]), own)
        elif node_id in roster:
            _add_item(record_of(roster[node_id].file, roster[node_id].config), own)
    for record in records.values():
        record.verdicts = worst_first(record.verdicts)
        # One item worked it out for all the files that use its config.
        if record.ran and (stated := standings.get(record.config)):
            record.standing = Standing.of(stated)
    return [records[key] for key in sorted(records)]


def failure_verdict(name: str, report: pytest.TestReport) -> Verdict:
    """For an item that failed on no gate or limit of ours."""
    message, crash = str(report.longrepr), getattr(report.longrepr, "reprcrash", None)
    reason = (crash.message if crash else message).partition("\n")[0]
    return Verdict("failed", name, "-", "-", message, words=f"{name}: {reason[:200]}")


def _read_roster(run_folder: str) -> dict[str, Listed]:
    path = Path(run_folder, _ROSTER_FILE)
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {node_id: Listed(*listed) for node_id, listed in stored.items()}


def _sent(report: pytest.TestReport) -> dict[str, Any]:
    return getattr(report, "mono3d", {})


def _last_attempts(reports: Iterable[pytest.TestReport]) -> dict[str, list[pytest.TestReport]]:
    """Each item's reports after its last rerun. Where several workers ran it, the worst one's."""
    attempts: dict[tuple[str, object], list[pytest.TestReport]] = {}
    for report in reports:
        key = report.nodeid, getattr(report, "node", None)
        if str(report.outcome) == "rerun":
            attempts.pop(key, None)
        else:
            attempts.setdefault(key, []).append(report)
    worst_last = sorted(attempts.values(), key=lambda own: any(r.failed for r in own))
    return {own[0].nodeid: own for own in worst_last}


def _add_item(record: SuiteRecord, reports: Sequence[pytest.TestReport]) -> None:
    """An item has several reports if it has subtests, or fails in its teardown."""
    verdicts, readings = [], []
    name, first = reports[0].nodeid.partition("::")[2], _sent(reports[0])
    test = name if first.get("is_test") else ""
    for report in reports:
        if sent := _sent(report):
            own = [replace(Verdict.of(verdict), test=test) for verdict in sent["verdicts"]]
            verdicts += own
            readings += [replace(Verdict.of(verdict), test=test) for verdict in sent["readings"]]
            if report.failed:
                record.failures.append((report, [v for v in own if v.status == "failed"]))
            record.model = sent["model"]
            record.snapshots.update(sent["snapshots"])
            record.notes.update(sent["notes"])
            record.properties += [(f"{report.nodeid}::{k}", v) for k, v in sent["properties"]]
            record.faults += sent["faults"]
            record.ran |= sent["ran"]
            record.whole |= sent["whole"]
            record.skipped |= not sent["ran"]
            record.breached |= report.failed and not sent["faults"]
        elif report.failed:
            verdicts.append(failure_verdict(name, report))
            record.ran = record.breached = True
    record.verdicts += verdicts
    if not any(report.failed for report in reports):
        record.verdicts += readings
    if test:
        record.tests.append(PythonTest(test, _status(reports, verdicts), first["case"]))


def _status(reports: Sequence[pytest.TestReport], verdicts: Sequence[Verdict]) -> Status:
    if any(report.failed for report in reports):
        return "failed"
    if any(verdict.status == "inconclusive" for verdict in verdicts):
        return "inconclusive"
    return "passed" if any(report.passed for report in reports) else "skipped"
