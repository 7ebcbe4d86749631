"""No command replaces a file that is not its own kind of output, and durable files last."""

import os
from pathlib import Path

import pytest
from PIL import Image

from pytest_mono3d.store.atomic import write_whole

COMMANDS = {
    "worst --config base.yaml --output out/list.json": "out/list.json",
    "common-matches --model1-matches base.yaml --model2-matches twin.yaml --output out/c": "out/c",
    "eval --config base.yaml --output-dir out": "out/matches.npz",
    "compare --model1 base.yaml --model2 twin.yaml --output-dir out": "out/common_matches.json",
}


@pytest.mark.parametrize(("command", "target"), COMMANDS.items())
def test_only_force_replaces_another_kind_of_file(own_clips, mono3d, command, target):
    Path("out").mkdir()
    Path(target).write_text('{"focal_u": 1000}')
    assert "replace it with --force" in mono3d(*command.split(), code=2).err
    assert Path(target).read_text() == '{"focal_u": 1000}'
    mono3d(*command.split(), "--force")
    assert b"focal_u" not in Path(target).read_bytes()[:20]
    mono3d(*command.split())


def test_a_report_is_not_taken_for_a_listing(own_clips, mono3d):
    mono3d("compare", "--model1", "base.yaml", "--model2", "twin.yaml", "--output-dir", "out")
    for command in list(COMMANDS)[:2]:
        for target in ("out/comparison_report.json", "out/model1/matches.npz", "base.yaml"):
            assert "not an earlier output" in mono3d(*command.split()[:-1], target, code=2).err


def test_show_does_not_draw_over_a_cameras_image(own_clips, mono3d):
    command = ["show", "--config", "base.yaml", "--limit", 1, "--output", "out"]
    mono3d(*command)
    mono3d(*command)
    (picture,) = Path("out").rglob("*.png")
    Image.new("RGB", (8, 8)).save(picture)
    before = picture.read_bytes()
    assert "--force" in mono3d(*command, code=2).err
    assert picture.read_bytes() == before


def test_a_durable_file_has_its_folders_synced_after_the_rename(tmp_path, monkeypatch):
    path, synced = tmp_path / "new/file", set()
    monkeypatch.setattr(os, "fsync", lambda fd: path.exists() and synced.add(os.fstat(fd).st_ino))
    write_whole(path, "text", durable=True)
    assert synced == {path.parent.stat().st_ino, tmp_path.stat().st_ino}
