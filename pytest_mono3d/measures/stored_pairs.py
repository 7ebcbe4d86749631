"""A protocol's own labels and detections in the table, with the pairs that could match.

A protocol called P has the groups P_labels, P_detections and P_pairs, each with a `frame` column.
A pair names its label and its detection by their places within the case.
"""

from collections.abc import Iterable

import numpy as np

from ..analysis.axes import CLASS, DISTANCE
from ..analysis.slices import Slice
from ..analysis.subjects import Subjects
from ..data.boxes import Array
from ..data.table import MatchTable
from ..errors import InputError
from ..matching.pairs import concatenated

#: A case may hold this many pairs, or this many for each of its labels if that is more.
MAX_PAIRS, _MAX_PAIRS_A_LABEL = 1_000_000, 20
#: What a match that earns nothing gets in a `Ranked`, where 0 means a false positive.
LEAST_CREDIT = 1e-9


def within_limit(
    batches: Iterable[tuple[Array, Array, Array]], case_of_label: Array
) -> tuple[Array, Array, Array]:
    """Batches of (label, detection, values), joined. It stops as soon as a case has too many."""
    limit = np.maximum(MAX_PAIRS, _MAX_PAIRS_A_LABEL * np.bincount(case_of_label))
    found, used = [], np.zeros_like(limit)
    for batch in batches:
        found.append(batch)
        used += np.bincount(case_of_label[batch[0]], minlength=len(limit))
        if (used > limit).any():
            raise InputError(
                f"a case is over the limit of {limit[used > limit][0]:,} overlapping pairs of a "
                "label and a detection; apply non-maximum suppression to the results"
            )
    return concatenated(found)


def linking_columns(
    protocol: str,
    case_of_frame: Array,
    label_frame: Array,
    det_frame: Array,
    label: Array,
    det: Array,
) -> dict[str, Array]:
    """The columns that place the three groups' rows. `label` and `det` are the pairs."""
    case = case_of_frame[label_frame[label]]
    first_label = np.searchsorted(case_of_frame[label_frame], case)
    first_det = np.searchsorted(case_of_frame[det_frame], case)
    return {
        f"{protocol}_labels.frame": label_frame,
        f"{protocol}_detections.frame": det_frame,
        f"{protocol}_pairs.frame": label_frame[label],
        f"{protocol}_pairs.label_in_case": (label - first_label).astype(np.int32),
        f"{protocol}_pairs.detection_in_case": (det - first_det).astype(np.int32),
    }


def pair_rows(table: MatchTable, protocol: str) -> tuple[Array, Array]:
    """Each pair's rows in the protocol's labels and detections."""

    def rows(noun: str) -> Array:
        sizes = np.diff(table.offsets(f"{protocol}_pairs"))
        first = np.repeat(table.offsets(f"{protocol}_{noun}s")[:-1], sizes)
        found: Array = table[f"{protocol}_pairs.{noun}_in_case"] + first
        return found

    return table.derived((protocol, "pairs"), lambda: (rows("label"), rows("detection")))


def every_row(table: MatchTable, group: str) -> Subjects:
    return table.derived(
        (group, "rows"), lambda: Subjects(table, group, np.arange(table.length(group)))
    )


def rows_in_frames(table: MatchTable, group: str, where: Slice) -> Array:
    """The group's rows in the slice's frames, whatever their class and distance."""
    return where.cut(CLASS, None).cut(DISTANCE, None).select(every_row(table, group))
