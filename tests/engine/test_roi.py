import json

import pytest
from pytest import approx

from pytest_mono3d import InputError, ROIProcessor

from ..handmade import detection, evaluated, label, one_frame, write_frame

CAMERA = {"focal_u": 1450, "focal_v": 1450, "cu": 960, "cv": 540, "pitch": -5}
FIXED = {"enabled": True, "roi_config": [600, 400, 1304, 752]}


def test_the_roi_is_centred_on_the_horizon_and_not_pushed_back(tmp_path):
    write_frame(tmp_path, [label((100, 300, 200, 400))], [detection((100, 113, 200, 213))])
    (tmp_path / "gt/clip/camera4.json").write_text(json.dumps(CAMERA))
    result = evaluated(tmp_path, roi_gt={"enabled": True, "roi_config": [1920, 960]})
    assert result.case("clip").roi_bounds == approx((0, 186.8586, 1920, 1146.8586), abs=1e-4)
    assert result.metric("tp") == 1


@pytest.mark.parametrize(
    ("space", "size", "box"),
    [
        ("roi", 352, (100, 100, 200, 200)),
        ("image", 352, (700, 500, 800, 600)),
        ("input", 352, (50, 50, 100, 100)),
        ("input", [352, 88], (50, 25, 100, 50)),
    ],
)
def test_each_detection_space(tmp_path, space, size, box):
    result = one_frame(
        tmp_path,
        [label((700, 500, 800, 600))],
        [detection(box)],
        roi_gt=FIXED,
        dataset={"det_space": space},
        model={"input_size": size},
        matching={"iou_threshold": 0.999},
    )
    assert result.metric("tp") == 1


def test_labels_and_image_detections_are_clipped_and_dropped(tmp_path):
    boxes = [(500, 400, 700, 500), (0, 0, 100, 100), (1303, 500, 1400, 600)]
    result = one_frame(
        tmp_path,
        [label(box) for box in boxes],
        [detection(box) for box in boxes],
        roi_gt=FIXED,
        dataset={"det_space": "image"},
    )
    names = ("tp", "fp", "labels_clipped", "labels_outside_roi", "detections_outside_roi")
    assert [result.metric(name) for name in names] == [1, 0, 1, 2, 2]


@pytest.mark.parametrize(("small_labels", "false_positives"), [("drop", 1), ("ignore", 0)])
def test_the_size_limit_scales_with_the_crop(tmp_path, small_labels, false_positives):
    boxes = [(0, 0, 24, 100), (200, 0, 223.9, 100)]  # the limit is 8 * 1920 / 640 = 24
    model = {"input_size": 640, "min_box_size_at_input_scale": 8, "small_labels": small_labels}
    result = one_frame(tmp_path, list(map(label, boxes)), list(map(detection, boxes)), model=model)
    names = ("tp", "fn", "labels_too_small", "fp")
    assert [result.metric(name) for name in names] == [1, 0, 1, false_positives]


def test_training_code_gets_the_same_crop(tmp_path):
    (tmp_path / "clip").mkdir()
    (tmp_path / "clip/camera4.json").write_text(json.dumps(CAMERA | {"pitch": 0}))
    processor = ROIProcessor(calib_root=tmp_path, roi_config=[704, 352], ori_img_size=(1920, 1080))
    given = [
        {"bbox_2d": [600, 400, 700, 500], "3d_info": {"center": [1, 2, 3]}},
        {"bbox_2d": [0, 0, 50, 50]},
    ]
    (kept,), bounds = processor.process_case_frame("clip", "000000", given)
    assert bounds == (608, 364, 1312, 716)
    assert (kept["bbox_2d"], kept["was_clipped"]) == ([0, 36, 92, 136], True)
    assert kept["3d_info"]["center"] == [1, 2, 3]
    assert given[0]["bbox_2d"] == [600, 400, 700, 500]
    assert processor.compute_roi(CAMERA)[1] == approx(490.8586, abs=1e-4)
    with pytest.raises(InputError, match="no calibration"):
        processor.process_case_frame("other", "000000", given)
