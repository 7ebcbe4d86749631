"""How much of a test set a change touches, and where in it the change lies."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..data.boxes import Array
from ..data.table import MatchTable
from ..wording import listing
from .axes import DISTANCE, of_class
from .measure import Metric
from .pairing import Change, Pairing
from .slices import Slice

#: An object's error counts as changed if it moved by more than this, in its own unit (m or rad).
_NOTICEABLE = 0.2
_EDGES_M = (0.0, 10.0, 20.0, 30.0, 40.0, 60.0, 1000.0)
#: A part with less of the data than this is too small to say "every" of, or to deny it.
_SMALL_PART = 0.02
#: A part holds "most" of a change from this share on, if that is this much more than its size.
_MOST, _OUT_OF_PROPORTION = 0.6, 0.15


def share_of_labels(table: MatchTable, count: float) -> float:
    labels = sum(case.findings.get("labels", 0) for case in table.cases)
    return count / max(labels or table.length("labels"), 1)


def reach(pairing: Pairing, metric: Metric, where: Slice, change: Change) -> float:
    """About the share of all labels that are changed, net of those that changed the other way."""
    old, new = pairing.sides(metric)
    values, table = (abs(change.model1 or 0), abs(change.model2 or 0)), new.table
    moved = abs(change.diff or 0)
    if metric.statistic == "count":
        return share_of_labels(table, moved)
    if metric.statistic == "per_frame":
        return share_of_labels(table, moved / metric.step * where.n_frames(table))
    if metric.statistic == "rate":
        return share_of_labels(table, moved * new.population(metric, where))
    if metric.statistic == "other" or not metric.paired:
        return share_of_labels(table, moved / (max(values) or 1) * new.population(metric, where))
    subjects = new.tally(metric).subjects
    before, rise = (np.abs(where.take(side.tally(metric).values, subjects)) for side in (old, new))
    rise -= before
    net = np.count_nonzero(rise > _NOTICEABLE) - np.count_nonzero(rise < -_NOTICEABLE)
    return share_of_labels(table, abs(int(net)))


def place_of_change(pairing: Pairing, metric: Metric, is_loss: bool) -> str:
    """Such as "in every class and range" or "most within 20 m"; empty if nothing stands out."""
    table, most, every = pairing.new.table, [], []
    if single := metric.measure.for_one_class(metric):
        names = metric.measure.classes(single, table.settings)
        moved, size = _parts(pairing, single, list(map(of_class, names)), is_loss)
        largest = int(np.argmax(moved)) if names else 0
        if names and _holds_most(moved[largest], size[largest]):
            most.append(f"in {listing([names[largest]])}")
        elif _is_everywhere(moved, size):
            every.append("class")
    if DISTANCE.key in metric.axes and table.settings.metrics_3d.enabled:
        bands = [Slice().cut(DISTANCE, band) for band in pairwise(_EDGES_M)]
        moved, size = _parts(pairing, metric, bands, is_loss)
        near, near_size = np.cumsum(moved)[:-1], np.cumsum(size)[:-1]
        cut = int(np.argmax(np.abs(near - near_size)))
        if _holds_most(near[cut], near_size[cut]):
            most.append(f"within {_EDGES_M[cut + 1]:g} m")
        elif moved.any() and _holds_most(1 - near[cut], 1 - near_size[cut]):
            most.append(f"beyond {_EDGES_M[cut + 1]:g} m")
        elif _is_everywhere(moved, size):
            every.append("range")
    phrases = {"in every ": " and ".join(every), "most ": " ".join(most)}
    return ", ".join(lead + words for lead, words in phrases.items() if words)


def _parts(
    pairing: Pairing, metric: Metric, parts: Sequence[Slice], is_loss: bool
) -> tuple[Array, Array]:
    """(parts,) each: the share of the change in this direction, and the share of the data."""
    old, new = pairing.sides(metric)
    is_total = metric.statistic in ("count", "per_frame")
    count = new.n_labels if is_total else new.population
    size = np.array([count(metric, part) for part in parts], float)
    pairs = zip(old.values(metric, parts), new.values(metric, parts), strict=True)
    worse = [
        0 if a is None or b is None else metric.badness(b) - metric.badness(a) for a, b in pairs
    ]
    moved = np.maximum(np.multiply(worse, 1 if is_loss else -1) * (1 if is_total else size), 0)
    return moved / (moved.sum() or 1), size / (size.sum() or 1)


def _holds_most(moved: float, size: float) -> bool:
    return moved >= _MOST and moved - size >= _OUT_OF_PROPORTION


def _is_everywhere(moved: Array, size: Array) -> bool:
    large = size >= _SMALL_PART
    return bool(np.count_nonzero(large) > 1 and moved[large].all())
