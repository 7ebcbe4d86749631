"""The shortcuts that large test sets take give what the plain way gives."""

import gc
import os
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from pytest_mono3d import evaluate, load_config
from pytest_mono3d.engine.batches import plan_tasks
from pytest_mono3d.measures.precision_recall import score_order
from pytest_mono3d.readers.dataset import find_dataset


@pytest.fixture
def as_tables(own_clips, mono3d):
    mono3d("convert", "--config", "base.yaml", "--output", "tables")
    return "tables/config.yaml"


@pytest.mark.parametrize(
    "choices",
    [
        [0.1, 0.25, 0.9],
        [-3.5, -0.0, 0.0, 2.0],
        [0.5, 0.5 + 1e-12, 0.5 - 1e-12],
        [1e300, 1e299, -1e300, 1e-300, -1e-300, 0.0],
    ],
)
def test_scores_rank_as_a_stable_sort_does(choices):
    scores = np.random.default_rng(0).choice(choices, 200)
    assert score_order(scores).tolist() == sorted(range(200), key=lambda row: -scores[row])


@pytest.mark.parametrize("name", ["detections.box", "detections.label", "labels.previous"])
def test_a_few_rows_equal_those_of_the_whole_column(own_clips, name):
    table = evaluate("base.yaml").table
    assert len(table.parts) > 1
    rows = np.random.default_rng(0).integers(0, table.length(name.partition(".")[0]), 30)
    with table.borrowed() as fresh:
        assert np.array_equal(fresh.take(name, rows), table[name][rows])


def test_threads_change_no_figure(own_clips, monkeypatch):
    plain = evaluate("base.yaml").report
    monkeypatch.setattr("pytest_mono3d.views.evaluation_report._LABELS_IN_A_LARGE_TABLE", 0)
    monkeypatch.setattr("pytest_mono3d.analysis.reduction._VALUES_AT_ONCE", 50)
    assert evaluate("base.yaml").report == plain


def test_a_tables_labels_are_cached_until_its_content_changes(as_tables, monkeypatch):
    first, path = evaluate(as_tables).report, Path("tables/labels.parquet")
    with monkeypatch.context() as patch:
        patch.delattr("pytest_mono3d.engine.batches.labels_part")
        assert evaluate(as_tables).report == first
    labels, before = pq.read_table(path), path.stat()
    column = labels.column_names.index("z")
    pq.write_table(labels.set_column(column, "z", pc.add(labels["z"], 1.0)), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert first != evaluate(as_tables).report == evaluate(as_tables, cache_dir=None).report


@pytest.mark.parametrize("source", ["base.yaml", "tables/config.yaml"])
def test_a_batch_leaves_nothing_for_the_collector(as_tables, source):
    """Commands seldom collect, so a cycle would hold every batch's input until the end."""
    config = load_config(source)
    first, second, *_ = plan_tasks(find_dataset(config), config.settings, None)
    list(first.parts())
    gc.collect()
    gc.disable()
    try:
        list(second.parts())
        assert gc.collect() == 0
    finally:
        gc.enable()
