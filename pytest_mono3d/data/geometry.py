"""Boxes in the camera frame: x right, y down, z forward. A box is x y z l h w yaw, about its centre."""

import numpy as np

from .boxes import HEIGHT, LENGTH, WIDTH, YAW, Array, X, Y, Z

# For each of FACES: its place along the box's length and across its width, in half sizes.
_FACE_STEPS = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]])
#: The corners of a footprint in the same units, anticlockwise in (x, z), from the front right.
CORNER_STEPS = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]])


def _offset(box3d: Array, steps: Array) -> Array:
    along, across = steps[..., 0] * box3d[..., LENGTH] / 2, steps[..., 1] * box3d[..., WIDTH] / 2
    cos, sin = np.cos(box3d[..., YAW]), np.sin(box3d[..., YAW])
    return np.stack([along * cos + across * sin, 0 * along, across * cos - along * sin], axis=-1)


def face_centres(box3d: Array, face: Array) -> Array:
    """(n, 3): the centre of each box's face."""
    result: Array = box3d[:, :3] + _offset(box3d, _FACE_STEPS[face])
    return result


def about_centre(box3d: Array, face: Array) -> Array:
    """Boxes whose x y z is a face's centre, moved to be about their own centre."""
    moved = np.array(box3d, float, order="F")
    moved[:, :3] -= _offset(box3d, _FACE_STEPS.take(face, axis=0))
    return moved


def corners(box3d: Array) -> Array:
    """(n, 8, 3): the bottom four corners in the order of CORNER_STEPS, then the top four."""
    ring = box3d[:, None, :3] + _offset(box3d[:, None], CORNER_STEPS)
    down = box3d[:, None, HEIGHT, None] / 2 * np.array([0, 1, 0])
    return np.concatenate([ring + down, ring - down], axis=1)


def outline(box3d: Array, points: int = 16) -> Array:
    """(14, points, 3): one box's twelve edges, and a cross on its front face.

    Edges are many points, because a fisheye bends them and the camera's plane may cut them.
    """
    ring = [(i, (i + 1) % 4) for i in range(4)]
    pairs = [
        *ring,
        *((a + 4, b + 4) for a, b in ring),
        *((i, i + 4) for i in range(4)),
        (0, 5),
        (1, 4),
    ]
    ends = corners(box3d[None])[0][np.array(pairs)]
    result: Array = np.linspace(ends[:, 0], ends[:, 1], points, axis=1)
    return result


def heading_error(yaw_a: Array, yaw_b: Array) -> Array:
    """The difference wrapped into [0, pi]."""
    turn = yaw_a - yaw_b
    result: Array = np.abs(turn - 2 * np.pi * np.rint(turn / (2 * np.pi)))
    return result


def box_iou(a: Array, b: Array) -> tuple[Array, Array]:
    """IoU of the footprints and of the volumes of (n, 7) boxes, pair by pair."""
    footprint_a, footprint_b = a[:, LENGTH] * a[:, WIDTH], b[:, LENGTH] * b[:, WIDTH]
    reach = (np.hypot(a[:, LENGTH], a[:, WIDTH]) + np.hypot(b[:, LENGTH], b[:, WIDTH])) / 2
    near = np.hypot(a[:, X] - b[:, X], a[:, Z] - b[:, Z]) < reach
    for box in (a, b):
        near &= (box[:, LENGTH] > 0) & (box[:, WIDTH] > 0)
    shared = np.zeros(len(a))
    shared[near] = _shared_footprint(a[near], b[near])
    shared = np.clip(shared, 0, np.maximum(np.minimum(footprint_a, footprint_b), 0))

    bottom = np.minimum(a[:, Y] + a[:, HEIGHT] / 2, b[:, Y] + b[:, HEIGHT] / 2)
    top = np.maximum(a[:, Y] - a[:, HEIGHT] / 2, b[:, Y] - b[:, HEIGHT] / 2)
    volume = shared * np.maximum(bottom - top, 0)
    volumes = footprint_a * a[:, HEIGHT] + footprint_b * b[:, HEIGHT]
    return _over_union(shared, footprint_a + footprint_b), _over_union(volume, volumes)


def _over_union(shared: Array, total: Array) -> Array:
    iou: Array = np.divide(shared, total - shared, out=np.zeros(len(shared)), where=shared > 0)
    return iou.clip(max=1)


def _shared_footprint(a: Array, b: Array) -> Array:
    """The area that b's footprint shares with a's.

    In a's own frame, a is the rectangle [-l/2, l/2] x [-w/2, w/2]. Clamping b's outline into that
    rectangle gives a closed path whose signed area is the intersection. An edge bends only where
    it crosses one of a's four lines, so five points an edge describe the path exactly. There is no
    inside-or-outside decision, which is what breaks on identical, touching and collinear boxes.
    """
    cos, sin = np.cos(a[:, YAW]), np.sin(a[:, YAW])
    dx, dz = b[:, X] - a[:, X], b[:, Z] - a[:, Z]
    local = b.copy()
    local[:, X], local[:, Z] = dx * cos - dz * sin, dx * sin + dz * cos
    local[:, YAW] -= a[:, YAW]
    start = corners(local)[:, :4, ::2].transpose(2, 1, 0)  # (axis, edge, pair)
    step = np.roll(start, -1, axis=1) - start
    half = np.stack([a[:, LENGTH], a[:, WIDTH]])[:, None] / 2

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        crossings = np.concatenate([(-half - start) / step, (half - start) / step])
    crossings = np.sort(np.clip(np.nan_to_num(crossings), 0, 1), axis=0)
    along = np.concatenate([np.zeros_like(crossings[:1]), crossings]).transpose(1, 0, 2)
    points = np.clip(start[:, :, None] + along * step[:, :, None], -half[:, None], half[:, None])
    u, v = points.reshape(2, 20, len(a))
    result: Array = (u * np.roll(v, -1, axis=0) - v * np.roll(u, -1, axis=0)).sum(axis=0) / 2
    return result
