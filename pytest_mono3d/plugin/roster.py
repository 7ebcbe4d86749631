"""Every item of the suites that a run opened, whether it was selected or not."""

from collections.abc import Generator, Iterator

import pytest

from .suite_files import is_suite_file

Node = pytest.Item | pytest.Collector


class Roster:
    """`pytest_deselected` is not enough: node ids and --lf drop items without calling it."""

    def __init__(self) -> None:
        self._children: dict[pytest.Collector, list[Node]] = {}

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if report.passed:
            self._children[collector] = list(report.result)
        return report

    def items(self) -> Iterator[pytest.Item]:
        for collector in list(self._children):
            if isinstance(collector, pytest.File):
                yield from self._items_under(collector)

    def _items_under(self, collector: pytest.Collector) -> Iterator[pytest.Item]:
        for node in self._children.get(collector) or _collected_late(collector):
            if isinstance(node, pytest.Collector):
                yield from self._items_under(node)
            elif node.get_closest_marker("mono3d"):
                yield node


def _collected_late(collector: pytest.Collector) -> list[Node]:
    """--lf does not open a file that passed, and a node id does not open the other classes."""
    if not (collector.get_closest_marker("mono3d") or is_suite_file(collector.path)):
        return []
    call = pytest.CallInfo.from_call(lambda: list(collector.collect()), "collect")
    return [] if call.excinfo else call.result
