"""A new measure is one module with one registration."""

import json
import re
from pathlib import Path

import pytest

from pytest_mono3d import Evaluator, measures

from ..handmade import detection, label, slot, write_frame
from ..user_project import UserProject

MEASURE = '''
import numpy as np

from pytest_mono3d import Measure, register_measure
from pytest_mono3d.analysis.measure import BY_LABEL
from pytest_mono3d.analysis.subjects import Subjects, Tally


class BottomEdge(Measure):
    """How far a match's lower edge, where it meets the road, is from its label's."""

    name = "bottom_edge"

    def __init__(self):
        super().__init__()
        about = {"axes": BY_LABEL, "noun": "edge", "paired": True, "listing": "edge"}
        metric = self.declare("edge_mean", "edge error", "mean", "lower", "px", **about)
        self.listings["edge"] = metric

    def columns(self, batch):
        matches = np.flatnonzero(batch.label_of >= 0)
        matches = matches[np.argsort(batch.label_of[matches])]
        labels = batch.label_of[matches]
        errors_px = np.abs(batch.det_box[matches, 3] - batch.label_box[labels, 3])
        return {"edges.label": labels, "edges.error_px": errors_px}

    def tally(self, view, metric):
        table = view.table
        return Tally(Subjects(table, "labels", table["edges.label"]), table["edges.error_px"])


register_measure(BottomEdge())
'''


@pytest.fixture
def toy(pytester, monkeypatch):
    """`base` is 2 px off on every box. So is `new`, but for 14 px on the rider of case b."""
    registry = dict(measures._registry())
    monkeypatch.setattr(measures, "_registry", lambda: registry)
    project = UserProject(pytester)
    for case in "ab":
        for model in ("base", "new"):
            offsets = {"vehicle": 2, "rider": 14 if (case, model) == ("b", "new") else 2}
            labels = [label(slot(i), kind, (0, 1, 20)) for i, kind in enumerate(offsets)]
            found = [
                detection((*slot(i)[:3], 100 + offset), kind, at=(0, 1, 20))
                for i, (kind, offset) in enumerate(offsets.items())
            ]
            write_frame(project.path, labels, found, case, model=model)
    Path("base.yaml").write_text("dataset: {gt_path: gt, det_path: base}")
    return project


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_in_gates_reports_and_a_baseline_that_is_older_than_it(toy, workers):
    toy.stored_suite()
    toy.pytester.makeconftest(MEASURE)
    toy.suite(
        "metric: edge_mean, class: vehicle, max: 3",
        "metric: edge_mean, distance: [0, 30], max: 3",
        "metric: edge_mean, class: rider, max_regression: 5%",
        baseline={"name": "release"},
    )
    result = toy.run(workers, "--mono3d-det-path=new", "--mono3d-output-dir=out", code=1)
    result.assert_outcomes(passed=2 + 1, failed=2)
    assert "is 5.0000 px, over the max of 3.0000 px" in result.text
    assert "edge_mean (rider) is worse than the baseline by 6.0000 px" in result.text
    assert re.search(r"b +000000 +rider .* 14\.0", result.text)
    (report,), (comparison,) = (
        [json.loads(path.read_text()) for path in Path("out").rglob(f"{kind}_report.json")]
        for kind in ("evaluation", "comparison")
    )
    assert report["bottom_edge_evaluation"]["per_class"]["rider"] == {"edge_mean": pytest.approx(8)}
    assert comparison["bottom_edge_comparison"]["overall"]["edge_mean"]["diff"] == pytest.approx(3)


def test_in_the_evaluator_and_the_commands(toy, mono3d):
    exec(MEASURE, {})
    evaluator = Evaluator()
    evaluator.add_frame(
        "clip",
        0,
        label_classes=[0],
        label_boxes=[(0, 0, 100, 100)],
        det_classes=[0],
        det_boxes=[(0, 0, 100, 93)],
        det_scores=[0.9],
    )
    assert evaluator.result().metric("edge_mean") == 7
    assert re.search(r"edge_mean +7\.0000", str(evaluator.result()))
    flags = ["--config", "base.yaml", "--det-path", "new", "--error", "edge", "--top-k", 1]
    assert re.search(r"b +000000 +rider .* 14\.0", mono3d("worst", *flags).out)
