"""The manual's examples run, its links lead somewhere, and its tables leave nothing out."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import msgspec
import pytest
import yaml

from pytest_mono3d import catalogue, load_config
from pytest_mono3d.config.settings import ConfigFile, Gate, Section

from ..synthetic.kitti_files import write_kitti
from ..synthetic.video import write_video

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = ("pip install", "tests.benchmarks")


def blocks(page):
    found = re.findall(r"(?ms)^ *```(\w+)\n(.*?)^ *```", page.read_text())
    return [(language, textwrap.dedent(body)) for language, body in found]


def shell(line, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, **variables}
    done = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)
    assert done.returncode == line.endswith("# fails"), f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    for name in ("evalsuites", "baselines"):
        shutil.copytree(ROOT / name, tmp_path / name)
    Path("pytest.ini").write_text("[pytest]")
    write_video("clip.mp4")
    made = write_kitti(tmp_path / "made", 6, 4)
    for source, name in (
        ("gt", "training/label_2"),
        ("base", "results/v1"),
        ("base", "results/v2"),
    ):
        shutil.copytree(made / source, name)
    Path("val.txt").write_text("\n".join(path.stem for path in (made / "gt").iterdir()))


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if re.search("(?m)^ *(mono3d|pytest|from) ", p.read_text())],
    ids=lambda p: p.name,
)
def test_the_examples_run(page, checkout):
    names, output = {}, ""
    for language, body in blocks(page):
        named = re.match(r"# (\S+)\n", body)
        if named and named[1].startswith("."):
            yaml.safe_load(body)
            command = re.search(r"\.venv/bin/(pytest .*)", body)[1]
            shell(command, RESULTS="evalsuites/data/synthetic/roi0_release")
        elif named:
            Path(named[1]).write_text(body)
        elif language == "yaml":
            assert load_config(yaml.safe_load(body)).gates
        elif language == "python":
            exec(body, names)
        elif language == "sh":
            lines = body.replace("\\\n", "").splitlines()
            output = "".join(shell(line) for line in lines if not any(w in line for w in NOT_RUN))
        elif page.name == "README.md":
            assert body.removesuffix("  ...\n") in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def keys_of(section, prefix=""):
    for field in msgspec.structs.fields(section):
        inner = isinstance(field.default, Section)
        name = prefix + field.encode_name
        yield from keys_of(type(field.default), f"{name}.") if inner else [name]


METRICS = (
    catalogue.METRICS_2D
    | catalogue.ROW_METRICS
    | catalogue.BOX_IOU_METRICS
    | catalogue.DATASET_METRICS
)


@pytest.mark.parametrize(
    ("page", "names"),
    [("config", list(keys_of(ConfigFile))), ("suites", list(keys_of(Gate))), ("metrics", METRICS)],
    ids=["keys", "gate keys", "metrics"],
)
def test_every_name_is_documented(page, names):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    assert [name for name in names if not re.search(rf"`{name}[`.]", text)] == []
