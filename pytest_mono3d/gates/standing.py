"""How a model stands to its baseline, in builtin types that can cross between processes."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

#: "unclear" is a change that an equally good model could have shown.
Direction = Literal["worse", "better", "unclear", "unchanged"]


@dataclass(frozen=True)
class Movement:
    """What became of one metric on the whole test set."""

    direction: Direction
    metric: str
    cause: str
    #: Such as "depth error 0.84 -> 2.21 m (+164%), in every class and range".
    words: str = ""
    #: The share of the test set that the change touches.
    reach: float = 0.0


@dataclass(frozen=True)
class Standing:
    #: What was evaluated: the model, the baseline, and how much they have in common.
    scope: str
    #: What could make the verdict mislead, such as cases that were not compared.
    notes: list[str] = field(default_factory=list)
    #: What the config is meant to do to the input, such as dropping labels outside the ROI.
    routine_notes: list[str] = field(default_factory=list)
    movements: list[Movement] = field(default_factory=list)
    is_identical: bool = False

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        movements = [Movement(**one) for one in values["movements"]]
        return replace(cls(**values), movements=movements)
