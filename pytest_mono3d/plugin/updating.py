"""`--mono3d-update-baseline`: store each suite's model, and show the old against the new."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..api.loading import load_config
from ..catalogue import METRICS_2D, ROW_METRICS
from ..core.table import MatchTable
from ..errors import ConfigError, InputError, Mono3DError
from ..figures.measure import Figures
from ..figures.pairing import Pairing
from ..figures.slices import Slice
from ..store.archive import Archive, NewerFormatError
from ..store.atomic import staged
from ..store.baselines import PackedBaseline
from ..store.tables import read_table
from ..wording import aligned, listing, printable
from .options import Options
from .suite import Suite

_SHOWN_2D = ("map_allpoint", "precision", "recall")
_SHOWN_3D = ("longitudinal_mean", "lateral_mean", "heading_mean_strict")


def update_baselines(suites: Sequence[Suite], options: Options) -> list[str]:
    """Every file is checked and written before any is renamed into place."""
    by_path: dict[Path, Suite] = {}
    for suite in suites:
        path = suite.stored_baseline
        if path and by_path.setdefault(path, suite).model is not suite.model:
            raise _shared_file(by_path[path].config.source, suite, path)
    if not by_path:
        raise Mono3DError(
            "no suite in this run has a stored baseline; add `baseline: {name: release}`"
        )
    lines = []
    with staged(durable=True) as staging:
        for path, suite in by_path.items():
            table, name = suite.result().table, printable(os.path.relpath(path))
            old = _old_baseline(path)
            _refuse_lacking_cases(path, old, table)
            packed = PackedBaseline(table, os.path.relpath(suite.config.source or "", options.root))
            if old and packed.equals_file(path):
                lines.append(f"baseline unchanged: {name}")
                continue
            if options.keep_baselines and path.exists():
                raise Mono3DError(f"{name} holds another model; choose another name, or delete it")
            if old:
                _refuse_another_suites_file(path, suite, options.root)
            with staging.open(path) as file:
                packed.write(file)
            lines += [f"baseline written: {name}", *(_old_against_new(old, table) if old else [])]
    return lines


def _shared_file(other: object, suite: Suite, path: Path) -> Mono3DError:
    return Mono3DError(
        f"{other} and {suite.config.source} would both write {path}, for different models. "
        "Give them different baseline names or file names, or update from the first"
    )


def _refuse_another_suites_file(path: Path, suite: Suite, root: Path) -> None:
    """Configs of one name in two folders share a file, though only one may be in this run."""
    try:
        owner = load_config(root / Archive(path).header.source)
        own = load_config(suite.config.source or {})
    except ConfigError:
        return  # It has moved since.
    if owner.baseline == own.baseline and owner.evaluation != own.evaluation:
        raise _shared_file(owner.source, suite, path)


def _old_baseline(path: Path) -> MatchTable | None:
    """None if there is none, or if it is damaged: writing it again is how that is mended."""
    try:
        return read_table(path) if path.exists() else None
    except NewerFormatError:
        raise
    except InputError:
        return None


def _refuse_lacking_cases(path: Path, old: MatchTable | None, new: MatchTable) -> None:
    """Half a dataset must not quietly become the standard."""
    if skipped := Figures(new).findings["skipped_cases"]:
        raise Mono3DError(
            f"{path} was not written: {skipped} labelled cases have no results. "
            "Run the model on them, or leave them out with dataset.split"
        )
    if old and (gone := [case.name for case in old.cases if case.name not in new.case_index]):
        raise Mono3DError(
            f"{path} was left as it is: this run lacks its cases {listing(gone)}. "
            "If they are retired, delete the file and update again"
        )


def _old_against_new(old: MatchTable, new: MatchTable) -> list[str]:
    try:
        pairing = Pairing(old, new, max_uncovered=1)
    except Mono3DError as error:
        return [f"  not comparable with the old one: {error}"]
    figures = [(METRICS_2D[name], Slice()) for name in _SHOWN_2D]
    figures += [(ROW_METRICS[name], Slice(c)) for c in new.classes.names_3d for name in _SHOWN_3D]
    rows = [["metric", "slice", "old", "new", "change"]]
    for metric, where in figures:
        change = pairing.change(metric, where)
        if change.diff is not None:
            values = (
                metric.show(change.model1),
                metric.show(change.model2),
                metric.show(change.diff, "+"),
            )
            rows.append([metric.name, str(where), *values])
    found = pairing.overlap(Slice())
    basis = f"3D errors are on {found.common:,} common matches ({found.lost:,} lost, {found.gained:,} gained)"
    return [f"  {line}" for line in (*aligned(rows, left=(0, 1)), basis, *pairing.caveats)]
