"""The report page's charts."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from ..analysis.pairing import Overlap
from ..config.settings import Range
from ..views.overview import TopDownMap
from ..views.profiles import Profile
from ..views.score_curves import Curve
from .svg_chart import Chart

_MODELS = ("baseline", "model")
_HINTED_EVERY = 10


def profile_chart(name: str, profile: Profile, of_change: bool) -> Markup:
    """Values with their intervals."""
    metric, series = profile.metric, [profile.change] if of_change else profile.models
    extent = [0.0, *(v for one in series for e in one if e for v in (e[0], *(e[1] or ())))]
    unit = f"change ({metric.unit})" if of_change else metric.unit
    labels = f"{profile.axis.key} (m)", unit
    chart = _ranged(f"{name}: {metric.title}", profile.ranges, min(extent), max(extent), labels)
    for order, (estimates, colour) in enumerate(zip(series, _MODELS[-len(series) :], strict=True)):
        nudge = 0.12 * (order - (len(series) - 1) / 2)
        known = [(index + nudge, *estimate) for index, estimate in enumerate(estimates) if estimate]
        chart.line([(x, value) for x, value, _ in known], colour)
        for x, value, interval in known:
            hint = metric.show(value)
            if interval:
                chart.line([(x, interval[0]), (x, interval[1])], f"{colour} bar")
                hint += f" ({interval[0]:.4f} to {interval[1]:.4f})"
            chart.dot(x, value, colour, hint)
    return chart.markup()


def curve_chart(title: str, curves: Sequence[Curve]) -> Markup:
    """A score that does not lie between 0 and 1 is only in the dots' hints."""
    chart = Chart(title, (0, 1), (0, 1), ("recall", "precision, and score (dashed)"))
    chart.number_x()
    for curve, colour in zip(curves, _MODELS[-len(curves) :], strict=True):
        recall = curve.recall.tolist()
        chart.line(list(zip(recall, curve.precision.tolist(), strict=True)), colour)
        if np.all((curve.score >= 0) & (curve.score <= 1)):
            chart.line(list(zip(recall, curve.score.tolist(), strict=True)), f"{colour} score")
        for index in range(_HINTED_EVERY, len(recall), _HINTED_EVERY):
            at = recall[index], curve.precision[index]
            hint = f"recall {at[0]:.2f} and precision {at[1]:.3f} at score {curve.score[index]:.3g}"
            chart.dot(*at, colour, hint, radius_px=2.5)
        if point := curve.at_threshold:
            hint = f"at the threshold: recall {point[0]:.3f}, precision {point[1]:.3f}"
            chart.dot(*point, f"{colour} ring", hint, radius_px=5)
    return chart.markup()


def overlap_chart(title: str, ranges: Sequence[Range], overlaps: Sequence[Overlap]) -> Markup:
    highest = max(o.common + o.lost + o.gained for o in overlaps)
    chart = _ranged(title, ranges, 0, highest, ("distance (m)", "samples"))
    for index, overlap in enumerate(overlaps):
        base = 0
        for name, colour in (("common", "neutral"), ("lost", "worse"), ("gained", "better")):
            count = getattr(overlap, name)
            chart.box(
                (index - 0.35, index + 0.35), (base, base + count), colour, f"{count:,} {name}"
            )
            base += count
    return chart.markup()


def map_chart(grid: TopDownMap, of_change: bool) -> Markup:
    x, z, unit = grid.x_edges_m.tolist(), grid.z_edges_m.tolist(), grid.metric.unit
    known = np.abs(grid.values[~np.isnan(grid.values)])
    limit = float(np.quantile(known, 0.95)) if len(known) else 0.0
    title = f"{'Change in mean' if of_change else 'Mean'} {grid.metric.title}"
    title += f"; full colour at {limit:.2f} {unit}" if limit else ""
    labels = ("x, to the right of the camera (m)", "z, ahead (m)")
    chart = Chart(title, (x[0], x[-1]), (z[0], z[-1]), labels, (440, 420))
    chart.number_x()
    for row, column in np.argwhere(~np.isnan(grid.values)).tolist():
        value = float(grid.values[row, column])
        across, ahead = (x[column], x[column + 1]), (z[row], z[row + 1])
        place = "x {:g} to {:g} m, z {:g} to {:g} m".format(*across, *ahead)
        shown = f"{value:{'+' if of_change else ''}.3f} {unit}"
        chart.box(
            across,
            ahead,
            "worse" if value > 0 else "better" if value else "baseline",
            f"{place}: {shown}, {grid.counts[row, column]:,} samples",
            fill_opacity=f"{0.08 + 0.92 * min(abs(value) / (limit or 1), 1):.2f}",
            data_objects=f"cell-{row * len(grid.values[0]) + column}",
            data_name=place,
        )
    return chart.markup()


def _ranged(
    title: str, ranges: Sequence[Range], low: float, high: float, labels: tuple[str, str]
) -> Chart:
    margin = 0.06 * (high - low) or 1.0
    y = (low - margin if low < 0 else low, high + margin)
    chart = Chart(title, (-0.5, len(ranges) - 0.5), y, labels)
    between = " to " if min(near for near, _ in ranges) < 0 else "\N{EN DASH}"
    chart.label_x(range(len(ranges)), [f"{near:g}{between}{far:g}" for near, far in ranges])
    return chart
