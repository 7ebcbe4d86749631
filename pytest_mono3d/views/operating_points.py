"""Each class's lowest score threshold that gives a wanted precision."""

from dataclasses import dataclass

import numpy as np

from ..analysis.axes import of_class
from ..analysis.subjects import kept_labels
from ..data.indexing import run_starts
from ..data.table import MatchTable
from ..measures.detection_2d import ranked_detections


@dataclass(frozen=True)
class OperatingPoint:
    #: Whether it gives the wanted precision. If not, it is the point with the best precision.
    reached: bool
    score: float
    precision: float
    recall: float
    found: int
    labels: int


def operating_point(table: MatchTable, class_name: str, precision: float) -> OperatingPoint | None:
    """None for a class with no label or no detection.

    Detections are matched best score first, so a threshold changes no match above it.
    """
    where = of_class(class_name)
    labels, rows = where.count(kept_labels(table)), ranked_detections(table, where)
    if not labels or not len(rows):
        return None
    score = table["detections.score"].take(rows)
    # A threshold takes all detections of one score, or none of them.
    ends = np.flatnonzero(run_starts(score[::-1])[::-1])
    found = np.cumsum(table["detections.matched"].take(rows))[ends]
    precisions = found / (ends + 1)
    best = precisions.max()
    last = np.flatnonzero(precisions >= min(precision, best))[-1]
    return OperatingPoint(
        reached=bool(best >= precision),
        score=float(score[ends[last]]),
        precision=float(precisions[last]),
        recall=float(found[last] / labels),
        found=int(found[last]),
        labels=labels,
    )
