"""The models of the road trial. Each fault is put into a model that is otherwise a little better."""

from dataclasses import replace

import numpy as np

from ..synthetic.files import draws
from .road_detector import Training, ghosts, trained
from .road_drives import CAR, CYCLIST, LENGTH, PEDESTRIAN, YAW, X, Z

EQUAL, BETTER = Training(), Training(gain=1)


class Damage:
    """Changes to a model's detections. A mask picks labels, and so the detections of them."""

    def __init__(self, drives, found, rng):
        self.drives, self.found, self.rng = drives, found, rng
        labels = drives.labels
        self.x_m, self.z_m = labels.box3d[:, X], labels.box3d[:, Z]
        self.cars, self.pedestrians, self.cyclists = (
            labels.kind == kind for kind in (CAR, PEDESTRIAN, CYCLIST)
        )

    def zone(self, left_m, right_m, reach_m):
        return (self.x_m > left_m) & (self.x_m < right_m) & (self.z_m < reach_m)

    def labels(self, share):
        return self.rng.random(len(self.z_m)) < share

    def tracks(self, share):
        return (self.rng.random(self.drives.track.max() + 1) < share)[self.drives.track]

    def clips(self, count):
        """From the half that has the most labels."""
        by_size = np.argsort(np.bincount(self.drives.labels.clip))
        return self.rng.permutation(by_size[len(by_size) // 2 :])[:count]

    def one_clip(self):
        return self.drives.labels.clip == self.clips(1)

    def noise(self, spread):
        return self.rng.normal(0, spread, len(self.z_m))

    def lose(self, mask):
        self.found.score[: len(mask)][mask] = 0

    def move(self, mask, column, amount):
        self.found.box3d[: len(mask), column] += mask * amount

    def stretch(self, mask, factor):
        """Along the line of sight, as a wrong depth does."""
        self.found.box3d[: len(mask), :LENGTH] *= np.where(mask, factor, 1)[:, None]

    def call(self, mask, kind):
        self.found.kind[: len(mask)][mask] = kind

    def double(self, mask):
        again = self.found[np.flatnonzero(mask)]
        self.found += replace(again, score=0.97 * again.score)

    def invent(self, clips, frames, kind, x_m, z_m):
        self.found += ghosts(self.rng, self.drives, clips, frames, kind, x_m, z_m)


#: A fault is a change to the detections, or a way of training.
FAULTS = {
    "car ahead missed within 15 m": lambda d: d.lose(d.cars & d.zone(-1.5, 1.5, 15)),
    "car ahead missed at 25 to 40 m": lambda d: d.lose(d.cars & d.zone(-1, 1, 40) & (d.z_m > 25)),
    "40% of pedestrians ahead missed": lambda d: d.lose(
        d.pedestrians & d.zone(-2, 2, 15) & d.tracks(0.4)
    ),
    "cyclists missed within 12 m": lambda d: d.lose(d.cyclists & (d.z_m < 12)),
    "40% of vans missed": lambda d: d.lose((d.drives.subtype == "Van") & d.tracks(0.4)),
    "trucks missed": lambda d: d.lose(d.drives.subtype == "Truck"),
    "30% of half-hidden pedestrians missed": lambda d: d.lose(
        d.pedestrians & (d.drives.occlusion == 1) & d.tracks(0.3)
    ),
    "half of cut-off cars missed": lambda d: d.lose(
        d.cars & (d.drives.truncation > 0) & d.tracks(0.5)
    ),
    "half of one clip missed": lambda d: d.lose(d.one_clip() & d.tracks(0.5)),
    "all found 3 frames late": lambda d: d.lose(d.drives.age < 3),
    "pedestrians found 5 frames late": lambda d: d.lose(d.pedestrians & (d.drives.age < 5)),
    "20% of cyclists called pedestrians": lambda d: d.call(d.cyclists & d.labels(0.2), PEDESTRIAN),
    "ghost car at 8 m, 10 times 5 frames": lambda d: d.invent(d.clips(10), 5, CAR, 0, 8),
    "ghost car at 25 m, 10 times 15 frames": lambda d: d.invent(d.clips(10), 15, CAR, 0, 25),
    "ghost pedestrian at 9 m, twice 30 frames": lambda d: d.invent(
        d.clips(2), 30, PEDESTRIAN, 0.5, 9
    ),
    "ghost cyclist at 14 m, once 40 frames": lambda d: d.invent(d.clips(1), 40, CYCLIST, -0.7, 14),
    "ghost car in the next lane, 4 times 25 frames": lambda d: d.invent(d.clips(4), 25, CAR, 3, 10),
    "5% of near cars reported twice": lambda d: d.double(d.cars & (d.z_m < 20) & d.labels(0.05)),
    "car ahead 1.5 m too far": lambda d: d.move(d.cars & d.zone(-1.5, 1.5, 20), Z, 1.5),
    "car ahead 1.5 m too near": lambda d: d.move(d.cars & d.zone(-1.5, 1.5, 20), Z, -1.5),
    "near pedestrians 8% too far": lambda d: d.stretch(d.pedestrians & (d.z_m < 15), 1.08),
    "one clip 12% too far": lambda d: d.stretch(d.one_clip(), 1.12),
    "all 3% too far": lambda d: d.stretch(d.z_m > 0, 1.03),
    "0.4% of depths half as far again": lambda d: d.stretch(d.labels(0.004), 1.5),
    "cut-in from the right 0.6 m too wide": lambda d: d.move(d.cars & d.zone(2, 4, 15), X, 0.6),
    "cut-in from the left 0.5 m too wide": lambda d: d.move(d.cars & d.zone(-4, -1.5, 20), X, -0.5),
    "5% of near cars turned round": lambda d: d.move(
        d.cars & (d.z_m < 20) & d.labels(0.05), YAW, np.pi
    ),
    "cyclists turned by 15 degrees": lambda d: d.move(d.cyclists, YAW, np.radians(15)),
    "depth jitter": replace(BETTER, depth_memory=0.3),
    "depth jitter of cyclists": lambda d: d.stretch(d.cyclists, 1 + d.noise(0.015)),
    "lateral jitter of the car ahead": lambda d: d.move(
        d.cars & d.zone(-1.5, 1.5, 30), X, d.noise(0.08)
    ),
    "flicker": replace(BETTER, score_memory=0.2),
    "car ahead lost in 8% of frames": lambda d: d.lose(
        d.cars & d.zone(-1.5, 1.5, 30) & d.labels(0.08)
    ),
}
GOOD = ["equal", "better", "half precision"]


def model(drives, seed, name):
    """The detections of "baseline", or of one of GOOD or FAULTS."""
    if name == "half precision":
        found = model(drives, seed, "baseline")
        rounded = {
            column: getattr(found, column).astype(np.float16).astype(float)
            for column in ("score", "box3d")
        }
        return replace(found, **rounded)
    fault = ({"baseline": EQUAL, "equal": EQUAL, "better": BETTER} | FAULTS)[name]
    if isinstance(fault, Training):
        return trained(drives, seed, name, fault)
    damage = Damage(drives, trained(drives, seed, name, BETTER), draws(seed, 0, "fault", name))
    fault(damage)
    return damage.found
