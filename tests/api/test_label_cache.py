import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pytest_mono3d
from pytest_mono3d import evaluate

from ..user_project import files_under

SLOTS = Path(".mono3d_cache/labels")


def cached(**sections):
    return evaluate({"extends": "base.yaml", **sections}).report


def fresh(**sections):
    return evaluate({"extends": "base.yaml", **sections}, cache_dir=None).report


def test_a_second_run_parses_no_label(own_clips, monkeypatch):
    first = cached()
    monkeypatch.delattr("pytest_mono3d.engine.batches.labels_part")
    assert cached() == first


def test_an_edit_that_keeps_size_and_mtime_changes_the_report(own_clips):
    before, path = cached(), own_clips / "gt/clip_00002/labels/000001.txt"
    stat, text = path.stat(), path.read_text()
    path.write_text(
        "\n".join(line.replace("0", "1", line.startswith("0")) for line in text.split("\n"))
    )
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_ino) == (stat.st_size, stat.st_ino)
    assert cached() == fresh() != before


def test_a_line_that_moves_to_the_next_file_is_seen(own_clips):
    before = cached()
    first, second = sorted((own_clips / "gt/clip_00002/labels").iterdir())[:2]
    second.write_text(first.read_text() + second.read_text())
    first.write_text("")
    assert cached() == fresh() != before


@pytest.mark.parametrize(
    "sections", [{"image": {"width": 1900}}, {"classes": {"map": {"1": "rider"}}}], ids=str
)
def test_other_parser_settings_miss_and_reuse_the_slot(own_clips, sections):
    cached()
    assert cached(**sections) == fresh(**sections)
    assert len(files_under(SLOTS)) == 10 + 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:999] + b"\x55" * 64 + data[1063:],
    ],
    ids=["empty", "cut", "overwritten"],
)
def test_a_damaged_cache_changes_nothing(own_clips, damage):
    before = cached()
    for slot in SLOTS.glob("[!.]*"):
        slot.write_bytes(damage(slot.read_bytes()))
    assert cached() == before


def test_git_does_not_see_the_cache(own_clips):
    cached()
    assert (SLOTS / ".gitignore").read_text() == "*\n"


def test_a_cache_that_cannot_be_made_is_a_miss(own_clips):
    SLOTS.parent.write_text("a file")
    assert cached() == fresh()


def test_a_read_only_dataset_and_cache(own_clips):
    expected = cached()["2d_evaluation"]["overall"]["tp"]
    next(SLOTS.glob("[!.]*")).write_bytes(b"")
    paths = [own_clips, *own_clips.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    before = files_under(own_clips)
    # Root writes to anything, unless it gives up the capability to.
    plain = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    script = "import pytest_mono3d as m; print(m.evaluate('base.yaml').metric('tp'))"
    done = subprocess.run([*plain, sys.executable, "-c", script], capture_output=True, text=True)
    for path in paths:
        path.chmod(0o755)
    assert (done.stdout, done.stderr) == (f"{expected}\n", "")
    assert files_under(own_clips) == before


def test_a_change_to_a_parsers_source_is_seen_under_the_same_version(own_clips):
    """The changed parser reads every label as a vehicle."""
    package = shutil.copytree(Path(pytest_mono3d.__file__).parent, own_clips / "pytest_mono3d")
    script = "import pytest_mono3d as m; print(m.evaluate('base.yaml').metric('n_labels', 'rider'))"

    def riders():
        return int(subprocess.check_output([sys.executable, "-c", script]))

    assert riders() > 0
    with (package / "readers/dataset.py").open("a") as source:
        source.write(
            "def _vehicles(self, frames, read=Dataset.open_labels):\n"
            "    import dataclasses, types\n"
            "    opened = read(self, frames)\n"
            "    parse = lambda: dataclasses.replace(own := opened.parse(), type=0 * own.type)\n"
            "    return types.SimpleNamespace(fingerprint=opened.fingerprint, parse=parse)\n"
            "Dataset.open_labels = _vehicles\n"
        )
    assert riders() == 0
