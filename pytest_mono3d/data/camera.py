"""A camera's intrinsics, and the projection of points in its frame."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .boxes import Array


@dataclass(frozen=True)
class Camera:
    focal_u: float
    focal_v: float
    cu: float | None  # None: the middle of the image
    cv: float
    pitch_deg: float = 0.0
    #: Four Kannala-Brandt terms for a fisheye. For a pinhole camera none, or five or eight in
    #: OpenCV's order: k1 k2 p1 p2 k3, and k4 k5 k6.
    distortion: tuple[float, ...] = ()
    #: Added to a point before projection: KITTI's labels are in a neighbouring camera's frame.
    offset_m: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def horizon_px(self) -> float:
        return self.cv - self.focal_v * math.tan(math.radians(self.pitch_deg))

    def project(self, points: Array, image_width: int) -> Array:
        """(..., 3) points to (..., 2) pixels; NaN for points that are not in front of the camera."""
        x, y, z = np.moveaxis(points + self.offset_m, -1, 0)
        z = np.where(z > 0.1, z, np.nan)
        x, y = self._distorted(x / z, y / z)
        cu = image_width / 2 if self.cu is None else self.cu
        return np.stack([self.focal_u * x + cu, self.focal_v * y + self.cv], axis=-1)

    def _distorted(self, x: Array, y: Array) -> tuple[Array, Array]:
        terms = self.distortion
        if len(terms) == 4:
            return _through_fisheye(x, y, terms)
        if not any(terms):
            return x, y
        if len(terms) in (5, 8):
            return _through_pinhole(x, y, (*terms, 0, 0, 0)[:8])
        raise InputError(
            f"calibration key distort_coeffs: expected 4 terms for a fisheye camera, or 5 or 8 "
            f"for a pinhole camera, got {len(terms)}"
        )


def _through_fisheye(x: Array, y: Array, terms: tuple[float, ...]) -> tuple[Array, Array]:
    radius = np.maximum(np.hypot(x, y), 1e-12)
    angle = np.arctan(radius)
    bent = angle + sum(k * angle ** (2 * i + 3) for i, k in enumerate(terms))
    return x * bent / radius, y * bent / radius


def _through_pinhole(x: Array, y: Array, terms: tuple[float, ...]) -> tuple[Array, Array]:
    k1, k2, p1, p2, k3, k4, k5, k6 = terms

    def scale(r2: Array) -> Array:
        return np.asarray(np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2))

    # Past the radius where the polynomial turns back, points far outside would land in the image.
    radii = np.linspace(0, 10, 1001)
    turns = np.flatnonzero(np.diff(radii * scale(radii**2)) <= 0)
    r2 = x * x + y * y
    if len(turns):
        r2 = np.where(r2 <= radii[turns[0]] ** 2, r2, np.nan)
    return (
        x * scale(r2) + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
        y * scale(r2) + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
    )
