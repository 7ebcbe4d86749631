"""YOLO's labels and results: flat folders of `<frame>.txt`, with boxes as shares of the image's size."""

import os
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from ..config.classes import names_by_id
from ..config.settings import Config
from ..data.boxes import Boxes, Detections, Labels
from .class_names import NAMES_FILE, all_classes_in, class_names_in
from .fields import Lines, LineShape
from .frame_files import FolderReader, FrameFolder
from .parsing import Block, Syntax
from .reader import FLAT, Side
from .row_shapes import format_of_folder
from .txt import pixel_corners

_FIELDS = "class,box centre x,box centre y,box width,box height,score".split(",")


class YoloReader(FolderReader):
    name = "yolo"

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        return format_of_folder(path, side) == cls.name

    def defaults(self) -> dict[str, Any]:
        if self.side == "det":
            return {}
        stated = self.config.classes
        names = names_by_id(stated) if stated.class_names else self._names_beside
        defaults: dict[str, Any] = {"dataset.unlabelled_frames": "background"}
        if names:
            defaults |= {
                "classes.class_names": names,
                **all_classes_in("2d_classes", stated, names),
            }
        return defaults

    def own_class_names(self, folder: FrameFolder) -> dict[int, str] | None:
        return None if "classes.class_names" in self.config.places else self._names_beside

    def cases(self) -> list[str]:
        self.root_folder()
        if self.side == "gt" and not self.config.classes.class_names:
            raise self.config.error(
                "classes.class_names",
                f"YOLO labels hold only class ids, and there is no {NAMES_FILE} or data.yaml in "
                f"{self.path} or the two folders above it. Set this to such a file, or list the names",
            )
        return [FLAT]

    def folder(self, case: str) -> FrameFolder:
        return FrameFolder(str(self.path), Syntax(".txt", _parse_labels, _parse_detections))

    def looked_for(self) -> str:
        return f"{self.path}/<frame>.txt"

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        if root or not self.path:
            return super().image_stems(case, frame, root)
        above, found, below = f"{self.path}/".rpartition("/labels/")
        beside = [f"{above}/images/{below}{frame}"] if found else []
        return [*beside, os.path.join(self.path, frame)]

    @cached_property
    def _names_beside(self) -> dict[int, str] | None:
        if not self.path:
            return None
        # What lies above the results belongs to some training run, and may be another data set's.
        above = PurePath(self.path).parents[:2] if self.side == "gt" else ()
        return class_names_in([self.path, *map(str, above)])


def _parse_labels(block: Block) -> Labels:
    shape = LineShape(YoloReader.name, "gt", (5, 6), "a YOLO label row")
    _, boxes = _boxes(block, shape, (block.config.image.width, block.config.image.height))
    return Labels(**vars(boxes), faces=np.zeros((0, 4, 3)))


def _parse_detections(block: Block) -> Detections:
    hints = {5: "the row has no score, which comes last (Ultralytics needs save_conf=True)"}
    shape = LineShape(YoloReader.name, "det", (6,), "a YOLO result row", hints)
    lines, boxes = _boxes(block, shape, _result_space_px(block.config))
    score = lines.numbers(slice(None), [5])[:, 0]
    return Detections(**vars(boxes), score=score, face=np.zeros(0, np.int16))


def _boxes(block: Block, shape: LineShape, size_px: tuple[float, float]) -> tuple[Lines, Boxes]:
    lines = Lines(block.files, block.frames, block.faults, shape)
    lines.require_numbers([0], lambda _, field: _FIELDS[field])
    kind, box = lines.types(0, block.classes), pixel_corners(lines, size_px)
    has_3d = np.zeros(len(box), bool)
    return lines, Boxes(
        frame=lines.frame, type=kind, box=box, has_3d=has_3d, box3d=np.zeros((0, 7))
    )


def _result_space_px(config: Config) -> tuple[float, float]:
    """The size of the picture that `dataset.det_space` names."""
    width, height = float(config.image.width), float(config.image.height)
    roi = config.roi_gt.roi_config
    if config.roi_gt.enabled and roi and config.dataset.det_space != "image":
        width, height = roi if len(roi) == 2 else (roi[2] - roi[0], roi[3] - roi[1])
    size = config.model.input_size
    if config.dataset.det_space == "input" and size:
        return (size, size * height / width) if isinstance(size, int) else (size[0], size[1])
    return width, height
