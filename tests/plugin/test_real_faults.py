"""The suite from `mono3d init`, on a real detector's results and on harmed copies of them."""

import csv
import math
import shutil
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from pytest_mono3d import evaluate
from pytest_mono3d.cli import main

from ..real_data import unpack

#: For each format: where a row of results has its values, its classes, and a ghost 7 m ahead.
COLUMNS = {
    "native": {"kind": 0, "score": 1, "x": 7, "z": 9, "yaw": 13},
    "kitti": {"kind": 0, "score": 15, "x": 11, "z": 13, "yaw": 14},
}
CAR, PEDESTRIAN, UNLABELLED = ("vehicle", "Car"), ("pedestrian", "Pedestrian"), "bicycle"
GHOST = {
    "native": "vehicle 0.9 500 160 720 315 cam 0 0.9 7 4 1.5 1.7 -1.57 whole",
    "kitti": "Car -1 -1 -1.57 500 180 720 370 1.5 1.7 4 0 1.65 7 -1.57 0.9",
}


@dataclass
class Release:
    """A project with a suite from `init`, whose baseline is the real detector."""

    root: Path
    form: str
    results: Path
    one_clip: set
    #: The signed depth error of each match, by its frame and its score.
    depth_errors: dict

    def row(self, frame, line):
        fields = line.split()
        named = {name: fields[index] for name, index in COLUMNS[self.form].items()}
        row = {name: text if name == "kind" else float(text) for name, text in named.items()}
        error_m = self.depth_errors.get((frame, row["score"]), 0)
        return row | {"fields": fields, "frame": frame, "error": error_m}

    def line(self, row):
        changed = {index: str(row[name]) for name, index in COLUMNS[self.form].items()}
        return " ".join(changed.get(index, text) for index, text in enumerate(row["fields"]))

    def gated(self, pytester, harm, *options):
        """`harm` gives a frame's new rows. As some detectors do, it writes no empty file."""
        new = pytester.path / "new"
        shutil.rmtree(new, ignore_errors=True)
        for path in self.results.rglob("*.txt"):
            rows = [self.row(path.stem, line) for line in path.read_text().splitlines()]
            if rows := harm(self, path.stem, rows):
                target = new / path.relative_to(self.results)
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_text("\n".join(map(self.line, rows)))
        suite = [self.root / "model.eval.yaml", f"--rootdir={self.root}"]
        options = ["-p", "no:hypothesispytest", f"--mono3d-det-path={new}", *options]
        return pytester.runpytest(*suite, *options)


def initialised(root, config):
    (root / "model.yaml").write_text(yaml.safe_dump(config))
    with chdir(root):
        assert main(["init", "--config", "model.yaml"]) == 0
    objects = evaluate(root / "model.eval.yaml", cache_dir=None).objects().to_pylist()
    return {(o["frame"], o["score"]): o["longitudinal_offset_m"] or 0 for o in objects}


def native_config(real_native):
    config = yaml.safe_load((real_native / "m3drpn_b.yaml").read_text())
    config["dataset"] = {key: str(real_native / path) for key, path in config["dataset"].items()}
    config["roi_gt"]["calib_root"] = str(real_native / "gt")
    return config


@pytest.fixture(scope="module")
def native(tmp_path_factory, real_native):
    root, results = tmp_path_factory.mktemp("native"), real_native / "m3drpn_b"
    clip = {path.stem for path in results.glob("case_05/*/*.txt")}
    return Release(root, "native", results, clip, initialised(root, native_config(real_native)))


def kitti_release(root, real_kitti, real_clips, **dataset):
    results = real_kitti / "results/m3drpn_b"
    paths = {
        "gt_path": real_kitti / "label_2",
        "det_path": results,
        "split": real_kitti / "val.txt",
    }
    config = {
        "dataset": {key: str(path) for key, path in (paths | dataset).items()},
        "image": {"width": 1242, "height": 375},
        "classes": {"class_names": ["Car", "Pedestrian", "Cyclist", UNLABELLED]},
    }
    config["classes"]["3d_classes"] = list(config["classes"]["class_names"])
    config["dataset"] |= {"gt_format": "kitti", "det_format": "kitti"}
    drives = {}
    for row in csv.DictReader((real_clips / "drives.csv").read_text().splitlines()):
        drives.setdefault(row["case"], set()).add(row["frame"])
    clip = min(drives.values(), key=lambda frames: abs(len(frames) - 70))
    return Release(root, "kitti", results, clip, initialised(root, config))


@pytest.fixture(scope="module")
def flat_kitti(tmp_path_factory, real_kitti, real_clips):
    return kitti_release(tmp_path_factory.mktemp("flat"), real_kitti, real_clips)


@pytest.fixture(scope="module")
def kitti_drives(tmp_path_factory, real_kitti, real_clips):
    root = tmp_path_factory.mktemp("drives")
    return kitti_release(root, real_kitti, real_clips, clips=real_clips / "drives.csv")


@pytest.fixture(params=["native", "flat_kitti", "kitti_drives"])
def release(request):
    return request.getfixturevalue(request.param)


def without(is_lost):
    return lambda release, frame, rows: [row for row in rows if not is_lost(row)]


def with_depth(depth_m):
    return lambda release, frame, rows: [row | {"z": depth_m(row)} for row in rows]


def ghost_through_one_clip(release, frame, rows):
    return [*rows, release.row(frame, GHOST[release.form])] if frame in release.one_clip else rows


def ghosts_of_an_unlabelled_class(release, frame, rows):
    ghost = release.row(frame, GHOST[release.form]) | {"kind": UNLABELLED, "x": 6, "z": 25}
    return rows if int(frame) % 50 else [*rows, ghost]


def yaw_in_degrees_in_one_clip(release, frame, rows):
    in_degrees = [row | {"yaw": math.degrees(row["yaw"])} for row in rows]
    return in_degrees if frame in release.one_clip else rows


#: Each fault, and a metric that must show it.
FAULTS = {
    "the lead car is never detected": (
        without(lambda r: r["kind"] in CAR and abs(r["x"]) < 1.5 and r["z"] < 15),
        "lead_miss_rate",
    ),
    "a pedestrian ahead is never detected": (
        without(lambda r: r["kind"] in PEDESTRIAN and abs(r["x"]) < 2 and r["z"] < 10),
        "recall",
    ),
    "a ghost through one clip": (ghost_through_one_clip, "fp"),
    "ghosts of a class with no labels": (ghosts_of_an_unlabelled_class, "fp_per_1000_frames"),
    "one clip's yaw in degrees": (yaw_in_degrees_in_one_clip, "heading_mean_relaxed"),
    "every depth error is too far": (
        with_depth(lambda r: r["z"] - 2 * min(r["error"], 0)),
        "longitudinal_bias",
    ),
}


def assert_failed(result, metric):
    assert result.ret == 1
    result.stdout.fnmatch_lines([f"FAILED *::gate?{metric}-*"])


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_a_driver_would_feel_fails(pytester, release, fault):
    harm, metric = FAULTS[fault]
    assert_failed(release.gated(pytester, harm), metric)


def test_dropping_low_scores_and_empty_files_passes(pytester, release):
    result = release.gated(pytester, without(lambda row: row["score"] < 0.25))
    assert len(list(Path("new").rglob("*.txt"))) < len(list(release.results.rglob("*.txt")))
    assert result.ret == 0
    assert result.parseoutcomes().keys() == {"passed"}


def test_an_outlier_does_not_excuse_a_loss(pytester, native):
    def worse(row):
        return row["z"] + 0.15 * row["error"]

    outlier = next(key for key, error_m in native.depth_errors.items() if error_m and key[1] > 0.9)
    for extra_m in (0, 120):
        harm = with_depth(lambda r, m=extra_m: worse(r) + m * ((r["frame"], r["score"]) == outlier))
        assert_failed(native.gated(pytester, harm), "longitudinal_mean")


def test_small_losses_cannot_add_up_over_releases(pytester, native):
    """With -k, only the fixed limits run: no release is 5% worse than the one before."""

    def release_number(n):
        harm = with_depth(lambda row: row["z"] + (1.045**n - 1) * row["error"])
        return native.gated(pytester, harm, "-k", "not regression")

    assert release_number(1).ret == 0
    sixth = release_number(6)
    assert sixth.ret == 1
    sixth.stdout.fnmatch_lines(["longitudinal_relative_mean (all classes)*over the max*"])


@pytest.mark.parametrize(
    ("kept", "code"), [(slice(None), 0), (slice(0), 1)], ids=["sound", "blind"]
)
def test_a_new_clip_is_held_to_the_fixed_limits(pytester, real_native, kept, code):
    for name in ("gt", "m3drpn_b"):
        shutil.copytree(real_native / name, name)
    shutil.copy(real_native / "m3drpn_b.yaml", "model.yaml")
    assert main(["init", "--config", "model.yaml"]) == 0
    for name in ("gt", "m3drpn_b"):
        shutil.copytree(f"{name}/case_05", f"{name}/new_clip")
    for path in Path("m3drpn_b/new_clip").rglob("*.txt"):
        path.write_text("\n".join(path.read_text().splitlines()[kept]))
    result = pytester.runpytest("-p", "no:hypothesispytest", "model.eval.yaml")
    assert result.ret == code
    assert ("recall (all classes, cases new_clip)" in result.stdout.str()) == bool(code)


def test_a_collapse_in_every_clip_fails(pytester):
    inputs = unpack("inputs", pytester.path) or pytest.skip("the real data is absent")
    result = pytester.runpytest("-p", "no:hypothesispytest", inputs / "collapse-in-every-clip")
    assert_failed(result, "recall")
    result.stdout.fnmatch_lines(["*1.0000 -> 0.0000*"])
