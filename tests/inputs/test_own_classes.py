"""A user's own list of classes must not lose its 3D figures to the default for our list."""

import pytest

from pytest_mono3d import Evaluator, InputError

from ..handmade import BOX, SIZE, detection, label, one_frame

NAMES = ["car", "truck", "bus", "trailer", "pedestrian"]
ADVICE = r'for pedestrian, .* \{3d_classes: \["car", "truck", "bus", "trailer", "pedestrian"\]\}'


def fifth_class(root, labelled_at=(0, 1, 20), detected_at=(0, 1, 23), **classes):
    labels, detections = [label(kind=4, at=labelled_at)], [detection(kind=4, at=detected_at)]
    return one_frame(root, labels, detections, classes={"class_names": NAMES} | classes)


def test_a_fifth_class_with_3d_values_needs_a_choice(tmp_path):
    with pytest.raises(InputError, match=ADVICE):
        fifth_class(tmp_path)


def test_an_evaluator_needs_that_choice_too():
    evaluator, box_3d = Evaluator({"classes": {"class_names": NAMES}}), [[0, 1, 20, *SIZE, 0]]
    labels = {"label_classes": [4], "label_boxes": [BOX], "label_boxes_3d": box_3d}
    found = {"det_classes": [4], "det_boxes": [BOX], "det_boxes_3d": box_3d, "det_scores": [1]}
    evaluator.add_frame("clip", 0, **labels, **found)
    with pytest.raises(InputError, match=ADVICE):
        evaluator.result()


def test_the_advice_gives_its_depth_error(tmp_path):
    assert fifth_class(tmp_path, **{"3d_classes": NAMES}).metric("longitudinal_mean") == 3


@pytest.mark.parametrize(
    "keys",
    [
        {"labelled_at": None},
        {"detected_at": None},
        {"2d_classes": ["pedestrian"]},
        {"3d_classes": ["car"]},
    ],
    ids=str,
)
def test_a_class_that_is_2d_only_by_its_data_or_by_choice_is_evaluated(tmp_path, keys):
    assert fifth_class(tmp_path, **keys).metric("recall", "pedestrian") == 1
