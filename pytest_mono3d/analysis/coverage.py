"""How much of today's test set a baseline covers."""

from dataclasses import dataclass, field

from ..errors import InputError
from ..wording import listing


@dataclass(frozen=True)
class Coverage:
    covered: list[str]
    #: Today's kept labels, and those of them in frames that the baseline has.
    labels: int
    labels_covered: int
    only_in_model1: list[str] = field(default_factory=list)
    only_in_model2: list[str] = field(default_factory=list)
    #: Covered, but with frames that the baseline never saw.
    with_new_frames: list[str] = field(default_factory=list)
    #: With other labels than a file that cannot be matched again was made on.
    changed: list[str] = field(default_factory=list)

    @property
    def n_cases(self) -> int:
        return sum(map(len, (self.covered, self.only_in_model1, self.only_in_model2, self.changed)))

    @property
    def share_of_cases(self) -> float:
        """That are not compared."""
        return 1 - len(self.covered) / self.n_cases

    @property
    def share_of_labels(self) -> float:
        return 1 - self.labels_covered / self.labels if self.labels else 0.0

    @property
    def caveat(self) -> str | None:
        groups = {
            "new": self.only_in_model2,
            "with new frames": self.with_new_frames,
            "only in the baseline": self.only_in_model1,
            "labels changed": self.changed,
        }
        named = "; ".join(f"{why}: {listing(names, 20)}" for why, names in groups.items() if names)
        if not named:
            return None
        return (
            f"{self.n_cases - len(self.covered):,} of {self.n_cases:,} cases ({self.share_of_cases:.1%}) "
            f"and {self.share_of_labels:.1%} of the labels are not compared ({named})"
        )

    def require(self, max_uncovered: float) -> None:
        if (
            not self.covered
            or max(self.share_of_cases, self.share_of_labels) > max_uncovered + 1e-12
        ):
            raise InputError(
                f"{self.caveat}, and baseline.max_uncovered allows {max_uncovered:.0%}. "
                "Run the baseline model on today's test set, and record or evaluate it again"
            )
