"""Rotated-box IoU against shapely."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_mono3d.data.geometry import box_iou

places, sizes = st.floats(-3, 3), st.floats(0.3, 6)
yaws = st.floats(-7, 7) | st.sampled_from([0, math.pi / 2, math.pi, -math.pi / 4])
boxes = st.tuples(places, places, places, sizes, sizes, sizes, yaws)


def footprint(box):
    x, _, z, length, _, width, yaw = box
    plain = shapely.box(-length / 2, -width / 2, length / 2, width / 2)
    return shapely.affinity.translate(shapely.affinity.rotate(plain, -yaw, (0, 0), True), x, z)


def assert_agrees(a, b):
    # On a grid, because shapely's floating overlay can lose a nearly identical polygon whole.
    shared = shapely.intersection(footprint(a), footprint(b), grid_size=1e-12).area
    tall = max(min(a[1] + a[4] / 2, b[1] + b[4] / 2) - max(a[1] - a[4] / 2, b[1] - b[4] / 2), 0)
    bev = shared / (a[3] * a[5] + b[3] * b[5] - shared)
    solid = shared * tall / (math.prod(a[3:6]) + math.prod(b[3:6]) - shared * tall)
    for pair in ((a, b), (b, a)):
        ours = [float(iou[0]) for iou in box_iou(*(np.array([box], float) for box in pair))]
        assert ours == pytest.approx([bev, solid], abs=1e-9)


@settings(max_examples=300)
@given(boxes, boxes)
def test_any_two_boxes(a, b):
    assert_agrees(a, b)


@settings(max_examples=400)
@given(
    boxes,
    *[st.sampled_from([0, 0.25, 0.5, 0.75, 1, -1])] * 2,
    *[st.sampled_from([1, 0.5, 2])] * 2,
    st.sampled_from([0, 0, math.pi, math.pi / 2]),
)
def test_identical_nested_touching_and_collinear_boxes(a, along, across, longer, wider, turn):
    x, y, z, length, height, width, yaw = a
    x += along * length * math.cos(yaw) + across * width * math.sin(yaw)
    z += across * width * math.cos(yaw) - along * length * math.sin(yaw)
    assert_agrees(a, (x, y, z, length * longer, height, width * wider, yaw + turn))


@pytest.mark.parametrize(("length", "expected"), [(3.98, 1), (4.21, 0.945368)])
def test_a_parked_car(length, expected):
    a, b = (np.array([[-3.37, 1, 14.87, n, 1.5, 1.61, -1.56]]) for n in (3.98, length))
    assert box_iou(a, b)[0][0] == pytest.approx(expected, abs=1e-6)
