"""A release gate in Python, for the long-range model, on synthetic data."""

import pytest

pytestmark = pytest.mark.mono3d("configs/roi1.yaml")


def test_every_frame_has_results(mono3d_result):
    assert mono3d_result.metric("missing_frames") == 0


def test_finds_vehicles(mono3d_result):
    assert mono3d_result.metric("ap_allpoint", "vehicle") >= 0.75


@pytest.mark.parametrize(("near", "far", "limit_m"), [(20, 40, 0.8), (40, 60, 1.2), (60, 120, 2.0)])
def test_vehicle_depth(mono3d_result, near, far, limit_m):
    assert mono3d_result.metric("longitudinal_mean", "vehicle", distance=(near, far)) <= limit_m


def test_no_clip_collapses(mono3d_case):
    assert mono3d_case.metric("recall") >= 0.6


def test_does_not_brake_for_nothing(mono3d_result):
    assert mono3d_result.metric("phantom_lead_rate") <= 0.01


def test_no_worse_than_the_release(mono3d_comparison):
    mono3d_comparison.assert_lost_fraction("vehicle", max=0.15)
    mono3d_comparison.assert_no_regression("longitudinal_mean", "vehicle", max_regression="5%")


@pytest.mark.parametrize("metric", ["recall", "heading_mean_strict", "flicker_rate"])
def test_no_slice_is_worse_by_more_than_chance(mono3d_comparison, metric):
    mono3d_comparison.assert_no_regression(metric, slices="all", max_regression="10%")


def test_report(mono3d_result, mono3d_snapshot):
    assert mono3d_result.report == mono3d_snapshot
