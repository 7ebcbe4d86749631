"""`compare`, `common-matches` and `report`, on our files and the old scripts'."""

import json
from pathlib import Path

import pytest

from pytest_mono3d import compare

from .test_eval import read


@pytest.fixture
def outputs(own_clips, mono3d):
    for model in ("base", "twin"):
        mono3d(
            "eval",
            "--config",
            f"{model}.yaml",
            "--output-dir",
            f"out/{model}",
            "--save-detailed-matches",
        )
    return compare("base.yaml", "twin.yaml").report


def compared(mono3d, model1, model2, *flags):
    mono3d("compare", "--model1", model1, "--model2", model2, *flags)
    return read("comparison_results/comparison_report.json")


@pytest.mark.parametrize(
    "form", ["{}.yaml", "out/{}", "out/{}/evaluation_report.json", "out/{}/matches.npz"]
)
def test_every_way_to_name_a_model(outputs, mono3d, form):
    assert compared(mono3d, form.format("base"), form.format("twin")) == outputs


def test_two_configs_are_the_whole_job(outputs, mono3d):
    compared(mono3d, "base.yaml", "deep.yaml", "--model2-name", "v2")
    folder = Path("comparison_results")
    assert read(folder / "model1/evaluation_report.json") == read("out/base/evaluation_report.json")
    assert "v2" in (folder / "model2/EVALUATION_REPORT.md").read_text()
    assert read(folder / "common_matches.json")["statistics"]["model1_unique"] == 0
    for name in ("comparison_report.txt", "COMPARISON_REPORT.md"):
        lines = (folder / name).read_text().splitlines()
        assert "WORSE" in next(line for line in lines if "longitudinal_mean" in line)


def test_common_matches_index_both_detailed_files(outputs, mono3d):
    mono3d("common-matches", "--model1-matches", "out/base", "--model2-matches", "out/twin")
    index, found = read("common_matches.json"), 0
    detailed = {
        1: read("out/base/detailed_3d_matches.json"),
        2: read("out/twin/detailed_3d_matches.json"),
    }
    for case, frames in index["common_matches"].items():
        for frame, classes in frames.items():
            for name, pairs in classes.items():
                for pair, side in ((pair, side) for pair in pairs for side in detailed):
                    entry = detailed[side][case][frame][name][pair[f"model{side}_idx"]]
                    found += entry["gt_id"] == pair["gt_id"]
    assert found == 2 * index["statistics"]["common_matches"] > 0
    assert index["statistics"] == outputs["statistics"]


def test_a_common_matches_file_of_other_models_is_refused(outputs, mono3d):
    mono3d("common-matches", "--model1-matches", "out/base", "--model2-matches", "blind.yaml")
    flags = [
        "--model1",
        "out/base",
        "--model2",
        "out/twin",
        "--common-matches",
        "common_matches.json",
    ]
    assert "does not list" in mono3d("compare", *flags, code=2).err


def test_detailed_matches_alone_give_the_3d_errors(outputs, mono3d):
    report = compared(mono3d, *(f"out/{m}/detailed_3d_matches.json" for m in ("base", "twin")))
    ours, full = (r["3d_comparison"]["vehicle"]["overall"] for r in (report, outputs))
    for name in ("longitudinal_mean", "lateral_bias", "heading_p90_strict", "length_mean"):
        assert ours[name]["diff"] == pytest.approx(full[name]["diff"], abs=1e-9)
    assert (report["2d_comparison"], ours["recall"]["model1"]) == (None, None)
    assert "labels were not checked" in report["notes"][0]


def write_old(folder, errors, recall):
    """What the old scripts wrote. `errors` maps a label's id to its depth error."""
    entries = [
        {
            "gt_id": gt_id, "gt_bbox": [0, 0, 50, 50], "gt_center_3d": [1, 1, 8], "iou": 0.9,
            "det_bbox": [0, 0, 50, 50], "det_center_3d": [1, 1, 8 + error], "confidence": 0.8,
            "errors": {"lateral": 0, "longitudinal": error, "heading": 6.2},
            "distance": {"longitudinal": 8, "lateral": 1},
        }
        for gt_id, error in errors.items()
    ]  # fmt: skip
    row = {"n_samples": len(errors), "lateral_mean": float("nan")}
    report = {
        "2d_evaluation": {
            "overall": {"recall": recall, "map": 0.7},
            "per_class": {"vehicle": {"ap": 0.7}},
        },
        "3d_evaluation": {"vehicle": {"overall": row, "by_distance": {"[0-10m]": row}}},
    }
    Path(folder).mkdir()
    Path(folder, "detailed_3d_matches.json").write_text(
        json.dumps({"c": {"f": {"vehicle": entries}}})
    )
    Path(folder, "evaluation_report.json").write_text(json.dumps(report))


def test_the_old_scripts_files(outputs, mono3d):
    write_old("a", {"x": 1, "y": 9}, 0.75)
    write_old("b", {"z": 0, "x": 3}, 0.5)
    report = compared(mono3d, "a/evaluation_report.json", "b/evaluation_report.json")
    row = report["3d_comparison"]["vehicle"]["by_distance"]["[0-10m]"]
    assert (row["n_samples"], row["n_lost"], row["longitudinal_mean"]["diff"]) == (1, 1, 2)
    assert row["heading_mean_strict"]["model1"] == pytest.approx(0.083185, abs=1e-6)
    assert report["2d_comparison"]["overall"]["recall"]["diff"] == -0.25
    for ours in ("out/base", "out/base/detailed_3d_matches.json"):
        mono3d("compare", "--model1", "a", "--model2", ours, code=2)

    mono3d("report", "a/evaluation_report.json", "--html")
    assert "0.7500" in Path("a/EVALUATION_REPORT.md").read_text()
    mono3d(
        "worst",
        "--input",
        "a/detailed_3d_matches.json",
        "--error",
        "longitudinal",
        "--output",
        "w.json",
    )
    assert "2 pictures" in mono3d("plot", "--input", "w.json").out


def test_an_absurd_number_in_detailed_matches_is_an_error(mono3d):
    write_old("a", {"x": 1e308}, 0.75)
    assert "1000000000000000" in mono3d("compare", "--model1", "a", "--model2", "a", code=2).err


def test_report_writes_beside_its_input(outputs, mono3d):
    mono3d(
        "report",
        "out/base/evaluation_report.json",
        "--model",
        "v1",
        "--date",
        "2026-03-03",
        "--html",
    )
    assert Path("out/base/EVALUATION_REPORT.md").read_text().startswith("# Evaluation report: v1")
    assert "<svg" in Path("out/base/evaluation_report.html").read_text()
    compared(mono3d, "base.yaml", "twin.yaml")
    mono3d("report", "comparison_results/comparison_report.json", "--date", "2026-03-03", "--html")
    assert "2026-03-03" in Path("comparison_results/COMPARISON_REPORT.md").read_text()
    assert "<svg" in Path("comparison_results/comparison_report.html").read_text()


@pytest.mark.parametrize("content", ["", "[]", '{"3d_evaluation": {"a": 1}}', '{"a": {"b": 1}}'])
@pytest.mark.parametrize(
    "command",
    [
        "report x.json",
        "compare --model1 x.json --model2 x.json",
        "worst --input x.json",
        "plot --input x.json",
    ],
)
def test_a_file_of_another_kind_is_an_error(mono3d, command, content):
    Path("x.json").write_text(content)
    assert mono3d(*command.split(), code=2).err.startswith("mono3d: error: ")


def test_two_bare_reports_compare_only_on_all_matches(clips, mono3d, tmp_path):
    depth = {}
    for model in ("base", "deep"):
        mono3d("eval", "--config", clips / f"{model}.yaml", "--output-dir", "out")
        report = (tmp_path / "out/evaluation_report.json").rename(f"{model}.json")
        depth[model] = read(report)["3d_evaluation"]["vehicle"]["overall"]["longitudinal_mean"]
    command = ["compare", "--model1", "base.json", "--model2", "deep.json", "--output-dir", "both"]
    assert "--all-matches" in mono3d(*command, code=2).err
    assert "labels were not checked" in mono3d(*command, "--all-matches", "--html").out
    cell = read("both/comparison_report.json")["3d_comparison"]["vehicle"]["overall"]
    assert cell["longitudinal_mean"]["diff"] == depth["deep"] - depth["base"] > 0
