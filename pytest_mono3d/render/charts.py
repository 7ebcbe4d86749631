"""The report page's charts, as inline SVG. ElementTree escapes every name."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from ..boxes import Array
from ..config.settings import Range
from ..figures.overview import Estimate, TopDownMap
from ..figures.pairing import Overlap
from ..wording import printable

MODEL, BASELINE, WORSE, BETTER, NEUTRAL = "#1a66c2", "#8a8f98", "#c8372d", "#1f8a70", "#cfd4da"

_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 12, 30, 42


class _Chart:
    def __init__(
        self,
        title: str,
        x: Range,
        y: Range,
        labels: tuple[str, str],
        size: tuple[int, int] = (370, 240),
    ) -> None:
        self._x, self._y, (self._width, self._height) = x, y, size
        self.svg = Element(
            "svg", viewBox=f"0 0 {size[0]} {size[1]}", width=str(size[0]), role="img"
        )
        self.svg.set("aria-label", printable(title))
        self.add("text", printable(title), x=_LEFT, y=16, class_="title")
        self.add("text", labels[0], x=(_LEFT + size[0]) / 2, y=size[1] - 6, text_anchor="middle")
        turned = f"translate(12 {(size[1] + _TOP - _BOTTOM) / 2}) rotate(-90)"
        self.add("text", labels[1], transform=turned, text_anchor="middle")
        for tick in _ticks(*y):
            at = self.y(tick)
            self.add(
                "line",
                x1=_LEFT,
                x2=size[0] - _RIGHT,
                y1=at,
                y2=at,
                class_="grid" if tick else "zero",
            )
            self.add("text", _short(tick), x=_LEFT - 6, y=at + 4, text_anchor="end")

    def x(self, value: float) -> float:
        return _LEFT + (value - self._x[0]) / (self._x[1] - self._x[0]) * (
            self._width - _LEFT - _RIGHT
        )

    def y(self, value: float) -> float:
        return _TOP + (self._y[1] - value) / (self._y[1] - self._y[0]) * (
            self._height - _TOP - _BOTTOM
        )

    def add(self, tag: str, text: str = "", hint: str = "", **attributes: float | str) -> None:
        named = {
            key.rstrip("_").replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for key, value in attributes.items()
        }
        element = SubElement(self.svg, tag, named)
        element.text = text
        if hint:
            SubElement(element, "title").text = hint

    def label_x(self, places: Sequence[float], labels: Sequence[str]) -> None:
        step = -(-len(places) // 7)
        for place, label in zip(places[::step], labels[::step], strict=True):
            self.add(
                "text", label, x=self.x(place), y=self._height - _BOTTOM + 16, text_anchor="middle"
            )

    def line(self, points: Sequence[tuple[float, float]], colour: str) -> None:
        path = " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in points)
        # Wider, so that a baseline still shows where this model's line lies on it.
        width = 4 if colour == BASELINE else 2
        self.add("polyline", points=path, stroke=colour, fill="none", stroke_width=width)

    def box(self, x: Range, y: Range, colour: str, hint: str) -> None:
        width, height = self.x(x[1]) - self.x(x[0]), self.y(y[0]) - self.y(y[1])
        self.add(
            "rect",
            hint=hint,
            x=self.x(x[0]),
            y=self.y(y[1]),
            width=width,
            height=height,
            fill=colour,
        )

    def __str__(self) -> str:
        return tostring(self.svg, encoding="unicode")


def by_distance(
    title: str, unit: str, ranges: Sequence[Range], series: Sequence[Sequence[Estimate]]
) -> str:
    """Means with their intervals. The last series is this model's."""
    extent = [0.0, *(v for one in series for e in one if e for v in (e[0], *(e[1] or ())))]
    chart = _ranged_chart(title, ranges, min(extent), max(extent), unit)
    for order, (estimates, colour) in enumerate(
        zip(series, [BASELINE, MODEL][-len(series) :], strict=True)
    ):
        nudge = 0.12 * (order - (len(series) - 1) / 2)
        known = [(index + nudge, *estimate) for index, estimate in enumerate(estimates) if estimate]
        chart.line([(x, value) for x, value, _ in known], colour)
        for x, value, interval in known:
            hint = f"{value:.4f} {unit}"
            if interval:
                chart.line([(x, interval[0]), (x, interval[1])], colour)
                hint += f" ({interval[0]:.4f} to {interval[1]:.4f})"
            chart.add("circle", hint=hint, cx=chart.x(x), cy=chart.y(value), r=3.5, fill=colour)
    return str(chart)


def precision_recall(title: str, curves: Sequence[Array]) -> str:
    chart = _Chart(title, (0, 1), (0, 1), ("recall", "precision"), (280, 220))
    chart.label_x(ticks := _ticks(0, 1), [f"{tick:g}" for tick in ticks])
    for curve, colour in zip(curves, [BASELINE, MODEL][-len(curves) :], strict=True):
        reached = min(int(np.count_nonzero(curve)) + 1, len(curve))
        chart.line(list(zip(np.linspace(0, 1, len(curve))[:reached], curve, strict=False)), colour)
    return str(chart)


def matches_by_range(title: str, ranges: Sequence[Range], overlaps: Sequence[Overlap]) -> str:
    chart = _ranged_chart(
        title, ranges, 0, max(o.common + o.lost + o.gained for o in overlaps), "samples"
    )
    for index, overlap in enumerate(overlaps):
        base = 0
        for name, colour in (("common", NEUTRAL), ("lost", WORSE), ("gained", BETTER)):
            count = getattr(overlap, name)
            chart.box(
                (index - 0.35, index + 0.35), (base, base + count), colour, f"{count:,} {name}"
            )
            base += count
    return str(chart)


def top_down(title: str, grid: TopDownMap) -> str:
    x, z = grid.x_edges.tolist(), grid.z_edges.tolist()
    known = np.abs(grid.values[~np.isnan(grid.values)])
    limit = float(np.quantile(known, 0.95)) if len(known) else 0.0
    labels = ("x, to the right of the camera (m)", "z, ahead (m)")
    chart = _Chart(
        f"{title}; full colour at {limit:.2f} m", (x[0], x[-1]), (z[0], z[-1]), labels, (560, 480)
    )
    chart.label_x(ticks := _ticks(x[0], x[-1]), [f"{tick:g}" for tick in ticks])
    for row, column in zip(*np.nonzero(~np.isnan(grid.values)), strict=True):
        value = float(grid.values[row, column])
        strength = round(255 * (0.06 + 0.94 * min(abs(value) / limit, 1))) if limit else 15
        colour = f"{WORSE if value > 0 else BETTER if value else BASELINE}{strength:02x}"
        hint = f"{value:+.3f} m, {grid.counts[row, column]:,} samples"
        chart.box((x[column], x[column + 1]), (z[row], z[row + 1]), colour, hint)
    return str(chart)


def _ranged_chart(
    title: str, ranges: Sequence[Range], low: float, high: float, unit: str
) -> _Chart:
    margin = 0.06 * (high - low) or 1.0
    y = (low - margin * (low < 0), high + margin)
    chart = _Chart(title, (-0.5, len(ranges) - 0.5), y, ("distance (m)", unit))
    chart.label_x(range(len(ranges)), [f"{near:g}\N{EN DASH}{far:g}" for near, far in ranges])
    return chart


def _ticks(low: float, high: float) -> list[float]:
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * m for m in (1, 2, 5, 10) if (high - low) / (power * m) <= 6)
    return [
        step * k for k in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ]


def _short(value: float) -> str:
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else f"{value:.6g}"
