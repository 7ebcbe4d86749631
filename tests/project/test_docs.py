"""The manual's examples run, its links lead somewhere, and its tables leave nothing out.

The blocks of a page run in order, in a copy of the example suites:

- A block that starts with `# NAME` is saved as that file.
- A `yaml` block must be a valid config, and a `python` block must run.
- Each line of an `sh` block must succeed, or exit with 1 if it ends in `# fails`.
- A `text` block straight after an `sh` block is what that printed. `...` stands for any text.
"""

import argparse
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

import pytest_mono3d
from pytest_mono3d import load_config, measures, readers
from pytest_mono3d.cli.arguments import parser
from pytest_mono3d.config.settings import BaselineSettings, ConfigFile, Gate, Group
from pytest_mono3d.measures import all_listings, all_metrics
from pytest_mono3d.readers import reader_names

from ..synthetic.kitti_files import write_kitti
from ..synthetic.nuscenes_files import write_nuscenes
from ..synthetic.video import write_video

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
NOT_RUN = ("pip install", "tests.benchmarks")
BLOCK = re.compile(r"(?ms)(```\n\n)?^ *```(\w+)\n(.*?)^ *(?=```)")


def blocks(page):
    """Each block's language and text. What a command printed has the language "output"."""
    before = None
    for is_adjacent, language, body in BLOCK.findall(page.read_text()):
        is_output = is_adjacent and (before, language) == ("sh", "text")
        yield "output" if is_output else language, textwrap.dedent(body)
        before = language


def shell(line, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "100", **variables}
    done = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)
    assert done.returncode == line.endswith("# fails"), f"{line}\n{done.stdout}{done.stderr}"
    return done.stdout


def is_printed(shown, output):
    pieces = re.split(r"\s*\.\.\.\s*", shown.strip())
    return re.search(".*".join(map(re.escape, pieces)), output, re.DOTALL) is not None


@pytest.fixture
def checkout(tmp_path):
    for name in ("evalsuites", "baselines"):
        shutil.copytree(ROOT / name, tmp_path / name)
    Path("pytest.ini").write_text("[pytest]")
    write_video("clip.mp4")
    write_nuscenes(tmp_path / "nuscenes")
    made = write_kitti(tmp_path / "made", 6, 4)
    for source, name in (
        ("gt", "training/label_2"),
        ("base", "results/v1"),
        ("base", "results/v2"),
    ):
        shutil.copytree(made / source, name)
    Path("val.txt").write_text("\n".join(path.stem for path in (made / "gt").iterdir()))


@pytest.fixture
def own_registries(monkeypatch):
    """A measure or a reader that an example registers must not reach later tests."""
    own_measures = measures._registry().copy()
    monkeypatch.setattr(measures, "_registry", lambda: own_measures)
    monkeypatch.setattr(readers, "_registered", readers._registered.copy())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name
)
def test_the_examples_run(page, checkout, own_registries):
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
            load_config(yaml.safe_load(body))
        elif language == "python":
            exec(body, names)
        elif language == "sh":
            lines = body.replace("\\\n", "").splitlines()
            output = "".join(shell(line) for line in lines if not any(w in line for w in NOT_RUN))
        elif language == "output":
            assert is_printed(body, output), f"shown:\n{body}\nprinted:\n{output}"


@pytest.mark.parametrize("step", ["record again", "keep the old rules"])
def test_each_upgrade_step_turns_a_project_of_0_1_green(step):
    shutil.copytree(ROOT / "tests/fixtures/v1", ".", dirs_exist_ok=True)
    Path("pytest.ini").write_text("[pytest]")
    examples = dict(blocks(ROOT / "CHANGELOG.md"))
    if step == "record again":
        printed = shell(examples["sh"].replace(" evalsuites", ""))
        assert "baseline written" in printed
        assert "record the baseline again" not in printed
    else:
        for path in Path().glob("*.eval.yaml"):
            suite = yaml.safe_load(path.read_text())
            for section, rules in yaml.safe_load(examples["yaml"]).items():
                suite[section] = suite.get(section, {}) | rules
            path.write_text(yaml.safe_dump(suite))
    assert "mono3d: passed" in shell("pytest")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [p.name for p in PAGES[1:] if f"({p.relative_to(ROOT)})" not in readme] == []


def keys_of(group, prefix=""):
    for field in msgspec.structs.fields(group):
        name = prefix + field.encode_name
        is_group = isinstance(field.default, Group)
        yield from keys_of(type(field.default), f"{name}.") if is_group else [name]


def commands():
    return next(a.choices for a in parser()._actions if isinstance(a, argparse._SubParsersAction))


def flags_of_commands():
    actions = (action for command in commands().values() for action in command._actions)
    return {action.option_strings[0] for action in actions if action.option_strings} - {"-h"}


def names_in(*pages):
    """What the pages write as code. `a_{b,c}` stands for `a_b` and `a_c`."""

    def expanded(name):
        if not (group := re.search(r"\{([\w,]+)\}", name)):
            return [name]
        return [n for one in group[1].split(",") for n in expanded(name.replace(group[0], one, 1))]

    text = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in pages)
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))
    words = re.findall(r"(?:[\w.-]|\{[\w,]+\})+", code)
    return {name for word in words for name in expanded(word)}


DOCUMENTED = {
    "config keys": ([*keys_of(ConfigFile), *keys_of(BaselineSettings, "baseline.")], ["config"]),
    "gate keys": (keys_of(Gate), ["suites"]),
    "metrics": (all_metrics(), ["metrics"]),
    "formats": (reader_names(), ["config"]),
    "commands": (commands(), ["commands"]),
    "flags": (flags_of_commands(), ["commands"]),
    "lists of objects": (all_listings(), ["commands"]),
    "Python names": (pytest_mono3d.__all__, ["python"]),
}


@pytest.mark.parametrize("kind", DOCUMENTED)
def test_every_name_is_documented(kind):
    names, pages = DOCUMENTED[kind]
    assert sorted(set(names) - names_in(*pages)) == []


def test_every_pytest_option_and_fixture_is_documented():
    listed = shell("pytest --help") + shell("pytest --fixtures")
    names = set(re.findall(r"(?m)^ *(--mono3d-[\w-]+|mono3d_\w+)", listed))
    assert {"--mono3d-det-path", "mono3d_result", "mono3d_baselines_dir"} <= names
    assert sorted(names - names_in("suites")) == []
