"""Time whole processes in turn, so that a machine's drift falls on all of them alike."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

OUTPUT = "out"


@dataclass
class Command:
    """Arguments to Python."""

    arguments: list
    before: Callable[[], None] = lambda: None
    exit_code: int = 0
    environment: dict = field(default_factory=dict)
    #: Otherwise the last run's output is removed first, so that replacing it is not timed.
    keeps_output: bool = False
    python: str = sys.executable


def mono3d(*arguments, **options):
    return Command(["-m", "pytest_mono3d", *arguments], **options)


def evaluation(config="base.yaml", *flags, **options):
    output = ("--output-dir", OUTPUT, "--formats", "json")
    return mono3d("eval", "--config", config, *output, *flags, **options)


def pytest_run(*arguments, **options):
    return Command(["-m", "pytest", "-q", *arguments], **options)


def show(rows):
    for name, value in rows.items():
        print(f"  {name:62} {value:8.2f}", flush=True)


def drop_from_page_cache(*folders):
    os.sync()
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                descriptor = os.open(os.path.join(parent, name), os.O_RDONLY)
                os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
                os.close(descriptor)


def start(command, folder):
    if not command.keeps_output:
        shutil.rmtree(folder / OUTPUT, ignore_errors=True)
    command.before()
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    environment |= command.environment
    with (folder / "last-output.txt").open("wb") as log:
        line = [command.python, *map(str, command.arguments)]
        return subprocess.Popen(line, cwd=folder, env=environment, stdout=log, stderr=log)


def finish(process, command, folder):
    code = process.wait()
    output = (folder / "last-output.txt").read_text()
    if code != command.exit_code:
        raise SystemExit(f"{process.args} exited with {code}:\n{output[-3000:]}")
    return output


def run(command, folder):
    return finish(start(command, folder), command, folder)


def median_seconds(commands: dict[str, Command], folder: Path, runs: int):
    """Each timed run follows an untimed one of its own, so that its files are in the page cache."""
    times = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            run(command, folder)
            process = start(command, folder)
            began = time.perf_counter()
            finish(process, command, folder)
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def peak_megabytes(command, folder):
    """The largest sum of resident memory over all of a run's processes. Shared pages count twice."""
    run(command, folder)  # Or its labels might not be cached.
    process, peak = start(command, folder), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            top = psutil.Process(process.pid)
            peak = max(peak, sum(p.memory_info().rss for p in [top, *top.children(recursive=True)]))
        time.sleep(0.005)
    finish(process, command, folder)
    return peak / 1e6
