"""A whole frame: labels, detections, misses, false positives, the ROI and projected 3D boxes."""

from collections import Counter

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from ...data.boxes import Array
from ...data.geometry import outline
from ...views.scene import Scene, SceneBox
from . import canvas
from .canvas import backdrop, drawing, legible, png, rectangle

_COLOURS = {
    "label": canvas.LABEL,
    "missed": canvas.MISSED,
    "dropped label": canvas.BASELINE,
    "detection": canvas.DETECTION,
    "false positive": canvas.FALSE_POSITIVE,
}
_WIDTH_INCHES, _MARGIN_INCHES = 16, 0.4


def scene_picture(scene: Scene, image: Array | None, size: tuple[int, int]) -> bytes:
    aspect = size[1] / size[0] if image is None else image.shape[0] / image.shape[1]
    height = _WIDTH_INCHES * min(aspect, 2) + 2 * _MARGIN_INCHES
    with drawing(_WIDTH_INCHES, height) as figure:
        axes = figure.add_axes((0, _MARGIN_INCHES / height, 1, 1 - 2 * _MARGIN_INCHES / height))
        width, rows = backdrop(axes, image, size)
        for box in scene.boxes:
            colour, is_label = _COLOURS[box.outcome], box.score is None
            projected = box.box3d is not None and scene.camera and box.outcome != "dropped label"
            if box.box3d is not None and scene.camera and projected:
                edges = scene.camera.project(outline(box.box3d), width)
                axes.add_collection(
                    LineCollection(list(edges), colors=colour, linewidths=1.3), autolim=False
                )
            style = {"lw": 0.7, "linestyle": ":"} if projected else {"lw": 1.4}
            rectangle(axes, box.box, colour, **style)
            if box.outcome not in ("label", "dropped label"):
                axes.text(
                    max(box.box[0], 0),
                    np.clip(box.box[3 if is_label else 1], 0.04 * rows, 0.96 * rows),
                    _caption(box),
                    fontsize=7,
                    color="white",
                    va="top" if is_label else "bottom",
                    clip_on=True,
                    bbox={"facecolor": colour, "alpha": 0.75, "pad": 1, "lw": 0},
                )
        counts = Counter(box.outcome for box in scene.boxes)
        keys = [
            Line2D([], [], color=_COLOURS[o], label=f"{o} ({n})") for o, n in sorted(counts.items())
        ]
        if scene.roi:
            rectangle(axes, np.array(scene.roi), canvas.ROI, lw=1.5, linestyle="--")
            keys.append(Line2D([], [], color=canvas.ROI, linestyle="--", label="ROI"))
        if keys:
            figure.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False)
        lacks = [
            note
            for note, there in (
                ("no image", image is not None),
                ("no calibration, so no 3D boxes", scene.camera),
            )
            if not there
        ]
        axes.set_title("; ".join([legible(f"{scene.case}, frame {scene.frame}"), *lacks]))
        return png(figure)


def _caption(box: SceneBox) -> str:
    name = legible(box.class_name, 24)
    return f"missed {name}" if box.score is None else f"{name} {box.score:.2f}"
