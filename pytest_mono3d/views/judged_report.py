"""Put a run's verdicts into its comparison report, so that a figure reads the same everywhere."""

from collections.abc import Callable
from copy import deepcopy
from functools import reduce

from ..analysis.measure import Report
from ..analysis.slices import Slice
from ..data.table import MatchTable
from ..measures import measures_on


def judged_report(
    report: Report, table: MatchTable, keys_for: Callable[[str, Slice], dict[str, str]]
) -> Report:
    """A copy in which each figure has the keys that `keys_for` gives for its metric and slice."""
    judged = deepcopy(report)
    for measure in measures_on(table.settings):
        section = judged.get(f"{measure.name}_comparison") or {}
        for block in measure.layout(table):
            for keys, where in block.rows:
                row = reduce(lambda inner, key: inner.get(key) or {}, keys, section)
                for metric in block.metrics:
                    if isinstance(row.get(metric.name), dict):
                        row[metric.name] |= keys_for(metric.name, where)
    return judged
