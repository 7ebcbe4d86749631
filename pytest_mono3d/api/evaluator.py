"""Evaluate arrays frame by frame, as a training loop makes them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.figures import Figures
from ..config.classes import classes_of
from ..config.merging import ConfigSource
from ..data.boxes import Detections, Labels
from ..data.camera import Camera
from ..data.frames import Case, CaseFrames
from ..data.indexing import batches
from ..data.part import Part
from ..data.table import MatchTable, find_names
from ..engine.batches import FRAMES_AT_ONCE
from ..engine.loading import load_config
from ..engine.parts import labels_part, model_part
from ..errors import InputError
from ..matching.roi import Crop, needs_camera
from ..measures import measures_on
from ..memory import keep_freed_memory
from ..readers.arrays import FrameSide, detections_of, labels_of, listed, shaped
from ..readers.calibration import calibration_from, read_calibration
from ..setup_check.sanity import refuse_no_labels, refuse_unused_3d_values
from .result import Result


class Evaluator:
    """Gives the figures that the same boxes would give from files. The config needs no paths."""

    def __init__(self, config: ConfigSource | None = None) -> None:
        self.config = load_config(config or {})
        self._classes = classes_of(self.config)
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
        label_attributes: Mapping[str, Any] | None = None,
        calibration: Mapping[str, Any] | None = None,
    ) -> None:
        """Add one frame. Arrays are copied; their values are checked in `result()`.

        classes: (n,) ids or names.
        boxes: (n, 4) x1 y1 x2 y2. Labels are in image pixels, detections in `dataset.det_space`.
        boxes_3d: (n, 7) x y z l h w yaw; a row of NaN for a box that is 2D only.
        label_faces: (n, 4, 3) centres of front, back, left and right; NaN where not visible.
        det_faces: (n,) the face that each x y z is the centre of; by default "whole".
        label_attributes: by name, (n,) values: `track_id`, `occlusion`, or any other.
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
                    extras=_extras(label_attributes, n),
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
        keep_freed_memory()
        cases = [
            CaseFrames(self._case(name), sorted(self._cases[name])) for name in sorted(self._cases)
        ]
        runs = batches(np.array([len(own.names) for own in cases]), FRAMES_AT_ONCE)
        table = MatchTable(self.config.settings, [self._part(cases[run]) for run in runs])
        refuse_no_labels(table)
        refuse_unused_3d_values(table)
        return Result(self.config, Figures(table))

    def reset(self) -> None:
        """Forget every frame, as for a new epoch."""
        self._cases.clear()
        self._cameras.clear()

    def _case(self, name: str) -> Case:
        stated = {
            tag: [p] if isinstance(p, str) else p for tag, p in self.config.dataset.tags.items()
        }
        return Case(
            name, tuple(sorted(tag for tag in stated if find_names(stated[tag], {name: 0})))
        )

    def _crop(self, case: str) -> Crop:
        camera, root = (
            self._cameras.get(case),
            self.config.roi_gt.calib_root or self.config.dataset.gt_path,
        )
        if camera is None and needs_camera(self.config):
            if root is None:
                raise InputError(
                    f"case {case!r} has no calibration, and roi_gt.calib_root is not set"
                )
            camera = read_calibration(root, case)
        return Crop.of(self.config, camera)

    def _part(self, cases: Sequence[CaseFrames]) -> Part:
        classes, settings, start = self._classes, self.config.settings, 0
        label_parts, det_parts = [], []
        for own in cases:
            name = own.case.name
            label_sides, det_sides = zip(
                *map(self._cases[name].__getitem__, own.names), strict=True
            )
            labels = labels_of(label_sides, name, own.names, classes)
            found = detections_of(det_sides, name, own.names, classes)
            label_parts.append(replace(labels, frame=labels.frame + start))
            det_parts.append(replace(found, frame=found.frame + start))
            start += len(own.names)
        labels, found = Labels.concatenated(label_parts), Detections.concatenated(det_parts)
        label_side, crops = (
            labels_part(cases, labels, classes),
            [self._crop(own.case.name) for own in cases],
        )
        rules = settings, classes, measures_on(settings)
        return (
            model_part(label_side, labels, found, crops, [{}] * len(cases), *rules)
            .over(label_side)
            .loaded()
        )


def _extras(attributes: Mapping[str, Any] | None, count: int) -> dict[str, list[Any]]:
    return {
        str(name): listed(values, str(name), count) for name, values in (attributes or {}).items()
    }


def _optional(values: Any, shape: tuple[int, ...], name: str) -> Any:
    return None if values is None else shaped(values, shape, name)
