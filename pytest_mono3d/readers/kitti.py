"""KITTI's object labels and results: flat folders of `<frame>.txt`."""

import os
from functools import cached_property
from typing import Any

import numpy as np

from ..config.classes import names_by_id
from ..config.settings import Config
from ..data.boxes import (
    HEIGHT,
    LENGTH,
    WHOLE,
    WIDTH,
    YAW,
    Boxes,
    Detections,
    Labels,
    X,
    Y,
    Z,
    spread,
)
from ..data.camera import Camera
from .calibration import read_kitti_calibration
from .class_names import all_classes_in
from .faults import NO_POSITION
from .fields import Lines, LineShape
from .folders import has_frames
from .frame_files import FolderReader, FrameFolder
from .parsing import Block, Syntax
from .reader import FLAT, Side
from .row_shapes import format_of_folder

_CLASSES = ("Car", "Pedestrian", "Cyclist")
_TYPES = (*_CLASSES, "Van", "Truck", "Person_sitting", "Tram", "Misc", "DontCare", "Person")
_LOOKALIKES = {"Car": ("Van",), "Pedestrian": ("Person_sitting", "Person")}

FIELDS = "type,truncation,occlusion,alpha,x1,y1,x2,y2,h,w,l,x,y,z,ry,score".split(",")
_BOX3D_FIELDS = np.array([FIELDS.index(name) for name in ("x", "y", "z", "l", "h", "w", "ry")])
_EXTRAS = {"gt": ("truncation", "occlusion", "alpha"), "det": ("alpha",)}


class KittiReader(FolderReader):
    name = "kitti"

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        return format_of_folder(files_folder(path), side) == cls.name

    def defaults(self) -> dict[str, Any]:
        return class_defaults(self.config)

    def cases(self) -> list[str]:
        return [FLAT]

    def folder(self, case: str) -> FrameFolder:
        return self._folder

    def looked_for(self) -> str:
        return f"{self.path}/<frame>.txt"

    def camera(self, case: str, frame: str | None = None) -> Camera | None:
        return camera_beside(self.config, self.path, frame) if frame else None

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        folder = root or (self.path and os.path.join(os.path.dirname(self.path), "image_2"))
        return [os.path.join(folder, inner, frame) for inner in ("", "image_2")] if folder else []

    @cached_property
    def _folder(self) -> FrameFolder:
        syntax = Syntax(".txt", _parse_labels, _parse_detections)
        return FrameFolder(files_folder(self.root_folder()), syntax)


def files_folder(path: str) -> str:
    """The devkits want results in a folder `data`."""
    inner = os.path.join(path, "data")
    return inner if os.path.isdir(inner) and has_frames(inner, ".txt") else path


def camera_beside(config: Config, labels: str | None, name: str) -> Camera | None:
    folder = config.roi_gt.calib_root or os.path.join(os.path.dirname(labels or ""), "calib")
    path = os.path.join(folder, f"{name}.txt")
    return read_kitti_calibration(path) if os.path.isfile(path) else None


def class_defaults(config: Config) -> dict[str, Any]:
    stated = config.classes
    names = names_by_id(stated) if stated.class_names else dict(enumerate(_CLASSES))
    named = {name.lower() for name in names.values()}
    others = tuple(name for name in _TYPES if name.lower() not in named)
    left_out = others if stated.left_out is None else stated.left_out
    known = named | {name.lower() for name in (*left_out, *stated.map)}
    return {
        "classes.class_names": _CLASSES,
        **all_classes_in("3d_classes", stated, names),
        "classes.left_out": others,
        "classes.ignore_regions": ("DontCare",),
        "classes.lookalikes": {k: v for k, v in _LOOKALIKES.items() if k.lower() in known},
    }


def labels_in(lines: Lines, block: Block, first: int) -> Labels:
    """`first` is the field that holds the type."""
    boxes = _boxes(lines, block, first, "gt")
    return Labels(**vars(boxes), faces=np.full((len(boxes.box3d), 4, 3), np.nan))


def detections_in(lines: Lines, block: Block, first: int) -> Detections:
    boxes = _boxes(lines, block, first, "det")
    score = lines.numbers(slice(None), [first + FIELDS.index("score")])[:, 0]
    return Detections(**vars(boxes), score=score, face=np.full(len(boxes.box3d), WHOLE, np.int16))


def _boxes(lines: Lines, block: Block, first: int, side: Side) -> Boxes:
    everyone = np.arange(len(lines.frame))
    kind = lines.types(first, block.classes)
    box = lines.numbers(everyone, range(first + 4, first + 8))
    stated = lines.numbers(everyone, first + _BOX3D_FIELDS)
    has_3d, box3d = lines.checked_geometry(box, stated, everyone)
    box3d[:, Y] -= box3d[:, HEIGHT] / 2
    values = lines.numbers(everyone, [first + FIELDS.index(name) for name in _EXTRAS[side]])
    extras = dict(zip(_EXTRAS[side], values.T, strict=True))

    # A bird's-eye detector states no y, and the official bev figure still counts its boxes.
    footprint = stated[stated[:, Y] == NO_POSITION][:, [X, Z, LENGTH, WIDTH, YAW]]
    real = (footprint[:, :2] != NO_POSITION).all(axis=1) & (footprint[:, 2:4] > 0).all(axis=1)
    if real.any():
        rows = np.flatnonzero(stated[:, Y] == NO_POSITION)[real]
        lines.require_metres(footprint[real], "3D box", rows)
        extras["footprint"] = spread(footprint[real], rows, len(box))
    return Boxes(frame=lines.frame, type=kind, box=box, has_3d=has_3d, box3d=box3d, extras=extras)


def _parse_labels(block: Block) -> Labels:
    shape = LineShape(KittiReader.name, "gt", (15,), "a KITTI label row", allows_more=True)
    lines = Lines(block.files, block.frames, block.faults, shape)
    lines.require_numbers([0], lambda _, field: FIELDS[field])
    lines.refuse_other_formats(np.flatnonzero(lines.count > 16))
    return labels_in(lines, block, 0)


def _parse_detections(block: Block) -> Detections:
    hints = {15: "the row has no score, which is the 16th field"}
    shape = LineShape(KittiReader.name, "det", (16,), "a KITTI result row", hints)
    lines = Lines(block.files, block.frames, block.faults, shape)
    lines.require_numbers([0], lambda _, field: FIELDS[field])
    return detections_in(lines, block, 0)
