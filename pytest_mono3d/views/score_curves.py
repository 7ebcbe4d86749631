"""Precision and score against recall, and what the false positives are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis.axes import of_class
from ..analysis.figures import Figures
from ..analysis.slices import Slice
from ..data.boxes import Array
from ..document import Section, number
from ..measures.detection_2d import MEASURE as DETECTION
from ..measures.detection_2d import false_positives, ranked_detections
from ..measures.false_positives import FP_TYPES
from ..measures.precision_recall import precision_envelope, sampled_precision

_RECALL_STEPS = 100


@dataclass(frozen=True)
class Curve:
    #: Each at the recalls 0, 0.01, ..., as far as the model reaches.
    recall: Array
    precision: Array
    score: Array
    #: The recall and the precision at the score threshold.
    at_threshold: tuple[float, float] | None


def score_curve(side: Figures, class_name: str) -> Curve:
    table, where = side.table, of_class(class_name)
    n_labels, rows = side.n_labels(DETECTION.recall, where), ranked_detections(table, where)
    matched = table["detections.matched"].take(rows)
    precision = sampled_precision(precision_envelope(matched), n_labels, _RECALL_STEPS)
    reached = np.count_nonzero(precision)
    score = sampled_precision(
        table["detections.score"].take(rows[matched]), n_labels, _RECALL_STEPS
    )
    confident = matched[table["detections.confident"].take(rows)]
    point = (confident.sum() / n_labels, confident.mean()) if len(confident) else None
    return Curve(np.arange(reached) / _RECALL_STEPS, precision[:reached], score[:reached], point)


def false_positive_tables(sides: Sequence[Figures]) -> list[Section]:
    """Their types, and which class is taken for which."""
    counts = [_counts(side) for side in sides]
    names = sides[-1].table.classes.names
    header = ["baseline", "this model"][-len(sides) :]
    kinds = [
        [title, *(number(int(by_kind[index])) for by_kind, _ in counts)]
        for index, title in enumerate(FP_TYPES.values())
    ]
    confused = np.argwhere(sum(pairs for _, pairs in counts)).tolist()
    confused.sort(key=lambda pair: -counts[-1][1][tuple(pair)])
    confusion = [
        [names[label], names[found], *(number(int(pairs[label, found])) for _, pairs in counts)]
        for label, found in confused
    ]
    return [
        Section("False positives by type", table=[["type", *header], *kinds]),
        Section(
            "Class confusion", table=[["label", "taken for", *header], *confusion], word_columns=2
        )
        if confusion
        else Section("Class confusion", ["No label is taken for another class."]),
    ]


def _counts(side: Figures) -> tuple[Array, Array]:
    """(types,) and (label's class, detection's class)."""
    table, wrong = side.table, false_positives(side.table)
    places, n_classes = Slice().select(wrong), len(table.classes.names)
    kind = table["false_positives.kind"].take(places)
    confused = places[kind == list(FP_TYPES).index("class")]
    pairs = np.zeros((n_classes, n_classes), int)
    np.add.at(
        pairs,
        (table["false_positives.other_class"][confused], wrong.column("class_index")[confused]),
        1,
    )
    return np.bincount(kind, minlength=len(FP_TYPES)), pairs
