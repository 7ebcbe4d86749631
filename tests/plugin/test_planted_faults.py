"""The suite that `mono3d init` writes must stop each way in which a good model can go wrong."""

import math
import os
import shutil
from dataclasses import dataclass, replace

import pytest

from pytest_mono3d.cli import main

from ..synthetic.files import write_dataset


@dataclass(frozen=True)
class Found:
    case: int
    frame: int
    kind: str
    score: float
    box: tuple
    x: float = math.nan
    y: float = math.nan
    z: float = math.nan
    length: float = math.nan
    height: float = math.nan
    width: float = math.nan
    yaw: float = math.nan
    face: str = ""

    def line(self):
        fields = [self.kind, self.score, *self.box]
        if self.face:
            fields += ["cam", self.x, self.y, self.z, self.length, self.height, self.width]
            fields += [self.yaw, self.face]
        return " ".join(map(str, fields))


def changed(where=lambda d: True, **values):
    return lambda d: [replace(d, **{key: f(d) for key, f in values.items()}) if where(d) else d]


def dropped(where):
    return lambda d: [] if where(d) else [d]


def moved(d, share):
    step = share * (d.box[2] - d.box[0])
    return d.box[0] + step, d.box[1], d.box[2] + step, d.box[3]


OPPOSITE = {"front": "back", "back": "front", "left": "right", "right": "left"}
FAULTS = {
    "depth scaled by 3%": changed(z=lambda d: d.z * 1.03),
    "depth offset by 0.7 m": changed(z=lambda d: d.z + 0.7),
    "depth noisy": changed(z=lambda d: d.z + math.sin(1e4 * d.score)),
    "depth biased beyond 60 m": changed(lambda d: d.z > 60, z=lambda d: d.z * 1.1),
    "depth wrong within 20 m": changed(lambda d: d.z < 20, z=lambda d: d.z + 1.5),
    "pedestrians' depth scaled": changed(lambda d: d.kind == "pedestrian", z=lambda d: d.z * 1.06),
    "depth in feet in one clip": changed(lambda d: d.case == 3, z=lambda d: d.z * 3.28),
    "x mirrored": changed(x=lambda d: -d.x),
    "x offset by 15 cm": changed(x=lambda d: d.x + 0.15),
    "y at the bottom": changed(y=lambda d: d.y + d.height / 2),
    "every heading flipped": changed(yaw=lambda d: d.yaw + math.pi),
    "two clips flipped": changed(lambda d: d.case in (2, 7), yaw=lambda d: d.yaw + math.pi),
    "one clip flipped": changed(lambda d: d.case == 5, yaw=lambda d: d.yaw + math.pi),
    "heading mirrored": changed(yaw=lambda d: -d.yaw),
    "heading in degrees": changed(yaw=lambda d: math.degrees(d.yaw)),
    "heading off by 4 degrees": changed(yaw=lambda d: d.yaw + 0.07),
    "length and width swapped": changed(length=lambda d: d.width, width=lambda d: d.length),
    "height and width swapped": changed(height=lambda d: d.width, width=lambda d: d.height),
    "sizes scaled by 10%": changed(length=lambda d: d.length * 1.1, width=lambda d: d.width * 1.1),
    "faces swapped": changed(face=lambda d: OPPOSITE.get(d.face, d.face)),
    "faces called whole": changed(face=lambda d: d.face and "whole"),
    "3D fields stripped": changed(face=lambda d: ""),
    "3D fields stripped beyond 60 m": changed(lambda d: d.z > 60, face=lambda d: ""),
    "riders dropped": dropped(lambda d: d.kind == "rider"),
    "a 2D class dropped": dropped(lambda d: d.kind == "tsr"),
    "far objects dropped": dropped(lambda d: d.z > 60),
    "near objects dropped": dropped(lambda d: d.z < 15),
    "the left edge dropped": dropped(lambda d: d.box[0] < 400),
    "one clip empty": dropped(lambda d: d.case == 4),
    "every last frame empty": dropped(lambda d: d.frame == 5),
    "pedestrians called riders": changed(lambda d: d.kind == "pedestrian", kind=lambda d: "rider"),
    "scores collapsed to 0.1": changed(score=lambda d: 0.1),
    "scores collapsed to 0.9": changed(score=lambda d: 0.9),
    "scores inverted": changed(score=lambda d: 1 - d.score),
    "boxes shifted by a quarter": changed(box=lambda d: moved(d, 0.27)),
    "every box twice": lambda d: [d, d],
    "ghosts": lambda d: (
        [d, replace(d, box=moved(d, 2))] if d.kind == "vehicle" and d.frame == 0 else [d]
    ),
}


@pytest.fixture(scope="module")
def initialised(tmp_path_factory):
    root, previous = write_dataset(tmp_path_factory.mktemp("planted"), 12, 6, 40), os.getcwd()
    os.chdir(root)
    try:
        assert main(["init", "--config", "base.yaml"]) == 0
    finally:
        os.chdir(previous)
    return root


def planted(root, into, fault):
    shutil.copytree(root / "base", into)
    for path in into.glob("*/*/*.txt"):
        lines = []
        for kind, *fields in map(str.split, path.read_text().splitlines()):
            score, *box = map(float, fields[:5])
            solid = [*map(float, fields[6:13]), *fields[13:]]
            found = Found(int(path.parts[-3][-2:]), int(path.stem), kind, score, tuple(box), *solid)
            lines += [one.line() for one in fault(found)]
        path.write_text("\n".join(lines))
    return into


def gated(pytester, root, results, items="gate"):
    options = ["-p", "no:hypothesispytest", f"-k{items}", "-x", f"--mono3d-det-path={results}"]
    return pytester.runpytest(root / "base.eval.yaml", f"--rootdir={root}", *options)


def test_the_unchanged_model_passes(pytester, initialised):
    result = gated(
        pytester, initialised, planted(initialised, pytester.path / "new", lambda d: [d])
    )
    assert result.ret == 0
    outcomes = result.parseoutcomes()
    assert outcomes["passed"] > 20
    assert not outcomes.keys() & {"skipped", "xfailed"}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_fails_a_gate(pytester, initialised, fault):
    result = gated(
        pytester, initialised, planted(initialised, pytester.path / "new", FAULTS[fault])
    )
    assert result.ret == 1
    result.stdout.re_match_lines(
        [
            r".*(worse than the baseline|under the min|over the max|too few common|no detection has 3D)"
        ]
    )


@pytest.mark.parametrize(
    "pattern", ["*/*/*[135].txt", "clip_00003/*/000002.txt"], ids=["half", "one"]
)
def test_lost_files_fail_through_recall(pytester, initialised, pattern):
    results = shutil.copytree(initialised / "base", pytester.path / "new")
    for path in list(results.glob(pattern)):
        path.unlink()
    result = gated(pytester, initialised, results, "recall")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["recall (all classes*) is worse than the baseline*"])


def test_a_search_is_one_item_that_names_its_slices(pytester, initialised):
    results = planted(initialised, pytester.path / "new", FAULTS["riders dropped"])
    result = gated(pytester, initialised, results, "recall and all_slices")
    assert result.parseoutcomes().keys() == {"failed", "deselected"}
    assert result.parseoutcomes()["failed"] == 1
    result.stdout.fnmatch_lines(["recall (rider) is worse*", "*Slices that fail*", "*rider, *"])
