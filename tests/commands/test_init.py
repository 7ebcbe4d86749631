import os
import shutil

from ..handmade import detection, label, slot, write_frame
from ..user_project import files_under


def test_the_suite_passes_at_once_and_after_the_project_moves(project, mono3d, tmp_path):
    assert "baselines/models/release/base.npz" in mono3d("init", "--config", "base.yaml").out
    os.chdir(shutil.copytree(project.path, tmp_path / "moved"))
    shutil.rmtree(project.path / "gt")
    assert project.run("-kgate").parseoutcomes()["passed"] >= 15
    project.run("-kgate", "-x", "--mono3d-det-path=deep", code=1)


def test_from_two_paths(project, mono3d):
    for case in "ab":
        boxes = [(slot(i), (i, 1, 20 + i)) for i in range(30)]
        labels = [label(box, at=at) for box, at in boxes]
        write_frame(project.path / "d", labels, [detection(box, at=at) for box, at in boxes], case)
    mono3d("init", "--gt-path", "d/gt", "--det-path", "d/det")
    assert "gt_path: d/gt" in (project.path / "model.eval.yaml").read_text()
    assert "longitudinal_mean-all_slices" in project.run("-v").text


def test_nothing_is_replaced_unasked(project, mono3d):
    mono3d("init", "--config", "base.yaml", "--no-cache")
    before = files_under(project.path)
    again = ["init", "--config", "twin.yaml", "--no-cache", "--output"]
    assert "exists" in mono3d(*again, "base.eval.yaml", code=2).err
    assert "holds another model" in mono3d(*again, "sub/base.eval.yaml", code=2).err
    assert files_under(project.path) == before


def test_a_model_that_matches_almost_nothing_is_refused(project, mono3d):
    for path in project.path.glob("base/*/*/*.txt"):
        path.write_text("vehicle 0.9 0 0 30 30")
    assert "any model would pass" in mono3d("init", "--config", "base.yaml", code=2).err
    assert not list(project.path.glob("*.eval.yaml"))
