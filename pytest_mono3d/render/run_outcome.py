"""How a pytest run ended. The terminal, summary.md and the page all say it in these words."""

from dataclasses import dataclass
from typing import Literal

from ..wording import counted, printable
from .verdict_lines import Line

State = Literal["passed", "failed", "partial", "could not evaluate"]


@dataclass(frozen=True)
class RunOutcome:
    #: "partial" means that nothing failed, but gates were left out.
    state: State
    #: The run's label, or else the names of the result folders.
    model: str = ""
    #: Gates and Python tests that did not run. A failed run can have them too, as with `-x`.
    gates_left_out: int = 0
    #: What went wrong apart from the gates' limits, each said once.
    problems: tuple[str, ...] = ()
    #: What was evaluated, and what is worse, better and unchanged.
    lines: tuple[Line, ...] = ()

    @property
    def headline(self) -> str:
        headline = self.state if self.state == "passed" else self.state.upper()
        if self.model:
            headline += f" ({printable(self.model)})"
        if self.gates_left_out:
            lead = ":" if self.state == "partial" else ", and the run is partial:"
            headline += f"{lead} {counted(self.gates_left_out, 'gate')} left out"
        return headline
