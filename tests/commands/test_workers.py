"""How many processes a command uses, and where."""

import os

import pytest
from distributed import LocalCluster

from pytest_mono3d.cli import workers


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "20000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_the_pool_keeps_to_a_containers_quota(tmp_path, monkeypatch, files, cpus):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(workers, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert workers._usable_cpus() == cpus


def test_an_adaptive_cluster_gets_work_before_it_has_a_worker(clips, mono3d):
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **settings) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=1000)
        address = cluster.scheduler_address
        outcome = mono3d("eval", "--config", clips / "base.yaml", "--scheduler", address)
    assert "no worker yet" in outcome.err
    assert "Written to" in outcome.out
