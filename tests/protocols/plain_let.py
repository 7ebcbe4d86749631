"""LET's figures in plain loops, with Shapely's geometry and a fresh matching at every cut-off."""

import math
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment
from shapely import affinity, box


def _iou(a, b):
    """Boxes are x y z l h w yaw, about their centres."""
    one, other = (
        affinity.translate(
            affinity.rotate(box(-l / 2, -w / 2, l / 2, w / 2), -yaw, use_radians=True), x, z
        )
        for x, _, z, l, _, w, yaw in (a, b)  # noqa: E741
    )
    height = min(a[1] + a[4] / 2, b[1] + b[4] / 2) - max(a[1] - a[4] / 2, b[1] - b[4] / 2)
    shared = one.intersection(other).area * max(height, 0)
    return shared / (one.area * a[4] + other.area * b[4] - shared)


def _pair(truth, guess, min_iou):
    """Its weight, and what it adds to each of the three precisions."""
    g, p = truth[:3], guess[:3]
    closeness = 1 - abs(p @ g / math.hypot(*g) - math.hypot(*g)) / max(0.1 * math.hypot(*g), 0.5)
    iou = _iou(truth, [*(p * (p @ g) / (p @ p)), *guess[3:]])
    if closeness <= 0 or iou < min_iou:
        return 0, 0, 0, 0
    heading = 1 - abs(math.remainder(truth[6] - guess[6], math.tau)) / math.pi
    return round(1e6 * closeness * iou), 1, closeness, heading


def let_figures(frames, min_iou, low=0, high=math.inf):
    """AP, APL and APH. A frame is its labels (n, 7) and its detections (m, 8), score last."""
    earned, kept, n_labels = np.zeros((101, 3)), np.zeros(101), 0
    for frame in frames:
        labels, found = ([b for b in side if low <= math.hypot(*b[:3]) < high] for side in frame)
        n_labels += len(labels)
        pairs = np.array([[_pair(a, b[:7], min_iou) for b in found] for a in labels])
        for k in range(101):
            columns = [i for i, b in enumerate(found) if b[7] >= k / 100]
            kept[k] += len(columns)
            if labels and columns:
                chosen = linear_sum_assignment(pairs[:, columns, 0], maximize=True)
                earned[k] += pairs[:, columns][chosen][:, 1:].sum(axis=0)
    points = [
        (
            n / n_labels,
            np.max([earned[k] / kept[k] for k in range(101) if earned[k, 0] >= n], axis=0),
        )
        for n in sorted(set(earned[:, 0]) - {0})
    ]
    area = points[0][0] * points[0][1] if points else np.zeros(3)
    for (start, before), (end, precision) in pairwise(points):
        sloped = end - start
        while sloped > 0.050001:
            sloped -= 0.05
        area += precision * (end - start) + (before - precision) * sloped / 2
    return area.tolist()
