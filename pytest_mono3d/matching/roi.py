"""The crop that a model sees, and how boxes get into its pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..config.settings import Settings
from ..data.boxes import Array, has_area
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
        return cls.whole(settings)

    @classmethod
    def whole(cls, settings: Settings) -> Self:
        return cls(0, 0, settings.image.width, settings.image.height, is_roi=False)

    @classmethod
    def at(cls, settings: Settings, bounds: Bounds | None) -> Self:
        """The crop of `settings` that had these bounds."""
        roi = settings.roi_gt.roi_config or ()
        if bounds and needs_camera(settings):
            return cls(bounds[0], bounds[1], roi[0], roi[1])
        return cls.of(settings, None)

    @property
    def corners(self) -> Bounds:
        return self.left, self.top, self.left + self.width, self.top + self.height

    @property
    def bounds(self) -> Bounds | None:
        return self.corners if self.is_roi else None

    def from_image(self, box: Array) -> tuple[Array, Array]:
        """(n, 4) image boxes in this crop's pixels, and which of them were clipped."""
        return _cropped(box, self.left, self.top, self)


class Crops:
    """The crops of a batch of cases. They have one size, and each has a corner of its own."""

    def __init__(self, crops: Sequence[Crop], case_of_frame: Array, settings: Settings) -> None:
        self._size, self._settings = crops[0], settings
        self._left = np.array([crop.left for crop in crops], float)[case_of_frame]
        self._top = np.array([crop.top for crop in crops], float)[case_of_frame]

    @property
    def smallest_label_px(self) -> float:
        return self._settings.model.min_box_size_at_input_scale * self._input_scale()[0]

    def from_image(self, box: Array, frame: Array) -> tuple[Array, Array]:
        """(n, 4) image boxes in the crops' pixels, and which of them were clipped."""
        return _cropped(box, self._left.take(frame), self._top.take(frame), self._size)

    def to_image(self, box: Array, frame: Array) -> Array:
        corner = np.column_stack([self._left.take(frame), self._top.take(frame)])
        moved: Array = box + np.tile(corner, 2)
        return moved

    def of_detections(self, box: Array, frame: Array) -> tuple[Array, Array]:
        """Boxes given in `det_space` in the crops' pixels, and which fall wholly outside."""
        space = self._settings.dataset.det_space
        if space == "image":
            cropped, _ = self.from_image(box, frame)
            return cropped, has_area(box) & ~has_area(cropped)
        if space == "input":
            box = box * (self._input_scale() * 2)
        return box, np.zeros(len(box), bool)

    def _input_scale(self) -> tuple[float, float]:
        crop = self._size
        size = self._settings.model.input_size or crop.width
        if isinstance(size, tuple):
            return crop.width / size[0], crop.height / size[1]
        return crop.width / size, crop.width / size


def _cropped(
    box: Array, left: Array | float, top: Array | float, crop: Crop
) -> tuple[Array, Array]:
    if not crop.is_roi:
        return box, np.zeros(len(box), bool)
    cropped, clipped = np.empty(box.shape, order="F"), np.zeros(len(box), bool)
    for column, (start, size) in enumerate([(left, crop.width), (top, crop.height)] * 2):
        shifted = box[:, column] - start
        clipped |= shifted.clip(0, size - 1, out=cropped[:, column]) != shifted
    return cropped, clipped


def needs_camera(settings: Settings) -> bool:
    return settings.roi_gt.enabled and len(settings.roi_gt.roi_config or ()) == 2
