"""The evaluation's crop, for training code that wants exactly the same one."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from ..data.boxes import has_area
from ..data.camera import Camera
from ..engine.loading import load_config
from ..errors import InputError
from ..matching.roi import Bounds, Crop
from ..readers.arrays import shaped
from ..readers.calibration import calibration_from, read_calibration

Annotation = dict[str, Any]


class ROIProcessor:
    def __init__(
        self,
        calib_root: str | os.PathLike[str] | None = None,
        roi_config: Sequence[float] | None = None,
        ori_img_size: Sequence[int] = (1920, 1080),
    ) -> None:
        """`roi_config` is [width, height], centred by each case's calibration, or [x1, y1, x2, y2]."""
        width, height = ori_img_size
        roi = {"enabled": True, "calib_root": calib_root, "roi_config": roi_config}
        self._config = load_config({"roi_gt": roi, "image": {"width": width, "height": height}})
        self.calib_root = self._config.roi_gt.calib_root
        self.roi_config = self._config.roi_gt.roi_config or ()
        self.ori_img_size = (width, height)
        self.calib_cache: dict[str, Camera] = {}

    def compute_roi(self, calib_params: Mapping[str, Any] | None = None) -> Bounds:
        """(x1, y1, x2, y2) in image pixels, for the contents of a `camera4.json`."""
        fixed = len(self.roi_config) == 4
        return self._bounds(None if fixed else calibration_from(calib_params or {}))

    def process_annotations_with_roi(
        self, annotations: Sequence[Mapping[str, Any]], roi_bounds: Sequence[float]
    ) -> list[Annotation]:
        """Copies of the annotations that reach into the ROI, with `bbox_2d` in its pixels."""
        crop = Crop.of_roi(roi_bounds, self.ori_img_size[0], None)
        stated = [annotation.get("bbox_2d") for annotation in annotations]
        boxes, clipped = crop.from_image(shaped(stated, (len(stated), 4), "bbox_2d"))
        kept = []
        for index in has_area(boxes).nonzero()[0].tolist():
            moved: Annotation = dict(annotations[index]) | {
                "bbox_2d": boxes[index].tolist(),
                "roi_relative": True,
                "roi_bounds": tuple(roi_bounds),
                "was_clipped": bool(clipped[index]),
            }
            if moved.get("3d_info") is not None:
                moved["3d_info"] = {**moved["3d_info"], "partially_visible": moved["was_clipped"]}
            kept.append(moved)
        return kept

    def process_case_frame(
        self, case_name: str, frame_name: str, annotations: Sequence[Mapping[str, Any]]
    ) -> tuple[list[Annotation], Bounds]:
        """The processed annotations, and the case's ROI. Every frame of a case has the same ROI."""
        if len(self.roi_config) == 2 and case_name not in self.calib_cache:
            if self.calib_root is None:
                raise InputError("an ROI given as [width, height] needs calib_root")
            self.calib_cache[case_name] = read_calibration(self.calib_root, case_name)
        bounds = self._bounds(self.calib_cache.get(case_name))
        return self.process_annotations_with_roi(annotations, bounds), bounds

    def _bounds(self, camera: Camera | None) -> Bounds:
        return Crop.of(self._config, camera).corners
