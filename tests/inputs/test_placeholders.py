"""Values that only fill a box's 3D fields are never read as a box, in any format."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pytest_mono3d import InputError, load_config
from pytest_mono3d.config.classes import classes_of
from pytest_mono3d.readers import open_reader
from pytest_mono3d.readers.arrays import FrameSide, detections_of, labels_of

from ..handmade import BOX, detection, label, write_frame
from .flat_files import settings, write

REAL = (1, 2, 30, 4, 1.5, 1.8, 0)
BLANKS = {
    "zeros": (0, 0, 0, 0, 0, 0, 0),
    "minus ones": (-1, -1, -1, -1, -1, -1, -1),
    "no position": (-1000, -1000, -1000, 4, 1.5, 1.8, 0),
    "no size": (1, 2, 30, -1, -1, -1, 0),
    "zero size": (1, 2, 30, 0, 0, 0, 0),
    "bird's eye": (1, -1000, 30, 4, -1, 1.8, 0),
}


def read(side, case, frame, **dataset):
    reader = open_reader(load_config(settings(dataset)), side)
    return (reader.labels if side == "gt" else reader.detections)([(case, [frame])])


def in_text(root, side, boxes):
    labels = [label(at=box[:3], size=box[3:6]) for box in boxes]
    write_frame(root, labels, [detection(at=box[:3], size=box[3:6]) for box in boxes])
    return read(side, "clip", "000000")


def in_json(root, side, boxes):
    shared = {"type": 0, "box2d": BOX, "score": 1, "face_cls": "whole"}
    objects = [shared | {"3d_ori": box, "xyzlhwyaw": box} for box in boxes]
    write_frame(root, objects, objects)
    return read(side, "clip", "000000")


def in_kitti(root, side, boxes, prefix="", case="", name="kitti"):
    rows = [
        f"{prefix}Car 0 0 0 100 100 200 200 {h} {w} {length} {x} {y} {z} {yaw} 0.9"
        for x, y, z, length, h, w, yaw in boxes
    ]
    write({f"{side}/000000.txt": rows})
    return read(side, case, "000000", gt_format=name, det_format=name)


def in_tracking(root, side, boxes):
    return in_kitti(root, side, boxes, "0 7 ", "000000", "kitti_tracking")


def in_table(root, side, boxes):
    names = "case frame class score x1 y1 x2 y2 x y z l h w yaw".split()
    rows = [dict(zip(names, ("clip", "0", 0, 1, *BOX, *box), strict=True)) for box in boxes]
    pq.write_table(pa.Table.from_pylist(rows), root / "t.parquet")
    return read(side, "clip", "0", gt_path="t.parquet", det_path="t.parquet")


def in_arrays(root, side, boxes):
    count = len(boxes)
    given = FrameSide([0] * count, np.array([BOX] * count), np.array(boxes), None, np.ones(count))
    convert = labels_of if side == "gt" else detections_of
    return convert([given], "clip", ["0"], classes_of(load_config({})))


FORMS = [in_text, in_json, in_kitti, in_tracking, in_table, in_arrays]


@pytest.mark.parametrize("side", ["gt", "det"])
@pytest.mark.parametrize("form", FORMS)
def test_a_blank_box_is_2d_only(tmp_path, form, side):
    boxes = form(tmp_path, side, [*BLANKS.values(), REAL])
    assert boxes.has_3d.tolist() == [*(False for _ in BLANKS), True]
    assert boxes.box3d[:, 2:6].tolist() == [[30, 4, 1.5, 1.8]]


@pytest.mark.parametrize("side", ["gt", "det"])
@pytest.mark.parametrize("height", [0, -1.5])
@pytest.mark.parametrize("form", FORMS)
def test_one_size_of_zero_or_less_is_an_error(tmp_path, form, height, side):
    with pytest.raises(InputError, match=r"(line|row|box) \d+: 3D box: .* over 0"):
        form(tmp_path, side, [REAL, (1, 2, 30, 4, height, 1.8, 0)])


def test_a_birds_eye_row_keeps_its_footprint(tmp_path):
    assert "footprint" not in in_kitti(tmp_path, "det", [REAL, BLANKS["no position"]]).extras
    footprint = in_kitti(tmp_path, "det", [REAL, BLANKS["bird's eye"]]).extras["footprint"]
    np.testing.assert_equal(footprint, [[np.nan] * 5, [1, 30, 4, 1.8, 0]])
