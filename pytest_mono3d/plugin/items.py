"""The items of a suite: `case[ID]` for both kinds, and `gate[id]` and `report` for YAML."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pytest

from ..analysis.slices import Slice
from ..errors import GateFailure, Mono3DError
from ..gates.rules import Rule, rules_of, unique_ids
from ..gates.verdict import Verdict
from .notes import notes_of
from .suite import Suite

DATASET_ITEM = "dataset"
#: An item costs pytest a millisecond, so with more cases than this, one item stands for several.
_MOST_CASE_ITEMS = 1000

#: Gives the suite that a node's marker names.
SuiteOf = Callable[[Any], Suite]

_SUITES_WITH_CASES = pytest.StashKey[list[Suite]]()


class Step(pytest.Item):
    """An item that needs no fixtures, and so costs a fraction of a test function."""

    def __init__(self, *, name: str, parent: pytest.Collector, run: Callable[[], None]) -> None:
        # Given as text, pytest parses the brackets as it does in the ids that --lf has stored.
        super().__init__(name, parent, nodeid=f"{parent.nodeid}::{name}")
        self._run = run

    def runtest(self) -> None:
        self._run()

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name


class GateItem(Step):
    def __init__(self, *, suite: Suite, rule: Rule, where: Slice, **kwargs: Any) -> None:
        super().__init__(run=partial(self._hold, suite, rule, where), **kwargs)

    def _hold(self, suite: Suite, rule: Rule, where: Slice) -> None:
        try:
            verdicts = suite.judge().verdicts(rule, where)
        except Mono3DError as error:
            unjudged = Verdict("failed", rule.metric.name, str(where), rule.limits, str(error))
            notes_of(self).verdicts.append(unjudged)
            raise
        notes_of(self).verdicts += verdicts
        if failed := [verdict.message for verdict in verdicts if verdict.status == "failed"]:
            raise GateFailure("\n\n".join(failed))
        if all(verdict.status == "skipped" for verdict in verdicts):
            pytest.skip(verdicts[0].message)


class ReportItem(pytest.Function):
    """A real function, because syrupy serves nothing else."""

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, self.name


def report(mono3d_snapshot: Any, mono3d_result: Any) -> None:
    if not mono3d_snapshot == mono3d_result.report:
        raise GateFailure("the report does not match its snapshot")


def is_gate(item: pytest.Item) -> bool:
    """Whether a suite's item is a gate or a Python test."""
    return isinstance(item, GateItem) or not isinstance(item, Step | ReportItem)


class SuiteFile(pytest.File):
    def __init__(self, *, suite_of: SuiteOf, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._suite_of = suite_of
        self.add_marker(pytest.mark.mono3d(self.path.name))

    def collect(self) -> Iterator[pytest.Item]:
        suite = _loaded(self, self._suite_of)
        yield from _case_items(self, suite, "")
        try:
            gates = [
                (r, where) for r in rules_of(suite.config, suite.cases()) for where in r.slices
            ]
        except Mono3DError as error:
            raise self.CollectError(str(error)) from None
        ids = unique_ids(rule.label(where) for rule, where in gates)
        for gate_id, (rule, where) in zip(ids, gates, strict=True):
            yield GateItem.from_parent(
                self, name=f"gate[{gate_id}]", suite=suite, rule=rule, where=where
            )
        if suite.config.snapshot:
            yield ReportItem.from_parent(self, name="report", callobj=report)


def with_case_items(collector: pytest.Collector, made: list[Any], suite_of: SuiteOf) -> list[Any]:
    """Put a config's case items ahead of the first test in the module that uses it."""
    seen = (collector.getparent(pytest.Module) or collector).stash.setdefault(
        _SUITES_WITH_CASES, []
    )
    items = []
    for test in made:
        if test.get_closest_marker("mono3d") and (suite := _loaded(test, suite_of)) not in seen:
            seen.append(suite)
            prefix = f"{len(seen)}-{suite.config.stem}-" if len(seen) > 1 else ""
            for item in _case_items(collector, suite, prefix):
                item.add_marker(pytest.mark.mono3d(suite.config.source), append=False)
                # Data that is missing is no fault where the test that needs it is skipped.
                item.own_markers += [m for m in test.own_markers if m.name in ("skip", "skipif")]
                items.append(item)
        items.append(test)
    return items


def parametrize_cases(metafunc: pytest.Metafunc, suite_of: SuiteOf) -> None:
    names = [case.name for case in _loaded(metafunc.definition, suite_of).cases()]
    ids = unique_ids(names) or [DATASET_ITEM]
    metafunc.parametrize("mono3d_case", names or [None], ids=ids, indirect=True)


def _loaded(node: Any, suite_of: SuiteOf) -> Suite:
    try:
        return suite_of(node)
    except Mono3DError as error:
        raise pytest.Collector.CollectError(str(error)) from None


def _case_items(parent: pytest.Collector, suite: Suite, prefix: str) -> Iterator[pytest.Item]:
    try:
        suite.check_datasets()
    except Mono3DError:
        name = f"{DATASET_ITEM}[{prefix[:-1]}]" if prefix else DATASET_ITEM
        yield Step.from_parent(parent, name=name, run=suite.check_datasets)
        return
    groups = [[case.name] for case in suite.cases()]
    if len(groups) > _MOST_CASE_ITEMS:
        groups = [[case.name for case in task.cases] for task in suite.model.tasks]
    labels = ("..".join(dict.fromkeys([names[0], names[-1]])) for names in groups)
    for names, case_id in zip(groups, unique_ids(prefix + label for label in labels), strict=True):
        yield Step.from_parent(
            parent, name=f"case[{case_id}]", run=partial(suite.check_cases, names)
        )
