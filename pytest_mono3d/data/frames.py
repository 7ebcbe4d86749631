"""A case, and the frames of it that are evaluated."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    name: str
    tags: tuple[str, ...] = ()
    #: False for a mere group of frames from a flat folder. It has no order in time and is not
    #: independent of other groups, and its frames' names hold for the whole dataset.
    is_clip: bool = True


@dataclass(frozen=True)
class CaseFrames:
    case: Case
    #: In the order of the table. No name holds a "/".
    names: list[str]
    #: Each frame's place in time, where the dataset states it. Otherwise the names give it.
    positions: list[float] | None = None
    #: `missing_frames` and `unlabelled_frames`.
    findings: dict[str, int] = field(default_factory=dict)
