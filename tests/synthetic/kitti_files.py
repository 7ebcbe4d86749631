"""Write clips and detections as KITTI's flat folders."""

import numpy as np

from .detector import Detector, detect
from .road import make_clip

TYPES = {0: "Car", 1: "Pedestrian", 3: "Cyclist", 4: "Misc", 13: "Van"}


def write_kitti(root, cases=1, frames=10, objects=19):
    """`<root>/gt`, `<root>/base` and `<root>/base.yaml`."""
    for side in ("gt", "base"):
        (root / side).mkdir(parents=True)
    for case in range(cases):
        rng = np.random.default_rng(case)
        clip = make_clip(rng, frames, objects)
        found = detect(rng, clip, Detector())
        found.box += np.tile([0, clip.horizon - 480], 2)
        truth = np.column_stack([clip.centre, clip.size, clip.yaw])
        sides = {
            "gt": (clip, truth, [[]] * len(truth)),
            "base": (found, found.box3d, found.score[:, None]),
        }
        for side, (boxes, box3d, scores) in sides.items():
            for frame in range(frames):
                rows = np.flatnonzero((boxes.frame == frame) & np.isin(boxes.kind, list(TYPES)))
                lines = (
                    row(TYPES[boxes.kind[i]], boxes.box[i], box3d[i], *scores[i]) for i in rows
                )
                (root / side / f"{case * frames + frame:06d}.txt").write_text("".join(lines))
    (root / "base.yaml").write_text(
        "dataset: {gt_path: gt, det_path: base, gt_format: kitti, det_format: kitti}\n"
        "protocols: [kitti]\n"
    )
    return root


def row(kind, box, box3d, *score, occlusion=0):
    """`box3d` is x y z l h w yaw about the box's centre."""
    x, y, z, length, height, width, yaw = box3d
    values = [
        yaw - np.arctan2(x, z),
        *box,
        height,
        width,
        length,
        x,
        y + height / 2,
        z,
        yaw,
        *score,
    ]
    return f"{kind} 0.00 {occlusion} {' '.join(f'{value:.4f}' for value in values)}\n"
