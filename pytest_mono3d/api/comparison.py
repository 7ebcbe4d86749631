"""Compare a model with a baseline."""

import os
from collections.abc import Callable, Collection
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec
lazy import pyarrow

from ..analysis.figures import Figures
from ..analysis.measure import Report
from ..analysis.pairing import Change, Pairing
from ..config.layer import Layer
from ..config.settings import BaselineSettings, Gate
from ..data.frames import Case
from ..engine.lining_up import Rematching, pair_tables
from ..errors import ConfigError, GateFailure, UndefinedMetricError
from ..gates import explanation
from ..gates.judge import Judge
from ..gates.lookup import find_figure
from ..gates.rules import gate_rules
from ..gates.verdict import Verdict
from ..render.comparison_text import comparison_summary
from ..render.output import write_comparison
from ..store.atomic import staged
from ..views.comparison_report import comparison_report, paired_figures
from ..views.scalars import scalars
from .evaluation import evaluate
from .result import Result
from .sources import Model, ModelSource, open_models
lazy from ..views.object_rows import objects_table


def compare(
    model1: ModelSource,
    model2: ModelSource,
    *,
    names: tuple[str | None, str | None] = (None, None),
    all_matches: bool = False,
    max_uncovered: float | None = None,
    evaluate: Callable[[Any], Result] = evaluate,
) -> Comparison:
    """Compare `model2` with the baseline `model1`, on the labels that both matched.

    Each is a result, a config (path or mapping), an output folder, a report, a match table or a
    detailed-match file; `model1` may also be a stored baseline. `all_matches` takes each model's
    3D errors on all of its own matches instead, which rewards missing the hard objects. The
    assertions never do.
    """
    old, new = open_models([model1, model2], evaluate)
    return comparison_of(old, new, names, all_matches, max_uncovered)


def comparison_of(
    old: Model,
    new: Model,
    names: tuple[str | None, str | None] = (None, None),
    all_matches: bool = False,
    max_uncovered: float | None = None,
    rematching: Rematching | None = None,
) -> Comparison:
    if max_uncovered is None:
        stated = new.result.config.baseline if new.result else None
        max_uncovered = (stated or BaselineSettings()).max_uncovered
    if not 0 <= max_uncovered <= 1:
        raise ConfigError(f"max_uncovered must be between 0 and 1, got {max_uncovered}")
    pairing = pair_tables(old.table, new.table, max_uncovered, rematching)
    defaults = (old.name, new.name) if old.name != new.name else ("model1", "model2")
    named = (names[0] or defaults[0], names[1] or defaults[1])

    def report() -> Report:
        made = comparison_report(pairing, named, all_matches)
        sections = [(model.report or {}).get("2d_evaluation") for model in (old, new)]
        return made | {"2d_comparison": paired_figures(*sections)} if all(sections) else made

    figures = new.result.figures if new.result else Figures(new.table)
    return Comparison(pairing, named, report, Judge(figures, lambda: pairing), all_matches)


class Comparison:
    """Two models side by side; model 1 is the baseline. Printing it gives the console summary."""

    def __init__(
        self,
        pairing: Pairing,
        names: tuple[str, str],
        report: Callable[[], Report],
        judge: Judge,
        all_matches: bool = False,
    ) -> None:
        self.pairing, self.names, self._all_matches = pairing, names, all_matches
        self._report, self._judge = cache(report), judge
        self._observer: Callable[[Verdict], None] = lambda verdict: None

    @property
    def report(self) -> Report:
        """What `comparison_report.json` holds."""
        return self._report()

    def metric(self, name: str, class_name: str | None = None, **where: Any) -> Change:
        """Both models' values, with `.model1`, `.model2`, `.diff`, `.percent` and `.interval()`."""
        metric, part = find_figure(self._judge.figures.table, name, {"class": class_name} | where)
        if metric.needs_baseline:
            raise ConfigError(
                f"{metric.name} is one figure for both models: call figure({metric.name!r})"
            )
        change = self.pairing.change(metric, part, self._all_matches)
        if change.diff is None:
            reason = explanation.undefined_change(self.pairing, metric, part, change)
            raise UndefinedMetricError(f"{metric.name} ({part}): {reason}")
        return change

    def figure(self, name: str, class_name: str | None = None, **where: Any) -> float:
        """A figure that is about both models, such as `lost_fraction`."""
        metric, part = find_figure(self._judge.figures.table, name, {"class": class_name} | where)
        value = self.pairing.new.value(metric, part)
        if value is None:
            raise UndefinedMetricError(f"{metric.name} ({part}): the slice has no {metric.noun}")
        return value

    def lost_fraction(self, class_name: str | None = None, **where: Any) -> float:
        """The share of the baseline's samples that this model lost."""
        return self.figure("lost_fraction", class_name, **where)

    def assert_no_regression(
        self,
        name: str,
        class_name: str | None = None,
        *,
        max_regression: float | str = 0,
        **keys: Any,
    ) -> list[Verdict]:
        """The gate with these keys, "each" included. Raises GateFailure if it fails.

        An inconclusive breach does not raise. Under pytest it makes a passing test xfail.
        """
        return self.assert_gate(name, class_name, max_regression=max_regression, **keys)

    def assert_lost_fraction(
        self, class_name: str | None = None, *, max: float, **keys: Any
    ) -> list[Verdict]:
        """Raises GateFailure if this model lost more than the share `max` of the baseline's samples."""
        return self.assert_gate("lost_fraction", class_name, max=max, **keys)

    def objects(self) -> pyarrow.Table:
        """A row for each label and each false positive, with `model1_` and `model2_` columns."""
        return objects_table(self.pairing.new.table, self.pairing.old.table)

    def scalars(self) -> dict[str, float]:
        """Every defined figure of the report, under a name such as `2d_comparison/overall/map/diff`."""
        return scalars(self.report)

    def write(
        self, folder: str | os.PathLike[str], formats: Collection[str] = ("json", "txt", "md")
    ) -> None:
        """Write `comparison_report` in each of `formats` (json, txt, md, html), all or none."""
        with staged() as staging:
            write_comparison(staging, Path(folder), self.report, self.pairing, formats)

    def observed_by(self, observer: Callable[[Verdict], None], judge: Judge) -> Self:
        observed = copy(self)
        observed._observer, observed._judge = observer, judge
        return observed

    def assert_gate(
        self, name: str, class_name: str | None = None, **keys: object
    ) -> list[Verdict]:
        """Any gate, by its keys. Raises GateFailure if it fails."""
        stated = {"metric": name, "class": class_name} | keys
        stated = {key: value for key, value in stated.items() if value is not None}
        gate = msgspec.convert(
            Layer("assertion", "").checked({"gates": [stated]})["gates"][0], Gate
        )
        table = self._judge.figures.table
        rules = gate_rules(
            gate, table.settings, [Case(case.name, case.tags) for case in table.cases]
        )
        verdicts = [
            v for rule in rules for where in rule.slices for v in self._judge.verdicts(rule, where)
        ]
        for verdict in verdicts:
            self._observer(verdict)
        if failed := sorted((v for v in verdicts if v.status == "failed"), key=lambda v: v.rank):
            raise GateFailure("\n\n".join(verdict.message for verdict in failed))
        return verdicts

    def __str__(self) -> str:
        return comparison_summary(self.report)

    def __repr__(self) -> str:
        return f"<mono3d comparison on {len(self.pairing.coverage.covered)} cases>"
