"""nuScenes' figures, against the devkit's on real data, plain loops and arithmetic; and its gates."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

from pytest_mono3d import evaluate
from pytest_mono3d.analysis.slices import Slice
from pytest_mono3d.measures.nuscenes_protocol import MEASURE
from pytest_mono3d.readers.nuscenes_terms import CLASSES

from ..benchmarks.nuscenes import TOLERANCE, largest_difference
from ..synthetic.nuscenes_files import (
    MODELS,
    RACK,
    Model,
    Tables,
    box,
    detect,
    settings,
    street,
    write_nuscenes,
    write_results,
)
from ..user_project import UserProject
from .plain_nuscenes import plain_figures

CAR, BICYCLE = "vehicle.car", "vehicle.bicycle"


def evaluated(tmp_path, tables, results, **more):
    tables.write(tmp_path)
    write_results(tmp_path / "results/model.json", results)
    return evaluate(settings(tmp_path, "model", **more))


@pytest.mark.parametrize(
    ("folder", "model", "split", "answer"),
    [
        ("", "fastbev", "mini_val", "fastbev"),
        ("", "pointpillars", None, "pointpillars.published"),
        ("synthetic", "plain.mini_val", "mini_val", "plain.mini_val"),
        ("synthetic", "weak.mini_val", "mini_val", "weak.mini_val"),
        ("synthetic", "tied.mini_train", "mini_train", "tied.mini_train"),
        ("synthetic", "tied.mini_train", "custom_train", "tied.custom_train"),
    ],
)
def test_the_figures_are_the_devkits(real_nuscenes, folder, model, split, answer):
    root = real_nuscenes / folder
    ours = evaluate(settings(root, model, split=split)).report["nuscenes_evaluation"]
    theirs = json.loads((root / "expected" / f"{answer}.json").read_text())
    assert largest_difference(ours, theirs) < TOLERANCE
    assert ours["cfg"] == theirs["cfg"]


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_slices_have_the_figures_of_plain_loops(tmp_path, digits):
    tables = street(scenes=6, samples=4)
    found = detect(tables, Model(score_digits=digits, spread_m=0.7))
    results = dict(sorted(found.items(), key=lambda item: item[0][::-1]))
    result = evaluated(tmp_path, tables, results)
    at_night = {row["token"] for row in tables.rows["scene"] if "Night" in row["description"]}
    dark = {row["token"] for row in tables.rows["sample"] if row["scene_token"] in at_night}
    for where, samples in (({}, results), ({"tags": "night"}, dark)):
        part = {token: boxes for token, boxes in results.items() if token in samples}
        aps, errors = zip(*(plain_figures(tables, part, name) for name in CLASSES), strict=True)
        for name, own in zip(CLASSES, aps, strict=True):
            assert result.metric("nuscenes_ap", name, **where) == pytest.approx(
                np.mean(own), abs=1e-12
            )
        means = np.nanmean(np.array(errors, float), axis=0)
        ours = [result.metric(f"nuscenes_a{letter}e", **where) for letter in "tsova"]
        assert ours == pytest.approx(means, abs=1e-12)
        nds = (5 * np.mean(aps) + np.maximum(1 - means, 0).sum()) / 10
        assert result.metric("nuscenes_nds", **where) == pytest.approx(nds, abs=1e-12)


def test_one_match_worked_out(tmp_path):
    tables = Tables()
    samples = tables.scene("a", [(100, 100, 0)] * 2)
    tables.track(CAR, samples, (110, 100), velocity=(2, 0), attribute="vehicle.moving")
    wrong = {
        "yaw": 0.25,
        "velocity": (2, 0.5),
        "attribute": "vehicle.parked",
        "size": [1.9, 9, 1.6],
    }
    results = {s: [box(s, CAR, (110 + step, 101), **wrong)] for step, s in enumerate(samples)}
    result = evaluated(tmp_path, tables, results)
    section = result.report["nuscenes_evaluation"]
    # One metre away is not under one metre.
    assert list(section["label_aps"]["car"].values()) == pytest.approx([0, 0, 1, 1])
    assert list(section["label_tp_errors"]["car"].values()) == pytest.approx([1, 0.5, 0.25, 0.5, 1])
    assert result.metric("nuscenes_class_score", "car") == pytest.approx(
        (5 * 0.5 + 0.5 + 0.75 + 0.5) / 10
    )
    # The nine absent classes count, with an AP of 0 and errors of 1.
    nds = (5 * 0.5 / 10 + 0.5 / 10 + 0.75 / 9 + 0.5 / 8) / 10
    assert section["nd_score"] == pytest.approx(nds)
    assert f"NDS: {nds:.4f}" in str(result)


def test_what_the_filters_remove_is_neither_missed_nor_false(tmp_path):
    tables = Tables()
    [sample] = samples = tables.scene("a", [(100, 100, 0)])
    tables.track(RACK, samples, (110, 100), yaw=math.pi / 2)
    tables.track(BICYCLE, samples, (111.5, 100))  # Beside the rack, which is 2 m wide.
    tables.track(BICYCLE, samples, (110, 103))  # On its end.
    tables.track(BICYCLE, samples, (124, 132))  # 40 m away.
    tables.track(BICYCLE, samples, (90, 100), num_lidar_pts=0)
    boxes = [
        box(sample, BICYCLE, (111.5, 100), score=0.1),
        box(sample, BICYCLE, (110, 97.5)),
        box(sample, BICYCLE, (60, 100)),
        box(sample, BICYCLE, (100, 120), num_pts=0),
    ]
    assert evaluated(tmp_path, tables, {sample: boxes}).metric(
        "nuscenes_ap", "bicycle"
    ) == pytest.approx(1)


def test_the_camera_and_the_classes_of_our_own_figures_leave_the_protocol_alone(tmp_path):
    root = write_nuscenes(tmp_path, scenes=3)
    plain = evaluate(settings(root, "release"))
    changed = settings(root, "release", camera="CAM_BACK")
    changed["classes"] = {"map": {"truck": "car", "animal": "pedestrian", "barrier": None}}
    other = evaluate(changed)
    assert other.metric("tp") != plain.metric("tp")
    assert other.report["nuscenes_evaluation"] == plain.report["nuscenes_evaluation"]


@pytest.mark.parametrize("name", ["ate", "ave", "aae", "map", "nds"])
def test_the_evidence_sums_to_the_figures_change(tmp_path, name):
    # An AP is read off a grid of recalls, which its losses leave out.
    name, tolerance = f"nuscenes_{name}", 3e-3 if name in ("map", "nds") else 1e-12
    models = {"old": Model(), "new": Model(luck=1, spread_m=0.5, blind_to=("bus",))}
    root = write_nuscenes(tmp_path, models, scenes=4)
    old, new = (evaluate(settings(root, model)) for model in models)
    found = MEASURE.evidence(old.figures, new.figures, MEASURE.metrics[name], Slice())[0]
    change = (found.new.values.sum() - found.old.values.sum()) / found.old.weights.sum()
    assert found.scale * change == pytest.approx(new.metric(name) - old.metric(name), abs=tolerance)


@pytest.fixture
def suite(pytester):
    """Writes a data root, and a suite with `release` stored as its baseline."""

    def make(*gates, models=MODELS, **sizes):
        project = UserProject(pytester)
        write_nuscenes(project.path, models, **sizes)
        paths = "dataset: {gt_path: v1.0-mini, det_path: results/release.json}"
        (project.path / "base.yaml").write_text(paths)
        project.stored_suite(*gates)
        return project

    return make


def test_a_stored_baseline_keeps_the_order_of_ties(suite):
    gates = [f"metric: nuscenes_{name}, max_regression: 0" for name in ("nds", "map", "ate", "aae")]
    project = suite(*gates, models={"release": Model(score_digits=0)}, scenes=3)
    path = project.path / "results/release.json"
    results = json.loads(path.read_text())["results"]
    write_results(path.with_stem("reversed"), dict(reversed(results.items())))
    direct = {
        m: evaluate(settings(project.path, m)).metric("nuscenes_map")
        for m in ("release", "reversed")
    }
    worse, better = sorted(direct, key=direct.get)
    assert direct[better] - direct[worse] > 1e-3
    project.run(f"--mono3d-det-path=results/{better}.json", "--mono3d-update-baseline")
    project.run(f"--mono3d-det-path=results/{better}.json", "-n2", process=True)
    text = project.run(f"--mono3d-det-path=results/{worse}.json", code=1).text
    assert f"{direct[better]:.4f} -> {direct[worse]:.4f}" in text


def test_confidence_passes_an_equal_model_and_stops_worse_ones(suite):
    names = ("nds", "map", "ate", "ase", "aoe", "ave", "aae")
    worse = {"spread_m": 0.6}, {"speed_spread_m_s": 0.6}, {"miss_rate": 0.4}
    models = MODELS | {next(iter(fault)): replace(MODELS["twin"], **fault) for fault in worse}
    project = suite(
        *(f"metric: nuscenes_{n}, max_regression: 0, confidence: 0.99" for n in names),
        models=models,
    )

    def failed(model):
        result = project.run(
            f"--mono3d-det-path=results/{model}.json", "-rf", code=int(model != "twin")
        )
        lines = [line.split(" - ")[0] for line in result.outlines if line.startswith("FAILED")]
        return {name for name in names if any(f"nuscenes_{name}" in line for line in lines)}

    assert failed("twin") == set()
    assert failed("speed_spread_m_s") == {"nds", "ave"}
    assert failed("spread_m") == {"nds", "map", "ate"}
    assert failed("miss_rate") >= {"nds", "map"}


def test_a_collapse_in_a_few_scenes_is_not_put_down_to_chance(suite):
    names = "[nuscenes_ap, nuscenes_class_score, nuscenes_ate]"
    project = suite(
        f"metric: {names}, class: pedestrian, tags: night, max_regression: 0, confidence: 0.99"
    )
    project.run("--mono3d-det-path=results/twin.json")
    assert (
        project.run("--mono3d-det-path=results/candidate.json", code=1).parseoutcomes()["failed"]
        == 3
    )


def test_a_search_names_the_classes_that_were_lost(suite):
    project = suite("metric: nuscenes_ap, slices: all, max_regression: 0.05, confidence: 0.99")
    project.run("--mono3d-det-path=results/twin.json")
    text = project.run("--mono3d-det-path=results/candidate.json", code=1).text
    assert "pedestrian" in text
    assert "truck" in text


def test_init_gates_nds_and_pointpillars_fails_against_fastbev(real_nuscenes, pytester, mono3d):
    project, results = UserProject(pytester), real_nuscenes / "results"
    paths = ["--gt-path", real_nuscenes / "v1.0-mini", "--det-path", results / "fastbev.json"]
    mono3d("init", *paths, "--split", "mini_val")
    [written] = project.path.glob("*.eval.yaml")
    assert "split: mini_val" in written.read_text()
    project.run()
    text = project.run(
        f"--mono3d-det-path={results / 'pointpillars.json'}", "-k", "nuscenes_nds", code=1
    ).text
    for word in ("0.4169", "traffic_cone", "scene-0103", "scene-0916"):
        assert word in text


@pytest.mark.parametrize(
    "fault",
    [
        lambda box: {"size": [box["size"][i] for i in (1, 0, 2)]},
        lambda box: {"attribute_name": ""},
    ],
    ids=["width and length swapped", "no attribute"],
)
def test_two_real_scenes_are_enough_to_stop_one_broken_output(real_nuscenes, pytester, fault):
    project, stated = UserProject(pytester), settings(real_nuscenes, "fastbev")
    (project.path / "base.yaml").write_text(json.dumps(stated))
    project.stored_suite("metric: nuscenes_nds, max_regression: 2%, confidence: 0.99")
    results = json.loads((real_nuscenes / "results/fastbev.json").read_text())["results"]
    broken = {token: [box | fault(box) for box in boxes] for token, boxes in results.items()}
    path = write_results(project.path / "broken.json", broken)
    assert "is worse than the baseline" in project.run(f"--mono3d-det-path={path}", code=1).text


def test_inits_suite_stops_a_model_that_gives_no_velocity(real_nuscenes, pytester, mono3d):
    project, good = UserProject(pytester), real_nuscenes / "results/fastbev.json"
    paths = ["--gt-path", real_nuscenes / "v1.0-mini", "--det-path", good]
    mono3d("init", *paths, "--split", "mini_val")
    results = json.loads(good.read_text())["results"]
    still = {key: [box | {"velocity": [0, 0]} for box in boxes] for key, boxes in results.items()}
    path = write_results(project.path / "still.json", still)
    text = project.run(f"--mono3d-det-path={path}", "-k", "nuscenes_ave", code=1).text
    assert "nuscenes_ave (all classes) is worse than the baseline" in text
