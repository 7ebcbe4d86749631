"""Evidence for figures that rank detections by score, as every kind of AP does."""

from dataclasses import dataclass

import numpy as np

from ..data.boxes import Array
from ..data.table import MatchTable
from .measure import Evidence
from .slices import Slice
from .subjects import Tally, all_frames


@dataclass(frozen=True)
class Ranked:
    """One model's part in one precision-recall curve. Frames are rows of the table's `frames`."""

    label_frame: Array  # (labels,)
    det_frame: Array  # (detections,), best score first
    #: (detections,): 0 for a false positive, 1 for a match, or less for a match that earns less.
    credit: Array


def ranked_evidence(
    old_table: MatchTable,
    new_table: MatchTable,
    curves: list[tuple[Ranked, Ranked]],
    scale: float = 1,
) -> Evidence:
    """Each frame's part in the area that the curves lack, averaged over (old, new) `curves`.

    A missed label costs 1. A false positive costs what it takes from the precision of the matches
    below it. So each mistake is charged to its own frame, and the losses sum to the missing area.
    """
    n_frames = new_table.length("frames")
    losses, weights = np.zeros((2, n_frames)), np.zeros((2, n_frames))
    curves = [pair for pair in curves if len(pair[0].label_frame) and len(pair[1].label_frame)]
    total = sum(len(old.label_frame) for old, _ in curves)
    for pair in curves:
        # Every curve weighs the same, however many labels it has.
        share = total / len(curves) / len(pair[0].label_frame)
        for side, ranked in enumerate(pair):
            is_match = ranked.credit > 0
            rank_of_match = np.flatnonzero(is_match) + 1
            cost_below = np.append(np.cumsum(1 / rank_of_match[::-1])[::-1], 0)
            cost = cost_below.take(np.cumsum(is_match))
            labels = np.bincount(ranked.label_frame, minlength=n_frames)
            mistakes = np.bincount(
                ranked.det_frame, np.where(is_match, -ranked.credit, cost), n_frames
            )
            losses[side] += share * (labels + mistakes)
            weights[side] += share * labels
    old, new = (
        Tally(all_frames(table), losses[side], weights[side])
        for side, table in enumerate((old_table, new_table))
    )
    return Evidence(old, new, Slice(), -scale, step=1)
