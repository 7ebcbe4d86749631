"""`--mono3d-update-baseline`: store each suite's model, and show the old against the new."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..analysis.axes import of_class
from ..analysis.slices import Slice
from ..data.table import MatchTable
from ..engine.lining_up import pair_tables
from ..engine.loading import load_config
from ..engine.rematch import cases_gone
from ..errors import ConfigError, InputError, Mono3DError, NotStoredError
from ..measures import measures_on
from ..measures.findings import total
from ..store.archive import Archive, NewerFormatError
from ..store.atomic import staged
from ..store.table_files import baseline_bytes, read_table
from ..wording import aligned, listing, printable
from .options import Options
from .suite import Suite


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
            content = baseline_bytes(
                table, os.path.relpath(suite.config.source or "", options.root)
            )
            if old and path.read_bytes() == content:
                lines.append(f"baseline unchanged: {name}")
                continue
            if options.keep_baselines and path.exists():
                raise Mono3DError(f"{name} holds another model; choose another name, or delete it")
            if old:
                _refuse_another_suites_file(path, suite, options.root)
            staging.write(path, content)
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
    if owner.baseline == own.baseline and owner.settings != own.settings:
        raise _shared_file(owner.source, suite, path)


def _old_baseline(path: Path) -> MatchTable | None:
    """None if there is none, or if it is damaged: writing it again is how that is mended."""
    try:
        table = read_table(path) if path.exists() else None
        for part in table.parts if table else ():
            part.loaded()  # Damage shows only in what is read.
        return table
    except NewerFormatError:
        raise
    except InputError:
        return None


def _refuse_lacking_cases(path: Path, old: MatchTable | None, new: MatchTable) -> None:
    """Half a dataset must not quietly become the standard."""
    if skipped := total(new, "skipped_cases"):
        raise Mono3DError(
            f"{path} was not written: {skipped} labelled cases have no results. "
            "Run the model on them, or leave them out with dataset.split"
        )
    if old and (gone := cases_gone(old, new)):
        raise Mono3DError(
            f"{path} was left as it is: this run lacks its cases {listing(gone)}. "
            "If they are retired, delete the file and update again"
        )


def _old_against_new(old: MatchTable, new: MatchTable) -> list[str]:
    try:
        pairing = pair_tables(old, new, max_uncovered=1)
    except Mono3DError as error:
        return [f"  not comparable with the old one: {error}"]
    figures = [
        (metric, of_class(name))
        for measure in measures_on(new.settings)
        for metric in measure.headlines
        if not metric.needs_baseline and not measure.unmet_need(metric, new.settings, False)
        for name in (
            measure.classes(metric, new.settings)
            if metric.noun == "sample" or metric.needs_class
            else [None]
        )
    ]
    rows = [["metric", "slice", "old", "new", "change"]]
    for metric, where in figures:
        try:
            change = pairing.change(metric, where)
        except NotStoredError:
            continue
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
