"""What users stored with an earlier release opens whole in this one."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_mono3d import compare
from pytest_mono3d.figures.measure import Figures
from pytest_mono3d.figures.report import evaluation_report
from pytest_mono3d.store.tables import read_table

from ..handmade import assert_holds, leaves
from ..user_project import UserProject

V1 = Path(__file__).parents[1] / "fixtures" / "v1"


def test_suites_pass_against_their_baselines_and_snapshots(pytester):
    shutil.copytree(V1, pytester.path, dirs_exist_ok=True)
    UserProject(pytester).run().assert_outcomes(passed=2 + 1 + 2 * 4)


@pytest.mark.parametrize("stored", ["baselines/models/release/{}.npz", "{}-matches.npz"])
@pytest.mark.parametrize("name", ["native", "kitti"])
def test_a_stored_model_equals_the_same_model_today(name, stored):
    cells = leaves(compare(V1 / stored.format(name), V1 / f"{name}.eval.yaml").report)
    old, new = ({k[:-1]: v for k, v in cells.items() if k.endswith(f"/model{n}")} for n in "12")
    assert sum(value is not None for value in old.values()) > 100
    assert old == pytest.approx(new, abs=1e-9)


@pytest.mark.parametrize("name", ["native", "kitti"])
def test_a_match_table_gives_the_report_that_it_gave(name):
    then = json.loads((V1 / f"baselines/reports/{name}.eval/report.json").read_text())
    now = evaluation_report(Figures(read_table(V1 / f"{name}-matches.npz")))
    assert_holds(now, then, 1e-9)
