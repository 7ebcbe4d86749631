"""`objects()`, `scalars()` and `mono3d export`."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from pytest_mono3d import compare, evaluate

from ..handmade import config, detection, label, one_frame, slot, write_frame

MEANS = {
    "lateral_error_m": "lateral_mean",
    "longitudinal_error_m": "longitudinal_mean",
    "longitudinal_relative_error": "longitudinal_relative_mean",
    "heading_strict_error_rad": "heading_mean_strict",
    "heading_relaxed_error_rad": "heading_mean_relaxed",
    "length_error_m": "length_mean",
    "longitudinal_offset_m": "longitudinal_bias",
}


def assert_adds_up(rows, result, prefix=""):
    for name, figures in result.report["2d_evaluation"]["per_class"].items():
        own = rows.filter(pc.field("class") == name)
        outcomes = Counter(own[f"{prefix}outcome"].to_pylist())
        assert [outcomes[key] for key in ("tp", "fp", "fn")] == [
            figures[key] for key in ("tp", "fp", "fn")
        ]
        errors = result.report["3d_evaluation"].get(name, {}).get("overall", {})
        for column, metric in MEANS.items():
            assert pc.mean(own[prefix + column]).as_py() == pytest.approx(errors.get(metric))


def test_rows_hold_the_files_values(tmp_path):
    result = one_frame(
        tmp_path,
        [label(slot(2), kind=1), label(slot(1), at=(1, 0.8, 20))],
        [
            detection(slot(7), "rider", 0.6),
            detection(slot(1), at=(1.5, 0.8, 18)),
            detection(slot(8), score=0.1),
        ],
    )
    columns = (
        "class",
        "outcome",
        "label_index",
        "label_z",
        "det_x1",
        "det_z",
        "longitudinal_offset_m",
        "fp_type",
    )
    assert [tuple(row.values()) for row in result.objects().select(columns).to_pylist()] == [
        ("pedestrian", "fn", 0, None, None, None, None, None),
        ("vehicle", "tp", 1, 20, 110, 18, -2, None),
        ("rider", "fp", None, None, 770, None, None, "background"),
    ]


def test_rows_add_up_to_the_report_and_the_file_holds_them(own_clips, mono3d):
    result = evaluate("base.yaml")
    assert_adds_up(result.objects(), result)
    mono3d("eval", "--config", "base.yaml", "--output-dir", "out")
    for source in (("--config", "base.yaml"), ("--input", "out")):
        mono3d("export", *source)
        assert pq.read_table("objects.parquet").equals(result.objects())


def test_rows_add_up_on_real_data(real_native):
    result = evaluate(real_native / "m3drpn_b.yaml")
    assert_adds_up(result.objects(), result)


def test_attributes_are_columns_even_if_only_some_cases_have_them(tmp_path):
    plain = {"type": 0, "box2d": [100, 100, 200, 200]}
    write_frame(tmp_path, [plain], [detection()], case="a")
    write_frame(tmp_path, [plain | {"weather": "rain", "occlusion": 2}], [detection()], case="b")
    stated = config(tmp_path, dataset={"attributes": ["weather"]}, metrics_3d={"enabled": False})
    rows = evaluate(stated).objects()
    assert rows["label_weather"].to_pylist() == [None, "rain"]
    assert rows["label_occlusion"].to_pylist() == [None, 2]


def test_a_comparison_has_both_models_on_each_row(own_clips, mono3d):
    old, new = evaluate("base.yaml"), evaluate("twin.yaml")
    comparison = compare(old, new)
    rows = comparison.objects()
    assert_adds_up(rows, old, "model1_")
    assert_adds_up(rows, new, "model2_")
    common = rows.select(["model1_longitudinal_error_m", "model2_longitudinal_error_m"]).drop_null()
    change = comparison.metric("longitudinal_mean")
    assert [pc.mean(column).as_py() for column in common] == pytest.approx(
        [change.model1, change.model2]
    )
    mono3d("export", "--config", "twin.yaml", "--baseline", "base")
    assert pq.read_table("objects.parquet").equals(rows)


def test_a_false_positive_of_both_models_is_one_row(own_clips):
    rows = compare("base.yaml", "deep.yaml").objects()
    assert "fp" in rows["model1_outcome"].to_pylist()
    assert rows["model1_outcome"].equals(rows["model2_outcome"])


def test_a_stored_baseline_gives_rows_for_the_frames_that_it_has(project, mono3d):
    shutil.move("gt/clip_00004", "aside")
    project.stored_suite()
    shutil.move("aside", "gt/clip_00004")
    assert (
        "clip_00004"
        in mono3d("export", "--config", "twin.yaml", "--baseline", project.baseline).out
    )
    cases = set(pq.read_table("objects.parquet")["case"].to_pylist())
    assert len(cases) == 9
    assert "clip_00004" not in cases
    assert "needs labels" in mono3d("export", "--input", project.baseline, code=2).err


def test_another_parquet_file_is_not_replaced(own_clips, mono3d):
    mono3d("convert", "--config", "base.yaml", "--output", "tables")
    before = Path("tables/labels.parquet").read_bytes()
    mono3d("export", "--config", "base.yaml", "--output", "tables/labels.parquet", code=2)
    assert Path("tables/labels.parquet").read_bytes() == before


def test_scalars_are_flat_numbers_under_names_that_trackers_take(own_clips):
    result = evaluate("base.yaml")
    comparison = compare(result, "twin.yaml")
    own, compared = result.scalars(), comparison.scalars()
    assert own["2d/overall/map"] == result.metric("map")
    near = result.metric("lateral_mean", "vehicle", distance=(10, 20))
    assert own["3d/vehicle/by_distance/10-20m/lateral_mean"] == near
    assert compared["2d_comparison/overall/map/diff"] == comparison.metric("map").diff
    for name, value in (own | compared).items():
        assert re.fullmatch(r"[\w./ -]{1,250}", name)
        assert type(value) in (int, float)
        assert value == value
