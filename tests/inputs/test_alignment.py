"""Boxes in other pixels than the config says are a mistake in the set-up; a bad model is not."""

import re

import pytest

from pytest_mono3d import InputError, evaluate

from ..synthetic.detector import ROI1, Detector
from ..synthetic.files import write_dataset


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    models = {
        "wide": Detector(),
        "narrow": Detector(roi=ROI1),
        "bad": Detector(miss_rate=0.93, false_per_frame=25),
    }
    return write_dataset(tmp_path_factory.mktemp("aligned"), 10, 6, 24, models)


def refusal(root, model, **sections):
    with pytest.raises(InputError) as error:
        evaluate({"extends": root / f"{model}.yaml", **sections})
    return str(error.value)


@pytest.mark.parametrize(("model", "space"), [("wide", "input"), ("narrow", "image")])
def test_a_wrong_detection_space(root, model, space):
    text = refusal(root, model, dataset={"det_space": space})
    assert re.search(rf"Set dataset.det_space: roi \(it is {space}\)", text)


@pytest.mark.parametrize(
    ("model", "roi", "size"),
    [
        ("wide", {"enabled": False}, (1920, 960)),
        ("narrow", {"enabled": False}, ROI1),
        ("narrow", {"roi_config": [1920, 960]}, ROI1),
        ("wide", {"roi_config": [704, 352]}, (1920, 960)),
        ("wide", {"roi_config": [1920, 800]}, (1920, 960)),
    ],
)
def test_a_disabled_or_wrong_roi_names_the_one_that_fits(root, model, roi, size):
    text = refusal(root, model, roi_gt=roi)
    assert "constant shift" in text
    assert ("roi_gt is disabled" in text) == ("enabled" in roi)
    fitting = re.search(r"roi_config of about \[(\d+), (\d+)\]", text).groups()
    assert tuple(map(int, fitting)) == pytest.approx(size, abs=3)


def test_a_model_that_is_merely_bad_is_evaluated(root):
    assert 0 < evaluate(root / "bad.yaml").metric("recall") < 0.15


def test_the_check_can_be_turned_off_to_see_what_the_roi_does(root):
    assert "dataset.check_alignment: false" in refusal(root, "narrow", roi_gt={"enabled": False})
    unchecked = {"roi_gt": {"enabled": False}, "dataset": {"check_alignment": False}}
    assert evaluate({"extends": root / "narrow.yaml", **unchecked}).metric("recall") < 0.1


def test_the_advice_names_an_image_size_that_was_not_stated(root):
    no_roi, hint = {"enabled": False}, "taken to be 1920 x 1080 pixels"
    assert hint in refusal(root, "wide", roi_gt=no_roi)
    assert hint not in refusal(root, "wide", roi_gt=no_roi, image={"width": 1920})
