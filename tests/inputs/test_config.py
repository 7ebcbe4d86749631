import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from pytest_mono3d import ConfigError, InputError, evaluate, load_config

EXAMPLES = Path(__file__).parents[2] / "evalsuites"


def loaded(text, name="c.yaml"):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gate: []", "line 1: gate: unknown key; did you mean 'gates'"),
        ("image: {}\nmatching: {iou_treshold: 0.5}", "line 2: .*did you mean 'iou_threshold'"),
        ("gt_path: x", "belongs under 'dataset'"),
        ("gates: []\nimage: {}\ngates: []", r"line 3: gates: repeated key \(first on line 1\)"),
        ("gates: [{metric: map, min: 0.7, min: 0.1}]", "repeated key"),
        ("metrics_2d: {ap_method: voc2011}", "did you mean 'voc2010'"),
        ("metrics_2d: {conf_threshold: .nan}", "finite"),
        ("metrics_2d: {conf_threshold: 1e999}", "finite"),
        ("metrics_2d: {conf_threshold: '0,5'}", "conf_threshold: wrong value"),
        ("matching: {iou_threshold: 50}", "iou_threshold: wrong value 50"),
        ("dataset: {path_depth: 3}", "expected 1 or 2"),
        ("classes: {2d_classes: [4, 5, ..., 13]}", "abbreviation"),
        ("classes:\n  class_names:\n    0: a\n    ...\n    13: b\n", "abbreviation"),
        ("metrics_3d:\n  distance_ranges:\n  - [0, 10]\n  - ...\n", "abbreviation"),
        ("classes: {3d_classes: [0], 2d_classes: [0]}", "in 3d_classes too"),
        ("classes: {3d_classes: [99]}", "not in classes.class_names"),
        ("classes: {map: {van: vehical}}", "did you mean 'vehicle'"),
        ("metrics_3d: {distance_ranges: [[30, 10]]}", "is empty"),
        ("roi_gt: {enabled: true}", r"expected \[width, height\]"),
        ("model: {min_box_size_at_input_scale: 8}", "needs model.input_size"),
        ("dataset: {gt_path: '${MONO3D_UNSET}/gt'}", "MONO3D_UNSET is not set"),
        ("protocols: [kiti]", "did you mean 'kitti'"),
        ("baseline: {name: a, det_path: b}", "exactly one"),
        ("baseline: {name: ../up}", "cannot name a folder"),
        ("extends: c.yaml", "cycle"),
        ("extends: gone.yaml", "no such file"),
        ("- a list", "expected keys and values"),
        ("a: [", "not valid YAML"),
        ("a: !!python/name:os.getcwd ''", "not valid YAML"),
        ("# 中文".encode("gbk"), "not UTF-8"),
        ("gates: [{metric: mAp_, min: 1}]", "did you mean 'map'"),
        ("gates: [{metric: heading_mean, max: 1}]", "did you mean 'heading_mean_strict'"),
        ("gates: [{metric: map, cases: [], min: 1}]", "cases lists nothing"),
        (
            "metrics_3d: {enabled: false}\ngates: [{metric: face_fallbacks, max: 0}]",
            "enabled: true",
        ),
        ("gates: [{metric: recall, max_regression: 5}]", "could never fail; did you mean 0.05"),
        ("gates: [{metric: lost_fraction, max: 15}]", "could never fail"),
        ("gates: [{metric: map}]", "no limit"),
        ("gates: [{metric: map, min: }]", "has no value"),
        ("gates: [{metric: map, mim: 1}]", "did you mean 'min'"),
        ("gates: [{min: 1}]", "needs the key 'metric'"),
        ("gates: [{metric: map, min: 0.9, max: 0.1}]", "is over max"),
        ("gates: [{metric: ap, min: 1}]", "name the class"),
        ("gates: [{metric: recall, class: car, min: 1}]", "unknown class 'car'"),
        ("gates: [{metric: lateral_mean, class: plate, max: 1}]", "not in classes.3d_classes"),
        ("gates: [{metric: map, distance: [0, 30], min: 1}]", "takes no distance"),
        ("gates: [{metric: precision, where: {occlusion: 0}, min: 1}]", "takes no where"),
        ("gates: [{metric: fp, where: {occlusion: 0}, max: 1}]", "takes no where"),
        ("gates: [{metric: map, where: {occlusion: 0}, min: 1}]", "takes no where"),
        ("gates: [{metric: recall, where: {occlusion: {low: 1}}, min: 1}]", "a range is"),
        ("gates: [{metric: recall, where: {occlusion: []}, min: 1}]", "expected a value"),
        ("gates: [{metric: [], min: 1}]", "at least one name"),
        ("gates: [{metric: recall, slices: cases, max_regression: 0}]", "goes with min or max"),
        ("gates: [{metric: recall, distance: each, min: 1}]", "expands to nothing"),
        ("gates: [{metric: recall, distance: [30, 0], min: 1}]", "min < max"),
        ("gates: [{metric: missing_frames, max_regression: 1, confidence: 0.9}]", "by chance"),
        ("gates: [{metric: map, max_regression: five}]", "such as 5%"),
        ("gates: [{metric: iou_3d_mean, min: 0.1}]", "box_iou: true"),
        ("gates: [{metric: kitti_3d_R40_easy, class: Car, min: 1}]", "needs protocols"),
        ("metrics_3d: {enabled: false}\ngates: [{metric: lateral_mean, max: 1}]", "enabled: true"),
    ],
)
def test_a_mistake_is_named_with_its_file(text, message):
    with pytest.raises(ConfigError, match=message) as error:
        loaded(text)
    assert "c.yaml" in str(error.value)


def test_a_config_over_the_size_limit_is_refused():
    with pytest.raises(ConfigError, match="limit of 1 MB"):
        loaded("#" * (2 << 20))
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(ConfigError, match="aliases expand past the limit"):
        loaded("\n".join(["a0: &a0 word", *levels]))


CLEAN = "metrics_2d:\n  conf_threshold: 0.001\n  ap_method: coco\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("  ", "\t"),
        CLEAN.replace("\n", "  \n\n# 注释\n"),
        CLEAN.rstrip(),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("coco", "COCO"),
        "---\n" + CLEAN + "gates:\nimage:\n",
        json.dumps(yaml.safe_load(CLEAN), indent="\t"),
    ],
)
def test_a_config_as_people_save_it(text):
    settings = loaded(text).metrics_2d
    assert (settings.conf_threshold, settings.ap_method) == (0.001, "coco")


def test_extends_merges_mappings_appends_gates_and_replaces_the_rest(tmp_path, monkeypatch):
    monkeypatch.setenv("RESULTS", "/runs")
    monkeypatch.setenv("HOME", "/people/me")
    loaded(
        "dataset: {gt_path: gt, det_path: old, split: ~/val.txt}\n"
        "metrics_3d: {distance_ranges: [[0, 10]], box_iou: true}\n"
        "baseline: {name: release, max_uncovered: 0.5}\ngates: [{metric: map, min: 0.1}]",
        "shared/parent.yaml",
    )
    config = loaded(
        "extends: shared/parent.yaml\ndataset: {det_path: '${RESULTS}/new'}\n"
        "metrics_3d: {distance_ranges: [[5, 6]]}\n"
        "baseline: {det_path: v1}\ngates: [{metric: recall, min: 0.2}]"
    )
    dataset = config.dataset
    assert (dataset.gt_path, dataset.det_path) == (str(tmp_path / "shared/gt"), "/runs/new")
    assert dataset.split == "/people/me/val.txt"
    assert (config.metrics_3d.distance_ranges, config.metrics_3d.box_iou) == (((5, 6),), True)
    assert (config.baseline.name, config.baseline.max_uncovered) == (None, 0.2)
    assert [gate.metric for gate in config.gates] == ["map", "recall"]


def test_a_path_that_exists_only_from_the_working_directory_says_so(tmp_path):
    (tmp_path / "gt").mkdir()
    with pytest.raises(InputError, match="exists relative to the working directory"):
        evaluate(loaded("dataset: {gt_path: gt, det_path: gt}", "configs/c.yaml"))


def test_the_schema_takes_the_examples_and_refuses_a_typo(mono3d):
    schema = json.loads(mono3d("schema").out)
    for path in EXAMPLES.rglob("*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"gates": [{"metric": "map", "mim": 1}]}, schema)
