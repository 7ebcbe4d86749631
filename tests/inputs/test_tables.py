"""The `table` format, and `mono3d convert`, which writes it."""

import json
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from pytest_mono3d import ConfigError, InputError, evaluate
from pytest_mono3d.readers import table_blocks, table_writing

from ..handmade import BOX, detection, figures, label, write_frame
from ..synthetic.files import write_dataset
from ..synthetic.kitti_files import write_kitti
from .flat_files import CAR, CAR_SHARES, FOUND_CAR, metrics, run, settings, write

TABLES = {"gt_path": "gt.parquet", "det_path": "det.parquet"}
LABEL = {"case": "clip", "frame": "7", "class": "vehicle"} | dict(
    zip("x1 y1 x2 y2 x y z l h w yaw".split(), [*BOX, 1, 2, 30, 4, 2, 2, 0], strict=True)
)
FOUND = LABEL | {"z": 31, "score": 1, "face": "whole"}


def tables(labels, found, dataset=None, **sections):
    for side, rows in (("gt", labels), ("det", found)):
        table = rows if isinstance(rows, pa.Table) else pa.Table.from_pylist(rows)
        pq.write_table(table, f"{side}.parquet", row_group_size=2)
    return run(dataset=TABLES | (dataset or {}), **sections)


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def report_of(config):
    return figures(evaluate(config, cache_dir=None))


def assert_converts(mono3d, config):
    if isinstance(config, dict):
        Path("source.yaml").write_text(yaml.safe_dump(config))
        config = "source.yaml"
    expected = report_of(config)
    assert expected["2d_evaluation"]["overall"]["tp"]
    mono3d("convert", "--config", config, "--output", "out")
    # The folder needs nothing outside itself.
    assert report_of(Path(shutil.move("out", "moved"), "config.yaml")) == expected
    return expected


@pytest.mark.parametrize(
    "kind",
    [pa.int16(), pa.uint64(), pa.float32(), pa.float64(), pa.decimal128(24, 2), pa.string()],
    ids=str,
)
def test_any_type_of_number(kind):
    def cast(row):
        table = pa.Table.from_pylist([row])
        fields = [f.with_type(kind) if f.type == pa.int64() else f for f in table.schema]
        return table.cast(pa.schema(fields))

    assert tables(cast(LABEL), cast(FOUND)).metric("longitudinal_mean") == 1


@pytest.mark.parametrize(
    "frame",
    [
        pa.array([7]),
        pa.array([7.0]),
        pa.array([Decimal(7)]),
        pa.array(["7"], pa.large_string()),
        pa.array([b"7"]),
        pa.DictionaryArray.from_arrays(pa.array([1], pa.int8()), ["unused", "7"]),
    ],
    ids=lambda array: str(array.type)[:10],
)
def test_any_type_of_name(frame):
    found = pa.Table.from_pylist([without(FOUND, "frame") | {"class": 0}]).append_column(
        "frame", frame
    )
    assert metrics(tables([LABEL], found), "tp", "frames") == [1, 1]


def test_empty_frames_2d_rows_and_other_names():
    blank = dict.fromkeys(LABEL) | {"case": "clip", "frame": "8"}
    flat = LABEL | dict.fromkeys("x y z l h w yaw".split()) | {"frame": "9"}
    found = [without(FOUND, "score") | {"Conf": 1, "frame": frame} for frame in "78"]
    result = tables([LABEL, blank, flat], found, {"columns": {"score": "conf"}})
    assert metrics(result, "frames", "tp", "fp", "fn", "missing_frames") == [3, 1, 1, 1, 1]


def test_attributes_of_any_type():
    extra = [{"occlusion": 0, "weather": "rain", "parked": True}, {"occlusion": 2, "frame": "8"}]
    listed = {"attributes": ["weather", "parked"]}
    result = tables([LABEL | each for each in extra], [FOUND], listed)
    filters = [{"weather": "rain"}, {"parked": True}, {"occlusion": 2}]
    assert [result.metric("recall", where=where) for where in filters] == [1, 1, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x2": None}, "row 3: column x2: expected a finite number .* got null or NaN"),
        ({"z": float("nan")}, "row 3: column z: "),
        ({"score": float("inf")}, "row 3: column score: "),
        ({"class": "vehical"}, "row 3: column class: unknown class 'vehical'; did you mean"),
        ({"class": None}, "row 3: column class: a box needs a class"),
        ({"face": "top"}, "row 3: column face: unknown face 'top'"),
        ({"frame": None}, "row 3: column frame: has no value"),
        ({"frame": "a/7"}, "row 3: column frame: .* cannot hold a '/'"),
        ({"case": None}, "row 3: column case: has no value"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_fault_names_its_row_and_column(change, message):
    with pytest.raises(InputError, match=f"det.parquet, {message}") as error:
        tables([LABEL], [FOUND | {"frame": "9"}, FOUND, FOUND | change, FOUND])
    assert len(error.value.faults) == 1


@pytest.mark.parametrize(
    ("found", "message"),
    [
        (without(FOUND, "case") | {"clip": "a"}, "no column case. Columns passed over: clip"),
        (without(FOUND, "yaw") | {"ry": 0}, "no column yaw. Columns passed over: ry"),
        (without(FOUND, "face") | {"face_cls": "back"}, "no column face"),
        (without(FOUND, *"x y z l h w yaw".split()), "none of the columns x, y, z"),
        (FOUND | {"x1": [1, 2]}, "column x1: expected one value in each row"),
        (FOUND | {"x1": "1,5"}, "row 1: column x1: expected a number, got '1,5'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_wrong_column(found, message):
    with pytest.raises(InputError, match=message):
        tables([LABEL], [found])


def test_a_renaming_the_wrong_way_round():
    with pytest.raises(ConfigError, match="'conf' is not one of our columns"):
        tables([LABEL], [FOUND], {"columns": {"conf": "score"}})


def test_a_file_that_is_not_parquet():
    tables([LABEL], [FOUND])
    with pytest.raises(InputError, match=r"det\.parquet: cannot be read as a Parquet table"):
        run({"det.parquet": "case,frame"}, TABLES)


def test_the_limits(monkeypatch):
    with pytest.raises(InputError, match="limit of 5,000 objects"):
        pq.write_table(pa.Table.from_pylist([FOUND] * 5001), "many.parquet")
        tables([LABEL], [FOUND], {"det_path": "many.parquet"})
    monkeypatch.setattr(table_blocks, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        tables([LABEL], [FOUND] * 3)


@pytest.mark.parametrize("form", ["txt", "json"])
def test_convert_keeps_a_report_with_a_calibrated_roi_and_unpaired_files(tmp_path, mono3d, form):
    root = write_dataset(tmp_path / "data", ["a", "b 二", "c", "d", "e"], 4, form=form)
    next(root.glob("base/a/*/*")).unlink()
    next(root.glob("gt/c/*/*")).unlink()
    shutil.rmtree(root / "gt/e")
    for path in list(root.glob("base/d/*/*")):
        path.unlink()
    config = {"extends": str(root / "base.yaml"), "dataset": {"tags": {"night": "[ab]*"}}}
    assert_converts(mono3d, config)
    assert evaluate("moved/config.yaml").metric("frames", tags="night") == 8


@pytest.mark.parametrize("clips", [None, "clips.csv"])
def test_convert_keeps_kittis_table_groups_and_clips(tmp_path, mono3d, clips):
    root = write_kitti(tmp_path / "data", 2, 60)
    (root / "base/000011.txt").unlink()
    write({"data/base/000012.txt": FOUND_CAR.replace("1.5 1.6 4 0 1.5", "-1 1.6 4 0 -1000")})
    rows = [f"{frame},drive{frame // 60},{-frame}" for frame in range(120)]
    write({"val.txt": range(5, 120), "clips.csv": ["frame,case,position", *rows]})
    dataset = {"split": "val.txt", "clips": clips}
    report = assert_converts(mono3d, {"extends": str(root / "base.yaml"), "dataset": dataset})
    assert report["kitti_evaluation"]["Car"]["bbox"]["R40"]["moderate"] > 0


def test_convert_keeps_tracks_and_frames_without_rows(mono3d):
    write({"gt/a.txt": [f"{n} 1 {CAR}" for n in (0, 1, 3)], "det/a.txt": f"1 0 {FOUND_CAR}"})
    assert_converts(mono3d, settings({"missing_detections": "error"}))


def test_convert_keeps_background_frames(mono3d):
    found = {f"det/{name}.txt": f"0 {CAR_SHARES} 0.9" for name in "ab"}
    write({"gt/a.txt": f"0 {CAR_SHARES}", "gt/classes.txt": "no", **found})
    assert_converts(mono3d, settings())


def test_convert_keeps_attributes_that_only_later_cases_have(tmp_path, mono3d, monkeypatch):
    monkeypatch.setattr(table_writing, "_FRAMES_AT_A_TIME", 1)
    stated = [{}, {"occlusion": 1, "x": 5}, {"occlusion": "heavy"}, {"subtype": "Van"}]
    for case, extra in zip("abcd", stated, strict=True):
        write_frame(tmp_path, [{"type": 0, "box2d": BOX} | extra], [detection()], case)
    assert_converts(mono3d, settings({"attributes": ["x"]}, metrics_3d={"enabled": False}))
    columns = pq.read_table("moved/labels.parquet").to_pydict()
    assert columns["occlusion"] == [None, "1", "heavy", None]
    assert evaluate("moved/config.yaml").metric("tp", where={"x": 5}) == 1


def shuffled(table, path):
    order = np.random.default_rng(0).permutation(len(table))
    pq.write_table(table.take(order), path, row_group_size=50)


def cut_inside_frames(table, path):
    pq.write_table(table, path, row_group_size=7)


def partitioned(table, path):
    pq.write_to_dataset(table, path, partition_cols=["case"])
    Path(path, "_SUCCESS").touch()


@pytest.mark.parametrize("save", [shuffled, cut_inside_frames, partitioned])
def test_the_order_and_the_files_do_not_matter(clips, mono3d, monkeypatch, save):
    monkeypatch.setattr(table_blocks, "_BLOCK_ROWS", 60)
    mono3d("convert", "--config", clips / "base.yaml", "--output", ".")
    for path in (Path("labels.parquet"), Path("results.parquet")):
        table = pq.read_table(path)
        path.unlink()
        save(table, path)
    assert report_of("config.yaml") == report_of(clips / "base.yaml")


def test_a_damaged_table_is_noticed(clips, mono3d):
    mono3d("convert", "--config", clips / "base.yaml", "--output", ".")
    data = bytearray(Path("results.parquet").read_bytes())
    data[len(data) // 3] ^= 1
    Path("results.parquet").write_bytes(data)
    assert "cannot be read" in mono3d("eval", "--config", "config.yaml", code=2).err


def test_convert_replaces_only_its_own_files(tmp_path, mono3d):
    write_frame(tmp_path, [label()], [detection()])
    write({"config.yaml": json.dumps(settings())})
    command = ("convert", "--config", "config.yaml", "--output")
    assert "not an earlier output" in mono3d(*command, ".", code=2).err
    assert not Path("labels.parquet").exists()
    for _ in range(2):
        assert "1 label and 1 detection" in mono3d(*command, "out").out
    pq.write_table(pa.Table.from_pylist([FOUND]), "out/results.parquet")
    mono3d(*command, "out", code=2)
    mono3d(*command, "out", "--force")


def test_reading_a_table_imports_no_pandas():
    tables([LABEL], [FOUND])
    script = (
        f"import sys, pytest_mono3d; pytest_mono3d.evaluate({settings(TABLES)!r}).report; "
        "print({'pandas', 'pyarrow.compute'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
