"""What users stored with an earlier release serves in this one, and a later one's is left alone."""

import io
import json
import re
import shutil
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import yaml

from pytest_mono3d import InputError, compare, evaluate
from pytest_mono3d.analysis.figures import Figures
from pytest_mono3d.store.table_files import read_table
from pytest_mono3d.views.evaluation_report import evaluation_report

from ..handmade import OLD_RULES, leaves
from ..user_project import UserProject, files_under

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAMES = ["native", "kitti"]
BASELINE, TABLE = "baselines/models/release/{}.npz", "{}-matches.npz"
UPDATE = "--mono3d-update-baseline"


def add_to_suite(name, sections):
    path = Path(f"{name}.eval.yaml")
    stated = yaml.safe_load(path.read_text())
    for key, value in sections.items():
        stated[key] = stated.get(key, {}) | value if isinstance(value, dict) else value
    path.write_text(yaml.safe_dump(stated))


def opened(pytester, version):
    """A copy of a release's project, after the upgrade step if it needs one."""
    shutil.copytree(FIXTURES / version, pytester.path, dirs_exist_ok=True)
    project = UserProject(pytester)
    for name in NAMES if version == "v1" else ():
        add_to_suite(name, OLD_RULES)
    return project


@pytest.fixture(params=["v1", "v2"])
def released(pytester, request):
    return opened(pytester, request.param)


@pytest.fixture
def v1(pytester):
    return opened(pytester, "v1")


def test_suites_pass_and_leave_their_files_as_they_were(released):
    before = files_under(Path("baselines"))
    released.run().assert_outcomes(passed=2 + 1 + 2 * 4)
    released.run("--snapshot-update")
    assert files_under(Path("baselines")) == before


@pytest.mark.parametrize("name", NAMES)
def test_under_other_rules_the_error_gives_the_lines_to_add(v1, name):
    shutil.copy(FIXTURES / f"v1/{name}.eval.yaml", ".")
    text = v1.run(f"{name}.eval.yaml", "-kgate", code=1).text
    lines = re.search(r"add these lines to the config:\n((?: +\w+: \{.*\n)+)", text)[1]
    add_to_suite(name, yaml.safe_load(lines))
    v1.run(f"{name}.eval.yaml")


def assert_equal_models(report):
    cells = leaves({key: value for key, value in report.items() if key.endswith("_comparison")})
    old, new = ({k[:-1]: v for k, v in cells.items() if k.endswith(f"/model{n}")} for n in "12")
    known = [key for key in old if None not in (old[key], new[key])]
    assert len(known) > 100
    assert [old[key] for key in known] == pytest.approx([new[key] for key in known], abs=1e-9)
    return {key for key in old if old[key] != new[key] and key not in known}


@pytest.mark.parametrize("stored", [BASELINE, TABLE])
@pytest.mark.parametrize("name", NAMES)
def test_a_stored_model_equals_the_same_model_today(released, name, stored):
    unanswered = assert_equal_models(compare(stored.format(name), f"{name}.eval.yaml").report)
    later = "/(false_positives|lead|stability)_comparison/|_loose_"
    assert [key for key in unanswered if not re.search(later, key)] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_match_table_gives_the_report_that_it_gave(released, name):
    then = json.loads(Path(f"baselines/reports/{name}.eval/report.json").read_text())
    then = {k: v for k, v in leaves(then).items() if not k.endswith(("/format_version", "/notes"))}
    now = leaves(evaluation_report(Figures(read_table(Path(TABLE.format(name))))))
    assert {key: now[key] for key in then} == pytest.approx(then, abs=1e-9)


@pytest.mark.parametrize("name", NAMES)
def test_files_of_both_formats_in_every_pairing(v1, name):
    evaluate(f"{name}.eval.yaml").write("today")
    shutil.copy(BASELINE.format(name), "baseline1.npz")
    v1.run(UPDATE)
    baselines, tables = ["baseline1.npz", BASELINE.format(name)], [TABLE.format(name), "today"]
    for old, new in product(baselines + tables, repeat=2):
        if new in baselines:
            with pytest.raises(InputError, match="can only be model 1"):
                compare(old, new)
        elif (old, new) == (baselines[1], tables[0]):
            with pytest.raises(InputError, match="evaluate it again"):
                compare(old, new)
        else:
            assert_equal_models(compare(old, new).report)


@pytest.mark.parametrize(
    "gate",
    [
        "metric: fp_duplicate",
        "metric: fp, distance: [0, 40]",
        "metric: lead_miss_rate",
        "metric: phantom_lead_rate",
        "metric: flicker_rate",
        "metric: longitudinal_jitter_mean",
        "metric: first_found_delay_mean",
        "metric: recall, where: {height_px: {min: 25}}",
        "metric: recall, slices: all",
        "metric: fp, slices: all",
        "metric: map, confidence: 0.9",
        "metric: precision, confidence: 0.9",
        "metric: [longitudinal_mean, recall], confidence: 0.9",
        "metric: longitudinal_p99",
        "metric: gross_error_rate",
    ],
)
def test_format_1_answers_a_newer_gate_as_format_2_does_or_says_what_to_do(v1, gate):
    """On the model itself and on a worse one, which is further off and has a ghost."""
    add_to_suite("native", {"gates": [yaml.safe_load(f"{{{gate}, max_regression: 0}}")]})
    write_worse_model()

    def outcomes():
        runs = [
            v1.pytester.runpytest("native.eval.yaml", "-kgate", *options)
            for options in ([], ["--mono3d-det-path=worse"])
        ]
        return [(run.ret, run.stdout.str()) for run in runs]

    then = outcomes()
    v1.run("native.eval.yaml", UPDATE)
    for (code, text), (expected, _) in zip(then, outcomes(), strict=True):
        assert not re.search(r"\.py:\d+", text), text
        assert code == expected or (code == 1 and UPDATE in text), text


def write_worse_model():
    for path in shutil.copytree("native/base", Path("worse")).rglob("*.txt"):
        rows = [line.split() for line in path.read_text().splitlines()][::2]
        for row in (row for row in rows if len(row) > 9):
            row[9] = str(float(row[9]) + 20)
        path.write_text("".join(" ".join(row) + "\n" for row in rows) + "vehicle 1 0 0 50 50\n")


def test_a_stored_baseline_stops_a_worse_model(released):
    write_worse_model()
    outcomes = released.gates("native.eval.yaml", "--mono3d-det-path=worse", code=1)
    assert list(outcomes.values()) == ["failed"] * 3


def test_a_stored_baseline_covers_its_own_clips_in_a_grown_test_set(released):
    for side in ("gt", "base"):
        shutil.copytree(f"native/{side}/clip_00001", f"native/{side}/added")
    add_to_suite("native", {"snapshot": False, "baseline": {"max_uncovered": 0.6}})
    assert "1 of 3 cases (33.3%)" in released.run("native.eval.yaml").text
    write_worse_model()
    released.run("native.eval.yaml", "--mono3d-det-path=worse", code=1)


def test_a_changed_clip_fails_against_format_1_until_it_is_recorded_again(v1):
    path = sorted(Path("native/gt").glob("*/labels/*.txt"))[0]
    path.write_text(path.read_text().partition("\n")[2])
    add_to_suite("native", {"snapshot": False, "baseline": {"max_uncovered": 1}})
    text = v1.run("native.eval.yaml", code=1).text
    assert re.search(f"{path.parts[2]} have changed.*{UPDATE}", text)
    v1.run("native.eval.yaml", UPDATE)
    v1.run("native.eval.yaml")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("error", ["longitudinal", "heading", "missed", "fp", "flicker"])
def test_worst_lists_from_a_format_1_table_or_says_what_to_do(v1, mono3d, name, error):
    flags = ["--error", error, "--output", "w.json", "--input"]
    if error in ("fp", "flicker"):
        assert (
            "Evaluate that model again" in mono3d("worst", *flags, TABLE.format(name), code=2).err
        )
        return
    listed = []
    for source in (TABLE.format(name), f"{name}.eval.yaml"):
        mono3d("worst", *flags, source, "--distance", 0, 999)
        objects = json.loads(Path("w.json").read_text())["objects"]
        listed.append({(o["case"], o["frame"], o["gt_id"]): o["error"] for o in objects})
    assert listed[0] == listed[1] != {}


def test_a_baseline_with_one_more_setting_is_neither_damaged_nor_replaced(released):
    path = Path(BASELINE.format("native"))
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(np.load(io.BytesIO(members["header.npy"])).tobytes())
    header["settings"]["matching"]["by_distance"] = True
    np.save(file := io.BytesIO(), np.frombuffer(json.dumps(header).encode(), np.uint8))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"header.npy": file.getvalue()}).items():
            archive.writestr(name, content)
    before = path.read_bytes()
    for options in ([], [UPDATE]):
        text = released.run("native.eval.yaml", *options, code=1).text
        assert re.search("newer release.*by_distance.*upgrade pytest-mono3d", text)
        assert ": damaged" not in text
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "change",
    [
        lambda report: report["2d_evaluation"]["overall"].update(recall=0.123),
        lambda report: report["2d_evaluation"]["overall"].update(recall=None),
        lambda report: report["2d_evaluation"]["overall"].update(gone=1),
        lambda report: report["2d_evaluation"]["per_class"].pop("vehicle"),
        lambda report: report["3d_evaluation"]["vehicle"]["by_distance"].pop("[0-40m]"),
    ],
    ids=["moved", "was undefined", "figure gone", "class added", "range added"],
)
def test_an_old_snapshot_is_failed_by_anything_but_later_figures(released, change):
    path = Path("baselines/reports/native.eval/report.json")
    report = json.loads(path.read_text())
    change(report)
    path.write_text(json.dumps(report))
    assert "moved from the snapshot" in released.run("native.eval.yaml", "-kreport", code=1).text


def test_an_old_snapshot_of_a_part_of_a_report(v1):
    source = """
        def test_part(mono3d_result, mono3d_snapshot):
            assert mono3d_result.report["3d_evaluation"]["vehicle"] == mono3d_snapshot
    """
    v1.python_suite(source, "native.eval.yaml")
    part = json.loads(Path("baselines/reports/native.eval/report.json").read_text())
    path, part = (
        Path("baselines/reports/test_suite/test_part.json"),
        part["3d_evaluation"]["vehicle"],
    )
    path.parent.mkdir()
    path.write_text(json.dumps(part))
    v1.run("test_suite.py")
    del part["overall"]
    path.write_text(json.dumps(part))
    v1.run("test_suite.py", code=1)


def test_a_baseline_that_lacks_its_last_part_is_damaged(project):
    project.suite("metric: recall, max_regression: 0.01", baseline={"name": "release"})
    project.run(UPDATE)
    (path,) = project.path.glob("baselines/models/release/*.npz")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()[:-1]}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    assert ": damaged" in project.run(code=1).text
