"""What an evaluation returns."""

import os
from collections.abc import Callable
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
lazy import pyarrow

from ..analysis.figures import Figures
from ..analysis.measure import Metric, Report
from ..analysis.slices import Slice
from ..config.settings import Config
from ..data.table import MatchTable
from ..errors import ConfigError, UndefinedMetricError
from ..gates.lookup import find_figure
from ..matching.roi import Bounds
from ..render.evaluation_text import evaluation_summary
from ..render.output import write_evaluation
from ..store.atomic import staged
from ..views.evaluation_report import evaluation_report
from ..views.scalars import scalars
from ..wording import suggestion
lazy from ..gates import explanation
lazy from ..views.object_rows import objects_table

#: Told of each figure that is read (result, metric, slice, value). Gives the value to return.
Observer = Callable[["Result", Metric, Slice, float], float]


class Result:
    """One model's figures on a test set. Printing it gives the console summary."""

    def __init__(self, config: Config, figures: Figures) -> None:
        self.config, self.figures = config, figures
        #: Gives the report, which is made once, on first use.
        self.make_report = cache(partial(evaluation_report, figures))
        self._observer: Observer | None = None

    @property
    def table(self) -> MatchTable:
        return self.figures.table

    @property
    def report(self) -> Report:
        """What `evaluation_report.json` holds."""
        return self.make_report()

    @property
    def cases(self) -> list[str]:
        return [case.name for case in self.table.cases]

    def metric(self, name: str, class_name: str | None = None, **where: Any) -> float:
        """Any figure of the report, on any slice. Raises UndefinedMetricError where it has none.

        The keywords are a gate's: `distance` and `lateral` as (min, max) in metres, `cases` as a
        name, a glob or a list, `tags`, and `where` for labels' attributes.
        """
        metric, part = find_figure(self.table, name, {"class": class_name} | where)
        value = self.figures.value(metric, part)
        if value is None:
            reason = explanation.undefined(self.figures, metric, part)
            raise UndefinedMetricError(f"{metric.name} ({part}): {reason}")
        return self._observer(self, metric, part, value) if self._observer else value

    def case(self, name: str) -> CaseResult:
        if name not in self.table.case_index:
            raise ConfigError(f"no case {name!r}; {suggestion(name, self.cases)}")
        table = self.table.take_cases(np.array([self.table.case_index[name]]))
        return CaseResult(self.config, Figures(table))

    def objects(self) -> pyarrow.Table:
        """A row for each kept label and each false positive. `outcome` is tp, fn or fp."""
        return objects_table(self.table)

    def scalars(self) -> dict[str, float]:
        """Every defined figure of the report, under a name such as `2d/overall/map`."""
        return scalars(self.report)

    def write(self, folder: str | os.PathLike[str], *, detailed_matches: bool = False) -> None:
        """Write the match table and the reports that `output` asks for, all or none."""
        with staged() as staging:
            write_evaluation(
                staging,
                Path(folder),
                self.figures,
                self.make_report,
                self.config.output,
                detailed_matches,
            )

    def observed_by(self, observer: Observer) -> Self:
        observed = copy(self)
        observed._observer = observer
        return observed

    def __str__(self) -> str:
        return evaluation_summary(self.report, self.config.output.print_details)

    def __repr__(self) -> str:
        return f"<mono3d result of {self.config.stem}: {len(self.table.cases)} cases>"


class CaseResult(Result):
    """The result of one case."""

    @property
    def name(self) -> str:
        return self.table.cases[0].name

    @property
    def roi_bounds(self) -> Bounds | None:
        return self.table.cases[0].roi_bounds

    def __repr__(self) -> str:
        return f"<mono3d case {self.name!r}>"
