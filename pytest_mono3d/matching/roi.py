"""The crop that a model sees, and how boxes get into its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..data.boxes import Array, has_area
from ..config.settings import Settings
from ..data.camera import Camera

Bounds = tuple[float, float, float, float]


@dataclass(frozen=True)
class Crop:
    """An ROI in image pixels, or the whole image, which clips nothing."""

    left: float
    top: float
    width: float
    height: float
    is_roi: bool = True

    @classmethod
    def of_roi(cls, roi: Sequence[float], image_width: int, camera: Camera | None) -> Self:
        """`camera` is needed only for an ROI given as [width, height]."""
        if len(roi) == 4:
            return cls(roi[0], roi[1], roi[2] - roi[0], roi[3] - roi[1])
        if camera is None:
            raise ValueError("an ROI given as [width, height] needs a calibration")
        width, height = roi
        return cls(image_width // 2 - width / 2, camera.horizon_px - height / 2, width, height)

    @classmethod
    def of(cls, settings: Settings, camera: Camera | None) -> Self:
        if settings.roi_gt.enabled and settings.roi_gt.roi_config:
            return cls.of_roi(settings.roi_gt.roi_config, settings.image.width, camera)
        return cls(0, 0, settings.image.width, settings.image.height, is_roi=False)

    @property
    def corners(self) -> Bounds:
        return self.left, self.top, self.left + self.width, self.top + self.height

    @property
    def bounds(self) -> Bounds | None:
        return self.corners if self.is_roi else None

    def from_image(self, box: Array) -> tuple[Array, Array]:
        """(n, 4) image boxes in this crop's pixels, and which of them were clipped."""
        if not self.is_roi:
            return box, np.zeros(len(box), bool)
        cropped, clipped = np.empty(box.shape, order="F"), np.zeros(len(box), bool)
        for column, (start, size) in enumerate(
            [(self.left, self.width), (self.top, self.height)] * 2
        ):
            shifted = box[:, column] - start
            cropped[:, column] = np.minimum(np.maximum(shifted, 0), size - 1)
            clipped |= cropped[:, column] != shifted
        return cropped, clipped

    def detections_in(self, box: Array, space: str, settings: Settings) -> tuple[Array, Array]:
        """Boxes given in `space` in this crop's pixels, and which fall wholly outside it."""
        if space == "image":
            cropped, _ = self.from_image(box)
            return cropped, has_area(box) & ~has_area(cropped)
        if space == "input":
            box = box * (self._input_scale(settings) * 2)
        return box, np.zeros(len(box), bool)

    def smallest_label_px(self, settings: Settings) -> float:
        size = settings.model.input_size
        if size is None:
            return 0.0
        input_width = size if isinstance(size, int) else size[0]
        return settings.model.min_box_size_at_input_scale * self.width / input_width

    def _input_scale(self, settings: Settings) -> tuple[float, float]:
        size = settings.model.input_size or self.width
        if isinstance(size, tuple):
            return self.width / size[0], self.height / size[1]
        return self.width / size, self.width / size


def needs_camera(settings: Settings) -> bool:
    return settings.roi_gt.enabled and len(settings.roi_gt.roi_config or ()) == 2
