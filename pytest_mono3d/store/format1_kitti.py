"""The KITTI protocol's columns of a format 1 file, as today's."""

import numpy as np

from ..data.boxes import Array

_RENAMED = {
    "kitti_labels.type": "kitti_labels.class_index",
    "kitti_detections.type": "kitti_detections.class_index",
    "kitti_pairs.label": "kitti_pairs.label_in_case",
    "kitti_pairs.detection": "kitti_pairs.detection_in_case",
}
_GROUPS = ("kitti_labels", "kitti_detections", "kitti_pairs")


def upgraded(
    arrays: dict[str, Array], rows: list[dict[str, int]]
) -> tuple[dict[str, Array], list[dict[str, int]]]:
    """Today's columns and each case's row counts. The old pairs do not reach the looser overlaps."""
    sizes = {
        group: np.array([case.get(group, 0) for case in rows], int)
        for group in (*_GROUPS, "frames")
    }
    starts = {group: np.cumsum(size) - size for group, size in sizes.items()}
    columns = {_RENAMED.get(name, name): column for name, column in arrays.items()}

    def through_table(name: str, group: str) -> Array:
        moved: Array = arrays[f"kitti_pairs.{name}"] + np.repeat(
            starts[group], sizes["kitti_pairs"]
        )
        return moved

    columns["kitti_pairs.frame"] = pair_frame = through_table("frame", "frames").astype(np.int32)
    for noun in ("label", "detection"):
        # Only pairs had a frame. Any other row gets that of the last paired row of its case,
        # which is enough, because these files are compared in whole cases only.
        group = f"kitti_{noun}s"
        frame = np.repeat(starts["frames"], sizes[group]).astype(np.int32)
        frame[through_table(noun, group)] = pair_frame
        columns[f"{group}.frame"] = np.maximum.accumulate(frame)
    for name in ("has_levels", "has_alpha", "has_footprint", "has_3d"):
        columns[f"kitti_labels.{name}"] = np.ones(sizes["kitti_labels"].sum(), bool)
    columns["kitti_detections.has_footprint"] = arrays["kitti_detections.has_3d"]
    return columns, [{group: case.get(group, 0) for group in _GROUPS} for case in rows]
