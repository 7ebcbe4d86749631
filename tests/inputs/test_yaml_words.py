"""Words that YAML 1.1 would turn into something else."""

from pathlib import Path

import pytest

from pytest_mono3d import load_config


def loaded(text):
    Path("config.yaml").write_text(text)
    return load_config("config.yaml")


@pytest.mark.parametrize("word", ["off", "no", "Yes", "ON", "1_2", "true", "null", "1.10", "+1"])
def test_a_key_stays_as_it_was_written(word):
    assert loaded(f"classes: {{map: {{{word}: vehicle}}}}").classes.map == {word: "vehicle"}


@pytest.mark.parametrize("word", ["off", "no", "1_2", "20240101_120000"])
def test_a_name_stays_as_it_was_written(word):
    config = loaded(
        f"classes: {{class_names: [car, {word}], 3d_classes: [{word}], 2d_classes: [car]}}\n"
        f"gates: [{{metric: recall, class: {word}, cases: [{word}], min: 0.5}}]"
    )
    assert config.classes.classes_3d == config.gates[0].cases == (word,)
    assert config.gates[0].class_name == word


def test_switches_and_grouped_digits_work_where_no_text_is_expected():
    config = loaded(
        "metrics_2d: {enabled: off}\nsnapshot: yes\nimage: {<<: {width: 1_280}}\n"
        "metrics_3d: {box_iou: On, distance_ranges: [[0, 1_000]]}"
    )
    assert (config.metrics_2d.enabled, config.snapshot, config.metrics_3d.box_iou) == (
        False,
        True,
        True,
    )
    assert (config.image.width, config.metrics_3d.distance_ranges) == (1280, ((0, 1000),))
