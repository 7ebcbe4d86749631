"""What all pictures share: colours, fonts, images, and text that stays text."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from ...data.boxes import Array
from ...wording import printable

LABEL, DETECTION, BASELINE = "#00b050", "#2b8cff", "#9aa0a6"
MISSED, FALSE_POSITIVE, ROI = "#ff3b30", "#ff9f0a", "#e6c700"

_GROUND = "#2d2d2d"
_WIDE_SCRIPTS = ("CJK", "Hei", "YaHei", "PingFang", "Source Han", "WenQuanYi", "Arial Unicode")


@cache
def _families() -> list[str]:
    installed = sorted(
        {font.name for font in font_manager.fontManager.ttflist if font.weight == 400}
    )
    wide = [name for name in installed if any(mark in name for mark in _WIDE_SCRIPTS)]
    return ["DejaVu Sans", *sorted(wide, key=lambda name: "Sans CJK SC" not in name)[:1]]


@cache
def _glyphs() -> frozenset[int]:
    paths = (
        font_manager.findfont(font_manager.FontProperties(family=[name])) for name in _families()
    )
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())


def legible(text: str, most: int = 110) -> str:
    """A character that no installed font has is spelled by its code, not drawn as an empty box."""
    shown = "".join(c if ord(c) in _glyphs() else ascii(c)[1:-1] for c in printable(text))
    return shown if len(shown) <= most else f"{shown[: most // 2]}...{shown[-most // 2 :]}"


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    style: Any = {
        "text.parse_math": False,
        "text.usetex": False,
        "font.family": _families(),
        "font.size": 10,
    }
    with matplotlib.rc_context(style):
        yield Figure(figsize=(width, height), dpi=100)


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", pil_kwargs={"compress_level": 2})
    return buffer.getvalue()


def read_image(path: str | None) -> Array | None:
    """None if there is no such image, or it cannot be decoded."""
    try:
        with Image.open(path or "") as image:
            return np.asarray(image.convert("RGB"))
    except OSError, ValueError, Image.DecompressionBombError:
        return None


def backdrop(axes: Axes, image: Array | None, size: tuple[int, int]) -> tuple[int, int]:
    """The image, or a plain ground of `size`. Gives the width and height in use."""
    width, height = size if image is None else (image.shape[1], image.shape[0])
    if image is None:
        axes.set(facecolor=_GROUND, aspect="equal")
    else:
        axes.imshow(image, extent=(0, width, height, 0))
    axes.set(xlim=(0, width), ylim=(height, 0), xticks=[], yticks=[])
    return width, height


def rectangle(axes: Axes, box: Sequence[float] | Array, colour: str, **style: Any) -> None:
    x1, y1, x2, y2 = box
    axes.add_artist(Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, edgecolor=colour, **style))
