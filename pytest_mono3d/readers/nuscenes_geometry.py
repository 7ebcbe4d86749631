"""Boxes in nuScenes' map frame, as one camera sees them.

Quaternions are w x y z. Arrays here have their components first: points are (3, n).
"""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ..data.boxes import Array
from .nuscenes_tables import Image

#: (3, 8): the corners along a box's length, width and height, in half sizes.
_CORNER_STEPS = np.array(list(product((-1.0, 1.0), repeat=3))).T
_CORNER_PAIRS = np.triu_indices(8, 1)
_INVERSE = np.array([[1], [-1], [-1], [-1]])


def box_axes(rotation: Array) -> Array:
    """(3, 3, n): the directions of the length, the width and the height, for (4, n) quaternions."""
    w, x, y, z = rotation / np.sqrt(np.square(rotation).sum(axis=0))
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)],
            [2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)],
            [2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def map_yaw(rotation: Array) -> Array:
    forward = _forward(rotation)
    yaw: Array = np.arctan2(forward[1], forward[0])
    return yaw


def seen_by(
    images: Sequence[Image], counts: Array, boxes: Mapping[str, Array]
) -> tuple[Array, Array]:
    """(n, 4) image boxes, NaN where unseen, and (n, 7) boxes in the camera's frame.

    `counts` says how many of `boxes`, whose columns have the tables' names, belong to each image.
    """
    position_m, turn = _camera_poses(images)
    lens = _by_image([_lens(image) for image in images], 6)
    offset_m = boxes["translation"].T - np.repeat(position_m, counts, axis=1)
    centre_m = np.einsum("ijn,jn->in", np.repeat(box_axes(turn), counts, axis=2), offset_m)
    rotation = _product(np.repeat(turn * _INVERSE, counts, axis=1), boxes["rotation"].T.copy())
    width_m, length_m, height_m = boxes["size"].T
    forward = _forward(rotation)
    box3d = np.array(
        [*centre_m, length_m, height_m, width_m, np.arctan2(-forward[2], forward[0])]
    ).T

    half_m, lens = np.array([length_m, width_m, height_m]) / 2, np.repeat(lens, counts, axis=1)
    near = np.flatnonzero(_may_be_seen(centre_m, np.sqrt(np.square(half_m).sum(axis=0)), lens))
    half_axes_m = box_axes(rotation[:, near]) * half_m[:, None, near]
    corners_m = centre_m[:, None, near] + np.einsum("ak,ain->ikn", _CORNER_STEPS, half_axes_m)
    box = np.full((len(box3d), 4), np.nan)
    box[near] = _image_boxes(corners_m, lens[:, near])
    return box, box3d


def _lens(image: Image) -> tuple[float, ...]:
    """The focal lengths, the principal point and the image's size."""
    (focal_u, _, cu), (_, focal_v, cv), _ = image.calibration.camera_intrinsic
    return (focal_u, focal_v, cu, cv, *image.size_px)


def _by_image(rows: Sequence[Sequence[float]], length: int) -> Array:
    return np.array(rows, np.float64).reshape(-1, length).T


def _camera_poses(images: Sequence[Image]) -> tuple[Array, Array]:
    """Each camera's position and quaternion in the map's frame."""
    ego_turn = _by_image([image.ego.rotation for image in images], 4)
    mount_m = _by_image([image.calibration.translation for image in images], 3)
    position_m = _by_image([image.ego.translation for image in images], 3)
    position_m += np.einsum("ijn,in->jn", box_axes(ego_turn), mount_m)
    return position_m, _product(ego_turn, _by_image([i.calibration.rotation for i in images], 4))


def _product(first: Array, second: Array) -> Array:
    (w, x, y, z), (s, t, u, v) = first, second
    return np.array(
        [
            w * s - x * t - y * u - z * v,
            w * t + x * s + y * v - z * u,
            w * u - x * v + y * s + z * t,
            w * v + x * u - y * t + z * s,
        ]
    )


def _forward(rotation: Array) -> tuple[Array, Array, Array]:
    """The direction of the length, not as a unit vector."""
    w, x, y, z = rotation
    return w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)


def _may_be_seen(centre_m: Array, radius_m: Array, lens: Array) -> Array:
    """Whether the ball round each box reaches between the image's left and right edges."""
    (x, _, z), (focal, _, cu, _, width, _) = centre_m, lens
    reaches: Array = z > -radius_m
    for inward, margin in ((focal, cu), (-focal, width - cu)):
        reaches &= inward * x + margin * z > -radius_m * np.sqrt(focal**2 + margin**2)
    return reaches


def _image_boxes(corners_m: Array, lens: Array) -> Array:
    """(n, 4) for (3, 8, n) corners, by the rule of nuScenes' 2D export.

    Corners behind the camera are left out. The box bounds the part of the others' convex hull that
    lies in the image. That part's own corners are corners in the image, or lie on the image's edges.
    """
    depth_m = np.where(corners_m[2] > 0, corners_m[2], np.nan)
    size_px = lens[4:]
    pixels = corners_m[:2] / depth_m * lens[:2, None] + lens[2:4, None]
    inside = np.where(((pixels >= 0) & (pixels <= size_px[:, None])).all(axis=0), pixels, np.nan)
    low, high = np.fmin.reduce(inside, axis=1), np.fmax.reduce(inside, axis=1)
    for across, along in ((0, 1), (1, 0)):
        least, most = np.fmin.reduce(pixels[across]), np.fmax.reduce(pixels[across])
        for edge in (np.zeros(len(least)), size_px[across]):
            cut = np.flatnonzero((least < edge) & (edge < most))
            start, stop = _hull_on_line(pixels[across][:, cut] - edge[cut], pixels[along][:, cut])
            start, stop = np.maximum(start, 0), np.minimum(stop, size_px[along, cut])
            on_edge = start <= stop
            cut = cut[on_edge]
            for axis, first, last in (
                (across, edge[cut], edge[cut]),
                (along, start[on_edge], stop[on_edge]),
            ):
                low[axis, cut] = np.fmin(low[axis, cut], first)
                high[axis, cut] = np.fmax(high[axis, cut], last)
    seen = (low < high).all(axis=0) & (np.count_nonzero(depth_m > 0, axis=0) > 2)
    return np.where(seen, np.vstack([low, high]), np.nan).T


def _hull_on_line(across: Array, along: Array) -> tuple[Array, Array]:
    """The two ends of the stretch of the line `across` = 0 that the hull of (8, n) points covers."""
    a, b = _CORNER_PAIRS
    gap = np.where((across[a] < 0) != (across[b] < 0), across[a] - across[b], np.nan)
    crossing = (along[b] * across[a] - along[a] * across[b]) / gap
    return np.fmin.reduce(crossing), np.fmax.reduce(crossing)
