"""The outcome of one gate on one slice, in builtin types that can cross between processes."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["failed", "inconclusive", "passed", "skipped"]

UPDATING = "the baseline is being updated"
_WORST_FIRST = ("failed", "inconclusive", "passed", "skipped")


@dataclass(frozen=True)
class Verdict:
    status: Status
    metric: str
    slice: str
    limit: str
    #: Why it did not pass: one line, then the details.
    message: str = ""
    value: float | None = None
    baseline: float | None = None
    #: The value, or the baseline's and the value, with units.
    shown: str = "-"
    n: int | None = None
    #: How far past the limit, as a share of it. Negative within the limit.
    excess: float = 0.0

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return _WORST_FIRST.index(self.status), -self.excess
