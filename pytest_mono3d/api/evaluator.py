"""Evaluate arrays frame by frame, as a training loop makes them."""

from collections.abc import Mapping
from typing import Any

from ..config.merging import ConfigSource
from ..core.camera import Camera
from ..core.identity import identify
from ..core.roi import Crop
from ..core.table import MatchTable, joined
from ..errors import InputError
from ..figures.measure import Figures
from ..formats.arrays import FrameSide, detections_of, labels_of, listed, shaped
from ..formats.calibration import calibration_from
from .cases import CaseReader, case_table
from .loading import load_config
from .result import Result


class Evaluator:
    """Gives the figures that the same boxes would give from files. The config needs no paths."""

    def __init__(self, config: ConfigSource | None = None) -> None:
        self.config = load_config(config or {})
        if self.config.protocols:
            raise self.config.error("protocols", "need the benchmark's own files; use evaluate()")
        self._reader = CaseReader(self.config.evaluation, None)
        self._cases: dict[str, dict[str, tuple[FrameSide, FrameSide]]] = {}
        self._cameras: dict[str, Camera] = {}

    def add_frame(
        self,
        case: str,
        frame: str | int,
        *,
        label_classes: Any,
        label_boxes: Any,
        det_classes: Any,
        det_boxes: Any,
        det_scores: Any,
        label_boxes_3d: Any = None,
        label_faces: Any = None,
        det_boxes_3d: Any = None,
        det_faces: Any = None,
        calibration: Mapping[str, Any] | None = None,
    ) -> None:
        """Add one frame. Arrays are copied; their values are checked in `result()`.

        classes: (n,) ids or names.
        boxes: (n, 4) x1 y1 x2 y2. Labels are in image pixels, detections in `dataset.det_space`.
        boxes_3d: (n, 7) x y z l h w yaw; a row of NaN for a box that is 2D only.
        label_faces: (n, 4, 3) centres of front, back, left and right; NaN where not visible.
        det_faces: (n,) the face that each x y z is the centre of; by default "whole".
        calibration: the keys of `camera4.json`, once per case, in place of `roi_gt.calib_root`.
        """
        case, name = str(case), frame if isinstance(frame, str) else f"{int(frame):06d}"
        try:
            if "/" in name or name in self._cases.get(case, ()):
                raise InputError("a frame's name must be new in its case, and hold no '/'")
            labels, detections = (
                listed(label_classes, "label_classes"),
                listed(det_classes, "det_classes"),
            )
            n, m = len(labels), len(detections)
            sides = (
                FrameSide(
                    labels,
                    shaped(label_boxes, (n, 4), "label_boxes"),
                    _optional(label_boxes_3d, (n, 7), "label_boxes_3d"),
                    _optional(label_faces, (n, 4, 3), "label_faces"),
                ),
                FrameSide(
                    detections,
                    shaped(det_boxes, (m, 4), "det_boxes"),
                    _optional(det_boxes_3d, (m, 7), "det_boxes_3d"),
                    None if det_faces is None else listed(det_faces, "det_faces", m),
                    shaped(det_scores, (m,), "det_scores"),
                ),
            )
            if calibration is not None and case not in self._cameras:
                self._cameras[case] = calibration_from(calibration)
        except InputError as error:
            raise InputError(f"case {case!r}, frame {name!r}: {error}") from error
        self._cases.setdefault(case, {})[name] = sides

    def result(self) -> Result:
        """The figures of every frame added so far, in whatever order they came."""
        if not self._cases:
            raise InputError("no frame has been added")
        tables = [self._table(case) for case in sorted(self._cases)]
        return Result(self.config, Figures(joined(self._reader.settings, tables)))

    def reset(self) -> None:
        """Forget every frame, as for a new epoch."""
        self._cases.clear()
        self._cameras.clear()

    def _table(self, case: str) -> MatchTable:
        settings, classes = self._reader.settings, self._reader.parsing.classes
        frames = sorted(self._cases[case])
        label_sides, det_sides = zip(*map(self._cases[case].__getitem__, frames), strict=True)
        labels = labels_of(label_sides, case, frames, classes)
        detections = detections_of(det_sides, case, frames, classes)
        camera = self._cameras.get(case)
        crop = Crop.of(settings, camera) if camera else self._reader.crop(case)
        identity = identify(labels, frames, classes)
        return case_table(case, frames, labels, identity, detections, crop, {}, settings, classes)


def _optional(values: Any, shape: tuple[int, ...], name: str) -> Any:
    return None if values is None else shaped(values, shape, name)
