"""A simulated detector. Its errors on an object persist through a clip, as real ones do."""

from dataclasses import dataclass

import numpy as np

from .road import IMAGE

ROI0, ROI1 = (1920, 960), (704, 352)


@dataclass(frozen=True)
class Detector:
    roi: tuple = ROI0
    miss_rate: float = 0.07
    depth_spread: float = 0.03  # as a share of the depth
    far_stretch: float = 1.0  # of depths beyond `far`
    far: float = 60.0
    flip_rate: float = 0.02
    false_per_frame: float = 6.0
    luck: str = ""  # the model whose random draws this one shares; by default its own


@dataclass
class Found:
    frame: np.ndarray
    kind: np.ndarray
    score: np.ndarray
    box: np.ndarray  # in ROI pixels
    box3d: np.ndarray  # x y z l h w yaw; for a vehicle, x y z is its nearest face's centre
    face: np.ndarray  # 0 to 3, or 4 for the whole box


def detect(rng, clip, detector):
    sighted = len(clip.frame)
    hits = np.flatnonzero(rng.random(sighted) > detector.miss_rate + clip.centre[:, 2] / 1000)
    strays = rng.integers(
        0, max(sighted, 1), int(detector.false_per_frame * clip.n_frames) * bool(sighted)
    )
    source = np.concatenate([hits, strays])
    n, is_stray = len(source), np.arange(len(source)) >= len(hits)

    extent = clip.box[source, 2:] - clip.box[source, :2]
    box = clip.box[source] + np.tile(extent, 2) * rng.normal(0, 0.035, (n, 4))
    box += np.tile(extent * rng.normal(0, [3, 0.4], (n, 2)), 2) * is_stray[:, None]
    corner = np.array([IMAGE[0] // 2, clip.horizon]) - np.array(detector.roi) / 2
    box = (box - np.tile(corner, 2)).clip(0, np.tile(detector.roi, 2) - 1)
    score = np.where(is_stray, rng.random(n) ** 4 * 0.6, 1 - 0.7 * rng.random(n) ** 2.5)

    def lasting(draw):
        return draw(clip.track.max(initial=0) + 1)[clip.track[source]]

    depth = clip.centre[source, 2]
    face = np.where(clip.kind[source] == 0, np.square(clip.faces[source]).sum(2).argmin(1), 4)
    point = np.concatenate([clip.faces, clip.centre[:, None]], 1)[source, face]
    wobble = (lasting(rng.standard_normal) + rng.standard_normal(n)) / np.sqrt(2)
    stretch = (
        np.where(depth > detector.far, detector.far_stretch, 1) + detector.depth_spread * wobble
    )
    point = point * stretch[:, None] + rng.normal(0, [0.07, 0.03, 0], (n, 3))
    yaw = (
        clip.yaw[source]
        + rng.normal(0, 0.06, n)
        + np.pi * (lasting(rng.random) < detector.flip_rate)
    )
    box3d = np.column_stack([point, clip.size[source] * rng.normal(1, 0.05, (n, 3)), yaw])

    rows = np.flatnonzero((box[:, 2:] - box[:, :2]).min(1) >= 3)
    rows = rows[np.argsort(clip.frame[source[rows]], kind="stable")]
    columns = (clip.frame[source], clip.kind[source], score, box, box3d, face)
    return Found(*(column[rows] for column in columns))
