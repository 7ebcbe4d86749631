"""The shortcuts that large test sets take give what the plain way gives."""

import gc
import json
import os
import threading
from itertools import permutations
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from pytest_mono3d import compare, evaluate, load_config
from pytest_mono3d.analysis.reduction import QUANTILES, reduce_groups
from pytest_mono3d.data.indexing import order_by
from pytest_mono3d.data.recent import Recent
from pytest_mono3d.engine.batches import plan_tasks
from pytest_mono3d.measures.precision_recall import score_order
from pytest_mono3d.readers.dataset import find_dataset
from pytest_mono3d.readers.table_blocks import Block
from pytest_mono3d.threads import on_two_cores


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


def test_several_keys_sort_as_lexsort_does():
    draw = np.random.default_rng(0).choice
    keys = [draw(c, 500) for c in ([-3, 0, 7], [2**40, -(2**35), 1], [0.5, -0.0, 0.0, -1e300])]
    for chosen in permutations(keys):
        assert np.array_equal(order_by(*chosen), np.lexsort(chosen[::-1]))


@pytest.mark.parametrize("size", [1, 2, 4999, 5000, 5001, 60_000, 700_000])
@pytest.mark.parametrize("decimals", [1, 12], ids=["ties", "no ties"])
def test_quantiles_that_are_picked_out_equal_numpys(size, decimals):
    runs = np.random.default_rng(size).exponential(size=(2, size)).round(decimals)
    found = reduce_groups(runs.flatten(), np.array([size, 0, size]), QUANTILES)
    for name, share in QUANTILES.items():
        assert found[name][::2] == pytest.approx(np.quantile(runs, share, axis=1), rel=1e-12)


@pytest.mark.parametrize("name", ["detections.box", "detections.label", "labels.previous"])
@pytest.mark.parametrize(("count", "order"), [(0, list), (30, list), (900, list), (900, sorted)])
def test_some_rows_equal_those_of_the_whole_column(own_clips, name, count, order):
    table = evaluate("base.yaml").table
    assert len(table.parts) > 1
    rows = np.random.default_rng(0).integers(0, table.length(name.partition(".")[0]), count)
    rows = np.array(order(rows), np.intp)
    with table.borrowed() as fresh:
        np.testing.assert_array_equal(fresh.take(name, rows), table[name][rows], strict=True)


def test_threads_and_a_full_budget_change_no_figure(own_clips, monkeypatch):
    def reports():
        return evaluate("base.yaml").report, compare("base.yaml", "twin.yaml").report

    plain = json.dumps(reports())
    monkeypatch.setattr("pytest_mono3d.views.evaluation_report._LABELS_IN_A_LARGE_TABLE", 0)
    monkeypatch.setattr("pytest_mono3d.analysis.reduction._VALUES_AT_ONCE", 50)
    monkeypatch.setattr("pytest_mono3d.data.table._LEAST_RECENT_BYTES", 0)
    assert json.dumps(reports()) == plain


def test_the_longest_unused_array_is_dropped_first():
    recent = Recent(250_000)
    for key in "abac":
        recent.get(key, lambda: np.zeros(100_000, bool))
    assert [key in recent for key in "abc"] == [True, False, True]
    recent.get("larger than the budget", lambda: np.zeros(300_000, bool))
    assert ["larger than the budget" in recent, "c" in recent] == [True, False]


def test_two_threads_keep_the_order_and_raise_the_first_error():
    both_began = threading.Barrier(2, timeout=60)

    def fail_together(number):
        both_began.wait()
        raise ValueError(number)

    with pytest.raises(ValueError, match="0"):
        on_two_cores(fail_together, range(10))
    nested = on_two_cores(lambda n: on_two_cores(n.__mul__, range(5)), range(6))
    assert nested == np.outer(range(6), range(5)).tolist()


def test_a_run_keeps_no_decoded_table(as_tables):
    evaluate(as_tables)
    gc.collect()
    kept = [one.groups[0].file.path for one in gc.get_objects() if type(one) is Block]
    assert not [path for path in kept if Path(path).is_relative_to(Path.cwd())]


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
