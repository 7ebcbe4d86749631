"""Bad input gets an error that names the file, the line and the cause."""

import json
import os
import shutil

import pytest

from pytest_mono3d import InputError

from ..handmade import BOX, detection, evaluated, label, one_frame, slot, write_frame

LABEL, FOUND = label(at=(1, 2, 30)), detection(at=(1, 2, 31))
NOT_NUMBERS = ("nan", "-inf", "1e999", "3_0", "\N{FULLWIDTH DIGIT THREE}", "0x1E", '"30"')
JSON_LABEL = {"type": 0, "box2d": BOX, "3d_ori": [1, 2, 30, 4, 1.5, 1.8, 0]}
JSON_FOUND = {
    "type": "vehicle", "box2d": BOX, "score": 0.9,
    "xyzlhwyaw": [1, 2, 31, 4, 1.5, 1.8, 0], "face_cls": "whole",
}  # fmt: skip


def without(stated, key, **more):
    return {k: v for k, v in stated.items() if k != key} | more


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("0 0.5 0.5 0.1", "expected 5, 6, 18, 47 or 50 fields in a label line, got 4"),
        (LABEL.replace(" 30 ", " 3O "), r"field 8 \(z\): expected a finite number, got '3O'"),
        *((LABEL.replace(" 30 ", f" {word} "), r"field 8 \(z\)") for word in NOT_NUMBERS),
        (LABEL.replace(" 30 ", " 1e30 "), "3D box: expected finite numbers within the limit"),
        (label(kind=14), "field 1: unknown class '14'"),
        (label(kind=0.5), "field 1: unknown class"),
        (label(kind="vehical"), "field 1: unknown class 'vehical'; did you mean 'vehicle'"),
        ("0 960 540 100 100", "fields 2-5 .* looks like pixels"),
        ("0,0.5,,0.5,0.1,0.1", "an empty field"),
        ("0 0,5 0,5 0,1 0,1", "numbers have decimal commas"),
        ("0 0.5 0.5 0.1 0.1\x00", "holds control characters"),
    ],
)  # fmt: skip
def test_a_bad_label_line(tmp_path, line, message):
    with pytest.raises(InputError, match=f"labels/000000.txt, line 4: {message}"):
        one_frame(tmp_path, ["# note", LABEL, "", line, LABEL], [FOUND])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (FOUND.rsplit(" ", 1)[0], "expected 6 or 15 fields in a result line, got 14"),
        (detection(score="high"), r"field 2 \(score\)"),
        (FOUND.replace("cam", "ego"), "field 7: expected the coordinate system 'cam', got 'ego'"),
        (FOUND.replace("whole", "frnt"), "field 15: unknown face 'frnt'; did you mean 'front'"),
        (detection(kind="car"), "field 1: unknown class 'car'"),
    ],
)
def test_a_bad_result_line(tmp_path, line, message):
    with pytest.raises(InputError, match=f"txt_results/000000.txt, line 2: {message}"):
        one_frame(tmp_path, [LABEL], [FOUND, line])


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
def test_other_encodings(tmp_path, encoding):
    with pytest.raises(InputError, match=r"000000.txt, line \d: .*not UTF-8"):
        one_frame(tmp_path, f"{LABEL}\n# 车辆\n".encode(encoding), [FOUND])


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (b'[\n{"type": 0,\n', "line 2: broken JSON"),
        (
            json.dumps([JSON_FOUND | {"score": float("nan")}]).encode(),
            "score: expected a finite number",
        ),
        ([JSON_FOUND | {"score": "nan"}], "score: expected a finite number"),
        ([JSON_FOUND, JSON_FOUND | {"type": "car"}], "line 22: type: unknown class 'car'"),
        ([JSON_FOUND | {"box2d": [1, 2, 3]}], "box2d"),
        ([JSON_FOUND | {"xyzlhwyaw": [1, 2, 3]}], "expected 7 numbers, got 3"),
        ([without(JSON_FOUND, "score", conf=1)], "no key 'score'; the object has .*conf"),
        ([without(JSON_FOUND, "face_cls", side="back")], "no face_cls.*passed over: side"),
        (b'{"frame": 3, "objects": []}', "expected a list of objects"),
        (f'{{"a": {json.dumps(JSON_FOUND)}, "a": {json.dumps(JSON_FOUND)}}}'.encode(), "same key"),
        (b"[" * 100_000, "broken JSON|expected a list"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json(tmp_path, found, message):
    with pytest.raises(InputError, match=f"json_results/000000.json.*({message})"):
        one_frame(tmp_path, [JSON_LABEL], found)


def test_json_keys_with_other_names_are_an_error_until_mapped(tmp_path):
    truth = without(JSON_LABEL, "3d_ori", geometry={"box": JSON_LABEL["3d_ori"]})
    found = without(JSON_FOUND, "xyzlhwyaw", pose=JSON_FOUND["xyzlhwyaw"])
    write_frame(tmp_path, json.dumps({"7": truth}).encode(), [found])
    with pytest.raises(InputError, match=r"no label object has the key '3d_ori'.*geometry\.box"):
        evaluated(tmp_path)
    keys = {"3d_ori": "geometry.box"}
    with pytest.raises(InputError, match=r"no result object has the key 'xyzlhwyaw'.*pose"):
        evaluated(tmp_path, dataset={"json_keys": keys})
    result = evaluated(tmp_path, dataset={"json_keys": keys | {"xyzlhwyaw": "pose"}})
    assert result.metric("longitudinal_mean") == 1


def test_a_nested_key_whose_parent_is_null_is_absent(tmp_path):
    found = [
        without(JSON_FOUND, "xyzlhwyaw", pose=p) for p in ({"box": JSON_FOUND["xyzlhwyaw"]}, None)
    ]
    keys = {"json_keys": {"xyzlhwyaw": "pose.box"}}
    result = one_frame(tmp_path, [JSON_LABEL], found, dataset=keys)
    assert (result.metric("n_samples"), result.metric("detections_without_3d")) == (1, 1)


def test_a_face_under_another_name_is_not_a_silent_fallback(tmp_path):
    truth = JSON_LABEL | {"3d_rear": [1, 2, 28, 0, 0, 0, 1, 1]}
    with pytest.raises(InputError, match=r"'3d_back'.*3d_rear"):
        one_frame(tmp_path, [truth], [JSON_FOUND | {"face_cls": "back"}])


def test_one_run_lists_twenty_faults_from_many_files(tmp_path):
    for index in range(15):
        write_frame(tmp_path, ["0 1"], ["vehicle x 1 2 3 4"], case=f"clip{index:02d}")
    with pytest.raises(InputError, match="the first 20 faults") as error:
        evaluated(tmp_path)
    assert len(set(error.value.faults)) == 20


@pytest.mark.parametrize(
    ("boxes", "message"),
    [([(500, 400, 50, 40)] * 20, "look like x y w h"), ([(0.1, 0.1, 0.2, 0.3)] * 20, "normalised")],
)
def test_boxes_in_another_convention(tmp_path, boxes, message):
    with pytest.raises(InputError, match=message):
        one_frame(tmp_path, [LABEL], list(map(detection, boxes)))


@pytest.mark.parametrize("found", [detection(slot(3)), JSON_FOUND], ids=["txt", "json"])
def test_the_limit_on_objects_in_a_frame(tmp_path, found):
    assert one_frame(tmp_path, [LABEL], [found] * 5000).metric("detections") == 5000
    with pytest.raises(InputError, match="limit of 5,000 objects"):
        one_frame(tmp_path, [LABEL], [found] * 5001)


@pytest.mark.parametrize("filler", ["\n", "#\n", "a"])
def test_the_limit_on_lines_and_fields(tmp_path, filler):
    with pytest.raises(InputError, match="100,000 lines or 1,024 bytes in a field"):
        one_frame(tmp_path, [LABEL], [filler * (1 << 21), FOUND])


def test_the_limit_on_a_files_size(tmp_path):
    write_frame(tmp_path, [LABEL], [FOUND])
    os.truncate(tmp_path / "det/clip/txt_results/000000.txt", 65 << 20)
    with pytest.raises(InputError, match="limit of 64 MB"):
        evaluated(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no calibration.*holds labels"),
        ('{"focal_v": 1450, "cv": 540}', "pitch"),
        ('{"focal_v": 1450,\n"cv": 540,\n"pitch": "level"}', "line 3: calibration key pitch"),
        ('{"focal_v": NaN, "cv": 540, "pitch": 0}', "focal_v"),
        ("", "empty"),
    ],
)
def test_bad_calibration(tmp_path, content, message):
    write_frame(tmp_path, [LABEL], [FOUND])
    if content is not None:
        (tmp_path / "gt/clip/camera4.json").write_text(content)
    with pytest.raises(InputError, match=f"camera4.json.*{message}"):
        evaluated(tmp_path, roi_gt={"enabled": True, "roi_config": [1920, 960]})


@pytest.fixture
def two_cases(tmp_path):
    for case in "ab":
        for frame in "01":
            write_frame(tmp_path, [LABEL], [FOUND], case, frame)
    return tmp_path


def _rename_results(root):
    for path in list(root.glob("det/*/*/*")):
        path.rename(path.with_stem(f"frame_{path.stem}"))


@pytest.mark.parametrize(
    ("change", "dataset", "message"),
    [
        (
            lambda root: None,
            {"path_depth": 2},
            "no labelled frame(.|\n)*<group>(.|\n)*holds a/, b/",
        ),
        (lambda root: None, {"det_format": "json"}, "holds txt_results/ but no json_results/"),
        (_rename_results, {}, "no labelled frame has a result file(.|\n)*frame_0.txt"),
        (lambda root: shutil.rmtree(root / "det/b"), {}, "no results for 1 of 2 cases: b"),
        (lambda root: shutil.rmtree(root / "det"), {}, "det_path: no such folder"),
        (lambda root: (root / "det/a/json_results").mkdir(), {}, "holds both"),
        (lambda root: (root / "gt/c").symlink_to("gone"), {}, "a broken link"),
        (lambda root: (root / "gt/a/labels/2.txt").symlink_to("gone"), {}, "2.txt: cannot be read"),
        (lambda root: (root / "gt/a/labels/1.TXT").touch(), {}, "are the same frame"),
        (
            lambda root: (root / "val.txt").write_text("a\nz"),
            {"split": "val.txt"},
            "line 2: 'z' has no",
        ),
        (
            lambda root: (root / "det/a/txt_results/1.txt").unlink(),
            {"missing_detections": "error"},
            "1.txt: no result file",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_layout(two_cases, change, dataset, message):
    change(two_cases)
    with pytest.raises(InputError, match=message):
        evaluated(two_cases, dataset=dataset)


def test_unpaired_frames_and_cases_are_counted(two_cases):
    write_frame(two_cases, [LABEL], None, "a", "2")
    write_frame(two_cases, None, [FOUND], "a", "3")
    write_frame(two_cases, None, [FOUND], "c")
    names = ("missing_frames", "unlabelled_frames", "unlabelled_cases", "frames", "recall", "fp")
    assert [evaluated(two_cases).metric(name) for name in names] == [1, 1, 1, 5, 0.8, 0]
    shutil.rmtree(two_cases / "det/b")
    skipping = evaluated(two_cases, dataset={"missing_detections": "skip"})
    assert [skipping.metric(name) for name in names] == [3, 1, 1, 2, 1, 0]
    assert [skipping.metric("missing_frames", cases=glob) for glob in ("a", "[ab]")] == [1, 3]
