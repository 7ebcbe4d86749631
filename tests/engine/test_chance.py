"""The rule that tells a loss from chance, and intervals, against arithmetic and simulated models."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from pytest_mono3d import GateFailure, compare
from pytest_mono3d.analysis.swaps import BLOCKS, is_consistent

from ..benchmarks.road_detector import trained
from ..benchmarks.road_drives import CAR, PEDESTRIAN, YAW, Bench, X, Z, invented_drives
from ..benchmarks.road_faults import EQUAL, Damage, model
from ..benchmarks.road_trial import failures, starter_suite
from .test_comparison import compared, write_errors


def every_half(n):
    return np.array(list(product([0, 1], repeat=n)))


def in_blocks(changes):
    return np.pad(changes, (0, BLOCKS - len(changes)))[None]


def fails(comparison, metric, **keys):
    try:
        comparison.assert_no_regression(metric, **keys)
    except GateFailure as failure:
        assert "cannot be checked" not in str(failure)
        return True
    return False


@pytest.mark.parametrize("seed", range(20))
def test_the_swap_test_agrees_with_counting_every_swap(seed):
    changes = np.random.default_rng(seed).normal(0.9, 1, 12)
    exact = np.mean(every_half(12) @ changes <= 0)
    assert is_consistent(in_blocks(changes), np.array([1.5 * exact + 0.005]))[0]
    assert not is_consistent(in_blocks(changes), np.array([exact / 2]))[0]


@pytest.mark.parametrize(("clips", "expected"), [(19, False), (20, True)])
def test_a_loss_in_every_clip_has_the_chance_of_as_many_heads(clips, expected):
    assert is_consistent(in_blocks(np.ones(clips)), np.array([1e-6]))[0] == expected


@pytest.mark.parametrize("clips", [7, 8, 12])
def test_an_interval_holds_the_changes_on_95_percent_of_all_halves(tmp_path, clips):
    rng = np.random.default_rng(clips)
    errors = [rng.uniform(0, 2, (2, rng.integers(1, 6))).round(3) for _ in range(clips)]
    for index, (old, new) in enumerate(errors):
        write_errors(tmp_path, f"clip{index:02d}", old.tolist(), new.tolist())
    row = compared(tmp_path).report["3d_comparison"]["vehicle"]["overall"]
    assert row["longitudinal_p90"]["interval"] is None
    interval = row["longitudinal_mean"]["interval"]
    if clips < 8:
        assert interval is None
        return
    halves = every_half(clips)[1:]
    sums, sizes = np.array([((new - old).sum(), len(old)) for old, new in errors]).T
    changes = halves @ sums / (halves @ sizes)
    outside = [np.mean(changes < interval[0]), np.mean(changes > interval[1])]
    assert outside == approx([0.025, 0.025], abs=0.012)


def test_the_same_change_in_every_clip_has_an_interval_of_no_width(tmp_path):
    for index in range(8):
        write_errors(tmp_path, f"clip{index}", [1, 1], [1, None])
    assert compared(tmp_path).metric("recall").interval() == (-0.5, -0.5)


def test_the_interval_of_an_ap_is_not_fooled_by_its_steps(tmp_path):
    """One miss in 80 costs the 11-point AP its last point, but the area under the curve only 1/80."""
    for index in range(8):
        write_errors(tmp_path, f"clip{index}", [1] * 10, [1] * 9 + [1 if index else None])
    change = compared(tmp_path).metric("ap", "vehicle")
    low, high = change.interval()
    assert change.diff == approx(-1 / 11)
    assert low <= -1 / 11
    assert high == approx(0, abs=1e-9)


def ghosts_ahead(d, where):
    d.invent(np.unique(d.drives.labels.clip[where]), 30, CAR, 0, 5)


#: For each kind of metric: a collapse among the labels of a mask.
COLLAPSES = {
    "longitudinal_mean": lambda d, where: d.stretch(where, 2),
    "longitudinal_bias": lambda d, where: d.stretch(where, 0.5),
    "longitudinal_p90": lambda d, where: d.stretch(where, 2),
    "longitudinal_p99": lambda d, where: d.stretch(where, 2),
    "heading_flip_rate": lambda d, where: d.move(where, YAW, np.pi),
    "recall": Damage.lose,
    "fn": Damage.lose,
    "map": Damage.lose,
    "fp": Damage.double,
    "precision": Damage.double,
    "lead_miss_rate": Damage.lose,
    "phantom_lead_rate": ghosts_ahead,
    "flicker_rate": lambda d, where: d.lose(where & (d.drives.age % 2 == 0)),
    "lateral_jitter_mean": lambda d, where: d.move(where, X, d.noise(1)),
    "first_found_delay_mean": lambda d, where: d.lose(where & (d.drives.age < 25)),
}


@pytest.fixture(scope="module", params=[1, 8], ids="{} clips".format)
def bench(request, tmp_path_factory):
    drives = invented_drives(np.random.default_rng(0), request.param)
    return Bench(drives, tmp_path_factory.mktemp("drives"))


@pytest.mark.parametrize("is_flawless", [False, True], ids=["noisy", "flawless"])
@pytest.mark.parametrize("metric", COLLAPSES)
def test_a_collapse_in_one_clip_fails_a_plain_gate(bench, metric, is_flawless):
    drives = bench.drives
    old, new = (
        drives.labels.copy() if is_flawless else trained(drives, 0, name, EQUAL)
        for name in ("old", "new")
    )
    damage = Damage(drives, new, np.random.default_rng(0))
    # One object stays, so that every figure is still defined.
    COLLAPSES[metric](damage, (drives.labels.clip == 0) & (drives.track != 1))
    comparison = compare(bench.evaluated(old), bench.evaluated(damage.found))
    assert fails(comparison, metric, max_regression="2%", confidence=0.95)


def test_a_percentage_of_zero_allows_nothing_but_no_change(tmp_path):
    for index in range(10):
        write_errors(tmp_path, f"clip{index}", [0, 0], [0.5, 0.5])
    comparison = compared(tmp_path)
    for keys in ({}, {"confidence": 0.95}, {"slices": "all"}):
        assert fails(comparison, "longitudinal_mean", max_regression="5%", **keys)
        assert not fails(comparison, "lateral_mean", max_regression="5%", **keys)


@pytest.fixture(scope="module")
def twelve_clips(tmp_path_factory):
    drives = invented_drives(np.random.default_rng(1), 12)
    return Bench(drives, tmp_path_factory.mktemp("drives"))


def some_labels(d):
    """From a single label to a third of them all, so that one step can be an outlier."""
    choices = [d.labels(0.0005), d.labels(0.03), d.tracks(0.04), d.tracks(0.3), d.one_clip()]
    return choices[d.rng.integers(len(choices))]


def enlarge_errors(d):
    n = len(d.z_m)
    error_m = d.found.box3d[:n, Z] - d.z_m
    mask = some_labels(d)
    more_m = 120 * np.sign(error_m) if mask.sum() < 10 else d.rng.uniform(0, 1.5) * error_m
    d.move(mask, Z, more_m)


def lose_objects(d):
    d.lose(some_labels(d) & d.tracks(0.4))


def add_ghosts(d):
    place = d.rng.choice([0, 0, -9, 4]), d.rng.uniform(5, 7)
    d.invent(d.clips(d.rng.integers(1, 4)), d.rng.integers(1, 12), PEDESTRIAN, *place)


WORSENINGS = [
    (enlarge_errors, ["longitudinal_mean", "longitudinal_p90", "gross_error_rate"]),
    (lose_objects, ["recall", "n_samples", "first_found_delay_mean", "map"]),
    (add_ghosts, ["fp", "phantom_lead_rate", "precision"]),
]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("worsen", "metrics"), WORSENINGS, ids=["errors", "losses", "ghosts"])
def test_a_worse_model_never_passes_a_gate_that_it_failed(twelve_clips, worsen, metrics, seed):
    drives = twelve_clips.drives
    baseline = twelve_clips.evaluated(model(drives, seed, "baseline"))
    damage = Damage(drives, model(drives, seed, "equal"), np.random.default_rng(seed))
    gates = list(product(metrics, [None, "all"]))
    failed = set()
    for _ in range(10):
        worsen(damage)
        comparison = compare(baseline, twelve_clips.evaluated(damage.found))
        failing = {
            (metric, slices)
            for metric, slices in gates
            if fails(comparison, metric, max_regression="2%", confidence=0.99, slices=slices)
        }
        assert failing >= failed
        failed = failing
    assert failed


@pytest.mark.parametrize("seed", range(4))
def test_a_model_cannot_hide_its_errors_by_losing_their_objects(twelve_clips, seed):
    """A lost object has no error, so the suite's gates on misses have to take over."""
    drives = twelve_clips.drives
    baseline = twelve_clips.evaluated(model(drives, seed, "baseline"))
    gates = starter_suite(baseline)
    damage = Damage(drives, model(drives, seed, "equal"), np.random.default_rng(seed))

    def is_red():
        return any(failures(gates, baseline, twelve_clips.evaluated(damage.found)))

    assert not is_red()
    wrong = damage.zone(-1, 1, 20) if seed % 2 else damage.tracks(0.04)
    damage.stretch(wrong, 1.5)
    assert is_red()
    for share in (0.5, 0.8, 1):
        damage.lose(wrong & damage.labels(share))
        assert is_red()


def test_a_model_is_not_failed_for_its_rounding(twelve_clips):
    found = model(twelve_clips.drives, 0, "baseline")
    baseline = twelve_clips.evaluated(found)
    rounded = twelve_clips.evaluated(replace(found, box3d=found.box3d.round(2)))
    assert list(failures(starter_suite(baseline), baseline, rounded)) == []


def test_one_long_track_does_not_hide_a_loss_in_the_others(tmp_path):
    """The baseline misses 150 frames of one track; the new model misses 22 whole, short ones."""
    drives = invented_drives(np.random.default_rng(0), 1, 300, 30)
    rows = (drives.track < 3) | (drives.age < 10)
    kept = ("labels", "track", "subtype", "occlusion", "truncation")
    drives = replace(drives, **{name: getattr(drives, name)[rows] for name in kept})
    bench, track = Bench(drives, tmp_path), drives.track
    old = drives.labels[(track != 0) | (drives.age >= 150)]
    new = drives.labels[track < 8]
    comparison = compare(bench.evaluated(old), bench.evaluated(new))
    assert fails(comparison, "recall", max_regression=0.01, confidence=0.95)


def test_errors_that_are_all_a_third_larger_fail_a_search_on_eight_short_clips():
    suites = Path(__file__).parents[2] / "evalsuites"
    sharp, blunt = (
        {
            "extends": suites / "configs/roi0.yaml",
            "dataset": {"det_path": suites / "data/synthetic" / name},
        }
        for name in ("roi0_retrained", "roi0_release")
    )
    search = {"max_regression": "5%", "slices": "all", "confidence": 0.999}
    with pytest.raises(GateFailure, match="is worse than the baseline"):
        compare(sharp, blunt).assert_gate("longitudinal_mean", **search)
    compare(blunt, sharp).assert_gate("longitudinal_mean", **search)
