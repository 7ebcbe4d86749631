"""A camera's intrinsics, and the projection of points in its frame."""

import math
from dataclasses import dataclass

import numpy as np

from .boxes import Array


@dataclass(frozen=True)
class Camera:
    focal_u: float
    focal_v: float
    cu: float | None  # None: the middle of the image
    cv: float
    pitch_deg: float = 0.0
    #: The Kannala-Brandt terms k1 to k4; none for a pinhole camera.
    fisheye: tuple[float, ...] = ()
    #: Added to a point before projection: KITTI's labels are in a neighbouring camera's frame.
    offset_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def horizon_px(self) -> float:
        return self.cv - self.focal_v * math.tan(math.radians(self.pitch_deg))

    def project(self, points: Array, image_width: int) -> Array:
        """(..., 3) points to (..., 2) pixels; NaN for points that are not in front of the camera."""
        x, y, z = np.moveaxis(points + self.offset_m, -1, 0)
        z = np.where(z > 0.1, z, np.nan)
        x, y = x / z, y / z
        if self.fisheye:
            radius = np.maximum(np.hypot(x, y), 1e-12)
            angle = np.arctan(radius)
            bent = angle + sum(k * angle ** (2 * i + 3) for i, k in enumerate(self.fisheye))
            x, y = x * bent / radius, y * bent / radius
        cu = image_width / 2 if self.cu is None else self.cu
        return np.stack([self.focal_u * x + cu, self.focal_v * y + self.cv], axis=-1)
