"""The end of a run, on the controller: baselines, output files and the table of gates.

Under xdist the controller has imported nothing heavy so far, and does so only if it must write.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pytest

from ..errors import Mono3DError
from ..render.run_outcome import RunOutcome, State
from ..render.verdict_lines import (
    BETTER,
    FAILED,
    UNCLEAR,
    WORSE,
    Line,
    SuiteFindings,
    line_texts,
    verdict_lines,
)
from ..render.verdicts import not_passed, tally, verdict_table
from ..wording import aligned, printable
from .earlier_output import restore_other_suites
from .failure_sections import shorten_failures
from .junit import add_suite_properties
from .options import Options
from .suite_records import USAGE_ERROR_FILE, SuiteRecord, suite_records
lazy from .narrowing import refuse_narrowed_update
lazy from .reporting import write_reports
lazy from .suite import Suite
lazy from .updating import update_baselines

_QUIET_ROWS = 6
_COLOURS = {
    "failed": "red", "could not evaluate": "red", "inconclusive": "yellow", "partial": "yellow",
    "passed": "green", "skipped": "light",
    WORSE: "red", FAILED: "red", BETTER: "green", UNCLEAR: "yellow",
}  # fmt: skip
_FILTERS = ("keyword", "markexpr", "lf", "deselect", "stepwise")


class Closing:
    def __init__(
        self,
        session: pytest.Session,
        options: Options,
        run_folder: str,
        reports: Sequence[pytest.TestReport],
        suite_of: Callable[[str], Suite],
    ) -> None:
        self._session, self._config, self._options = session, session.config, options
        self._run_folder, self._suite_of = run_folder, suite_of
        self._suites = suite_records(run_folder, reports)
        self._ran = [suite for suite in self._suites if suite.ran]
        self._lines: list[str] = []
        #: What only we know of, and must print.
        self._errors: list[str] = []
        #: Why the run could not evaluate, whoever prints it.
        self._faults = [fault for suite in self._suites for fault in suite.faults]
        self._too_many_warnings = False

    def add_junit_properties(self) -> None:
        if self._options.label:
            add_suite_properties(self._config, [("mono3d_label", self._options.label)])
        add_suite_properties(self._config, (p for suite in self._suites for p in suite.properties))

    def finish(self, collection_errors: Sequence[str], internal_error: bool) -> None:
        self._too_many_warnings = _exceeds_max_warnings(self._config)
        self._faults += [f"pytest could not collect {name}" for name in collection_errors]
        self._check_the_run(internal_error)
        for suite in self._ran:
            if not suite.whole and self._passed_unfiltered():
                self._check_as_a_whole(suite)
        self._write_reports()
        if self._options.update_baseline:
            self._update_baselines()
        if not self._options.is_verbose:
            failures = (failure for suite in self._suites for failure in suite.failures)
            shorten_failures(failures, [line.cause for line in self._verdict_lines()])

    @property
    def outcome(self) -> RunOutcome:
        left_out = sum(suite.gates_left_out for suite in self._suites)
        problems = [*self._faults, *self._errors]
        if self._too_many_warnings:
            problems.append("there are more warnings than --max-warnings allows")
        state: State
        if any(suite.breached for suite in self._suites):
            state = "failed"
        elif self._faults:
            state = "could not evaluate"
        elif not self._ran:
            state = (
                "partial" if left_out and not self._session.testsfailed else "could not evaluate"
            )
            problems = problems or ["no suite ran"]
        elif self._is_red():
            state = "failed"
            problems = problems or ["no gate failed, but the pytest run did; see its output"]
        else:
            state = "partial" if left_out else "passed"
        models = dict.fromkeys(suite.model for suite in self._ran if suite.model)
        model = self._options.label or ", ".join(models)
        if state == "could not evaluate":
            left_out = 0
        problems = list(dict.fromkeys(problems))
        return RunOutcome(state, model, left_out, tuple(problems), tuple(self._verdict_lines()))

    def _verdict_lines(self) -> list[Line]:
        """Files that use the same config judge the same results, and so count as one suite."""
        findings = {}
        for config in dict.fromkeys(suite.config for suite in self._ran):
            own = [suite for suite in self._ran if suite.config == config]
            standing = next(filter(None, (suite.standing for suite in own)), None)
            # What could not be evaluated is told once, as a problem.
            judged = [v for suite in own for v in suite.verdicts if v.cause or suite.breached]
            findings[os.path.relpath(config, self._options.root)] = SuiteFindings(standing, judged)
        return verdict_lines(findings)

    def _check_the_run(self, internal_error: bool) -> None:
        session, options, codes = self._session, self._options, pytest.ExitCode
        if (usage_error := Path(self._run_folder, USAGE_ERROR_FILE)).exists():
            self._cannot_evaluate(usage_error.read_text(encoding="utf-8"), codes.USAGE_ERROR)
        elif session.exitstatus == codes.USAGE_ERROR:
            self._faults.append("pytest stopped at a mistake in its options; see its output")
        if internal_error:
            self._cannot_evaluate("an internal error may have lost results", codes.INTERNAL_ERROR)
        # -x under xdist and --sw end a run in the same way, but only after a failure.
        if session.exitstatus == codes.INTERRUPTED and not session.testsfailed:
            self._faults.append("the run was interrupted")
            self._ran = []
        if session.exitstatus:
            return
        if self._faults:
            self._cannot_evaluate(self._faults[0], codes.TESTS_FAILED)
        elif not self._ran and (options.replaces_results or options.update_baseline):
            self._cannot_evaluate("no suite ran, so no model was judged", codes.USAGE_ERROR)
        elif problem := options.naming_problem(suite.config for suite in self._ran):
            self._cannot_evaluate(problem, codes.USAGE_ERROR)

    def _write_reports(self) -> None:
        if not (root := self._options.output_dir):
            return

        try:
            written = write_reports(root, self._suite_of, self._ran, self._options, self.outcome)
            cut_short = self._is_red() and (not self._ran or self.outcome.gates_left_out)
            if not (self._faults or cut_short):
                restore_other_suites(self._config, written.folders)
            self._lines = written.lines
        except Mono3DError as error:
            self._fail(str(error), pytest.ExitCode.TESTS_FAILED)

    def _update_baselines(self) -> None:
        if self._is_red():
            self._lines.append("no baseline was written, because the run did not pass")
            return

        try:
            refuse_narrowed_update(self._config, self._suites, self._suite_of)
            suites = [self._suite_of(record.config) for record in self._ran]
            self._lines += update_baselines(suites, self._options)
        except Mono3DError as error:
            self._fail(str(error), pytest.ExitCode.TESTS_FAILED)
            self._write_reports()  # They were written first, while the old baseline was there.

    def summarise(self, terminal: pytest.TerminalReporter) -> None:
        for suite in self._suites:
            if suite.ran:
                self._show_table(terminal, suite)
        for line in [*self._notes(), *self._lines]:
            terminal.write_line(line)
        for error in self._errors:
            terminal.write_line(f"ERROR: mono3d: {error}", red=True, bold=True)
        if self._errors or self._options.output_dir or any(s.ran for s in self._suites):
            outcome = self.outcome
            colour = {_COLOURS[outcome.state]: True}
            terminal.write_line(f"mono3d: {outcome.headline}", bold=True, **colour)
            for (group, _, _), text in zip(outcome.lines, line_texts(outcome.lines), strict=True):
                markup = {_COLOURS[group]: True} if group in _COLOURS else {}
                terminal.write_line(text, **markup)

    def _show_table(self, terminal: pytest.TerminalReporter, suite: SuiteRecord) -> None:
        name = os.path.relpath(suite.file, self._options.root)
        terminal.write_sep("-", printable(f"mono3d {name}: {tally(suite.verdicts)}"))
        wanted = shown = suite.verdicts
        if not self._options.is_verbose:
            wanted = not_passed(wanted)
            shown = wanted[:_QUIET_ROWS]
        if shown:
            header, *rows = aligned(verdict_table(shown), left=range(4))
            terminal.write_line(header, bold=True)
            for verdict, row in zip(shown, rows, strict=True):
                terminal.write_line(row, **{_COLOURS[verdict.status]: True})
        if len(wanted) > len(shown):
            terminal.write_line(f"... and {len(wanted) - len(shown):,} more; -v lists all")

    def _is_red(self) -> bool:
        session = self._session
        return bool(session.exitstatus or session.testsfailed or self._too_many_warnings)

    def _cannot_evaluate(self, message: str, code: pytest.ExitCode) -> None:
        self._faults.append(message)
        self._fail(message, code)

    def _fail(self, message: str, code: pytest.ExitCode) -> None:
        self._errors.append(message)
        if self._session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            self._session.exitstatus = code

    def _passed_unfiltered(self) -> bool:
        config = self._config
        filtered = any(getattr(config.option, name, None) for name in _FILTERS)
        return not (filtered or self._session.exitstatus or any("::" in a for a in config.args))

    def _check_as_a_whole(self, suite: SuiteRecord) -> None:
        try:
            suite.standing = self._suite_of(suite.config).standing()
        except Mono3DError as error:
            message = f"{printable(suite.file.name)}: {error}"
            self._cannot_evaluate(message, pytest.ExitCode.TESTS_FAILED)

    def _notes(self) -> Iterator[str]:
        yield from sorted({note for suite in self._suites for note in suite.notes})
        if (
            not self._options.is_verbose
            and sum(len(own) for s in self._suites for _, own in s.failures) > 1
        ):
            yield "Each cause is explained once; -v explains every failure."
        for suite in self._ran if self._options.is_verbose else ():
            for note in suite.standing.routine_notes if suite.standing else ():
                yield f"{printable(os.path.basename(suite.config))}: {note}"
        for path in self._stale_snapshots():
            yield f"stale snapshot, which no test uses (delete it if so meant): {printable(path)}"

    def _stale_snapshots(self) -> Iterator[str]:
        options = self._options
        other_inputs = options.overrides or options.replaces_results
        whole_run = self._passed_unfiltered() and not (other_inputs or options.update_baseline)
        partly_run = {suite.file for suite in self._suites if suite.skipped or not suite.ran}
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


def _exceeds_max_warnings(config: pytest.Config) -> bool:
    """pytest itself decides this only after the last summary."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None:
        return False
    limit = config.option.max_warnings
    limit = config.getini("max_warnings") if limit is None else limit
    return limit is not None and len(terminal.stats.get("warnings", ())) > int(limit)
