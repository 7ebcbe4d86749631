"""`where`, `tags`, lists and `slices: cases` against plain loops: in Python, YAML and `worst`."""

import json
import random
import re
import shlex
from pathlib import Path
from statistics import mean

import pytest
from pytest import approx

from pytest_mono3d import ConfigError, UndefinedMetricError, compare, evaluate

from ..handmade import detection, label, slot, write_frame
from ..user_project import UserProject

CASES = ("city_day", "city_night", "road_night", "tunnel_3")
CONFIG = """
dataset:
  gt_path: gt
  det_path: base
  attributes: [weather, speed, never]
  tags: {night: ["*_night", tunnel_3], city: "city_*"}
classes: {map: {van: vehicle}}
roi_gt: {enabled: true, roi_config: [0, 0, 1150, 1080]}
"""


@pytest.fixture
def objects(pytester):
    """Labels with their attributes, and each model's depth error on them; None for a miss."""
    draw, made = random.Random(0), []
    for case in CASES:
        for frame in ("000000", "000001"):
            own = [_drawn(draw, index) | {"case": case} for index in range(11)]
            for model in ("base", "new"):
                found = [
                    detection(o["box2d"], o["class"], at=(0, 1, o["z"] + o[model]))
                    for o in own
                    if o[model] is not None
                ]
                write_frame(pytester.path, list(map(_as_label, own)), found, case, frame, model)
            made += own
    Path("base.yaml").write_text(CONFIG)
    Path("new.yaml").write_text("extends: base.yaml\ndataset: {det_path: new}")
    return made


def _drawn(draw, index):
    kind, height = draw.choice(["vehicle", "van", "rider"]), draw.choice([20, 25, 40, 99])
    return {
        "type": kind,
        "class": kind.replace("van", "vehicle"),
        "subtype": draw.choice([None, None, "bus"]),
        "box2d": (110 * index, 0, 110 * index + 80, height),
        "height": height,
        "clipped": index == 10,
        "z": draw.uniform(5, 60),
        "occlusion": draw.choice([0, 1, 2, None]),
        "truncation": draw.choice([0, 0.25, 0.5]),
        "weather": draw.choice(["rain", "sun"]),
        "speed": draw.uniform(0, 30),
        **{m: draw.uniform(0, 3) if draw.random() < 0.8 else None for m in ("base", "new")},
    }


def _as_label(drawn):
    keys = ("type", "box2d", "subtype", "occlusion", "truncation", "weather", "speed")
    stated = {key: drawn[key] for key in keys if drawn[key] is not None}
    return stated | {"3d_ori": [0, 1, drawn["z"], 4, 1.5, 1.8, 0, 0, 0, 0, 0, 0, 0]}


SLICES = [
    ({"where": {"occlusion": 0}}, lambda o: o["occlusion"] == 0),
    ({"where": {"occlusion": [1, 2]}}, lambda o: o["occlusion"] in (1, 2)),
    ({"where": {"occlusion": {"max": 2}}}, lambda o: o["occlusion"] in (0, 1)),
    ({"where": {"truncation": {"min": 0.25, "max": 0.5}}}, lambda o: o["truncation"] == 0.25),
    ({"where": {"height_px": {"min": 25}}}, lambda o: o["height"] >= 25),
    ({"where": {"subtype": "Van"}}, lambda o: (o["subtype"] or o["type"]) == "van"),
    ({"where": {"subtype": ["bus", "rider"]}}, lambda o: o["subtype"] or o["type"] == "rider"),
    ({"where": {"clipped": True}}, lambda o: o["clipped"]),
    ({"where": {"clipped": False}}, lambda o: not o["clipped"]),
    (
        {"where": {"weather": "rain", "speed": {"min": 10}}},
        lambda o: o["weather"] == "rain" and o["speed"] >= 10,
    ),
    ({"tags": "night"}, lambda o: o["case"] != "city_day"),
    ({"tags": ["night", "city"]}, lambda o: True),
    ({"tags": "city", "cases": "*_night"}, lambda o: o["case"] == "city_night"),
    (
        {"class": "vehicle", "distance": [0, 40], "tags": "city", "where": {"weather": "sun"}},
        lambda o: (
            o["type"] != "rider" and o["z"] < 40 and "city" in o["case"] and o["weather"] == "sun"
        ),
    ),
]


def recall(objects):
    return mean(o["base"] is not None for o in objects)


def test_in_python(objects):
    result, comparison = evaluate("base.yaml"), compare("base.yaml", "new.yaml")
    for keys, lies_in in SLICES:
        own = list(filter(lies_in, objects))
        errors = [o["base"] for o in own if o["base"] is not None]
        changes = [o["new"] - o["base"] for o in own if None not in (o["base"], o["new"])]
        assert result.metric("recall", **keys) == approx(recall(own)), keys
        assert result.metric("longitudinal_mean", **keys) == approx(mean(errors)), keys
        assert comparison.metric("longitudinal_mean", **keys).diff == approx(mean(changes)), keys
        assert comparison.lost_fraction(**keys) == approx(1 - len(changes) / len(errors)), keys


def test_in_yaml_and_in_the_command_that_a_failure_gives(objects, pytester, mono3d):
    project = UserProject(pytester)
    for keys, lies_in in SLICES:
        own = list(filter(lies_in, objects))
        depths = [o["z"] for o in own if o["base"] is not None]
        gates = [
            {"metric": "recall", "min": recall(own), "max": recall(own)},
            {"metric": "longitudinal_mean", "max": 0},
        ]
        project.suite(*(json.dumps(gate | keys)[1:-1] for gate in gates))
        result = project.run("-kgate", code=1)
        result.assert_outcomes(passed=1, failed=1, deselected=4)
        command = shlex.split(re.search(r"mono3d (worst .*)", result.text)[1])
        mono3d(*command, "--per-case", 99, "--top-k", 99)
        listed = json.loads(Path("worst.json").read_text())["objects"]
        assert sorted(o["distance"]["longitudinal"] for o in listed) == approx(sorted(depths)), keys


def test_each_gives_a_verdict_for_every_value(objects):
    comparison = compare("new.yaml", "base.yaml")

    def values(**keys):
        return [verdict.value for verdict in comparison.assert_gate("recall", min=0, **keys)]

    def recalls(key, wanted):
        return approx([recall(o for o in objects if key(o) == value) for value in wanted])

    assert values(where={"occlusion": "each"}) == recalls(lambda o: o["occlusion"], [0, 1, 2])
    assert values(where={"weather": "each", "clipped": False}) == recalls(
        lambda o: o["clipped"] or o["weather"], ["rain", "sun"]
    )
    assert values(tags="each") == values(tags="city") + values(tags="night")
    bands = comparison.assert_gate("recall", min=0, where={"speed": "each"})
    assert (len(bands), sum(verdict.n for verdict in bands)) == (4, len(objects))


def test_one_bad_value_of_each_fails_the_gate_and_is_named(objects, pytester):
    project = UserProject(pytester)
    recalls = {n: recall(o for o in objects if o["occlusion"] == n) for n in (0, 1, 2)}
    worst = min(recalls, key=recalls.get)
    project.suite(f"metric: recall, where: {{occlusion: each}}, min: {recalls[worst] + 1e-6}")
    assert f"recall (all classes, occlusion {worst}) is" in project.run(code=1).text


def test_lists_of_metrics_and_classes_are_crossed(objects, pytester):
    project = UserProject(pytester)
    recalls = {n: recall(o for o in objects if o["class"] == n) for n in ("vehicle", "rider")}
    limit = mean(recalls.values())
    project.suite(f"metric: [recall, precision], class: [vehicle, rider], min: {limit}")
    assert project.gates(code=1) == {
        **{f"recall-{n}": "passed" if value > limit else "failed" for n, value in recalls.items()},
        **{f"precision-{n}": "passed" for n in recalls},
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"where": {"oclusion": 0}}, "no label has the attribute 'oclusion'.*occlusion"),
        ({"where": {"never": 1}}, "attribute 'never'"),
        ({"where": {"never": "each"}}, "attribute 'never'"),
        ({"where": {"weather": ["rain", "snow"]}}, "no kept label has weather 'snow'"),
        ({"tags": ["night", "nihgt"]}, "no case has the tag 'nihgt'"),
    ],
)
def test_a_name_that_nothing_has_is_an_error(objects, pytester, keys, message):
    with pytest.raises(UndefinedMetricError, match=message):
        evaluate("base.yaml").metric("recall", **keys)
    project = UserProject(pytester)
    project.suite(json.dumps({"metric": "recall", "min": 0} | keys)[1:-1])
    assert re.search(message, project.run(code=1).text)


def test_an_attribute_that_only_dropped_labels_have_is_an_error(pytester):
    project = UserProject(pytester)
    labels = [{"type": 0, "box2d": slot(0)}, {"type": 0, "box2d": (0, 0, 0, 0), "occlusion": 1}]
    write_frame(project.path, labels, [detection(slot(0))])
    Path("base.yaml").write_text(
        "dataset: {gt_path: gt, det_path: det}\nmetrics_3d: {enabled: false}"
    )
    project.suite("metric: recall, where: {occlusion: each}, min: 0")
    assert "no kept label has a value for the attribute 'occlusion'" in project.run(code=1).text


def test_where_is_refused_on_figures_about_detections(objects):
    result = evaluate("base.yaml")
    for name in ("fp", "precision", "ap", "f1_score", "fp_per_1000_frames", "phantom_lead_rate"):
        with pytest.raises(ConfigError, match="takes no where"):
            result.metric(name, "vehicle", where={"occlusion": 0})


def test_a_limit_in_every_case_is_one_item_that_names_the_worst(objects, pytester):
    project = UserProject(pytester)
    recalls = {case: recall(o for o in objects if o["case"] == case) for case in CASES}
    worst = min(recalls, key=recalls.get)
    project.suite(*(f"metric: recall, slices: cases, min: {recalls[worst] + d}" for d in (0, 1e-6)))
    assert list(project.gates(code=1).values()) == ["passed", "failed"]
    assert f"cases {worst}" in project.run(code=1).text


@pytest.mark.parametrize(
    ("gate", "labels", "errors", "code"),
    [
        ("longitudinal_mean, max: 1, min_samples: 3", 3, [5, 5, 5], 1),
        ("longitudinal_mean, max: 1, min_samples: 3", 3, [5], 1),
        ("longitudinal_mean, max: 1, min_samples: 3", 3, [], 1),
        ("longitudinal_mean, max: 1, min_samples: 3", 3, [0.5], 0),
        ("longitudinal_mean, max: 1, min_samples: 3", 2, [5, 5], 0),
        ("fp, max: 0", 0, [0], 1),
    ],
)
def test_the_labels_decide_which_cases_are_held(pytester, gate, labels, errors, code):
    project = UserProject(pytester)
    for case, count, own in (("good", 3, [0, 0, 0]), ("other", labels, errors)):
        found = [detection(slot(i), at=(0, 1, 20 + error)) for i, error in enumerate(own)]
        write_frame(
            project.path, [label(slot(i), at=(0, 1, 20)) for i in range(count)], found, case
        )
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: det}")
    project.suite(f"slices: cases, metric: {gate}")
    assert ("cases other" in project.run(code=code).text) == bool(code)
