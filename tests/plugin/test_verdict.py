"""What a run says in its last lines, and that every other output says the same."""

import html
import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from ..synthetic.kitti_files import write_kitti

DEPTH = "metric: longitudinal_mean, max_regression: 5%"
AGAINST_BASE = {"baseline": {"det_path": "base"}}


def verdict_of(result):
    """By group, the lines under the headline."""
    start = next(i for i, line in enumerate(result.outlines) if line.startswith("mono3d: "))
    groups, name = {}, ""
    for line in result.outlines[start + 1 : -1]:
        name = line[:11].strip() or name
        groups.setdefault(name, []).append(line[11:])
    return groups


def readings_of(metric):
    """The comparison report's last word on each of its rows, by slice."""
    lines = Path("out/suite/COMPARISON_REPORT.md").read_text().replace("\\", "").splitlines()
    rows = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]
    return {row[0]: row[-1] for row in rows if row[1].split(" ")[0] == metric}


def test_a_loss_is_named_with_its_figures_and_its_place(project):
    project.suite(DEPTH, extends="deep.yaml", **AGAINST_BASE)
    verdict = verdict_of(project.run("-q", "--mono3d-output-dir=out", code=1))
    report = json.loads(Path("out/suite/comparison_report.json").read_text())
    rows = [
        rows["overall"] for rows in report["3d_comparison"].values() if rows["overall"]["n_samples"]
    ]
    n = sum(row["n_samples"] for row in rows)
    old, new = (
        sum(row["longitudinal_mean"][side] * row["n_samples"] for row in rows) / n
        for side in ("model1", "model2")
    )
    assert verdict["Evaluated"] == [
        f"deep against base: 10 cases, {n:,} common samples; 100% of cases and labels compared"
    ]
    assert verdict["Worse"][0].startswith(
        f"depth error {old:.2f} -> {new:.2f} m ({new / old - 1:+.0%})"
    )
    assert verdict["Worse"][0].endswith("beyond 30 m")
    assert {"AP", "misses", "heading"} <= set(verdict["Unchanged"][0].split(", "))
    assert "Better" not in verdict


def test_the_terminal_the_summary_and_the_page_say_the_same_with_or_without_workers(project):
    project.suite(DEPTH, "metric: recall, min: 0.99", extends="deep.yaml", **AGAINST_BASE)
    verdict = verdict_of(project.run("-q", "--mono3d-output-dir=out", code=1))
    assert verdict["Failed"][0].endswith("under the min of 0.990")
    summary = html.unescape(Path("out/summary.md").read_text()).replace("\\", "")
    page = html.unescape(Path("out/suite/report.html").read_text())
    for group, lines in verdict.items():
        assert f"## {group}\n\n" + "".join(f"- {line}\n" for line in lines) in summary
        assert re.findall(f'<dd data-group="{group}">(?:<a .*?">)?(.*?)</', page) == lines
    assert verdict_of(project.run("-q", "-n2", code=1, process=True)) == verdict


def test_a_gain_is_named_though_no_gate_asks_for_it(project):
    project.suite("metric: recall, min: 0.1", baseline={"det_path": "deep"})
    result = project.run("-q")
    assert verdict_of(result)["Better"][0].startswith("depth error")
    assert "PASSED" not in result.text
    assert len(result.outlines) <= 15


def test_a_loss_that_no_gate_stops_is_named_as_such(project):
    project.suite("metric: recall, min: 0.1", extends="deep.yaml", **AGAINST_BASE)
    assert verdict_of(project.run("-q"))["Worse"][0].endswith("; no gate failed on it")


def test_an_equal_model_is_neither_worse_nor_better(project):
    project.suite("metric: recall, min: 0.1", extends="twin.yaml", **AGAINST_BASE)
    assert not {"Worse", "Better", "Identical"} & set(verdict_of(project.run("-q")))


def test_identical_results_and_cases_that_were_not_compared_are_named(project):
    newest = sorted((project.path / "gt").iterdir())[-1]
    newest.rename("aside")
    project.stored_suite(DEPTH)
    Path("aside").rename(newest)
    verdict = verdict_of(project.run("-q"))
    assert "identical to the baseline's" in verdict["Identical"][0]
    assert "9 cases" in verdict["Evaluated"][0]
    assert "100%" not in verdict["Evaluated"][0]
    assert re.fullmatch(
        rf"1 of 10 cases \(10.0%\) and .*% of the labels .*{newest.name}\)", verdict["Note"][0]
    )


def test_routine_findings_need_v(project):
    project.suite("metric: recall, min: 0.1")
    assert "labels_too_small" not in project.run().text
    assert "labels_too_small" in project.run("-v").text


def test_several_suites_give_one_verdict(project):
    project.suite(DEPTH, name="far", extends="deep.yaml", **AGAINST_BASE)
    project.suite(
        "metric: recall, max_regression: 0.01", name="few", extends="blind.yaml", **AGAINST_BASE
    )
    result = project.run("-q", code=1)
    assert re.findall(r"(?m)^mono3d: .*", result.text) == ["mono3d: FAILED (deep, blind)"]
    worse = "\n".join(verdict_of(result)["Worse"])
    assert re.search(r"(?m)^depth error .* \[far.eval.yaml\]$", worse)
    assert re.search(r"(?m)^(recall|3D samples) .* \[few.eval.yaml\]$", worse)


def test_details_come_once_for_a_cause_and_for_its_widest_failure(project, mono3d, monkeypatch):
    monkeypatch.setenv("CI", "1")
    project.suite(
        f"{DEPTH}, class: each, distance: each", DEPTH, extends="deep.yaml", **AGAINST_BASE
    )
    result = project.run("-q", code=1)
    (command,) = re.findall(r"(?m)^  mono3d (worst .*)", result.text)
    assert "--distance" not in command
    assert "none" not in mono3d(*shlex.split(command)).out
    assert result.text.count("Cases that contribute most") == 1
    n_failed = result.parseoutcomes()["failed"]
    assert project.run("-v", code=1).text.count("  mono3d worst") >= n_failed > 2


def test_duplicates_are_named_and_listed(project, mono3d):
    shutil.copytree("base", "twice")
    for path in Path("twice").rglob("*.txt"):
        path.write_text(2 * path.read_text())
    project.suite("metric: precision, max_regression: 0.01", **AGAINST_BASE)
    result = project.run("-q", "--mono3d-det-path=twice", code=1)
    assert verdict_of(result)["Worse"][0].endswith("mainly duplicate detections")
    assert re.search(r"By kind:\n(.*\n)*  duplicate detections", result.text)
    (command,) = re.findall(r"(?m)^  mono3d (worst .*)", result.text)
    assert "vehicle" in mono3d(*shlex.split(command)).out


def test_the_report_reads_a_figure_as_its_gate_does(project):
    def run(gate, code):
        project.suite(
            f"metric: longitudinal_mean, class: vehicle, {gate}",
            extends="deep.yaml",
            **AGAINST_BASE,
        )
        project.run("--mono3d-output-dir=out", code=code)
        return readings_of("longitudinal_mean")["vehicle"]

    assert run("max_regression: 5%", code=1) == "WORSE"
    assert run("max_regression: 900%", code=0) == "worse, but its gate passes"


def test_an_inconclusive_gate_is_unclear_everywhere(project):
    """One of two equal models is the worse one, by chance."""
    seen = []
    for model, baseline in (("base", "twin"), ("twin", "base")):
        gate = "metric: recall, max_regression: 0, confidence: 0.999"
        project.suite(gate, extends=f"{model}.yaml", baseline={"det_path": baseline})
        verdict = verdict_of(project.run("-q", "--mono3d-output-dir=out"))
        assert "Worse" not in verdict
        is_unclear = verdict.get("Unclear", [""])[0].endswith("the gate is inconclusive")
        seen.append((is_unclear, readings_of("recall")["overall"] == "inconclusive"))
    assert sorted(seen) == [(False, False), (True, True)]


def test_groups_of_frames_give_no_interval_and_no_established_gain(project):
    root = write_kitti(project.path / "flat", cases=30)
    for path in shutil.copytree(root / "base", root / "far").iterdir():
        rows = [line.split() for line in path.read_text().splitlines()]
        path.write_text(
            "".join(f"{' '.join(r[:13])} {float(r[13]) + 9} {r[14]} {r[15]}\n" for r in rows)
        )
    project.suite(DEPTH, extends="flat/base.yaml", baseline={"det_path": "flat/far"})
    verdict = verdict_of(project.run("-q", "--mono3d-output-dir=out"))
    assert "Better" not in verdict
    assert "depth" in " ".join(verdict["Unclear"])
    assert "better" not in readings_of("longitudinal_mean").values()
    assert not re.search(r'<polyline [^>]* bar"', Path("out/suite/report.html").read_text())


@pytest.mark.parametrize(
    ("model", "code", "most_lines"), [("m3drpn_a", 1, 120), ("m3drpn_b", 0, 15)]
)
def test_a_run_on_real_models_is_short(real_native, pytester, mono3d, model, code, most_lines):
    pytester.makeini("[pytest]")
    pytester.chdir()
    mono3d("init", "--config", real_native / "m3drpn_b.yaml")
    result = pytester.runpytest("-q", f"--mono3d-det-path={real_native / model}")
    assert result.ret == code
    assert len(result.outlines) <= most_lines
    commands = re.findall(r"(?m)^  mono3d (worst .*)", result.stdout.str())
    assert bool(commands) == bool(code)
    for command in commands:
        assert "case_" in mono3d(*shlex.split(command)).out
