"""The end of a run, on the controller: baselines, output files and the table of gates.

Under xdist the controller has imported nothing heavy so far, and does so only if it must write.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ..errors import Mono3DError
from ..gates.verdict import Verdict
from ..reports.verdicts import tally, verdict_table, worst_first
from ..wording import aligned, printable
from .options import Options

if TYPE_CHECKING:
    from . import Run

USAGE_ERROR_FILE = "usage-error"

_QUIET_ROWS = 200
_COLOURS = {"failed": "red", "inconclusive": "yellow", "passed": "green", "skipped": "light"}
_FILTERS = ("keyword", "markexpr", "lf", "deselect", "stepwise")


@dataclass
class SuiteRecord:
    """What the items of one file and config reported."""

    file: Path
    config: str
    #: By item, because `--dist each` runs an item on every worker.
    verdicts_by_item: dict[str, list[Verdict]] = field(default_factory=dict)
    snapshots: set[str] = field(default_factory=set)
    ran: bool = False
    skipped: bool = False
    #: Whether any item took the cases together, which runs the checks that no single case can.
    whole: bool = False

    @property
    def verdicts(self) -> list[Verdict]:
        return worst_first([v for _, found in sorted(self.verdicts_by_item.items()) for v in found])


class Closing:
    def __init__(self, run: "Run", session: pytest.Session) -> None:
        self._run, self._session, self._options = run, session, Options.of(run.config)
        self._lines: list[str] = []
        self._errors: list[str] = []
        suites: dict[tuple[str, str], SuiteRecord] = {}
        for report in run.records:
            sent = vars(report)["mono3d"]
            key = (sent["suite"], sent["config"])
            suite = suites.setdefault(key, SuiteRecord(Path(sent["suite"]), sent["config"]))
            suite.verdicts_by_item[report.nodeid] = [Verdict(**v) for v in sent["verdicts"]]
            suite.snapshots.update(sent["snapshots"])
            suite.ran |= sent["ran"]
            suite.whole |= sent["whole"]
            suite.skipped |= not sent["ran"]
        self._suites = [suites[key] for key in sorted(suites)]

    def finish(self) -> None:
        session, options = self._session, self._options
        ran = [suite for suite in self._suites if suite.ran]
        if session.config.option.collectonly:
            return
        if (usage_error := Path(self._run.folder, USAGE_ERROR_FILE)).exists():
            self._fail(usage_error.read_text(encoding="utf-8"), pytest.ExitCode.USAGE_ERROR)
        if self._run.internal_error:
            self._fail("an internal error may have lost results", pytest.ExitCode.INTERNAL_ERROR)
        if not ran and not session.exitstatus and (options.det_path or options.update_baseline):
            self._fail("no suite ran, so no model was judged", pytest.ExitCode.USAGE_ERROR)
        if session.exitstatus == pytest.ExitCode.INTERRUPTED and not session.testsfailed:
            ran = []
        for suite in ran:
            if not suite.whole and self._passed_unfiltered():
                self._check_as_a_whole(suite)
        try:
            self._write(ran)
        except Mono3DError as error:
            self._fail(str(error), pytest.ExitCode.TESTS_FAILED)

    def _write(self, ran: list[SuiteRecord]) -> None:
        options, failed = self._options, bool(self._session.exitstatus or self._session.testsfailed)
        # Even if nothing ran: an earlier run's summary must not go on saying "passed".
        if options.output_dir and (ran or failed):
            from .reporting import write_reports

            self._lines += write_reports(self._run.worker, ran, options, not failed)
        if options.update_baseline and failed:
            self._lines.append("no baseline was written, because the run did not pass")
        elif options.update_baseline:
            from .updating import update_baselines

            suites = [self._run.worker.suite(record.config) for record in ran]
            self._lines += update_baselines(suites, options)

    def summarise(self, terminal: pytest.TerminalReporter) -> None:
        for suite in self._suites:
            if not suite.ran:
                continue
            verdicts = suite.verdicts
            name = os.path.relpath(suite.file, self._options.root)
            terminal.write_sep("-", printable(f"mono3d {name}: {tally(verdicts)}"))
            most = len(verdicts) if terminal.verbosity > 0 else _QUIET_ROWS
            if shown := verdicts[:most]:
                header, *rows = aligned(verdict_table(shown), left=range(4))
                terminal.write_line(header, bold=True)
                for verdict, row in zip(shown, rows, strict=True):
                    terminal.write_line(row, **{_COLOURS[verdict.status]: True})
            if len(verdicts) > most:
                terminal.write_line(f"... and {len(verdicts) - most:,} more; -v lists all")
        for line in [*self._notes(), *self._lines]:
            terminal.write_line(line)
        for error in self._errors:
            terminal.write_line(f"ERROR: mono3d: {error}", red=True, bold=True)

    def _fail(self, message: str, code: pytest.ExitCode) -> None:
        self._errors.append(message)
        if self._session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._session.exitstatus = code

    def _passed_unfiltered(self) -> bool:
        config = self._run.config
        filtered = any(getattr(config.option, name, None) for name in _FILTERS)
        return not (filtered or self._session.exitstatus or any("::" in a for a in config.args))

    def _check_as_a_whole(self, suite: SuiteRecord) -> None:
        try:
            self._run.worker.suite(suite.config).result()
        except Mono3DError as error:
            self._fail(f"{printable(suite.file.name)}: {error}", pytest.ExitCode.TESTS_FAILED)

    def _notes(self) -> Iterator[str]:
        yield from sorted(
            {note for report in self._run.records for note in vars(report)["mono3d"]["notes"]}
        )
        for path in self._stale_snapshots():
            yield f"stale snapshot, which no test uses (delete it if so meant): {printable(path)}"

    def _stale_snapshots(self) -> Iterator[str]:
        options = self._options
        whole_run = self._passed_unfiltered() and not (options.overrides or options.update_baseline)
        partly_run = {suite.file for suite in self._suites if suite.skipped}
        finished = {
            options.snapshot_folder(s.file) for s in self._suites if s.file not in partly_run
        }
        used = {path for suite in self._suites for path in suite.snapshots}
        reports = options.baselines / "reports"
        for path in sorted(reports.rglob("*.json")):
            suite = options.root / path.parent.relative_to(reports)
            orphan = not any(
                os.path.exists(f"{suite}.{ending}") for ending in ("py", "yaml", "yml")
            )
            if str(path) not in used and (orphan or (whole_run and path.parent in finished)):
                yield os.path.relpath(path, options.root)
