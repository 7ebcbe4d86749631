"""What a run has said of each figure."""

from collections.abc import Sequence

from ..analysis.axes import slice_of
from ..analysis.slices import Slice
from .standing import Standing
from .verdict import WORST_FIRST, Status, Verdict


class Rulings:
    def __init__(self, verdicts: Sequence[Verdict], standing: Standing | None) -> None:
        self._directions = {m.metric: m.direction for m in standing.movements} if standing else {}
        self._gates: dict[str, list[tuple[set[object], bool, Status]]] = {}
        # Only a comparison with the baseline rules on a change.
        for verdict in (v for v in verdicts if v.baseline is not None or v.is_search):
            covers_parts = verdict.is_search and verdict.status == "passed"
            self._gates.setdefault(verdict.metric, []).extend(
                (set(slice_of(stated)), covers_parts, verdict.status)
                for stated in (verdict.where, *verdict.failed_slices)
            )

    def of_figure(self, metric: str, where: Slice) -> dict[str, str]:
        """`gate` is the worst status of the gates on it, and `direction` is the verdict's word."""
        found: dict[str, str] = {}
        statuses = [
            status
            for filters, covers_parts, status in self._gates.get(metric, ())
            if filters == set(where) or (covers_parts and filters <= set(where))
        ]
        if statuses:
            found["gate"] = min(statuses, key=WORST_FIRST.index)
        if metric in self._directions and not where.filters:
            found["direction"] = self._directions[metric]
        return found
