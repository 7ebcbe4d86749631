"""Axes and marks as inline SVG. ElementTree escapes every name, and `frame.css` gives the colours."""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

from ..config.settings import Range
from ..wording import printable

_LEFT_PX, _RIGHT_PX, _TOP_PX, _BOTTOM_PX = 54, 12, 30, 42
_MOST_X_LABELS = 7


class Chart:
    """A mark's `colour` is a class: model, baseline, worse, better, unclear or neutral."""

    def __init__(
        self,
        title: str,
        x: Range,
        y: Range,
        labels: tuple[str, str],
        size_px: tuple[int, int] = (360, 230),
    ) -> None:
        self._x, self._y, (self._width, self._height) = x, y, size_px
        self._svg = Element("svg", viewBox=f"0 0 {self._width} {self._height}", role="img")
        self._svg.set("aria-label", printable(title))
        self.add("text", printable(title), x=8, y=16, class_="title")
        middle = (_LEFT_PX + self._width) / 2
        self.add("text", labels[0], x=middle, y=self._height - 6, text_anchor="middle")
        turned = f"translate(12 {(self._height + _TOP_PX - _BOTTOM_PX) / 2}) rotate(-90)"
        self.add("text", labels[1], transform=turned, text_anchor="middle")
        for tick in ticks(*y):
            at, kind = self.y(tick), "grid" if tick else "zero"
            self.add("line", x1=_LEFT_PX, x2=self._width - _RIGHT_PX, y1=at, y2=at, class_=kind)
            self.add("text", _short(tick), x=_LEFT_PX - 6, y=at + 4, text_anchor="end")

    def x(self, value: float) -> float:
        share = (value - self._x[0]) / (self._x[1] - self._x[0])
        return _LEFT_PX + share * (self._width - _LEFT_PX - _RIGHT_PX)

    def y(self, value: float) -> float:
        share = (self._y[1] - value) / (self._y[1] - self._y[0])
        return _TOP_PX + share * (self._height - _TOP_PX - _BOTTOM_PX)

    def add(self, tag: str, text: str = "", hint: str = "", **attributes: float | str) -> None:
        named = {
            key.rstrip("_").replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
            for key, value in attributes.items()
        }
        element = SubElement(self._svg, tag, named)
        element.text = text
        if hint:
            SubElement(element, "title").text = printable(hint)

    def label_x(self, places: Sequence[float], labels: Sequence[str]) -> None:
        step, below = -(-len(places) // _MOST_X_LABELS), self._height - _BOTTOM_PX + 16
        for place, label in zip(places[::step], labels[::step], strict=True):
            self.add("text", printable(label), x=self.x(place), y=below, text_anchor="middle")

    def number_x(self) -> None:
        places = ticks(*self._x)
        self.label_x(places, list(map(_short, places)))

    def line(self, points: Sequence[tuple[float, float]], colour: str) -> None:
        path = " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in points)
        self.add("polyline", points=path, class_=colour)

    def dot(self, x: float, y: float, colour: str, hint: str, radius_px: float = 3.5) -> None:
        self.add("circle", hint=hint, cx=self.x(x), cy=self.y(y), r=radius_px, class_=colour)

    def box(self, x: Range, y: Range, colour: str, hint: str, **more: str) -> None:
        left, top = self.x(x[0]), self.y(y[1])
        width, height = self.x(x[1]) - left, self.y(y[0]) - top
        self.add("rect", "", hint, x=left, y=top, width=width, height=height, class_=colour, **more)

    def markup(self) -> Markup:
        return Markup(tostring(self._svg, encoding="unicode"))


def ticks(low: float, high: float) -> list[float]:
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(power * m for m in (1, 2, 5, 10) if (high - low) / (power * m) <= 6)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return [step * k for k in range(first, last + 1)]


def _short(value: float) -> str:
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else f"{value:.6g}"
