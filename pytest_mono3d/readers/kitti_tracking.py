"""KITTI's tracking labels and results: `<case>.txt`, whose rows are a frame, a track and a KITTI row."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from ..data.boxes import Array, Boxes, Detections, Labels
from ..data.camera import Camera
from ..data.indexing import stable_order
from ..errors import InputError
from . import kitti
from .extras import TRACK, stated_extras
from .faults import MAX_OBJECTS_PER_FRAME, TOO_MANY_OBJECTS, Faults, require_pixel_corners
from .fields import Lines, LineShape
from .files import Unreadable, fault_in, read_bytes
from .folders import frame_files
from .parsing import Block
from .reader import Reader, Request, Side
from .row_shapes import format_of_folder

MAX_FRAMES = 100_000
MAX_ROWS = 250_000

_NAME = "kitti_tracking"
_FIELDS = ["frame", "track id", *kitti.FIELDS]
_TYPE_FIELD = 2
_SHAPES = {
    "gt": LineShape(
        _NAME, "gt", (17,), "a tracking label row", allows_more=True, max_rows=MAX_ROWS
    ),
    "det": LineShape(
        _NAME,
        "det",
        (18,),
        "a tracking result row",
        {17: "the row has no score, which is the 18th field"},
        max_rows=MAX_ROWS,
    ),
}


class TrackingReader(Reader):
    name = _NAME
    omits_empty_frames = True

    @classmethod
    def recognises(cls, path: str, side: Side) -> bool:
        return format_of_folder(kitti.files_folder(path), side) == cls.name

    def defaults(self) -> dict[str, Any]:
        return kitti.class_defaults(self.config)

    def cases(self) -> list[str]:
        return list(self._files)

    def has_frames(self, case: str) -> bool:
        path = self._files[case]
        return self.side == "det" or not os.path.isfile(path) or os.path.getsize(path) > 0

    def frames(self, case: str) -> list[str]:
        block, _, frame = self._rows(case)
        block.faults.raise_any()
        numbers = range(frame.max(initial=-1) + 1) if self.side == "gt" else np.unique(frame)
        return [f"{number:06d}" for number in numbers]

    def labels(self, request: Request) -> Labels:
        return self._read(request, kitti.labels_in)

    def detections(self, request: Request) -> Detections:
        return self._read(request, kitti.detections_in)

    def looked_for(self) -> str:
        return f"{self.path}/<case>.txt"

    def camera(self, case: str, frame: str | None = None) -> Camera | None:
        return kitti.camera_beside(self.config, self.path, case)

    def image_stems(self, case: str, frame: str, root: str | None = None) -> list[str]:
        folder = root or (self.path and os.path.join(os.path.dirname(self.path), "image_02"))
        inside = ("", "image_02")
        return [os.path.join(folder, inner, case, frame) for inner in inside] if folder else []

    @cached_property
    def _files(self) -> dict[str, str]:
        folder = kitti.files_folder(self.root_folder())
        return {case: f"{folder}/{name}" for case, name in frame_files(folder, ".txt").items()}

    def _rows(self, case: str) -> tuple[Block, Lines, Array]:
        """The case's lines, and the frame number of each."""
        path = self._files[case]
        try:
            data = read_bytes(path)
        except Unreadable as error:
            raise fault_in(path, *error.args) from error
        faults = Faults(lambda _: path)
        block = Block([data], np.zeros(1, np.int32), self.config, self.classes, faults)
        lines = Lines(block.files, block.frames, faults, _SHAPES[self.side])
        lines.require_numbers([_TYPE_FIELD], lambda _, field: _FIELDS[field])
        stated = lines.numbers(slice(None), [0])[:, 0]
        frame = stated.clip(0, MAX_FRAMES - 1).astype(np.int32)
        lines.blame(
            np.flatnonzero(frame != stated),
            lambda row: (
                f"field 1 (frame): expected a whole number from 0 to the limit of "
                f"{MAX_FRAMES - 1:,}, got {stated[row]:g}"
            ),
        )
        if np.bincount(frame).max(initial=0) > MAX_OBJECTS_PER_FRAME:
            faults.add(0, 0, TOO_MANY_OBJECTS)
        return block, lines, frame

    def _read[BoxesT: Boxes](
        self, request: Request, parse: Callable[[Lines, Block, int], BoxesT]
    ) -> BoxesT:
        parts, errors = [], []
        starts = accumulate((len(frames) for _, frames in request), initial=0)
        for (case, frames), start in zip(request, starts, strict=False):
            try:
                block, lines, number = self._rows(case)
                boxes = parse(lines, block, _TYPE_FIELD)
                block.faults.raise_any()
                require_pixel_corners(boxes.box, self._files[case])
            except InputError as error:
                errors.append(error)
                continue
            asked = {name: index for index, name in enumerate(frames, start)}
            numbers = range(number.max(initial=-1) + 1)
            frame = np.array([asked.get(f"{n:06d}", -1) for n in numbers], np.int32)[number]
            tracks = stated_extras({TRACK: lines.numbers(slice(None), [1])[:, 0]})
            rows = np.flatnonzero(frame >= 0)
            boxes = replace(boxes, frame=frame, extras=boxes.extras | tracks)
            parts.append(boxes.take(rows[stable_order(frame[rows])]))
        if errors:
            raise InputError.merged(errors)
        return type(parts[0]).concatenated(parts)
