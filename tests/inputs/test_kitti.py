"""KITTI's files and protocol, on frames small enough to work out."""

import math

import pytest
from pytest import approx

from pytest_mono3d import GateFailure, InputError, compare, evaluate

from ..handmade import slot
from ..synthetic.kitti_files import row, write_kitti


def box3d(index, yaw=0.0, z=20):
    return 6 * index, 1, z, 4, 1.5, 1.8, yaw


def cars(count, *score, **more):
    return [row("Car", slot(i), box3d(i, **more), *score) for i in range(count)]


def kitti(root, labels, found, model="det", **sections):
    for side, rows in (("gt", labels), (model, found)):
        (root / side).mkdir(exist_ok=True)
        (root / side / "000000.txt").write_text("".join(rows))
    dataset = {"gt_path": "gt", "det_path": model, "gt_format": "kitti", "det_format": "kitti"}
    return evaluate({"dataset": dataset, "protocols": ["kitti"], **sections})


def ap(result, kind, level="moderate"):
    return result.metric(f"kitti_{kind}_R40_{level}", "Car")


def test_identical_boxes_score_100(tmp_path):
    result = kitti(tmp_path, cars(41, yaw=-1.56), cars(41, 7.5, yaw=-1.56 + 2 * math.pi))
    assert [ap(result, kind) for kind in ("bbox", "bev", "3d", "aos")] == approx([100] * 4)
    assert result.report["kitti_evaluation"]["Cyclist"]["3d"]["R11"]["easy"] is None


def test_sizes_are_h_w_l_about_the_bottom_centre(tmp_path):
    truth = "Car 0 0 0 10 10 110 110 1.5 1.8 4.0 2 1.75 20 0"
    found = "Car -1 -1 0 10 10 110 110 2.5 1.9 4.2 2 1.75 21 0 0.9"
    result = kitti(tmp_path, [truth], [found])
    names = ("height_mean", "width_mean", "length_mean", "vertical_mean", "longitudinal_mean")
    assert [result.metric(name, "Car") for name in names] == approx([1, 0.1, 0.2, 0.5, 1])


def test_orientation_similarity(tmp_path):
    result = kitti(tmp_path, cars(41), cars(41, 1, yaw=math.pi / 3))
    assert (ap(result, "bbox"), ap(result, "aos")) == approx((100, 75), abs=0.01)


@pytest.mark.parametrize(
    ("beneath", "in_image", "in_3d"),
    [
        ("Truck", 4100 / 42, 4100 / 42),
        ("Van", 100, 100),
        ("DontCare", 100, 4100 / 42),
    ],
)
def test_what_excuses_a_false_car(tmp_path, beneath, in_image, in_3d):
    labels = [*cars(41), row(beneath, slot(41), box3d(41))]
    result = kitti(tmp_path, labels, cars(42, 1))
    assert (ap(result, "bbox"), ap(result, "3d")) == approx((in_image, in_3d))


def test_an_occluded_car_counts_only_at_the_hard_level(tmp_path):
    labels = cars(41) + [row("Car", slot(i), box3d(i), occlusion=2) for i in range(41, 82)]
    result = kitti(tmp_path, labels, cars(41, 1))
    assert (ap(result, "3d"), ap(result, "3d", "hard")) == approx((100, 50))


def test_a_gate_on_fewer_than_41_labels_says_why_it_fails(tmp_path):
    result = kitti(tmp_path, cars(40), cars(40, 1))
    with pytest.raises(GateFailure, match="fewer than 41 even a perfect model"):
        compare(result, result).assert_no_regression("kitti_3d_R40_easy", "Car")


def test_the_class_map_moves_our_figures_and_not_the_official_ones(tmp_path):
    labels = [*cars(41), row("Van", slot(41), box3d(41))]
    result = kitti(tmp_path, labels, cars(41, 1), classes={"map": {"van": "Car"}})
    assert (result.metric("fn", "Car"), ap(result, "3d")) == (1, 100)


def test_the_limit_on_overlapping_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr("pytest_mono3d.protocols.kitti._MAX_PAIRS", 99)
    with pytest.raises(InputError, match=r"000000-000000.*limit of 99 overlapping pairs"):
        kitti(tmp_path, cars(1) * 10, cars(1, 1) * 10)


def test_a_row_with_no_score_says_so(tmp_path):
    with pytest.raises(InputError, match=r"000000.txt, line 1: .*has no score"):
        kitti(tmp_path, cars(1), cars(1))


def test_frames_form_cases_of_a_hundred_within_the_split(tmp_path):
    config = write_kitti(tmp_path, 1, 130, 3) / "base.yaml"
    (tmp_path / "val.txt").write_text("\n".join(f"{i:06d}" for i in range(10, 130)))
    (tmp_path / "base/000011.txt").unlink()
    result = evaluate({"extends": config, "dataset": {"split": "val.txt"}})
    assert result.cases == ["000010-000109", "000110-000129"]
    assert result.metric("missing_frames") == 1
    assert "KITTI Car AP" in str(result)
