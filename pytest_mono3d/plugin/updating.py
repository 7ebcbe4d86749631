"""`--mono3d-update-baseline`: store each suite's model, and show the old against the new."""

import datetime
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec
import xxhash

from ..analysis.slices import Slice
from ..data.table import MatchTable
from ..engine.lining_up import pair_tables
from ..engine.loading import load_config
from ..engine.rematch import cases_gone
from ..errors import ConfigError, InputError, Mono3DError, NotStoredError
from ..measures.findings import total
from ..store.archive import Archive, NewerFormatError
from ..store.atomic import Staging, staged
from ..store.history import Release, extended, history_path, lacking, read_history, release_in
from ..store.table_files import PackedBaseline, read_table
from ..views.trend import main_figures, release_of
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
    with staged(durable=True) as staging:
        return [
            line
            for path, suite in by_path.items()
            for line in _update(staging, path, suite, options)
        ]


def _update(staging: Staging, path: Path, suite: Suite, options: Options) -> list[str]:
    table, name = suite.result().table, printable(os.path.relpath(path))
    old, history_file = _old_baseline(path), history_path(path)
    _refuse_lacking_cases(path, old, table)
    history = read_history(history_file)
    # If the last update was killed between its two files, only the baseline has its entry.
    added = lacking(history, release_in(path))
    packed = PackedBaseline(table, os.path.relpath(suite.config.source or "", options.root))
    header = Archive(path).header if old else None
    if header and path.read_bytes() == packed.content(header.label, header.release):
        lines = [f"baseline unchanged: {name}"]
    else:
        if options.keep_baselines and path.exists():
            raise Mono3DError(f"{name} holds another model; choose another name, or delete it")
        if old:
            _refuse_another_suites_file(path, suite, options.root)
        release = _next_release(suite, packed, history + added)
        added += lacking(history + added, release)
        staging.write(path, packed.content(options.label or "", msgspec.to_builtins(release)))
        lines = [f"baseline written: {name}", *(_old_against_new(old, table) if old else [])]
    if added:
        # Files are renamed in this order, so the history never names a model that was not stored.
        staging.write(history_file, extended(history_file, added))
        labels = listing(release.label for release in added)
        lines.append(f"history: added {labels} to {printable(os.path.relpath(history_file))}")
    return lines


def _next_release(suite: Suite, packed: PackedBaseline, history: Sequence[Release]) -> Release:
    """The last one, if its baseline was lost and is now recorded again."""
    release = release_of(
        suite.result().figures,
        number=max((entry.number for entry in history), default=0) + 1,
        label=suite.model_name,
        date=datetime.date.today().isoformat(),
        model=xxhash.xxh3_64_hexdigest(packed.content()),
    )
    for last in history[-1:]:
        if (last.model, last.test_set) == (release.model, release.test_set):
            return last
    return release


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
    except Mono3DError:
        # Its advice is to record the baseline again, which has just been done.
        return ["  not comparable with the old one, which had other rules or another test set"]
    rows = [["metric", "slice", "old", "new", "change"]]
    for metric, where in main_figures(new.settings):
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
    if len(rows) == 1:
        return [f"  {line}" for line in pairing.caveats]
    found = pairing.overlap(Slice())
    basis = f"3D errors are on {found.common:,} common matches ({found.lost:,} lost, {found.gained:,} gained)"
    return [f"  {line}" for line in (*aligned(rows, left=(0, 1)), basis, *pairing.caveats)]
