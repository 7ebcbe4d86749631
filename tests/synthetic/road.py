"""A clip: road users that drift along a straight road, as a pitched pinhole camera sees them."""

from dataclasses import dataclass

import numpy as np

IMAGE = np.array([1920, 1080])
FOCAL = 1400.0
CAMERA_HEIGHT = 1.45

# Name: how common it is, its usual l h w, and how high its centre is over the road.
KINDS = {
    "vehicle": (40, (4.4, 1.55, 1.8), 0.78),
    "pedestrian": (9, (0.55, 1.72, 0.55), 0.86),
    "bicycle": (2, (1.75, 1.05, 0.55), 0.53),
    "rider": (4, (1.85, 1.75, 0.65), 0.88),
    "roadblock": (6, (0.6, 0.9, 0.6), 0.45),
    "head": (4, (0.6, 0.6, 0.6), 1.6),
    "tsr": (5, (0.9, 0.9, 0.9), 3.0),
    "guideboard": (3, (2.5, 1.6, 2.5), 5.5),
    "plate": (6, (0.8, 0.5, 0.8), 0.6),
    "wheel": (11, (0.7, 0.7, 0.7), 0.35),
    "tl_border": (4, (0.6, 1.3, 0.6), 5.0),
    "tl_wick": (3, (0.6, 0.6, 0.6), 5.0),
    "tl_num": (1, (0.7, 0.7, 0.7), 5.0),
    "tricycle": (2, (2.6, 1.6, 1.1), 0.8),
}
NAMES = list(KINDS)
CLASSES_3D = 4


@dataclass
class Clip:
    """A row for each sighting of an object."""

    n_frames: int
    pitch: float
    frame: np.ndarray
    track: np.ndarray
    kind: np.ndarray
    box: np.ndarray  # x1 y1 x2 y2 in image pixels
    centre: np.ndarray
    size: np.ndarray
    yaw: np.ndarray
    faces: np.ndarray  # (n, 4, 3): front, back, left, right
    facing_us: np.ndarray  # (n, 4)

    @property
    def horizon(self):
        return IMAGE[1] / 2 - FOCAL * np.tan(np.radians(self.pitch))

    @property
    def calibration(self):
        cu, cv = (IMAGE / 2).tolist()
        return {"focal_u": FOCAL, "focal_v": FOCAL, "cu": cu, "cv": cv, "pitch": self.pitch}


def make_clip(rng, n_frames, n_objects):
    weights, sizes, heights = (np.array(column) for column in zip(*KINDS.values(), strict=True))
    kind = rng.choice(len(KINDS), n_objects, p=weights / weights.sum())
    lane = rng.integers(-2, 3, n_objects)
    x = np.where(
        kind == 0, 3.5 * lane + rng.normal(0, 0.4, n_objects), rng.uniform(-11, 11, n_objects)
    )
    near, far = np.sort(7 + rng.weibull(1.5, n_objects) * 33 + rng.uniform(0, 9, (2, n_objects)), 0)
    heading = np.where(lane < 0, np.pi / 2, -np.pi / 2) + rng.normal(0, 0.06, n_objects)
    yaw = np.where(kind == 1, rng.uniform(-np.pi, np.pi, n_objects), heading)
    size = sizes[kind] * rng.uniform(0.9, 1.15, (n_objects, 3))
    pitch = round(rng.uniform(-1.8, 1.8), 2)

    frame, track = (
        np.repeat(np.arange(n_frames), n_objects),
        np.tile(np.arange(n_objects), n_frames),
    )
    z = far[track] + (near - far)[track] * frame / n_frames
    y = CAMERA_HEIGHT - heights[kind[track]] - z * np.tan(np.radians(pitch))
    centre, size, yaw = np.stack([x[track], y, z], 1), size[track], yaw[track]

    forward = np.stack([np.cos(yaw), 0 * yaw, -np.sin(yaw)], 1) * size[:, [0]] / 2
    sideways = np.stack([np.sin(yaw), 0 * yaw, np.cos(yaw)], 1) * size[:, [2]] / 2
    down = np.array([0, 0.5, 0]) * size[:, [1]]
    signs = [(a, b, c) for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)]
    points = np.stack([centre + a * forward + b * sideways + c * down for a, b, c in signs], 1)
    pixels = IMAGE / 2 + FOCAL * points[..., :2] / points[..., 2:]
    box = np.hstack([pixels.min(1).clip(0, IMAGE), pixels.max(1).clip(0, IMAGE)])
    outward = np.stack([forward, -forward, sideways, -sideways], 1)
    faces = centre[:, None] + outward
    columns = (
        frame,
        track,
        kind[track],
        box,
        centre,
        size,
        yaw,
        faces,
        (outward * faces).sum(2) < 0,
    )
    in_view = (box[:, 2:] - box[:, :2]).min(1) >= 5
    return Clip(n_frames, pitch, *(column[in_view] for column in columns))
