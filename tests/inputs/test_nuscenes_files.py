"""nuScenes' tables and results: what is read from them, and what is refused."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from shapely import MultiPoint
from shapely import box as rectangle

from pytest_mono3d import evaluate, load_config
from pytest_mono3d.errors import Mono3DError
from pytest_mono3d.readers import nuscenes_index, nuscenes_results, nuscenes_tables
from pytest_mono3d.readers.dataset import find_dataset
from pytest_mono3d.readers.nuscenes_splits import named_splits

from ..synthetic.nuscenes_files import (
    MOUNT_M,
    Model,
    Tables,
    box,
    settings,
    write_nuscenes,
    write_results,
)

CAR = "vehicle.car"


@pytest.fixture
def root(tmp_path):
    return write_nuscenes(tmp_path, {"model": Model(boxes=12)}, scenes=3, samples=3, objects=12)


def change(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))


def figures(root, **dataset):
    return evaluate(settings(root, "model", **dataset)).report["nuscenes_evaluation"]


def refusal(root, **dataset):
    with pytest.raises(Mono3DError) as caught:
        figures(root, **dataset)
    return str(caught.value)


def read_labels(root, model, **stated):
    dataset = find_dataset(load_config(settings(root, model, **stated)))
    frames = [dataset.frames(case) for case in dataset]
    return [name for each in frames for name in each.names], dataset.open_labels(frames).parse()


@pytest.mark.parametrize(("folder", "model"), [("", "fastbev"), ("synthetic", "plain.mini_val")])
def test_image_boxes_are_those_of_the_devkits_export(real_nuscenes, folder, model):
    root = real_nuscenes / folder
    exported = json.loads((root / "expected/boxes_2d.json").read_text())
    images, rows = (
        json.loads((root / f"v1.0-mini/{n}.json").read_text())
        for n in ("sample_data", "sample_annotation")
    )
    images = [image for image in images if exported.get(image["token"]) is not None]
    cameras = {image["filename"].split("/")[1] for image in images}
    assert len(cameras) == 6
    for camera in cameras:
        samples, labels = read_labels(root, model, split="mini_val", camera=camera)
        for image in (image for image in images if f"/{camera}/" in image["filename"]):
            sample, boxes = image["sample_token"], exported[image["token"]]
            expected = [
                boxes.get(r["token"], [np.nan] * 4) for r in rows if r["sample_token"] == sample
            ]
            np.testing.assert_allclose(
                labels.box[labels.frame == samples.index(sample)], expected, atol=1e-6
            )


def test_boxes_in_the_cameras_frame_and_in_its_image(tmp_path):
    tables, random = Tables(), np.random.default_rng(0)
    samples = tables.scene("a", [(100, 200, math.pi / 2)])
    # The car looks along the map's y, so the camera's x is the map's.
    placed = random.uniform([-9, -3, -3], [9, 12, 3], (400, 3))
    for x, z, yaw in placed:
        tables.track(CAR, samples, (100 + x, 200 + MOUNT_M[0] + z), yaw=yaw)
    tables.write(tmp_path)
    write_results(tmp_path / "results/model.json", {samples[0]: [box(samples[0], CAR, (0, 0))]})
    _, labels = read_labels(tmp_path, "model")
    for (x, z, yaw), box3d, image_box in zip(placed, labels.box3d, labels.box, strict=True):
        assert box3d == pytest.approx([x, 1.5 - 0.8, z, 4.5, 1.6, 1.9, -yaw])
        cos, sin = math.cos(yaw), math.sin(yaw)
        ground = [
            (x + a * cos - b * sin, z + a * sin + b * cos)
            for a in (-2.25, 2.25)
            for b in (-0.95, 0.95)
        ]
        pixels = [
            (800 + 1250 * u / d, 450 + 1250 * y / d)
            for u, d in ground
            for y in (1.5, -0.1)
            if d > 0
        ]
        seen = MultiPoint(pixels).convex_hull & rectangle(0, 0, 1600, 900)
        np.testing.assert_allclose(image_box, seen.bounds if seen.area else [np.nan] * 4, atol=1e-5)


def test_our_own_figures_take_one_camera_with_tracks_and_tags(tmp_path, mono3d):
    tables, results = Tables(), {}
    for name, description in (("a", "Night, light rain"), ("b", "A train on rough terrain")):
        samples = tables.scene(name, [(100, 100, 0)] * 3, description)
        tables.track(CAR, samples, (120, 100), visibility_token="3")
        tables.track(CAR, samples, (80, 100))
        results |= {s: [box(s, CAR, (121, 100))] for s in samples} | {samples[2]: []}
    tables.write(tmp_path)
    write_results(tmp_path / "results/model.json", results)
    front = evaluate(settings(tmp_path, "model"))
    assert [case.tags for case in front.table.cases] == [("night", "rain"), ()]
    assert [front.metric(name) for name in ("tp", "fn", "fp")] == [4, 2, 0]
    assert front.metric("tp", where={"occlusion": 1, "subtype": CAR}, tags="rain") == 2
    assert front.metric("longitudinal_mean") == pytest.approx(1)
    assert front.metric("flicker_rate") == 0.5
    back = evaluate(settings(tmp_path, "model", camera="CAM_BACK"))
    assert [back.metric(name) for name in ("tp", "fn", "fp")] == [0, 6, 0]


def test_the_official_splits(tmp_path):
    splits = {name: set(split.scenes) for name, split in named_splits(str(tmp_path)).items()}
    sizes = {
        "train": 700,
        "val": 150,
        "train_detect": 350,
        "train_track": 350,
        "mini_train": 8,
        "mini_val": 2,
    }
    assert {name: len(scenes) for name, scenes in splits.items()} == sizes
    assert not splits["train"] & splits["val"]


def test_the_official_splits_are_the_devkits(real_nuscenes):
    splits = named_splits(str(real_nuscenes))
    for name, scenes in json.loads((real_nuscenes / "official_splits.json").read_text()).items():
        assert splits[name].scenes == sorted(scenes)


def test_a_split_by_name_or_by_file(root):
    Path("two.txt").write_text("scene-0916\r\n\r\nscene-0103\r\n", encoding="utf-8-sig")
    by_file = figures(root, split="two.txt")
    assert "3 samples too many: sample-6 (scene-0061)" in refusal(root, split="mini_val")
    change(
        root / "results/model.json",
        lambda file: [file["results"].pop(f"sample-{n}") for n in (6, 7, 8)],
    )
    assert figures(root, split="mini_val") == by_file
    assert "results for the split 'mini_val'" in refusal(root)
    assert "do not have: scene-0003" in refusal(root, split="val")
    assert "did you mean 'mini_val'" in refusal(root, split="minival")


def test_a_missing_sample_is_refused_unless_the_config_allows_it(root):
    change(root / "results/model.json", lambda file: file["results"].update({"sample-4": []}))
    empty = figures(root)
    change(root / "results/model.json", lambda file: file["results"].pop("sample-4"))
    assert "lack 1 sample: sample-4 (scene-0916)" in refusal(root)
    assert figures(root, missing_detections="empty") == empty


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("translation", [1, 2], "length 3"),
        ("translation", [1, math.nan, 2], "nan"),
        ("translation", [1, -math.inf, 2], "inf"),
        ("size", [1, 0, 1], "above 0"),
        ("size", [1, math.nan, 1], "nan"),
        ("rotation", [0, 0, 0, 0], "not 0"),
        ("rotation", [1, 0, 0], "length 4"),
        ("velocity", [1, 2, 3], "length 2"),
        ("velocity", [math.inf, 0], "inf"),
        ("detection_name", "Car", "'construction_vehicle'"),
        ("detection_name", "NaN", "'NaN'"),
        ("attribute_name", "moving", "'vehicle.moving'"),
        ("detection_score", math.nan, "nan"),
        ("detection_score", -0.5, "0 or more"),
        ("detection_score", "0.5", "a number"),
        ("sample_token", "sample-0", "listed under"),
        *((field, None, "missing") for field in box("", CAR, (0, 0))),
    ],
)
def test_a_wrong_box_is_refused_with_its_sample_and_field(root, field, value, words):
    def spoil(file):
        spoilt = file["results"]["sample-4"][2]
        spoilt.pop(field) if value is None else spoilt.update({field: value})

    change(root / "results/model.json", spoil)
    message = refusal(root)
    assert "model.json, sample sample-4, box 3" in message
    assert field in message
    assert words in message


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda file: file.pop("meta"), "no 'meta'"),
        (lambda file: file.update(results=[{"a": 1}]), "no 'results'"),
        (lambda file: file["results"].update({"sample-1": 3}), "sample-1: expected a list"),
        (lambda file: file["results"].update(other=[]), "other (in no scene of the tables)"),
        (
            lambda file: file.update(results={token: [] for token in file["results"]}),
            "no box at all",
        ),
        (
            lambda f: f["results"].update({"sample-1": [box("sample-1", CAR, (0, 0))] * 501}),
            "501 boxes",
        ),
    ],
)
def test_wrong_results_are_refused(root, edit, words):
    change(root / "results/model.json", edit)
    assert words in refusal(root)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text[:-300], "not valid JSON"),
        (lambda text: b"", "not valid JSON"),
        (lambda text: text + text, "not valid JSON"),
        (
            lambda text: text.replace(b', "size"', b' "size"', 1),
            "sample-0: its list of boxes is not valid",
        ),
        (lambda text: text.replace(b'"sample-1":', b'"sample-0":'), "twice: sample-0"),
        (lambda text: text.decode().encode("utf-16"), "not UTF-8"),
    ],
)
def test_damaged_results_are_refused(root, edit, words):
    path = root / "results/model.json"
    path.write_bytes(edit(path.read_bytes()))
    assert words in refusal(root)


@pytest.mark.parametrize(
    "style", [{"indent": 2}, {"separators": (",", ":")}, {"separators": (" , ", " : ")}]
)
def test_any_layout_of_the_json_read_in_any_pieces(root, monkeypatch, style):
    clean = figures(root)
    change(
        root / "results/model.json",
        lambda file: file["meta"].update(steps=[{"a": [1]}], note="[{x}]"),
    )
    for path in root.glob("*/*.json"):
        content = json.loads(path.read_text())
        if "meta" in content:
            content = {"results": content["results"], "meta": content["meta"]}
        path.write_text(json.dumps(content, **style), encoding="utf-8-sig", newline="\r\n")
    for module in (nuscenes_results, nuscenes_tables):
        monkeypatch.setattr(module, "_READ_BYTES", 97)
    assert figures(root) == clean


@pytest.mark.parametrize(
    ("table", "fields", "words"),
    [
        (
            "sample_annotation",
            {"attribute_tokens": ["attribute-0", "attribute-1"]},
            "attribute_tokens: ",
        ),
        ("sample_annotation", {"size": [1, 2]}, "row 1: size: "),
        ("sample_annotation", {"size": [1, 0, 2]}, "above 0"),
        ("sample_annotation", {"next": "gone"}, "row 1: next: no label"),
        (
            "sample_annotation",
            {"instance_token": "gone"},
            "instance.json: no row has the token 'gone'",
        ),
        ("sample_data", {"is_key_frame": False}, "no key frame of LIDAR_TOP"),
        ("sample_data", {"width": 1920}, "1920 by 900 pixels"),
        ("ego_pose", {"rotation": [0, 0, 0, 0]}, "rotation of ego_pose-0 is 0"),
        ("scene", {"name": "same"}, "two scenes have the name"),
    ],
)
def test_wrong_tables_are_refused(root, table, fields, words):
    change(root / f"v1.0-mini/{table}.json", lambda rows: [row.update(fields) for row in rows])
    assert words in refusal(root)


def test_mistakes_in_the_set_up_are_named(root):
    assert f"such as {root / 'v1.0-mini'}" in refusal(root, gt_path=str(root))
    assert "did you mean 'CAM_BACK'" in refusal(root, camera="cam_back")
    assert "no such file" in refusal(root, det_path="absent.json")
    (root / "v1.0-mini/ego_pose.json").unlink()
    assert "ego_pose.json: cannot be read" in refusal(root)


@pytest.mark.parametrize("hashed_bytes", [0, 1 << 30])
def test_the_tables_are_indexed_once_and_the_index_is_never_stale(root, monkeypatch, hashed_bytes):
    reads = []
    monkeypatch.setattr(nuscenes_index, "_MAX_HASHED_BYTES", hashed_bytes)
    monkeypatch.setattr(
        nuscenes_index, "read_scenes", lambda f: reads.append(f) or nuscenes_tables.read_scenes(f)
    )
    first = figures(root)
    nuscenes_index._scenes.cache_clear()
    assert (figures(root), len(reads)) == (first, 1)
    [index] = Path(".mono3d_cache").glob("nuscenes/*.zip")
    content = index.read_bytes()
    index.write_bytes(content[:2000] + bytes(500) + content[2500:])
    nuscenes_index._scenes.cache_clear()
    assert (figures(root), len(reads)) == (first, 2)
    path = root / "v1.0-mini/category.json"
    path.write_text(path.read_text().replace(CAR, "vehicle.cab"))
    assert figures(root)["mean_dist_aps"]["car"] == 0 < first["mean_dist_aps"]["car"]
