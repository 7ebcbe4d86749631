"""Compare a model with a baseline."""

import os
from collections.abc import Callable, Collection
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec

from ..config.layer import Layer
from ..config.settings import BaselineSettings, Gate
from ..errors import ConfigError, GateFailure, UndefinedMetricError
from ..figures.comparison_report import comparison_report, with_2d_from_reports
from ..figures.measure import Figures
from ..figures.pairing import Change, Pairing
from ..figures.report import Report
from ..gates import explanation
from ..gates.judge import Judge
from ..gates.lookup import CasesArgument, SpanArgument, find_in
from ..gates.rules import rule_of
from ..gates.verdict import Verdict
from ..reports.console import comparison_summary
from ..store.atomic import staged
from .evaluation import evaluate
from .output import write_comparison
from .result import Result
from .sources import Model, ModelSource, open_models


def compare(
    model1: ModelSource,
    model2: ModelSource,
    *,
    names: tuple[str | None, str | None] = (None, None),
    all_matches: bool = False,
    max_uncovered: float | None = None,
    evaluate: Callable[[Any], Result] = evaluate,
) -> "Comparison":
    """Compare `model2` with the baseline `model1`, on the labels that both matched.

    Each is a result, a config (path or mapping), an output folder, a report, a match table or a
    detailed-match file; `model1` may also be a stored baseline. `all_matches` takes each model's
    3D errors on all of its own matches instead, which rewards missing the hard objects.
    """
    old, new = open_models([model1, model2], evaluate)
    return comparison_of(old, new, names, all_matches, max_uncovered)


def comparison_of(
    old: Model,
    new: Model,
    names: tuple[str | None, str | None] = (None, None),
    all_matches: bool = False,
    max_uncovered: float | None = None,
) -> "Comparison":
    if max_uncovered is None:
        stated = new.result.config.baseline if new.result else None
        max_uncovered = (stated or BaselineSettings()).max_uncovered
    if not 0 <= max_uncovered <= 1:
        raise ConfigError(f"max_uncovered must be between 0 and 1, got {max_uncovered}")
    pairing = Pairing(old.table, new.table, max_uncovered)
    defaults = (old.name, new.name) if old.name != new.name else ("model1", "model2")
    named = (names[0] or defaults[0], names[1] or defaults[1])

    def report() -> Report:
        made = comparison_report(pairing, named, all_matches)
        return (
            with_2d_from_reports(made, old.report, new.report)
            if old.report and new.report
            else made
        )

    figures = new.result.figures if new.result else Figures(new.table)
    return Comparison(pairing, named, report, Judge(figures, lambda: pairing))


class Comparison:
    """Two models side by side; model 1 is the baseline. Printing it gives the console summary."""

    def __init__(
        self, pairing: Pairing, names: tuple[str, str], report: Callable[[], Report], judge: Judge
    ) -> None:
        self.pairing, self.names = pairing, names
        self._report, self._judge = cache(report), judge
        self._observer: Callable[[Verdict], None] = lambda verdict: None

    @property
    def report(self) -> Report:
        """What `comparison_report.json` holds."""
        return self._report()

    def metric(
        self,
        name: str,
        class_name: str | None = None,
        *,
        distance: SpanArgument = None,
        lateral: SpanArgument = None,
        cases: CasesArgument = None,
    ) -> Change:
        """Both models' values, with `.model1`, `.model2`, `.diff`, `.percent` and `.interval()`."""
        metric, where = find_in(
            self._judge.figures.table, name, class_name, distance, lateral, cases
        )
        if metric.family == "lost":
            raise ConfigError("lost_fraction is one figure for both models: call lost_fraction()")
        change = self.pairing.change(metric, where)
        if change.diff is None:
            reason = explanation.undefined_change(self.pairing, metric, where, change)
            raise UndefinedMetricError(f"{metric.name} ({where}): {reason}")
        return change

    def lost_fraction(
        self,
        class_name: str | None = None,
        *,
        distance: SpanArgument = None,
        lateral: SpanArgument = None,
        cases: CasesArgument = None,
    ) -> float:
        """The share of the baseline's samples that this model lost."""
        _, where = find_in(
            self._judge.figures.table, "lost_fraction", class_name, distance, lateral, cases
        )
        value = self.pairing.lost_fraction(where)
        if value is None:
            raise UndefinedMetricError(f"lost_fraction ({where}): the baseline has no sample here")
        return value

    def assert_no_regression(
        self,
        name: str,
        class_name: str | None = None,
        *,
        max_regression: float | str = 0,
        distance: SpanArgument = None,
        lateral: SpanArgument = None,
        cases: CasesArgument = None,
        min_samples: int = 1,
        min_common: float | None = None,
        confidence: float | None = None,
    ) -> list[Verdict]:
        """The gate with these keys, "each" included. Raises GateFailure if it fails.

        An inconclusive breach does not raise. Under pytest it makes a passing test xfail.
        """
        return self._hold(
            name,
            class_name,
            max_regression=max_regression,
            distance=distance,
            lateral=lateral,
            cases=cases,
            min_samples=min_samples,
            min_common=min_common,
            confidence=confidence,
        )

    def assert_lost_fraction(
        self,
        class_name: str | None = None,
        *,
        max: float,
        distance: SpanArgument = None,
        lateral: SpanArgument = None,
        cases: CasesArgument = None,
        min_samples: int = 1,
    ) -> list[Verdict]:
        """Raises GateFailure if this model lost more than the share `max` of the baseline's samples."""
        return self._hold(
            "lost_fraction",
            class_name,
            max=max,
            distance=distance,
            lateral=lateral,
            cases=cases,
            min_samples=min_samples,
        )

    def write(
        self, folder: str | os.PathLike[str], formats: Collection[str] = ("json", "txt", "md")
    ) -> None:
        """Write `comparison_report` in each of `formats` (json, txt, md, html), all or none."""
        with staged() as staging:
            write_comparison(staging, Path(folder), self, formats)

    def observed_by(self, observer: Callable[[Verdict], None], judge: Judge) -> Self:
        observed = copy(self)
        observed._observer, observed._judge = observer, judge
        return observed

    def _hold(self, name: str, class_name: str | None, **keys: object) -> list[Verdict]:
        stated = {"metric": name, "class": class_name} | keys
        stated = {key: value for key, value in stated.items() if value is not None}
        gate = msgspec.convert(
            Layer("assertion", "").checked({"gates": [stated]})["gates"][0], Gate
        )
        table = self._judge.figures.table
        rule = rule_of(gate, table.settings, list(table.case_index))
        verdicts = [self._judge.verdict(rule, where) for where in rule.slices]
        for verdict in verdicts:
            self._observer(verdict)
        if failed := sorted((v for v in verdicts if v.status == "failed"), key=lambda v: v.rank):
            raise GateFailure("\n\n".join(verdict.message for verdict in failed))
        return verdicts

    def __str__(self) -> str:
        return comparison_summary(self.report)

    def __repr__(self) -> str:
        return f"<mono3d comparison on {len(self.pairing.coverage.covered)} cases>"
