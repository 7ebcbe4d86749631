"""Work out a model's standing: what is worse, better and unchanged, whether or not a gate asks."""

from contextlib import suppress

import numpy as np

from ..analysis.figures import Figures
from ..analysis.measure import Metric
from ..analysis.pairing import Change, Pairing
from ..analysis.reach import place_of_change, reach
from ..analysis.slices import Slice
from ..data.boxes import BOX3D_NAMES, Array
from ..data.table import EXTRA, MatchTable
from ..errors import NotStoredError
from ..measures import kinds_of, measures_on
from ..measures.findings import ROUTINE_FINDINGS, unfinished_results
from ..views.evaluation_report import run_notes
from ..wording import counted, printable
from .standing import Direction, Movement, Standing

#: Under this share of the baseline's value, a change is none to speak of.
_NEGLIGIBLE = 0.01
#: From this share on, a change that chance could explain is still named.
_NOTABLE = 0.05
_REMNANT = 0.1
#: For each metric. A verdict has over a dozen, and an equal model should seldom be called worse.
_FALSE_ALARMS = 0.005


def standing_alone(figures: Figures, model: str) -> Standing:
    table = figures.table
    sizes = f"{counted(len(table.cases), 'case')}, {counted(table.length('frames'), 'frame')}"
    if unfinished := unfinished_results(table):
        sizes += f"; {unfinished}"
    return Standing(f"{printable(model)}: {sizes}", *_notes(figures))


def standing_against(pairing: Pairing, figures: Figures, model: str, baseline: str) -> Standing:
    """`figures` are the model's own, on all of its cases."""
    coverage, (notes, routine) = pairing.coverage, _notes(figures)
    sizes = [counted(len(coverage.covered), "case")]
    if common := pairing.overlap(Slice()).common:
        sizes.append(counted(common, "common sample"))
    scope = f"{printable(model)} against {printable(baseline)}: {', '.join(sizes)}"
    if unfinished := unfinished_results(figures.table):
        scope += f"; {unfinished}"
    elif not coverage.caveat:
        scope += f"; 100% of cases{' and labels' if coverage.labels else ''} compared"
    found = movements(pairing)
    # The same results under another ROI are no longer the same model.
    is_identical = all(one.direction == "unchanged" for one in found) and _have_the_same_results(
        pairing.old.table, pairing.new.table
    )
    return Standing(
        scope, [*pairing.caveats, *notes], routine, [] if is_identical else found, is_identical
    )


def movements(pairing: Pairing) -> list[Movement]:
    settings, found, opposite = pairing.new.table.settings, [], pairing.reversed()
    for measure in measures_on(settings):
        for metric in [*measure.headlines, *measure.watched]:
            if metric.needs_baseline or measure.unmet_need(metric, settings, False):
                continue
            with suppress(NotStoredError):
                change = pairing.change(metric, Slice())
                is_told = change.diff is not None and _is_typical(pairing, metric)
                if is_told and not measure.caveat(pairing.old, metric, Slice()):
                    found.append(_movement(pairing, opposite, metric, change))
    return found


def change_words(metric: Metric, change: Change) -> str:
    """Such as "depth error 0.84 -> 2.21 m (+164%)"."""
    old, new, percent = change.model1 or 0, change.model2 or 0, change.percent
    words = f"{metric.title} {' -> '.join(rounded(metric, old, new))} {metric.unit}".rstrip()
    if percent is None:
        return words
    decimals = 1 if abs(percent) < 10 else 0
    return f"{words} ({percent:+,.{decimals}f}%)"


def main_kind(pairing: Pairing, metric: Metric, where: Slice) -> str:
    """Such as ", mainly duplicate detections"; empty unless one kind is most of what was added."""
    with suppress(NotStoredError):
        kinds = kinds_of(metric, pairing.new.table.settings)
        added = {kind.title: max(pairing.change(kind, where).diff or 0, 0) for kind in kinds}
        for title, count in added.items():
            if count > sum(added.values()) / 2:
                return f", mainly {title}"
    return ""


def rounded(metric: Metric, *values: float) -> list[str]:
    """With about three digits, and more if it takes more to tell them apart."""
    largest = max(map(abs, values))
    fewest = sum(largest < limit for limit in (100, 10, 1, 0.1))
    for decimals in range(0 if metric.statistic == "count" else fewest, 7):
        shown = [f"{value:,.{decimals}f}" for value in values]
        if len(set(shown)) == len(set(values)):
            break
    return shown


def _is_typical(pairing: Pairing, metric: Metric) -> bool:
    """An error on a remnant of the baseline's matches says nothing about either model."""
    if not metric.paired:
        return True
    common = pairing.sides(metric)[0].population(metric, Slice())
    return common >= _REMNANT * pairing.old.population(metric, Slice())


def _movement(pairing: Pairing, opposite: Pairing, metric: Metric, change: Change) -> Movement:
    is_loss = metric.badness(change.model2 or 0) > metric.badness(change.model1 or 0)
    direction = _direction(pairing if is_loss else opposite, metric, change, is_loss)
    cause, words = metric.named_cause, change_words(metric, change)
    if direction == "unchanged":
        return Movement(direction, metric.name, cause)
    if direction == "unclear":
        words += ", which may be chance" if pairing.has_clips else "; to be sure, set dataset.clips"
    elif place := place_of_change(pairing, metric, is_loss):
        words += f", {place}"
    if direction == "worse":
        words += main_kind(pairing, metric, Slice())
    return Movement(direction, metric.name, cause, words, reach(pairing, metric, Slice(), change))


def _direction(losing: Pairing, metric: Metric, change: Change, is_loss: bool) -> Direction:
    """`losing` has the model with the worse figure as its new one."""
    moved, scale = abs(change.diff or 0), abs(change.model1 or 0)
    if moved <= _NEGLIGIBLE * scale:
        return "unchanged"
    interval = change.interval()
    may_be_sure = not (interval and interval[0] <= 0 <= interval[1]) and (
        is_loss or losing.has_clips
    )
    if may_be_sure and losing.beyond_chance(metric, [Slice()], np.array([_FALSE_ALARMS]))[0]:
        return "worse" if is_loss else "better"
    return "unclear" if moved >= _NOTABLE * scale else "unchanged"


def _notes(figures: Figures) -> tuple[list[str], list[str]]:
    notes = run_notes(figures)
    routine = [note for note in notes if note.startswith(ROUTINE_FINDINGS)]
    return [note for note in notes if note not in routine], routine


def _have_the_same_results(old: MatchTable, new: MatchTable) -> bool:
    def compared(table: MatchTable, name: str) -> Array:
        if table.shared_frames is None:
            return table[name]
        counts = table.shared_frames[table["detections.frame"]]
        is_3d = name.startswith("detections3d")
        rows: Array = table[name][counts[table["detections3d.detection"]] if is_3d else counts]
        return rows

    names = [f"detections.{name}" for name in ("score", "class_index", "frame", "box")]
    names += [f"detections3d.{name}" for name in ("face", *BOX3D_NAMES)]
    names += [
        n for n in (*old.column_names, *new.column_names) if n.startswith(f"detections.{EXTRA}")
    ]
    return all(name in old and name in new for name in names) and all(
        np.array_equal(compared(old, name), compared(new, name), equal_nan=True) for name in names
    )
