"""The per-sample quantities that 3D figures reduce, as views of the table's signed errors."""

import numpy as np

from ..boxes import Array
from .case import MIN_RELATIVE_DEPTH_M
from .table import ERROR_DECIMALS, MatchTable

_MAGNITUDES = {
    "lateral": "dx", "vertical": "dy", "longitudinal": "dz",
    "length": "dl", "height": "dh", "width": "dw",
}  # fmt: skip
_AS_STORED = {
    "lateral_offset": "dx", "longitudinal_offset": "dz", "face_fallback": "fallback",
    "iou_bev": "iou_bev", "iou_3d": "iou_3d",
}  # fmt: skip
_RIGHT_ANGLE = round(np.pi / 2, ERROR_DECIMALS)


def quantity(table: MatchTable, name: str, samples: Array) -> Array:
    """One value for each of the rows `samples`; NaN where the sample has none."""
    column = _MAGNITUDES.get(name) or _AS_STORED.get(name)
    column = column or ("dz" if name == "longitudinal_relative" else "heading")
    if f"objects.{column}" not in table.columns:
        return np.full(len(samples), np.nan)
    values: Array = table.objects(column).take(samples).astype(np.float64, copy=False)
    if name in _MAGNITUDES:
        np.abs(values, out=values)
    elif name == "longitudinal_relative":
        depth = np.abs(table.objects("z").take(samples))
        depth[depth < MIN_RELATIVE_DEPTH_M] = np.nan
        values = np.abs(values, out=values) / depth
    elif name == "heading_flip":
        values = (values > _RIGHT_ANGLE).astype(np.float64)
    elif column == "heading":
        np.minimum(values, np.pi, out=values)  # Rounding takes pi just past itself.
        if name == "heading_relaxed":
            np.minimum(values, np.pi - values, out=values)
    return values
