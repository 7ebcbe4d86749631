"""A slice holds the same labels however their attributes were written."""

import numpy as np
import pytest

from pytest_mono3d import Evaluator

from ..handmade import label, one_frame, slot

LONG_ID = 2**60


@pytest.fixture(scope="module")
def result():
    evaluator, boxes = Evaluator(), [slot(index) for index in range(4)]
    attributes = {
        "truncation": np.float32([0.1, 0.3, 0.7, 0.7]),
        "lane": ["1", "1", "02", "left"],
        "owner": [LONG_ID, LONG_ID + 1, LONG_ID + 1, 5],
    }
    sides = {"label_classes": 4 * [0], "label_boxes": boxes, "label_attributes": attributes}
    evaluator.add_frame(7, 0, **sides, det_classes=4 * [0], det_boxes=boxes, det_scores=4 * [0.9])
    return evaluator.result()


@pytest.mark.parametrize(
    ("where", "labels"),
    [
        ({"truncation": {"min": 0.7}}, 2),
        ({"truncation": {"max": 0.7}}, 2),
        ({"truncation": {"min": 0.3, "max": 0.7}}, 1),
        ({"truncation": [0.1, 0.7]}, 3),
        ({"lane": "1"}, 2),
        ({"lane": 1}, 2),
        ({"lane": ["02", "left"]}, 2),
        ({"owner": LONG_ID + 1}, 2),
        ({"owner": [LONG_ID, 5]}, 2),
    ],
    ids=str,
)
def test_where_finds_values_as_they_were_written(result, where, labels):
    assert result.metric("tp", where=where) == labels


def test_a_case_that_was_added_by_number_is_found_by_number(result):
    assert result.metric("tp", cases=7) == 4


@pytest.mark.parametrize("subtype", ["50", 50])
def test_a_subtype_may_look_like_a_number(tmp_path, subtype):
    labels = [label(slot(0)), label(slot(1), 50)]
    classes = {"map": {"50": "vehicle"}}
    evaluated = one_frame(tmp_path, labels, [], classes=classes, metrics_3d={"enabled": False})
    assert evaluated.metric("fn", where={"subtype": subtype}) == 1
