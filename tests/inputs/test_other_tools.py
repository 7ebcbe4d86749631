"""KITTI and YOLO files as other data sets and tools write them, and the errors that name a cause."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from pytest_mono3d import ConfigError, InputError, load_config
from pytest_mono3d.data.camera import Camera
from pytest_mono3d.readers.calibration import calibration_from
from pytest_mono3d.readers.dataset import find_dataset

from ..handmade import BOX, detection, evaluated, label, write_frame
from .flat_files import CAR, CAR_SHARES, FOUND_CAR, metrics, run, settings, write

KITTI = {"gt_format": "kitti", "det_format": "kitti"}
FLAT_2D = {"metrics_3d": {"enabled": False}}


def dataset_of(dataset=None, **sections):
    return find_dataset(load_config(settings(dataset, **sections)))


@pytest.mark.parametrize("formats", [KITTI, {}], ids=["stated", "auto"])
@pytest.mark.parametrize(
    "files",
    [
        {"gt/0.txt": f"{CAR} 1", "det/0.txt": FOUND_CAR},
        {"gt/0.txt": f"{CAR} 12 monday 2011_09_26", "det/0.txt": FOUND_CAR},
        {"gt/0.txt": CAR, "det/data/0.txt": FOUND_CAR, "det/stats_car.txt": "1 2 3"},
    ],
    ids=["16 values", "more columns", "data folder"],
)
def test_kitti_variants(files, formats):
    assert metrics(run(files, formats), "tp", "fp", "longitudinal_mean") == [1, 0, 0.5]


@pytest.mark.parametrize(
    "entry",
    ["7", "000007.png", "training/image_2/000007.png", "C:\\kitti\\000007.txt", "000007 night"],
)
def test_how_a_split_may_write_a_frame(entry):
    files = {
        "gt/000007.txt": CAR,
        "gt/000008.txt": CAR,
        "det/000007.txt": FOUND_CAR,
        "v.txt": entry,
    }
    assert metrics(run(files, {"split": "v.txt"}), "frames", "recall") == [1, 1]


def test_kitti_sizes_are_h_w_l_about_the_bottom_centre():
    truth = "Car 0 0 0 10 10 110 110 1.5 1.8 4.0 2 1.75 20 0"
    found = "Car -1 -1 0 10 10 110 110 2.5 1.9 4.2 2 1.75 21 0 0.9"
    names = ("height_mean", "width_mean", "length_mean", "vertical_mean", "longitudinal_mean")
    result = run({"gt/0.txt": truth, "det/0.txt": found})
    assert metrics(result, *names) == approx([1, 0.1, 0.2, 0.5, 1])


def test_labels_are_refused_as_their_own_results():
    with pytest.raises(ConfigError, match="the labels and the results are the same"):
        run({"gt/0.txt": FOUND_CAR}, KITTI | {"det_path": "gt"})


def test_the_native_layout_may_keep_both_sides_under_one_root(tmp_path):
    write_frame(tmp_path, [label()], [detection()], model="gt")
    assert evaluated(tmp_path, results="gt").metric("tp") == 1


def test_a_type_mapped_to_a_lookalike_excuses_a_detection():
    files = {
        "gt/0.txt": [CAR.replace("Car", "Minibus"), CAR.replace("100 100 200", "500 100 600")],
        "det/0.txt": FOUND_CAR,
    }
    assert metrics(run(files, classes={"map": {"Minibus": "Van"}}), "fp", "fn") == [0, 1]


@pytest.mark.parametrize("name", ["P2:", "P_rect_02:"])
def test_kitti_calibration(name):
    matrix = "700 0 620 0 0 710 180 0 0 0 1 0"
    write(
        {
            "gt/0.txt": CAR,
            "det/0.txt": FOUND_CAR,
            "calib/0.txt": ["S_rect_02: 1 2", f"{name} {matrix}"],
        }
    )
    dataset = dataset_of()
    assert dataset.camera(dataset[0], "0") == Camera(700, 710, 620, 180)


def test_five_distortion_terms_are_a_pinholes():
    stated = {"focal_v": 1000, "cu": 0, "cv": 0, "pitch": 0}
    camera = calibration_from(stated | {"distort_coeffs": [-0.1, 0.01, 0.002, 0.003, -0.001]})
    # x = 0.3 and y = 0.4, so r^2 = 0.25.
    scale = 1 - 0.1 * 0.25 + 0.01 * 0.25**2 - 0.001 * 0.25**3
    u = 0.3 * scale + 2 * 0.002 * 0.12 + 0.003 * (0.25 + 2 * 0.09)
    v = 0.4 * scale + 0.002 * (0.25 + 2 * 0.16) + 2 * 0.003 * 0.12
    near, far_outside = camera.project(np.array([[3.0, 4, 10], [34, 0, 10]]), 1920)
    assert near == approx([1000 * u, 1000 * v])
    assert np.isnan(far_outside).all()
    with pytest.raises(InputError, match=r"distort_coeffs: .* got 3"):
        calibration_from(stated | {"distort_coeffs": [0.1, 0, 0]}).project(np.ones((1, 3)), 1920)


def test_tracking_frames_run_from_zero_to_the_last_label():
    files = {
        "gt/0001.txt": [f"3 5 {CAR}", f"1 5 {CAR}", f"1 -1 {CAR.replace('Car', 'Person')}"],
        "det/0001.txt": [f"2 0 {FOUND_CAR}", f"1 0 {FOUND_CAR}", f"9 0 {FOUND_CAR}"],
    }
    names = ("frames", "tp", "fp", "fn", "missing_frames", "unlabelled_frames")
    assert metrics(run(files), *names) == [4, 1, 1, 1, 0, 1]
    dataset = dataset_of()
    labels = dataset.open_labels([dataset.frames(dataset[0])]).parse()
    assert labels.frame.tolist() == [1, 1, 3]
    np.testing.assert_equal(labels.extras["track_id"], [5, np.nan, 5])


@pytest.mark.parametrize("frame", ["-1", "0.5", "1e9"])
def test_a_tracking_frame_is_a_small_whole_number(frame):
    with pytest.raises(InputError, match=r"0.txt, line 1: field 1 \(frame\)"):
        run({"gt/0.txt": f"{frame} 5 {CAR}", "det/0.txt": f"0 0 {FOUND_CAR}"})


@pytest.mark.parametrize(
    "names",
    [
        {"set/labels/val/classes.txt": ["cone", "oil drum"]},
        {"set/data.yaml": "names: [cone, oil drum]"},
        {"set/data.yaml": ["path: .", "names:", "  0: cone", "  1: oil drum"]},
    ],
)
def test_yolo_names_and_background_frames(names):
    files = {
        "set/labels/val/a.txt": f"1 {CAR_SHARES}",
        "det/a.txt": f"1 {CAR_SHARES} 0.9",
        "det/b.txt": f"1 {CAR_SHARES} 0.8",
    }
    result = run(files | names, {"gt_path": "set/labels/val"})
    assert [result.metric(name, "oil drum") for name in ("recall", "precision")] == [1, 0.5]
    assert (result.metric("frames"), result.cases) == (2, ["a-a"])


def test_yolo_labels_without_names_ask_for_them():
    files = {"a/b/gt/a.txt": f"0 {CAR_SHARES}", "det/a.txt": f"0 {CAR_SHARES} 0.9"}
    with pytest.raises(ConfigError, match=r"classes\.class_names: YOLO labels hold only class ids"):
        run(files, {"gt_path": "a/b/gt"})
    result = run({"n.txt": "cone"}, {"gt_path": "a/b/gt"}, classes={"class_names": "n.txt"})
    assert result.metric("tp", "cone") == 1


def test_yolo_results_number_their_classes_as_their_own_file_says():
    files = {
        "gt/0.txt": CAR,
        "det/0.txt": f"1 {CAR_SHARES} 0.9",
        "det/classes.txt": ["Cyclist", "car"],
    }
    assert run(files, **FLAT_2D).metric("tp", "Car") == 1


@pytest.mark.parametrize(
    ("space", "shares"),
    [("image", CAR_SHARES), ("roi", "0.2 0.2 0.2 0.4"), ("input", "0.2 0.2 0.2 0.4")],
)
def test_yolo_results_are_shares_of_what_the_model_saw(space, shares):
    roi = {"enabled": True, "roi_config": [50, 100, 550, 300]}
    files = {"gt/0.txt": CAR, "det/0.txt": f"0 {shares} 0.9"}
    sections = {"model": {"input_size": 320}, "matching": {"iou_threshold": 0.99}, **FLAT_2D}
    assert run(files, {"det_space": space}, roi_gt=roi, **sections).metric("tp") == 1


def test_each_cases_classes_file_names_its_ids(tmp_path):
    for case, names in {"a": ["cone", "barrel"], "b": ["barrel", "cone"]}.items():
        write_frame(tmp_path, [label(kind=names.index("cone"))], [detection(kind="cone")], case)
        write({f"gt/{case}/labels/classes.txt": names})
    assert evaluated(tmp_path).metric("tp", "cone") == 2


@pytest.mark.parametrize(
    ("side", "form", "line", "cause"),
    [
        ("det", "txt", f"0 {CAR_SHARES} 0.9", "YOLO's format; if so, set dataset.det_format: yolo"),
        ("gt", "kitti", f"0 {CAR_SHARES}", "gt_format: yolo"),
        ("gt", "kitti", f"0 3 {CAR}", "gt_format: kitti_tracking"),
        ("gt", "kitti", label(at=(1, 2, 30)), "gt_format: txt"),
        ("gt", "txt", CAR, "gt_format: kitti"),
        ("det", "txt", FOUND_CAR, "det_format: kitti"),
        ("det", "yolo", "0 0.9 100 100 200 180", "det_format: txt"),
        ("det", "yolo", f"0 {CAR_SHARES}", "no score"),
        ("det", "kitti", CAR, "no score"),
        ("det", "txt", "class score x1 y1 x2 y2", "header row"),
        ("gt", "kitti", "type truncated occluded", "header row"),
        ("gt", "kitti", CAR.replace(".", ","), "decimal commas"),
        ("gt", "kitti", CAR.replace(" ", ";"), "Semicolons"),
        ("gt", "kitti", CAR.replace("Car", "traffic cone"), "'traffic cone' has a space"),
        ("det", "txt", "traffic cone 0.9 100 100 200 180", "'traffic cone' has a space"),
        ("gt", "kitti", f"{CAR} {CAR}", "got 30"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_names_its_cause(side, form, line, cause):
    files = {"gt/0.txt": CAR, "det/0.txt": FOUND_CAR, f"{side}/0.txt": line}
    with pytest.raises(InputError, match=f"{side}/0.txt, line 1: .*{cause}") as error:
        run(files, KITTI | {f"{side}_format": form})
    assert len(error.value.faults) == 1


@pytest.mark.parametrize(
    ("name", "cause"), [("det.zip", "an archive; unpack"), ("0.txt", "a file")]
)
def test_a_file_given_for_a_folder(name, cause):
    with pytest.raises(InputError, match=f"det_path: .*{name} is {cause}"):
        run({"gt/0.txt": CAR, name: FOUND_CAR}, {"det_path": name})


def test_every_unknown_class_is_named_once_with_its_count(tmp_path):
    for index in range(30):
        write_frame(
            tmp_path, [label(kind="cone")] * 2, [detection(kind="Cone")], f"clip{index:02d}"
        )
    found = [{"type": "barrow", "box2d": BOX, "score": 1}]
    write_frame(tmp_path, [label()], found, "last")
    with pytest.raises(InputError) as error:
        run()
    cone, barrow = error.value.faults
    assert "clip00/labels/000000.txt, line 1" in cone and cone.endswith("occurs 90 times")
    assert "'barrow'" in barrow and barrow.endswith("occurs once")


def test_json_labels_carry_tracks_and_attributes(tmp_path):
    stated = [
        {"id": "a1", "occlusion": "2", "subtype": "Van", "meta": {"parked": True}},
        {"id": 2**60 + 1, "occlusion": [1], "truncation": None, "meta": {"parked": False}},
        {"id": 2**60},
        {"id": -1},
    ]
    write_frame(tmp_path, [{"type": 0, "box2d": BOX} | each for each in stated], [detection()])
    dataset = dataset_of({"attributes": ["meta.parked"], "json_keys": {"track_id": "id"}})
    labels = dataset.open_labels([dataset.frames(dataset[0])]).parse()
    read = {
        name: [None if np.isnan(code) else labels.words.get(code, code) for code in column]
        for name, column in labels.extras.items()
    }
    assert read == {
        "track_id": ["a1", str(2**60 + 1), str(2**60), None],
        "occlusion": [2, None, None, None],
        "subtype": ["Van", None, None, None],
        "meta.parked": [1, 0, None, None],
    }


def test_json_frames_in_flat_folders():
    found = [{"type": "vehicle", "box2d": BOX, "score": 1}]
    write({"gt/0.json": json.dumps(found), "det/0.json": json.dumps(found)})
    assert run(**FLAT_2D).metric("tp") == 1
    Path("det/0.txt").touch()
    with pytest.raises(InputError, match=r"holds both \.txt files and \.json files"):
        run(**FLAT_2D)
