"""Average precision from ranked detections."""

import numpy as np

from ..data.boxes import Array
from ..data.indexing import dense_rank, stable_order

_RECALL_STEPS = {"11point": 10, "101point": 100}


def score_order(score: Array) -> Array:
    """Best score first. Equal scores rank in the order given."""
    # Single precision nearly always tells the scores apart, and its bits sort much faster.
    with np.errstate(over="ignore"):
        bits = (np.float32(0) - score.astype(np.float32)).view(np.int32)  # Never -0.
    bits ^= (bits >> 31) & 0x7FFFFFFF
    order = stable_order(bits)
    del bits
    ranked = score.take(order)
    return order if (ranked[1:] <= ranked[:-1]).all() else stable_order(dense_rank(-score))


def precision_envelope(ranked: Array) -> Array:
    """For each match among the `ranked` flags, the best precision at its recall or beyond."""
    detections_so_far = np.flatnonzero(ranked) + 1
    precision = np.arange(1, len(detections_so_far) + 1) / detections_so_far
    return np.maximum.accumulate(precision[::-1])[::-1]


def average_precision(envelope: Array, n_labels: int, method: str) -> float | None:
    if not n_labels:
        return None
    if method == "allpoint":
        return float(envelope.sum() / n_labels)
    return float(sampled_precision(envelope, n_labels, _RECALL_STEPS[method]).mean())


def sampled_precision(envelope: Array, n_labels: int, steps: int) -> Array:
    """The precision at recalls 0, 1/steps, ..., 1. Integers decide whether a recall is reached."""
    needed = np.maximum(-(-np.arange(steps + 1) * n_labels // steps), 1)
    result: Array = np.append(envelope, 0.0)[np.minimum(needed - 1, len(envelope))]
    return result
