"""A simulated monocular detector on labelled drives.

Part of each error belongs to the object, and every model has it. The rest is the model's own luck:
for a clip, for a track, and from frame to frame. So two equal models differ as retrained ones do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit

from ..synthetic.files import draws
from .road_drives import CAR, LENGTH, YAW, X, Y, Z, on_the_road

_FRAMES_PER_GHOST = 28


@dataclass(frozen=True)
class Training:
    #: 0 for the baseline. At 1, errors are 7% smaller and scores a little higher.
    gain: float = 0.0
    #: How much of its noise a score or a depth keeps from one frame to the next.
    score_memory: float = 0.88
    depth_memory: float = 0.88


def trained(drives, seed, name, training):
    """A detection for each label, in the labels' order, and then the ghosts."""
    scene, luck = draws(seed, 0, "scene"), draws(seed, 0, "model", name)
    found, track = drives.labels.copy(), drives.track
    n, depth_m, occlusion = len(found), found.box3d[:, Z].copy(), drives.occlusion.clip(max=2)
    size = 1 - 0.07 * training.gain

    def lasting(rng, group=track):
        # Student's t, as real errors have heavier tails than normal ones.
        return rng.standard_t(10, group.max() + 1)[group]

    def wandering(memory):
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], luck.standard_normal(n))

    ease = 4 - 1.3 * occlusion - drives.truncation - depth_m / np.where(found.kind == CAR, 19, 12)
    ease += 0.65 * lasting(scene) + 0.4 * lasting(luck) + 0.12 * lasting(luck, found.clip)
    found.score = expit(ease + 0.3 * training.gain + 0.75 * wandering(training.score_memory))
    found.box += np.tile(found.box[:, 2:] - found.box[:, :2], 2) * luck.normal(0, 0.028, (n, 4))

    along_ray = 0.016 * lasting(scene) + 0.012 * lasting(luck) + 0.006 * lasting(luck, found.clip)
    along_ray += 0.018 * wandering(training.depth_memory)
    found.box3d[:, :LENGTH] *= 1 + (size * (1 + occlusion / 4) * along_ray)[:, None]
    found.box3d[:, X] += size * 0.05 * wandering(0.75)
    found.box3d[:, Y] += size * 0.03 * wandering(0.75)
    for column in range(LENGTH, YAW):
        found.box3d[:, column] *= 1 + size * (0.03 * lasting(scene) + 0.035 * lasting(luck))
    confusion = 0.55 * lasting(scene) + 0.4 * lasting(luck) + 0.6 * wandering(0.88) + depth_m / 70
    found.box3d[:, YAW] += size * (0.05 + depth_m / 600) * wandering(0.75)
    found.box3d[:, YAW] += np.where(confusion > 2.5, np.pi, 0)
    return found + _usual_ghosts(scene, drives) + _usual_ghosts(luck, drives)


def ghosts(rng, drives, clips, frames, kind, x_m, z_m, score=0.85):
    """One in each of `clips`, which stands still for `frames` from a random moment."""
    clips, frames, *rest = np.broadcast_arrays(clips, frames, kind, x_m, z_m, score)
    first = (rng.random(len(clips)) * (drives.n_frames[clips] - frames).clip(min=0)).astype(int)
    frame = np.concatenate([np.arange(a, a + n) for a, n in zip(first, frames, strict=True)])
    return on_the_road(clips.repeat(frames), frame, *(values.repeat(frames) for values in rest))


def _usual_ghosts(rng, drives):
    """They last a few frames, and few of them are in the path."""
    n = drives.n_frames.sum() // _FRAMES_PER_GHOST
    clips = rng.choice(len(drives.n_frames), n, p=drives.n_frames / drives.n_frames.sum())
    z_m = rng.uniform(15, 65, n)
    x_m = rng.choice([-1, 1], n) * rng.triangular(0, 0.2, 0.4, n) * z_m
    kind, frames = rng.choice(3, n, p=[0.6, 0.3, 0.1]), 1 + rng.negative_binomial(1, 0.25, n)
    return ghosts(rng, drives, clips, frames, kind, x_m, z_m, rng.triangular(0.05, 0.3, 0.9, n))
