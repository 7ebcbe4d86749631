"""The outcome of one gate on one slice, in builtin types that can cross between processes."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ..document import Section, section_text
from ..wording import aligned

Status = Literal["failed", "inconclusive", "passed", "skipped"]

UPDATING = "the baseline is being updated"
WORST_FIRST = ("failed", "inconclusive", "passed", "skipped")


@dataclass(frozen=True)
class Explanation:
    """Why a gate did not pass, apart from how that is shown."""

    headline: str
    #: Pairs of a name and a value.
    facts: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: The slices, classes, ranges, cases and objects behind the figure.
    sections: list[Section] = field(default_factory=list)
    #: A command that lists more objects.
    command: str | None = None

    def __str__(self) -> str:
        facts = [*aligned(self.facts, left=(0, 1)), *(f"note: {note}" for note in self.notes)]
        blocks = ["\n".join([self.headline, *(f"  {line}" for line in facts)])]
        blocks += map(section_text, self.sections)
        if self.command:
            blocks.append(f"To see more:\n  {self.command}")
        return "\n\n".join(blocks)


@dataclass(frozen=True)
class PythonTest:
    name: str
    status: Status
    #: For a test that runs once for each case.
    case: str | None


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
    #: The slice as a gate states it, which `slice_of` takes back.
    where: dict[str, Any] = field(default_factory=dict)
    #: For a search: the slices that failed, clearest first, each as `where` is.
    failed_slices: list[dict[str, Any]] = field(default_factory=list)
    explanation: Explanation | None = None
    #: Gates with the same cause tend to fail together, and a run's verdict names them once.
    cause: str = ""
    #: If it did not pass: what happened, in a few words, for the run's verdict.
    words: str = ""
    #: If it did not pass: the share of the test set that this touches.
    reach: float = 0.0
    #: Whether it did not pass for being worse than the baseline.
    is_loss: bool = False
    #: Whether it speaks for every part of its slice too.
    is_search: bool = False
    #: The name of the Python test that it belongs to.
    test: str = ""

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        if stated := values.get("explanation"):
            sections = [Section(**section) for section in stated["sections"]]
            values = values | {"explanation": Explanation(**stated | {"sections": sections})}
        return cls(**values)

    @property
    def rank(self) -> tuple[int, float]:
        """Sorts the worst first."""
        return WORST_FIRST.index(self.status), -self.excess
