"""Common matches and coverage, against arithmetic."""

import pytest
from pytest import approx

from pytest_mono3d import ConfigError, GateFailure, compare

from ..handmade import config, detection, label, slot, write_frame


def write_errors(root, case, old, new):
    """A label at 20 m for each pair of depth errors; None is a miss."""
    labels = [label(slot(i), at=(0, 1, 20)) for i in range(len(old))]
    for model, errors in (("old", old), ("new", new)):
        found = [
            detection(slot(i), at=(0, 1, 20 + e)) for i, e in enumerate(errors) if e is not None
        ]
        write_frame(root, labels, found, case=case, model=model)


def compared(root, old=None, new=None, **options):
    return compare(config(root, "old", **old or {}), config(root, "new", **new or {}), **options)


def test_missing_the_hard_object_is_no_gain(tmp_path):
    write_errors(tmp_path, "clip", [1, 1, 10, None], [2, 2, None, 2])
    comparison = compared(tmp_path)
    assert comparison.report["statistics"] == {
        "model1_total": 3, "model2_total": 3, "common_matches": 2,
        "model1_unique": 1, "model2_unique": 1, "common_percentage": approx(200 / 3),
    }  # fmt: skip
    row = comparison.report["3d_comparison"]["vehicle"]["overall"]
    assert (row["n_samples"], row["n_lost"], row["n_gained"]) == (2, 1, 1)
    assert row["longitudinal_mean"] == {
        "model1": 1, "model2": 2, "diff": 1, "change_percent": 100, "interval": None,
    }  # fmt: skip
    assert comparison.lost_fraction("vehicle") == approx(1 / 3)
    lost = comparison.report["unique_matches"]["model1"]
    assert (lost["count"], lost["distance_mean"], lost["box_width_mean"]) == (1, 20, 100)
    raw = compared(tmp_path, all_matches=True).report["3d_comparison"]["vehicle"]["overall"]
    assert raw["longitudinal_mean"]["diff"] == -2


def test_identical_labels_stay_apart_and_line_order_does_not_matter(tmp_path):
    twin, other = label(slot(0), at=(0, 1, 20)), label(slot(1), at=(0, 1, 40))
    found = [detection(slot(0), at=(0, 1, 21))] * 2 + [detection(slot(1), at=(0, 1, 44))]
    write_frame(tmp_path / "a", [twin, twin, other], found)
    write_frame(tmp_path / "b", [other, twin, twin], found[::-1])
    comparison = compare(config(tmp_path / "a"), config(tmp_path / "b"))
    change = comparison.metric("longitudinal_mean", distance=(30, 50))
    assert (comparison.report["statistics"]["common_matches"], change.model1, change.diff) == (
        3,
        4,
        0,
    )


def test_labels_that_one_roi_drops_are_not_lost(tmp_path):
    write_errors(tmp_path, "clip", [1, 1, 1], [1, None, None])
    narrow = {"roi_gt": {"enabled": True, "roi_config": [0, 0, 215, 500]}}
    report = compared(tmp_path, new=narrow).report
    assert report["statistics"]["model1_unique"] == 1
    assert any("roi_gt" in note for note in report["notes"])


def test_the_baseline_is_held_to_the_new_models_rules(tmp_path):
    """The second detection has an IoU of 0.6."""
    labels = [label((0, 0, 100, 100), at=(0, 1, 20)), label((200, 0, 300, 100), at=(0, 1, 20))]
    found = [
        detection((0, 0, 100, 100), at=(0, 1, 21)),
        detection((200, 0, 300, 60), at=(0, 1, 25)),
    ]
    for model in ("old", "new"):
        write_frame(tmp_path, labels, found, model=model)
    strict = {"matching": {"iou_threshold": 0.7}}
    for keys, recall in (({"new": strict}, 0.5), ({"old": strict}, 1)):
        change = compared(tmp_path, **keys).metric("recall")
        assert (change.model1, change.model2) == (recall, recall)


def test_the_baseline_is_matched_on_the_new_models_labels(tmp_path):
    write_frame(tmp_path / "a", [label(at=(0, 1, 20))], [detection(at=(0, 1, 21))])
    write_frame(tmp_path / "b", [label(at=(0, 1, 25))], [detection(at=(0, 1, 23))])
    change = compare(config(tmp_path / "a"), config(tmp_path / "b")).metric("longitudinal_mean")
    assert (change.model1, change.model2) == (4, 2)


def test_the_baseline_gets_the_new_models_tags(tmp_path):
    write_errors(tmp_path, "day", [1], [1])
    write_errors(tmp_path, "night", [2], [5])
    old, new = ({"dataset": {"tags": {"dark": case}}} for case in ("day", "night"))
    change = compared(tmp_path, old, new).metric("longitudinal_mean", tags="dark")
    assert (change.model1, change.model2) == (2, 5)


def test_each_model_keeps_its_own_score_threshold(tmp_path):
    write_errors(tmp_path, "clip", [1], [1])
    comparison = compared(tmp_path, new={"metrics_2d": {"conf_threshold": 0.95}})
    assert comparison.metric("recall").diff == -1
    assert any("conf_threshold is 0.5 in the baseline" in n for n in comparison.report["notes"])


@pytest.mark.parametrize(
    ("metric", "old", "new", "limit", "holds"),
    [
        ("longitudinal_mean", 1, 1.05, "5%", True),
        ("longitudinal_mean", 1, 1.051, "5%", False),
        ("longitudinal_mean", 0.7, 0.8, 0.1, True),
        ("longitudinal_mean", 2, 1, 0, True),
        ("longitudinal_mean", 0, 0.001, "500%", False),
        ("longitudinal_bias", 1, -0.5, 0, True),
        ("longitudinal_bias", 1, -2, 0.5, False),
    ],
)
def test_a_regression_is_inclusive_and_in_the_worse_direction(
    tmp_path, metric, old, new, limit, holds
):
    write_errors(tmp_path, "clip", [old], [new])
    comparison = compared(tmp_path)
    if holds:
        (verdict,) = comparison.assert_no_regression(metric, "vehicle", max_regression=limit)
        assert verdict.status == "passed"
    else:
        with pytest.raises(GateFailure, match="worse than the baseline"):
            comparison.assert_no_regression(metric, "vehicle", max_regression=limit)


def test_too_few_common_matches_breach_an_error_gate(tmp_path):
    write_errors(tmp_path, "clip", [1] * 10, [0.5] * 6 + [None] * 4)
    comparison = compared(tmp_path)
    with pytest.raises(GateFailure, match="6 of the baseline's 10"):
        comparison.assert_no_regression("longitudinal_mean")
    comparison.assert_no_regression("longitudinal_mean", min_common=0.6)
    with pytest.raises(GateFailure, match="0 gained"):
        comparison.assert_lost_fraction(max=0.39)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda c: c.metric("lateral_mean", distance=30),
        lambda c: c.metric("lateral_mean", distance=(30, None)),
        lambda c: c.metric("lateral_mean", distance="19"),
        lambda c: c.metric("recall", "each"),
        lambda c: c.metric("lateral_mean").interval(95),
    ],
)
def test_a_wrong_argument_is_a_config_error(tmp_path, mistake):
    write_errors(tmp_path, "clip", [1], [1])
    with pytest.raises(ConfigError):
        mistake(compared(tmp_path))
