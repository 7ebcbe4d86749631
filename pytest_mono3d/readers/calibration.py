"""Camera calibration: a case's `camera4.json`, and KITTI's per-frame files."""

import math
import os
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from ..data.camera import Camera
from ..errors import InputError
from ..wording import listing, printable, type_problem
from .files import fault_in, read_text
from .folders import names_in
from .json_objects import broken_json, constants_quoted

CALIBRATION_FILE = "camera4.json"

_Pixels = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
_Focal = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class _Camera4(msgspec.Struct):
    focal_v: _Focal
    cv: _Pixels
    pitch: Annotated[float, msgspec.Meta(gt=-90, lt=90)]
    focal_u: _Focal | None = None
    cu: _Pixels | None = None
    distort_coeffs: tuple[_Pixels, ...] | None = None


def read_calibration(root: str, case: str) -> Camera:
    """The case's own file, or for a flat folder (an empty `case`) the one in `root`."""
    folder = os.path.join(root, case)
    names = names_in(folder) if os.path.isdir(folder) else []
    found = sorted((name for name in names if name.lower() == CALIBRATION_FILE), reverse=True)
    if not found:
        pattern = os.path.join("<roi_gt.calib_root>", "<case>" if case else "", CALIBRATION_FILE)
        raise InputError(
            f"{printable(os.path.join(folder, CALIBRATION_FILE))}: no calibration. Looked for "
            f"{pattern}; the folder holds {listing(sorted(names))}. An ROI given as "
            "[x1, y1, x2, y2] needs none"
        )
    path = os.path.join(folder, found[0])
    data = constants_quoted(read_text(path).encode())
    try:
        return _camera(msgspec.json.decode(data, type=_Camera4, strict=False))
    except msgspec.ValidationError as error:
        key = type_problem(error)[1].partition("[")[0]
        line = data.count(b"\n", 0, max(data.find(f'"{key}"'.encode()), 0)) + 1
        raise fault_in(path, line, _worded(error)) from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise fault_in(path, *broken_json(data, error).args) from error


def calibration_from(values: Mapping[str, Any]) -> Camera:
    """The camera for the contents of a `camera4.json`."""
    plain = {key: v.tolist() if hasattr(v, "tolist") else v for key, v in values.items()}
    try:
        return _camera(msgspec.convert(plain, _Camera4, strict=False))
    except msgspec.ValidationError as error:
        raise InputError(_worded(error)) from error


def calibration_values(camera: Camera) -> dict[str, Any]:
    """The contents of a `camera4.json` for a camera."""
    stated = _Camera4(
        camera.focal_v, camera.cv, camera.pitch_deg, camera.focal_u, camera.cu, camera.distortion
    )
    return msgspec.structs.asdict(stated)


def read_kitti_calibration(path: str) -> Camera:
    """The left colour camera: P2, or P_rect_02 as the raw recordings call it."""
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        name, _, rest = " ".join(line.replace(":", " ").split()).partition(" ")
        if name.lower() not in ("p2", "p_rect_02"):
            continue
        try:
            p = [float(value) for value in rest.replace(",", " ").split()]
        except ValueError:
            p = []
        if len(p) != 12 or not all(map(math.isfinite, p)) or min(p[0], p[5]) <= 0:
            raise fault_in(path, number, f"{name}: expected the 12 numbers of a projection matrix")
        offset = ((p[3] - p[2] * p[11]) / p[0], (p[7] - p[6] * p[11]) / p[5], p[11])
        return Camera(focal_u=p[0], focal_v=p[5], cu=p[2], cv=p[6], offset_m=offset)
    raise fault_in(path, 0, "no line starts with 'P2:' or 'P_rect_02:'")


def _camera(stated: _Camera4) -> Camera:
    return Camera(
        focal_u=stated.focal_u or stated.focal_v,
        focal_v=stated.focal_v,
        cu=stated.cu,
        cv=stated.cv,
        pitch_deg=stated.pitch,
        distortion=stated.distort_coeffs or (),
    )


def _worded(error: Exception) -> str:
    problem, key = type_problem(error)
    return f"calibration{f' key {key}' if key else ''}: {problem}"
