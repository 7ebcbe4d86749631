"""The slices that `slices: all` tries, and each one's part of the false-alarm budget."""

from collections import Counter
from itertools import product

import numpy as np

from ..data.boxes import Array
from ..data.table import MatchTable
from .axes import AXES, CASES, CLASS
from .measure import Metric
from .slices import Axis, Slice


def searched_slices(table: MatchTable, metric: Metric, within: Slice) -> tuple[list[Slice], Array]:
    """`within` and its parts along the axes that it leaves open, with shares that sum to 1.

    Each kind of slice gets an equal share, so that thousands of clips do not blunt the rest.
    """
    classes = (
        tuple(metric.measure.classes(metric, table.settings)) if "class" in metric.axes else ()
    )
    key = ("search", metric.axes, metric.needs_class, classes, within)
    return table.derived(key, lambda: _searched(table, metric, classes, within))


def _searched(
    table: MatchTable, metric: Metric, classes: tuple[str, ...], within: Slice
) -> tuple[list[Slice], Array]:
    free = [
        a
        for key, a in AXES.items()
        if key in metric.axes and a is not CLASS and within.get(a) is None
    ]
    values = {axis: axis.searched(table) for axis in free}
    cuts: list[list[tuple[Axis, object]]] = [[]]
    cuts += [[(axis, value)] for axis in free for value in values[axis]]
    zoned = [axis for axis in free if axis.zones and values[axis]]
    if len(zoned) > 1:
        cuts += [list(zip(zoned, zone, strict=True)) for zone in product(*(a.zones for a in zoned))]

    bases = [within] if within.class_name or not metric.needs_class else []
    bases += [] if within.class_name else [within.cut(CLASS, name) for name in classes]
    flat = set(table.classes.names) - set(table.classes.names_3d)
    with_kinds = [
        (tuple(cut), frozenset(axis.key for axis, _ in cut), any(axis.zones for axis, _ in cut))
        for cut in cuts
    ]
    slices, kinds = [], []
    for base in bases:
        is_flat = base.class_name in flat
        for cut, kind, has_place in with_kinds:
            # A class in one case is too small to judge, and a 2D class has no place.
            if not (CASES.key in kind and base is not within) and not (has_place and is_flat):
                slices.append(Slice((*base.filters, *cut)))
                kinds.append(kind)
    sizes = Counter(kinds)
    return slices, np.array([1 / len(sizes) / sizes[kind] for kind in kinds])
