"""How many processes a command uses, and where."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest
from distributed import LocalCluster

from pytest_mono3d.cli import process_pool, workers
from pytest_mono3d.readers import table_writing

from ..user_project import files_under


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
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    assert workers._usable_cpus() == cpus


@pytest.mark.parametrize("count", [2, 3, 10])
def test_every_file_is_the_same_for_any_number_of_processes(own_clips, mono3d, monkeypatch, count):
    command = (
        "eval --config base.yaml --per-case-reports --save-detailed-matches --formats html json"
    )
    mono3d(*command.split())
    alone = files_under(own_clips / "eval_results")
    monkeypatch.setattr(workers, "_FRAMES_WORTH_A_POOL", 1)
    monkeypatch.setattr(workers, "_usable_cpus", lambda: count)
    mono3d(*command.split())
    assert len(alone) == 14
    assert files_under(own_clips / "eval_results") == alone


def test_converted_tables_are_the_same_on_a_pool(own_clips, mono3d, monkeypatch):
    monkeypatch.setattr(table_writing, "_FRAMES_AT_A_TIME", 1)
    monkeypatch.setattr(workers, "_FRAMES_WORTH_A_POOL", 1)
    monkeypatch.setattr(workers, "_usable_cpus", lambda: 3)
    sizes, pool = [], process_pool.pool
    monkeypatch.setattr(process_pool, "pool", lambda size: sizes.append(size) or pool(size))
    mono3d("convert", "--config", "base.yaml", "--output", "alone", "--num-workers", "1")
    assert not sizes
    mono3d("convert", "--config", "base.yaml", "--output", "pooled")
    assert set(sizes) == {3}
    assert files_under(own_clips / "pooled") == files_under(own_clips / "alone")


@pytest.mark.parametrize("command", ["eval --save-detailed-matches", "convert --output again"])
def test_a_command_forks_while_it_has_one_thread(own_clips, mono3d, command):
    mono3d("convert", "--config", "base.yaml", "--output", "tables")
    script = """
        import os
        from pytest_mono3d import cli

        def main(real=cli.main):
            from pytest_mono3d.cli import workers

            workers._FRAMES_WORTH_A_POOL, workers._usable_cpus = 1, lambda: 3
            return real()

        os.register_at_fork(after_in_parent=lambda: print("forked"))
        cli.main = main
        cli.run()
    """
    line = [sys.executable, "-Walways", "-c", dedent(script), *command.split()]
    done = subprocess.run([*line, "--config", "tables/config.yaml"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "forked" in done.stdout


@pytest.mark.parametrize("start", ["eval --output-dir", "convert --output"])
def test_faults_of_all_processes_are_listed_and_leave_no_folder(
    own_clips, mono3d, monkeypatch, start
):
    monkeypatch.setattr(table_writing, "_FRAMES_AT_A_TIME", 1)
    for case in range(10):
        (own_clips / f"base/clip_{case:05d}/txt_results/000001.txt").write_text("vehicle 0.5\n")
    command = [*start.split(), "new/inner", "--config", "base.yaml"]
    alone = mono3d(*command, code=2).err
    assert alone.count("000001.txt, line 1") == 10
    monkeypatch.setattr(workers, "_FRAMES_WORTH_A_POOL", 1)
    monkeypatch.setattr(workers, "_usable_cpus", lambda: 3)
    assert mono3d(*command, code=2).err == alone
    assert not (own_clips / "new").exists()


def test_an_adaptive_cluster_gets_work_before_it_has_a_worker(clips, mono3d):
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **settings) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=1000)
        address = cluster.scheduler_address
        outcome = mono3d("eval", "--config", clips / "base.yaml", "--scheduler", address)
    assert "no worker yet" in outcome.err
    assert "Written to" in outcome.out
