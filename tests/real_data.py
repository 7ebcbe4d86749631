"""Real labels and results with their right answers. The licence keeps them out of this repository.

They are `native.tar.xz` and `kitti.tar.xz`, in the folder that MONO3D_REAL_DATA names.
"""

import os
import tarfile
from pathlib import Path

FOLDER = Path(os.environ.get("MONO3D_REAL_DATA") or Path(__file__).parents[2] / "shared" / "data")
KITTI_MODELS = ("m3drpn_b", "m3drpn_a", "mmdet3d_lidar")


def unpack(name, into):
    """The unpacked archive's folder, or None if the archive is absent."""
    archive = FOLDER / f"{name}.tar.xz"
    if not archive.exists():
        return None
    with tarfile.open(archive) as tar:
        tar.extractall(into, filter="data")
    return into / name


def kitti_config(root, model):
    path = root / f"{model}.yaml"
    path.write_text(
        f"dataset: {{gt_path: label_2, det_path: results/{model}, split: val.txt,\n"
        "          gt_format: kitti, det_format: kitti}\n"
        "image: {width: 1242, height: 375}\n"
        "protocols: [kitti]\n"
    )
    return path
