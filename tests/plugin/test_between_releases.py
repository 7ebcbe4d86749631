"""What changes between two releases must neither hide a worse model nor stop an equal one."""

import shutil
from pathlib import Path

import pytest

from pytest_mono3d import ConfigError, InputError, compare
from pytest_mono3d.errors import GateFailure

from ..handmade import config, detection, label, slot, write_frame
from ..synthetic.kitti_files import write_kitti
from ..synthetic.road import NAMES
from ..user_project import UserProject
from .test_changed_test_sets import record, side

SKIPPING = {"missing_detections": "skip"}


def labels(*places, kind=0):
    return [label(slot(i), kind, at=(i, 1, 20)) for i in places]


def detections(*places, kind=0, score=0.9, z_m=21):
    return [detection(slot(i), kind, score, at=(i, 1, z_m)) for i in places]


def values(change):
    return change.model1, change.model2


@pytest.fixture
def grown(tmp_path):
    """Of 100 frames, `old` was run on 85 and finds everything. `det` misses one car in ten."""
    for index in range(100):
        frame = f"{index:06d}"
        write_frame(tmp_path, labels(*range(10)), detections(*range(9)), frame=frame)
        if index < 85:
            write_frame(tmp_path, None, detections(*range(10)), frame=frame, model="old")
    return tmp_path


def test_frames_that_a_live_baseline_was_not_run_on_are_not_its_misses(grown, pytester):
    project = UserProject(pytester)
    Path("base.yaml").write_text(f"dataset: {{gt_path: {grown}/gt, det_path: {grown}/det}}")
    project.suite("metric: recall, max_regression: 0.05", baseline={"det_path": f"{grown}/old"})
    text = project.run(code=1).text
    assert "worse than the baseline by 0.1000" in text
    assert "15.0% of the labels are not compared" in text


@pytest.mark.parametrize(("dataset", "recall"), [({}, 0.9 * 84 / 85), (SKIPPING, 0.9)])
def test_nor_are_those_that_a_stored_one_had_no_file_for(grown, dataset, recall):
    stored = record(config(grown, "old"))
    Path("det/clip/txt_results/000003.txt").unlink()
    comparison = compare(stored, config(grown, dataset=dataset))
    assert values(comparison.metric("recall")) == pytest.approx((1, recall))
    assert "no result file for 15 labelled frames" in " ".join(comparison.report["notes"])


def test_models_that_both_write_no_empty_files_are_compared_on_every_frame(grown):
    for index in range(12):
        Path(f"det/clip/txt_results/{index:06d}.txt").unlink()
    change = compare(config(grown, "old"), config(grown)).metric("recall")
    assert values(change) == pytest.approx((0.85, 0.9 * 0.88))


def test_a_skipped_clip_counts_by_its_frames(tmp_path):
    for case, frames in enumerate([21] + 9 * [1]):
        for frame in range(frames):
            write_frame(tmp_path, labels(0), detections(0), f"c{case}", f"{frame:06d}")
    stored = record(config(tmp_path, dataset=SKIPPING))
    shutil.rmtree("det/c0")
    with pytest.raises(InputError, match=r"70\.0% of the baseline's frames.*Run this model"):
        compare(stored, config(tmp_path, dataset=SKIPPING))


def test_new_frames_in_a_track_are_neither_flicker_nor_delay_of_the_baseline(tmp_path):
    """Frames 0 and 10 are new, which leaves 16 steps. The new model misses frames 1 and 15."""
    for frame in set(range(20)) - {0, 10}:
        write_frame(tmp_path, labels(0), detections(0), frame=f"{frame:06d}")
    stored = record(config(tmp_path))
    for frame, found in ((0, [0]), (10, [0]), (1, []), (15, [])):
        write_frame(tmp_path, labels(0), detections(*found), frame=f"{frame:06d}")
    comparison = compare(stored, config(tmp_path))
    assert values(comparison.metric("flicker_rate")) == (0, 3 / 16)
    assert values(comparison.metric("first_found_delay_mean")) == (0, 1)


@pytest.mark.parametrize(("group", "name"), [("metrics_2d", "tp"), ("metrics_3d", "n_samples")])
def test_a_renamed_class_keeps_the_baselines_threshold(tmp_path, group, name):
    write_frame(tmp_path, labels(0, 1), detections(0, 1, score=0.3))
    stored = record(config(tmp_path, **{group: {"conf_threshold": {"vehicle": 0.2}}}))
    write_frame(tmp_path, None, detections(0, score=0.3))
    renamed = {"class_names": ["car", *NAMES[1:]], "map": {"vehicle": "car"}}
    today = config(tmp_path, classes=renamed, **{group: {"conf_threshold": {"car": 0.2}}})
    assert values(compare(stored, today).metric(name)) == (2, 1)


def test_a_baseline_from_another_camera_is_refused(tmp_path):
    write_frame(tmp_path, labels(0), detections(0))
    stored = record(config(tmp_path, dataset={"camera": "CAM_FRONT"}))
    with pytest.raises(ConfigError, match=r"dataset: \{camera: CAM_FRONT\}"):
        compare(stored, config(tmp_path, dataset={"camera": "CAM_BACK"}))


@pytest.fixture
def crowd(tmp_path):
    """Each clip has 20 cars, 4 pedestrians and a bicycle. `old` finds all but the bicycle."""

    def with_pedestrians(*found):
        cars, walkers = detections(*range(20)), range(20, 24)
        for case in range(12):
            truth = labels(*range(20)) + labels(*walkers, kind=1) + labels(30, kind=2)
            write_frame(
                tmp_path, truth, cars + detections(*walkers, kind=1), f"c{case}", model="old"
            )
            write_frame(tmp_path, None, cars + detections(*found, kind=1), f"c{case}")
        return compare(config(tmp_path, "old"), config(tmp_path))

    return with_pedestrians


@pytest.mark.parametrize(
    ("name", "found", "reason"),
    [
        ("precision", [], "no detection reaches"),
        ("longitudinal_mean", [], "none of the baseline's 48 samples"),
        ("longitudinal_p99", [20], "12 of the baseline's 48 samples"),
    ],
)
def test_a_slice_does_not_escape_a_search_by_being_lost(crowd, name, found, reason):
    with pytest.raises(GateFailure, match=rf"{name} \(pedestrian.*{reason}"):
        crowd(*found).assert_no_regression(name, slices="all", max_regression=0.01)


def test_each_passes_over_a_figure_that_neither_model_has(crowd):
    comparison = crowd(20, 21, 22, 23)
    verdicts = comparison.assert_no_regression("precision", "each")
    statuses = {verdict.slice: verdict.status for verdict in verdicts}
    assert (statuses["pedestrian"], statuses["bicycle"]) == ("passed", "skipped")
    with pytest.raises(GateFailure, match="undefined"):
        comparison.assert_no_regression("precision", "bicycle")


def test_all_matches_holds_for_single_figures_but_not_for_assertions(tmp_path):
    write_frame(tmp_path, labels(0, 1), detections(0) + detections(1, z_m=29), model="old")
    write_frame(tmp_path, None, detections(0, z_m=22))
    comparison = compare(config(tmp_path, "old"), config(tmp_path), all_matches=True)
    assert values(comparison.metric("longitudinal_mean")) == (5, 2)
    with pytest.raises(GateFailure, match=r"by 1\.0000 m"):
        comparison.assert_no_regression("longitudinal_mean", min_common=0)


@pytest.mark.parametrize("gone", [range(100), range(100, 150)], ids=["first", "last"])
def test_a_flat_folder_may_have_a_group_with_every_frame_skipped(tmp_path, gone):
    write_kitti(tmp_path, cases=3, frames=50, objects=8)
    skipping = {"extends": "base.yaml", "dataset": SKIPPING}
    stored = record(skipping)
    for frame in gone:
        Path(f"base/{frame:06d}.txt").unlink()
    report = compare(stored, skipping, max_uncovered=1).report
    assert side(report, "model1") == side(report, "model2")
    assert f"{len(gone) / 150:.1%} of the baseline's frames" in report["notes"][0]


@pytest.mark.parametrize("name", ["recall", "tp", "n_samples"])
@pytest.mark.parametrize("keys", [{"class_name": "each"}, {"slices": "all"}], ids=str)
def test_a_slice_that_only_the_new_model_cannot_see_is_a_loss(tmp_path, name, keys):
    """At a quarter of the input size, the pedestrians are too small to be kept."""
    small, model = (500, 500, 520, 520), {"min_box_size_at_input_scale": 8}
    truth = [*labels(0), label(small, 1, at=(0, 1, 50))]
    for case in range(24):
        found = [*detections(0), detection(small, 1, at=(0, 1, 50))]
        write_frame(tmp_path, truth, found, f"c{case}", model="old")
        write_frame(tmp_path, None, detections(0), f"c{case}")
    old = config(tmp_path, "old", model=model | {"input_size": 1920})
    comparison = compare(old, config(tmp_path, model=model | {"input_size": 480}))
    with pytest.raises(GateFailure, match=rf"{name} \("):
        comparison.assert_no_regression(name, **keys)
