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
    #: Of the baseline's frames: those that are left out because model 2 has no results for them.
    share_skipped: float = 0.0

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
        skipped = (
            f"{self.share_skipped:.1%} of the baseline's frames are not compared, as this model has "
            "no results for them and dataset.missing_detections is skip"
        )
        if not named:
            return skipped if self.share_skipped else None
        uncovered = (
            f"{self.n_cases - len(self.covered):,} of {self.n_cases:,} cases ({self.share_of_cases:.1%}) "
            f"and {self.share_of_labels:.1%} of the labels are not compared ({named})"
        )
        return f"{uncovered}; {skipped}" if self.share_skipped else uncovered

    def require(self, max_uncovered: float) -> None:
        shares = self.share_of_cases, self.share_of_labels, self.share_skipped
        if self.covered and max(shares) <= max_uncovered + 1e-12:
            return
        step = (
            "Run this model on those frames"
            if self.share_skipped == max(shares)
            else "Run the baseline model on today's test set, and record or evaluate it again"
        )
        raise InputError(
            f"{self.caveat}, and baseline.max_uncovered allows {max_uncovered:.0%}. {step}"
        )
