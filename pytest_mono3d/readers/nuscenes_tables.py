"""nuScenes' tables, joined into one record for each scene. The large ones are read piece by piece."""

import codecs
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from ..data.boxes import Array
from ..errors import InputError
from ..wording import printable, type_problem
from .files import fault_in
from .nuscenes_rows import BOX_FIELDS, Placed, Quaternion, Vector, number_columns, opened
from .nuscenes_terms import ATTRIBUTES

TABLES = (
    "attribute", "calibrated_sensor", "category", "ego_pose", "instance",
    "sample", "sample_annotation", "sample_data", "scene", "sensor",
)  # fmt: skip
#: In place of an index into ATTRIBUTES: the label has several, or one that is not in that list.
BAD_ATTRIBUTES = -1

LABEL = np.dtype(
    [
        ("row", "<i4"),  # in sample_annotation.json
        ("sample", "<i4"),  # index into Scene.samples
        ("instance", "<i4"),  # index into Scene.instances
        ("attribute", "i1"),
        ("occlusion", "<f4"),
        ("points", "<f8"),
        *((name, "<f8", (length,)) for name, length in BOX_FIELDS.items()),
        ("velocity", "<f8", (2,)),
    ]
)

_READ_BYTES = 4 << 20
_LIDAR = "LIDAR_TOP"
_OCCLUSION_OF_VISIBILITY = {"4": 0, "3": 1, "2": 2, "1": 3}
_MAX_SECONDS_TO_A_NEIGHBOUR = 1.5


class _Row(msgspec.Struct, gc=False):
    token: str


class _Named(_Row, gc=False):
    name: str
    description: str | None = None


class _Sensor(_Row, gc=False):
    channel: str


class Pose(_Row, gc=False):
    translation: Vector
    rotation: Quaternion


class Calibration(Pose, gc=False):
    sensor_token: str
    camera_intrinsic: tuple[Vector, ...] = ()


class _Instance(_Row, gc=False):
    category_token: str


class _SampleRow(_Row, gc=False):
    scene_token: str
    timestamp: float


class _SampleData(msgspec.Struct, gc=False):
    sample_token: str
    ego_pose_token: str
    calibrated_sensor_token: str
    is_key_frame: bool
    filename: str
    width: int
    height: int


class _Annotation(Placed, gc=False):
    token: str
    instance_token: str
    attribute_tokens: tuple[str, ...]
    num_lidar_pts: float
    num_radar_pts: float
    prev: str
    next: str
    visibility_token: str | None = None


class Image(msgspec.Struct, array_like=True, gc=False):
    filename: str
    size_px: tuple[int, int]
    ego: Pose
    calibration: Calibration


class Sample(msgspec.Struct, array_like=True, gc=False):
    token: str
    #: Its place in sample.json.
    row: int
    timestamp_us: float
    #: Where the car is at the lidar's key frame, in the map's frame.
    ego_m: Vector | None
    #: By camera.
    images: dict[str, Image]


class Scene(msgspec.Struct, array_like=True, gc=False):
    description: str
    #: In the order of time.
    samples: list[Sample]
    #: Each one's token and category.
    instances: list[tuple[str, str]]
    #: Records of LABEL, by sample and then in the table's order.
    packed_labels: bytes

    @property
    def labels(self) -> Array:
        return np.frombuffer(self.packed_labels, LABEL)


def table_path(folder: str, table: str) -> str:
    return os.path.join(folder, f"{table}.json")


def scene_names(folder: str) -> dict[str, str]:
    """By token."""
    return {row.token: row.name for row in _rows(folder, "scene", _Named)}


def scenes_of_samples(folder: str) -> dict[str, str]:
    """Each sample's scene, by the sample's token."""
    rows = _rows(folder, "sample", _SampleRow)
    names = _follow(folder, rows, "scene", scene_names(folder))
    return {row.token: name for row, name in zip(rows, names, strict=True)}


def read_scenes(folder: str) -> dict[str, Scene]:
    """By name."""
    scene_rows, sample_rows = _rows(folder, "scene", _Named), _rows(folder, "sample", _SampleRow)
    samples = [Sample(row.token, i, row.timestamp, None, {}) for i, row in enumerate(sample_rows)]
    _add_key_frames(folder, {sample.token: sample for sample in samples})
    instance_rows = _rows(folder, "instance", _Instance)
    names = {row.token: row.name for row in _rows(folder, "category", _Named)}
    categories = _follow(folder, instance_rows, "category", names)
    labels = _labels(folder, sample_rows, instance_rows)

    scene_of = np.array(_follow(folder, sample_rows, "scene", _places(scene_rows)), np.int32)
    scene_of_label = scene_of[labels["sample"]]
    scenes, place_in_scene = {}, np.zeros(len(samples), np.int32)
    for index, row in enumerate(scene_rows):
        own = [samples[i] for i in np.flatnonzero(scene_of == index).tolist()]
        own.sort(key=lambda sample: sample.timestamp_us)
        place_in_scene[[sample.row for sample in own]] = np.arange(len(own))
        taken = labels[np.flatnonzero(scene_of_label == index)]
        taken["sample"] = place_in_scene[taken["sample"]]
        used, taken["instance"] = np.unique(taken["instance"], return_inverse=True)
        instances = [(instance_rows[i].token, categories[i]) for i in used.tolist()]
        packed = taken[np.argsort(taken["sample"], kind="stable")].tobytes()
        if row.name in scenes:
            raise fault_in(table_path(folder, "scene"), 0, f"two scenes have the name {row.name!r}")
        scenes[row.name] = Scene(row.description or "", own, instances, packed)
    return scenes


def _add_key_frames(folder: str, samples: Mapping[str, Sample]) -> None:
    calibrations = _rows(folder, "calibrated_sensor", Calibration)
    channels = {row.token: row.channel for row in _rows(folder, "sensor", _Sensor)}
    sensors = {
        row.token: (channel, row)
        for row, channel in zip(
            calibrations, _follow(folder, calibrations, "sensor", channels), strict=True
        )
    }
    rows = [
        r for piece in _pieces(folder, "sample_data", _SampleData) for r in piece if r.is_key_frame
    ]
    wanted = {row.ego_pose_token for row in rows}
    poses = {
        p.token: p
        for piece in _pieces(folder, "ego_pose", Pose)
        for p in piece
        if p.token in wanted
    }
    for row, sample, pose, (channel, calibration) in zip(
        rows,
        _follow(folder, rows, "sample", samples),
        _follow(folder, rows, "ego_pose", poses),
        _follow(folder, rows, "calibrated_sensor", sensors),
        strict=True,
    ):
        for table, own in (("ego_pose", pose), ("calibrated_sensor", calibration)):
            if not any(own.rotation):
                raise fault_in(table_path(folder, table), 0, f"the rotation of {own.token} is 0")
        if channel == _LIDAR:
            sample.ego_m = pose.translation
        elif len(calibration.camera_intrinsic) == 3:
            sample.images[channel] = Image(row.filename, (row.width, row.height), pose, calibration)


def _labels(folder: str, samples: list[_SampleRow], instances: list[_Instance]) -> Array:
    """Records of LABEL, in which `sample` and `instance` are still rows of the whole tables."""
    sample_places, instance_places = _places(samples), _places(instances)
    codes: dict[tuple[str, ...], int] = {
        (row.token,): ATTRIBUTES.index(row.name)
        for row in _rows(folder, "attribute", _Named)
        if row.name in ATTRIBUTES
    }
    codes[()] = 0
    pieces, links = [], []
    for rows in _pieces(folder, "sample_annotation", _Annotation):
        piece = np.zeros(len(rows), LABEL)
        for name, column in number_columns(rows, BOX_FIELDS).items():
            piece[name] = column
        piece["sample"] = _follow(folder, rows, "sample", sample_places)
        piece["instance"] = _follow(folder, rows, "instance", instance_places)
        piece["attribute"] = [codes.get(row.attribute_tokens, BAD_ATTRIBUTES) for row in rows]
        piece["occlusion"] = [
            _OCCLUSION_OF_VISIBILITY.get(r.visibility_token or "", np.nan) for r in rows
        ]
        piece["points"] = [row.num_lidar_pts + row.num_radar_pts for row in rows]
        pieces.append(piece)
        # As 64-bit hashes, a million labels' tokens take a tenth of the memory.
        hashes = [(hash(r.token), hash(r.prev or r.token), hash(r.next or r.token)) for r in rows]
        links.append(np.array(hashes, np.int64).reshape(-1, 3))
    labels = np.concatenate(pieces)
    labels["row"] = np.arange(len(labels))
    seconds = 1e-6 * np.array([row.timestamp for row in samples], np.float64)
    before, after = _neighbours(folder, np.concatenate(links))
    labels["velocity"] = _velocities(
        labels["translation"], seconds[labels["sample"]], before, after
    )
    return labels


def _neighbours(folder: str, links: Array) -> tuple[Array, Array]:
    """The rows of each label's `prev` and `next`, or its own. `links` is (n, 3): token, prev, next."""
    order = np.argsort(links[:, 0])
    rows = order.take(np.searchsorted(links[order, 0], links[:, 1:]), mode="clip")
    for row, side in np.argwhere(links[rows, 0] != links[:, 1:])[:1].tolist():
        raise label_fault(folder, row, f"{('prev', 'next')[side]}: no label has this token")
    return rows[:, 0], rows[:, 1]


def _velocities(centre_m: Array, seconds: Array, before: Array, after: Array) -> Array:
    """(n, 2); NaN for a label with no neighbour, or with neighbours too far away in time."""
    own = np.arange(len(seconds))
    neighbours = (before != own).astype(np.int8) + (after != own)
    elapsed = seconds[after] - seconds[before]
    elapsed[(elapsed == 0) | (elapsed > _MAX_SECONDS_TO_A_NEIGHBOUR * neighbours)] = np.nan
    velocities: Array = (centre_m[after, :2] - centre_m[before, :2]) / elapsed[:, None]
    return velocities


def label_fault(folder: str, row: int, problem: str) -> InputError:
    return InputError(
        printable(f"{table_path(folder, 'sample_annotation')}, row {row + 1}: {problem}")
    )


def _places(rows: Sequence[_Row]) -> dict[str, int]:
    return {row.token: place for place, row in enumerate(rows)}


def _follow[T](folder: str, rows: Sequence[Any], table: str, by_token: Mapping[str, T]) -> list[T]:
    """What each row's `<table>_token` points to."""
    field = f"{table}_token"
    try:
        return [by_token[getattr(row, field)] for row in rows]
    except KeyError as error:
        problem = (
            f"no row has the token {error.args[0]!r:.60}, which another table gives as {field}"
        )
        raise fault_in(table_path(folder, table), 0, problem) from error


def _rows[T](folder: str, table: str, kind: type[T]) -> list[T]:
    return [row for piece in _pieces(folder, table, kind) for row in piece]


def _pieces[T](folder: str, table: str, kind: type[T]) -> Iterator[list[T]]:
    """A table's rows, some thousands at a time. Rows hold no objects, so "}," lies between two."""
    path, done = table_path(folder, table), 0
    decoder = msgspec.json.Decoder(list[kind])  # type: ignore[valid-type]
    try:
        with opened(path) as file:
            text = file.read(_READ_BYTES).removeprefix(codecs.BOM_UTF8)
            while more := file.read(_READ_BYTES):
                head, cut, tail = text.rpartition(b"},")
                if cut:
                    yield (rows := decoder.decode(head + b"}]"))
                    done, text = done + len(rows), b"[" + tail
                text += more
        yield decoder.decode(text)
    except msgspec.ValidationError as error:
        problem, key = type_problem(error)
        index, _, field = key.removeprefix("[").partition("]")
        place = f"{path}, row {done + int(index) + 1}" if index else path
        raise InputError(printable(": ".join(filter(None, [place, field[1:], problem])))) from error
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise fault_in(path, 0, f"not valid JSON in UTF-8 ({error})") from error
