"""Labelled drives as plain columns, and their evaluation through Parquet files."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pyarrow
import pyarrow.parquet

from pytest_mono3d import evaluate

CLASSES = ["Car", "Pedestrian", "Cyclist"]
CAR, PEDESTRIAN, CYCLIST = range(3)
X, Y, Z, LENGTH, HEIGHT, WIDTH, YAW = range(7)
USUAL_SIZE_M = np.array([[3.9, 1.55, 1.65], [0.85, 1.75, 0.65], [1.75, 1.72, 0.6]])

_TYPES = {CAR: ("Car", "Van", "Truck"), PEDESTRIAN: ("Pedestrian", "Person"), CYCLIST: ("Cyclist",)}
_FOCAL_PX, _CENTRE_PX, _CAMERA_HEIGHT_M = 720.0, np.array([610.0, 175.0]), 1.65


@dataclass
class Boxes:
    """A row for each box."""

    clip: np.ndarray
    frame: np.ndarray
    kind: np.ndarray
    box: np.ndarray  # (n, 4): x1 y1 x2 y2
    box3d: np.ndarray  # (n, 7): x y z l h w yaw, about the centre
    score: np.ndarray

    def __getitem__(self, rows):
        return Boxes(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __add__(self, other):
        names = [field.name for field in fields(self)]
        return Boxes(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))

    def __len__(self):
        return len(self.clip)

    def copy(self):
        return self[np.arange(len(self))]

    def columns(self):
        names = ["x1", "y1", "x2", "y2", "x", "y", "z", "l", "h", "w", "yaw"]
        values = np.hstack([self.box, self.box3d]).T
        place = _place(self.clip, self.frame) | {"class": pyarrow.array(CLASSES).take(self.kind)}
        return place | dict(zip(names, values, strict=True))


@dataclass
class Drives:
    """The labels lie track by track, each in the order of time."""

    labels: Boxes
    track: np.ndarray
    subtype: np.ndarray
    occlusion: np.ndarray
    truncation: np.ndarray
    n_frames: np.ndarray  # (clips,)

    @cached_property
    def age(self):
        """The number of earlier labels in each label's track."""
        return np.arange(len(self.track)) - np.searchsorted(self.track, self.track)


def read_drives(folder):
    """From KITTI's tracking labels, a file for each clip."""
    files = [np.loadtxt(path, str) for path in sorted(folder.glob("*.txt"))]
    rows = np.concatenate(files)
    clip = np.repeat(np.arange(len(files)), list(map(len, files)))
    kind = np.select([np.isin(rows[:, 2], types) for types in _TYPES.values()], list(_TYPES), -1)
    track = 1000 * clip + rows[:, 1].astype(int)
    order = np.argsort(track, kind="stable")
    order = order[kind[order] >= 0]
    numbers = rows[order, 3:].astype(float)
    box3d = numbers[:, [10, 11, 12, 9, 7, 8, 13]]
    box3d[:, Y] -= box3d[:, HEIGHT] / 2
    frame, ones = rows[order, 0].astype(int), np.ones(len(order))
    return Drives(
        Boxes(clip[order], frame, kind[order], numbers[:, 3:7], box3d, ones),
        np.unique(track[order], return_inverse=True)[1],
        rows[order, 2],
        numbers[:, 1].astype(int),
        numbers[:, 0].astype(int),
        np.array([file[:, 0].astype(int).max() + 1 for file in files]),
    )


def invented_drives(rng, n_clips, n_frames=30, tracks_per_clip=14):
    """Objects that come nearer, for tests that need no real data. One in each clip is ahead."""
    n_tracks = n_clips * tracks_per_clip
    is_ahead = np.arange(n_tracks) % tracks_per_clip == 0
    kind = np.where(is_ahead, CAR, rng.choice(3, n_tracks, p=[0.6, 0.3, 0.1]))
    nearest_m = rng.uniform(8, 35, n_tracks)
    x_m = np.where(is_ahead, 0, rng.choice([-1, 1], n_tracks) * rng.uniform(2.5, nearest_m * 0.7))
    track, frame = np.divmod(np.arange(n_tracks * n_frames), n_frames)
    z_m = nearest_m[track] + 0.2 * (n_frames - frame)
    labels = on_the_road(track // tracks_per_clip, frame, kind[track], x_m[track], z_m)
    plain = np.zeros(len(track), int)
    subtype = np.array(CLASSES)[labels.kind]
    return Drives(labels, track, subtype, plain, plain, np.full(n_clips, n_frames))


def on_the_road(clip, frame, kind, x_m, z_m, score=1.0):
    """Boxes of the usual size that face away from the camera."""
    clip, frame, kind, x_m, z_m, score = map(
        np.array, np.broadcast_arrays(clip, frame, kind, x_m, z_m, score)
    )
    size_m = USUAL_SIZE_M[kind]
    middle_m = np.column_stack([x_m, _CAMERA_HEIGHT_M - size_m[:, 1] / 2])
    half_m = size_m[:, [2, 1]] / 2
    corners = [_CENTRE_PX + _FOCAL_PX * (middle_m + s * half_m) / z_m[:, None] for s in (-1, 1)]
    box3d = np.column_stack([middle_m, z_m, size_m, np.full(len(clip), -np.pi / 2)])
    return Boxes(clip, frame, kind, np.hstack(corners), box3d, score)


class Bench:
    """Evaluates models on one set of drives, with the settings that `mono3d init` would add."""

    def __init__(self, drives, folder, **settings):
        self.drives, self.folder = drives, folder
        self.config = {
            "dataset": {"gt_path": str(folder / "labels.parquet")},
            "image": {"width": 1242, "height": 375},
            "classes": {"class_names": CLASSES, "3d_classes": CLASSES},
            "metrics_3d": {
                "conf_threshold": "metrics_2d",
                "distance_ranges": [[0, 10], [10, 20], [20, 30], [30, 60], [60, 100]],
            },
        } | settings
        attributes = {
            name: getattr(drives, name) for name in ("subtype", "occlusion", "truncation")
        }
        labels = pyarrow.table(drives.labels.columns() | attributes | {"track_id": drives.track})
        every = {(clip, frame) for clip, n in enumerate(drives.n_frames) for frame in range(n)}
        empty = sorted(every - set(zip(drives.labels.clip, drives.labels.frame, strict=True)))
        rows = [labels, pyarrow.table(_place(*np.array(empty, int).reshape(-1, 2).T))]
        _write(pyarrow.concat_tables(rows, promote_options="default"), folder / "labels.parquet")

    def config_for(self, found, name="model"):
        path = self.folder / f"{name}.parquet"
        found = found[(found.score > 0.05) & (found.frame < self.drives.n_frames[found.clip])]
        found = replace(found, score=found.score.clip(max=1))
        _write(pyarrow.table(found.columns() | {"score": found.score}), path)
        return self.config | {"dataset": self.config["dataset"] | {"det_path": str(path)}}

    def evaluated(self, found):
        return evaluate(self.config_for(found), cache_dir=None)


def _place(clip, frame):
    def names(numbers, digits):
        every = [f"{number:0{digits}d}" for number in range(numbers.max(initial=0) + 1)]
        return pyarrow.array(every).take(numbers)

    return {"case": names(clip, 4), "frame": names(frame, 6)}


def _write(table, path):
    ordered = table.sort_by([("case", "ascending"), ("frame", "ascending")])
    pyarrow.parquet.write_table(ordered, path, compression="none", use_dictionary=False)
