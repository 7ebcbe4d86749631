"""Which cases and frames a run has: flat folders, clips, tags, and one format with another."""

import pickle
from dataclasses import replace

import pytest

from pytest_mono3d import ConfigError, InputError, load_config
from pytest_mono3d.readers.dataset import find_dataset

from ..handmade import detection, evaluated, label, write_frame
from .flat_files import CAR, CAR_SHARES, FOUND_CAR, metrics, run, settings, write

FLAT_2D = {"metrics_3d": {"enabled": False}}
LABELS = {
    "kitti": {"gt/000000.txt": CAR},
    "tracking": {"gt/clip.txt": f"0 1 {CAR}"},
    "yolo": {"gt/000000.txt": f"0 {CAR_SHARES}"},
    "native": {"gt/clip/labels/000000.txt": f"0 {CAR_SHARES}"},
}
RESULTS = {
    "kitti": {"det/000000.txt": FOUND_CAR},
    "tracking": {"det/clip.txt": f"0 1 {FOUND_CAR}"},
    "yolo": {"det/000000.txt": f"0 {CAR_SHARES} 0.9"},
    "native": {"det/clip/txt_results/000000.txt": "Car 0.9 100 100 200 180"},
    "flat text": {"det/000000.txt": "Car 0.9 100 100 200 180"},
    "flat json": {"det/000000.json": '[{"type": 0, "box2d": [100, 100, 200, 180], "score": 1}]'},
}
THREE_FRAMES = {f"gt/00000{n}.txt": CAR for n in range(3)} | {"det/000001.txt": FOUND_CAR}


def dataset_of(dataset=None):
    return find_dataset(load_config(settings(dataset)))


@pytest.mark.parametrize("results", RESULTS)
@pytest.mark.parametrize("labels", LABELS)
def test_any_label_format_with_any_result_format(labels, results):
    sections = {"classes": {"class_names": ["Car"]}, "matching": {"iou_threshold": 0.99}}
    result = run(LABELS[labels] | RESULTS[results], **sections, **FLAT_2D)
    assert metrics(result, "tp", "fp", "fn", "missing_frames") == [1, 0, 0, 0]


def test_a_flat_side_needs_frame_names_that_do_not_repeat():
    files = LABELS["tracking"] | {"gt/other.txt": f"0 1 {CAR}"} | RESULTS["kitti"]
    with pytest.raises(InputError, match="'clip' and 'other' both have a frame '000000'"):
        run(files)


def test_frames_form_groups_of_a_hundred_within_the_split():
    write(
        {
            f"{side}/{n:06d}.txt": row
            for n in range(130)
            for side, row in (("gt", CAR), ("det", FOUND_CAR))
        }
    )
    write({"val.txt": range(10, 130)})
    dataset = dataset_of({"split": "val.txt"})
    assert [(case.name, case.is_clip) for case in dataset] == [
        ("000010-000109", False),
        ("000110-000129", False),
    ]


@pytest.mark.parametrize(
    "clips",
    [
        {
            "c": [
                "\ufeffCase, Frame, Position",
                "b,0,10",
                "",
                "a,000001.png,5",
                "b,000002,9",
                "c,77,1",
            ]
        },
        {
            "c/train_rand.txt": "3,1,2",
            "c/train_mapping.txt": ["day a_sync 0005", "day b_sync 0009", "day b_sync 0010"],
        },
        {"c": ["frame;case;position", "0;b;10", "1;a;5", "2;b;9"]},
    ],
    ids=["csv", "mapping", "semicolons"],
)
def test_clips_give_frames_their_cases_and_order(clips):
    write(THREE_FRAMES | clips)
    dataset = dataset_of({"clips": "c"})
    assert [(f.case.name, f.names, f.positions) for f in map(dataset.frames, dataset)] == [
        ("a", ["000001"], [5]),
        ("b", ["000002", "000000"], [9, 10]),
    ]
    assert all(case.is_clip for case in dataset)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["0,a,1"], "line 1: expected the header"),
        (["frame,case,position", "0,a,1", "1,a,2"], "no case is given for 1 frame: 000002"),
        (["frame,case,position", "0,a,first"], "line 2: position"),
        (["frame,case,position", "0,a,1,5"], "line 2: expected a frame, a case and a position"),
        (["frame,case,position", "0,a,1", "00,b,1"], "line 3: frame '00' is listed twice"),
    ],
)
def test_a_bad_list_of_clips(rows, message):
    with pytest.raises(InputError, match=message):
        run(THREE_FRAMES | {"c.csv": rows}, {"clips": "c.csv"})


def test_a_part_reads_any_frames_of_its_cases():
    write(THREE_FRAMES | {"c": ["frame,case,position", "0,a,0", "1,b,1", "2,b,0"]})
    whole = dataset_of({"clips": "c"})
    part = pickle.loads(pickle.dumps(whole.part(whole[1:])))
    frames = part.frames(part[0])
    assert part.detections([frames, replace(frames, names=["000001"])]).frame.tolist() == [1, 2]
    assert len(part.detections([replace(frames, names=["000002"])])) == 0


@pytest.mark.parametrize(("policy", "expected"), [("skip", [1, 1, 1]), ("background", [2, 0.5, 0])])
def test_results_on_a_frame_with_no_label_file(tmp_path, policy, expected):
    write_frame(tmp_path, [label()], [detection()])
    write_frame(tmp_path, None, [detection()], frame="000001")
    result = evaluated(tmp_path, dataset={"unlabelled_frames": policy})
    assert metrics(result, "frames", "precision", "unlabelled_frames") == expected


def test_tags(tmp_path):
    for case in ("a_night", "b[1]", "c"):
        write_frame(tmp_path, [label()], [detection()], case)
    tagged = dataset_of({"tags": {"dark": ["*_night", "b[1]"], "all": "*"}})
    assert [case.tags for case in tagged] == [("all", "dark"), ("all", "dark"), ("all",)]
    with pytest.raises(ConfigError, match=r"dark: '\*_nigth' matches no case"):
        dataset_of({"tags": {"dark": "*_nigth"}})
