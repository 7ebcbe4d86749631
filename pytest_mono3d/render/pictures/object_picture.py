"""One badly placed object: from above, in its image, its heading, or all of them together."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from ...data.boxes import FACES, YAW, Array
from ...data.geometry import about_centre, corners
from ...measures import all_listings
from ...views.worst_list import WorstListing, WorstObject
from .canvas import BASELINE, DETECTION, LABEL, backdrop, drawing, legible, png, rectangle

_SIZES = {"bev": (7, 7), "image": (12, 6.5), "angle": (11, 5), "combined": (14, 10)}


def object_picture(
    kind: str, item: WorstObject, listing: WorstListing, image: Array | None
) -> bytes:
    with drawing(*_SIZES[kind]) as figure:
        figure.suptitle(_title(item, listing), fontsize=12)
        if kind == "bev":
            _from_above(figure.add_axes((0.11, 0.08, 0.84, 0.8)), item)
        elif kind == "image":
            _in_image(figure.add_axes((0.02, 0.03, 0.96, 0.8)), item, listing, image)
        elif kind == "angle":
            _polar(figure.add_axes((0.04, 0.1, 0.4, 0.68), polar=True), item)
            _bars(figure.add_axes((0.56, 0.12, 0.4, 0.66)), item)
        else:
            _combined(figure, item, listing, image)
        return png(figure)


def _combined(
    figure: Figure, item: WorstObject, listing: WorstListing, image: Array | None
) -> None:
    _in_image(figure.add_axes((0.02, 0.47, 0.56, 0.41)), item, listing, image)
    _from_above(figure.add_axes((0.65, 0.07, 0.33, 0.81)), item)
    _polar(figure.add_axes((0.03, 0.08, 0.24, 0.29), polar=True), item)
    _bars(figure.add_axes((0.37, 0.08, 0.21, 0.29)), item)


def _title(item: WorstObject, listing: WorstListing) -> str:
    place = legible(f"{item.case}, frame {item.frame}: {item.class_name}", 70)
    metric = all_listings().get(listing.error.removesuffix("_strict"))
    title, unit = (metric.culprits or metric.title, metric.unit) if metric else (listing.error, "")
    if item.error is None:
        what = f"one of the {legible(title)}" + (
            ", new since the baseline" if listing.since_baseline else ""
        )
    else:
        what = f"{legible(title)} {item.error:.2f} {unit}"
        if item.baseline_error is not None:
            what += f" (baseline {item.baseline_error:.2f} {unit})"
    distance = f" at {item.distance.longitudinal:.1f} m" if item.distance else ""
    return f"{place}{distance}\n{what}"


def _box3d(point: Any, size: Any, yaw: float | None, face: str | None) -> Array | None:
    """None where the listing lacks a part, as one made from the old scripts' files does."""
    if point is None or size is None or yaw is None or face not in FACES:
        return None
    box3d = np.array([[*point, *size, yaw]], np.float64)
    return about_centre(box3d, np.array([FACES.index(face)])) if np.isfinite(box3d).all() else None


def _from_above(axes: Axes, item: WorstObject) -> None:
    if item.distance is None:
        axes.set(title="From above: it has no 3D values", xticks=[], yticks=[])
        return
    here = (item.distance.lateral, 0.0, item.distance.longitudinal)
    truth = item.gt_center_3d or here
    sides = [
        (
            item.reference,
            LABEL,
            truth,
            _box3d(item.gt_box_center_3d, item.gt_size, item.gt_yaw, "whole"),
        )
    ]
    sides = [] if item.gt_id is None else sides
    if item.det_center_3d:
        box3d = _box3d(item.det_center_3d, item.det_size, item.det_yaw, item.face)
        sides.append(("detection", DETECTION, item.det_center_3d, box3d))
        axes.plot(*zip(truth[::2], item.det_center_3d[::2], strict=True), ":", color="#444")
    if item.baseline_offset:
        before = np.add(truth, item.baseline_offset)
        axes.plot(
            before[0], before[2], "X", color=BASELINE, markersize=10, label="baseline's detection"
        )
    for name, colour, point, box3d in sides:
        measured = f" ({item.face} face)" if item.face not in (None, "whole") else ""
        fell_back = name == "label" and item.face_fallback
        axes.plot(
            point[0],
            point[2],
            "o",
            color=colour,
            label=name + (" (face not valid)" if fell_back else measured),
        )
        if box3d is not None:
            axes.add_patch(
                Polygon(corners(box3d)[0, :4, ::2], facecolor=f"{colour}30", edgecolor=colour, lw=2)
            )
            start, reach = box3d[0, :3:2], box3d[0, 3] / 2 + 1
            tip = start + reach * np.array([math.cos(box3d[0, YAW]), -math.sin(box3d[0, YAW])])
            axes.annotate(
                "",
                tuple(tip),
                tuple(start),
                arrowprops={"arrowstyle": "-|>", "color": colour, "lw": 2},
            )
            axes.update_datalim([tip])
    axes.update_datalim([np.subtract(here[::2], 3), np.add(here[::2], 3)])
    axes.margins(0.18)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(
        title="From above; arrows show the heading",
        xlabel="x, to the right (m)",
        ylabel="z, ahead (m)",
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="best")


def _in_image(axes: Axes, item: WorstObject, listing: WorstListing, image: Array | None) -> None:
    width, height = backdrop(axes, image, listing.image_size)
    origin = np.tile(item.roi_bounds[:2], 2) if item.roi_bounds else np.zeros(4)
    sides = (
        (item.reference, item.gt_bbox, LABEL, "-"),
        ("detection", item.det_bbox, DETECTION, "--"),
    )
    for name, box, colour, line in sides:
        if box:
            rectangle(axes, origin + box, colour, lw=2, linestyle=line, label=name)
    if own_box := item.gt_bbox or item.det_bbox:
        # Far objects are a few pixels wide: show the surroundings, not the whole frame.
        x1, y1, x2, y2 = origin + own_box
        view_height = min(height, max(4 * (y2 - y1), 2 * (x2 - x1), height / 4))
        view_width = min(width, 2 * view_height)
        left = np.clip((x1 + x2 - view_width) / 2, 0, width - view_width)
        top = np.clip((y1 + y2 - view_height) / 2, 0, height - view_height)
        axes.set(xlim=(left, left + view_width), ylim=(top + view_height, top))
        axes.legend(loc="upper right")
    facts = [] if image is not None else ["no image"]
    if errors := item.errors:
        facts.append(
            f"errors: longitudinal {errors.longitudinal:.2f} m, lateral {errors.lateral:.2f} m"
        )
        facts[-1] += f", heading {math.degrees(errors.heading):.0f}\N{DEGREE SIGN}"
    if item.iou is not None and item.confidence is not None:
        facts.append(f"IoU {item.iou:.2f}, score {item.confidence:.2f}")
    axes.set_title("; ".join(facts), fontsize=10)


def _polar(axes: Axes, item: WorstObject) -> None:
    arrows = [
        (item.reference, item.gt_yaw, LABEL, 1.0),
        ("detection", item.det_yaw, DETECTION, 0.8),
    ]
    title = "Heading, from above"
    if item.gt_yaw is None and item.errors:
        arrows = [("label", 0.0, LABEL, 1.0), ("detection", item.errors.heading, DETECTION, 0.8)]
        title = "Heading, relative to the label's"
    else:
        axes.set_xticks(
            np.radians([0, 90, 180, 270]), ["right", "away", "left", "towards the camera"]
        )
        axes.tick_params(pad=6)
    for name, yaw, colour, length in arrows:
        if yaw is not None:
            style = {"arrowstyle": "-|>", "color": colour, "lw": 2.5}
            axes.annotate("", (-yaw % (2 * math.pi), length), (0, 0), arrowprops=style)
            axes.plot([], [], color=colour, label=name)
    axes.set(ylim=(0, 1.05), yticks=[])
    axes.set_title(title, pad=14)
    if axes.lines:
        axes.legend(loc="upper left", bbox_to_anchor=(0.88, 1.12), frameon=False)


def _bars(axes: Axes, item: WorstObject) -> None:
    errors = item.errors
    angles = {
        f"{item.reference}'s\nyaw": (item.gt_yaw, LABEL),
        "detection's\nyaw": (item.det_yaw, DETECTION),
        "strict\nerror": (errors and errors.heading, "#c8372d"),
        "relaxed\nerror": (errors and errors.heading_relaxed, "#e0918b"),
    }
    for name, (angle, colour) in angles.items():
        if isinstance(angle, float):
            axes.bar_label(
                axes.bar(name, math.degrees(angle), color=colour), fmt="%.0f\N{DEGREE SIGN}"
            )
    axes.axhline(0, color="#444", lw=0.8)
    axes.tick_params(axis="x", labelsize=9)
    axes.set(ylabel="degrees", ylim=(-210, 210), yticks=range(-180, 181, 90), title="Angles")
