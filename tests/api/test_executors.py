"""Any executor gives the serial result; a Dask cluster does so even when it loses a worker."""

import gc
import multiprocessing
import os
import signal
import socket
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from pytest_mono3d import InputError, evaluate, load_config
from pytest_mono3d.engine.batches import Task, plan_tasks
from pytest_mono3d.readers.dataset import find_dataset

from ..user_project import files_under


@pytest.mark.parametrize(
    "make",
    [
        ThreadPoolExecutor,
        partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn")),
    ],
    ids=["threads", "processes"],
)
def test_the_standard_executors(own_clips, make):
    with make(2) as executor:
        assert evaluate("base.yaml", executor).report == evaluate("base.yaml").report
        (own_clips / "gt/clip_00003/labels/000000.txt").write_text("0 1")
        with pytest.raises(InputError, match=r"clip_00003.*line 1"):
            evaluate("base.yaml", executor)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


def die_once_at(case_name, marker):
    read = Task.part

    def part(self, frames, *slot):
        if frames[0].case.name == case_name and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return read(self, frames, *slot)

    Task.part = part


def test_dask_with_a_worker_killed_midway(client, clips, tmp_path):
    serial = evaluate(clips / "base.yaml").report
    client.run(die_once_at, "clip_00006", str(tmp_path / "died"))
    assert evaluate(clips / "base.yaml", executor=client).report == serial
    assert (tmp_path / "died").exists()


def test_dask_reads_changed_files_again(client, own_clips):
    before = evaluate("base.yaml", client.get_executor()).metric("tp")
    (own_clips / "base/clip_00000/txt_results/000000.txt").write_text("")
    assert evaluate("base.yaml", client.get_executor()).metric("tp") < before


def test_the_command_uses_a_running_cluster(client, clips, mono3d, tmp_path):
    command = ["eval", "--config", clips / "twin.yaml", "--output-dir"]
    mono3d(*command, "here")
    tasks = len(client.cluster.scheduler.transition_log)
    mono3d(*command, "there", "--scheduler", client.scheduler.address)
    assert files_under(tmp_path / "there") == files_under(tmp_path / "here")
    assert len(client.cluster.scheduler.transition_log) > tasks


def test_no_scheduler_at_the_address(clips, mono3d, monkeypatch):
    monkeypatch.setattr("pytest_mono3d.cli.workers._CONNECT_SECONDS", 0.2)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{not_listening.getsockname()[1]}"
        outcome = mono3d("eval", "--config", clips / "base.yaml", "--scheduler", address, code=2)
    assert "no Dask scheduler answers" in outcome.err


def test_a_tasks_parts_are_freed_without_the_collector(clips):
    config = load_config(clips / "base.yaml")
    task = plan_tasks(find_dataset(config), config.settings, None)[0]
    gc.disable()
    try:
        (part,) = task.parts()
        column = weakref.ref(part.loaded().arrays["labels.box"])
        assert column() is not None
        del part
        assert column() is None
    finally:
        gc.enable()
