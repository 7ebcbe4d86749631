"""Crashes, kills and full disks: never a green run, a hang, a damaged file or a lost baseline."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from ..user_project import files_under

DEPTH, HOLDS = "metric: longitudinal_mean, max_regression: 5%", "metric: map, min: 0.3"
UPDATES = ["--mono3d-update-baseline", "--snapshot-update"]
EVAL = ["pytest_mono3d", "eval", "--config", "base.yaml", "--output-dir", "out"]
AT_A_CASE = """
    import os, signal, shutil
    from pytest_mono3d.cli import workers
    from pytest_mono3d.engine.batches import Task

    workers._FRAMES_WORTH_A_POOL, workers.worker_count = 1, lambda *_: 2
    read = Task.part

    def part(self, frames, *slot):
        if frames[0].case.name == "clip_00005":
            {}
        return read(self, frames, *slot)

    Task.part = part
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"
CTRL_C = "os.killpg(0, signal.SIGINT)"


@pytest.fixture
def released(project):
    """A stored baseline and snapshot of `base`, and a suite that has moved on to `twin`."""
    project.suite(DEPTH, HOLDS, snapshot=True, baseline={"name": "release"})
    project.run(*UPDATES)
    project.suite(DEPTH, HOLDS, snapshot=True, baseline={"name": "release"}, extends="twin.yaml")
    project.stored = files_under(project.path / "baselines")
    return project


def start(project, fault, module, *arguments):
    """Run `module` in a process group of its own, with `fault` run first in every process."""
    (project.path / "fault.py").write_text(textwrap.dedent(fault))
    if module == "pytest":
        arguments = ["-p", "fault", "-p", "no:hypothesispytest", *arguments]
    # A job in the background of a shell starts with Ctrl-C ignored.
    launch = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    launch += f"import runpy, fault; runpy.run_module({module!r}, run_name='__main__')"
    (project.path / "scratch").mkdir(exist_ok=True)
    search_path = os.pathsep.join(filter(None, [str(project.path), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-c", launch, *arguments],
        env=os.environ | {"TMPDIR": str(project.path / "scratch"), "PYTHONPATH": search_path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def finish(process):
    try:
        output = process.communicate(timeout=120)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return process.returncode, output


def run(*arguments):
    return finish(start(*arguments))


def visible(folder):
    return {name: data for name, data in files_under(folder).items() if not name.endswith(".part")}


@pytest.mark.parametrize("options", [[], ["-kgate"]], ids=str)
def test_a_crashed_worker(released, options):
    code, output = run(released, AT_A_CASE.format(KILL), "pytest", "-n2", *UPDATES, *options)
    assert code == 1, output
    assert "clip_00005: its worker crashed" in output
    assert files_under(released.path / "baselines") == released.stored


def test_a_crashed_worker_of_the_command_line(project):
    """The first case always goes to a helper, and not to the command's own process."""
    code, output = run(project, AT_A_CASE.format(KILL).replace("clip_00005", "clip_00000"), *EVAL)
    assert (code, output.count("\n")) == (2, 1), output
    assert "a worker process died" in output
    assert not (project.path / "out").exists()
    assert not files_under(project.path / "scratch")


@pytest.mark.parametrize("update", UPDATES)
def test_a_controller_killed_while_it_writes(released, update):
    fault = f"import os, signal\nos.fsync = lambda _: {KILL}"
    selected = "report" if "snapshot" in update else "gate"
    code, output = run(released, fault, "pytest", update, "-k", selected)
    assert code == -signal.SIGKILL, output
    assert visible(released.path / "baselines") == released.stored


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=str)
def test_ctrl_c_under_pytest(released, options):
    code, output = run(released, AT_A_CASE.format(CTRL_C), "pytest", *UPDATES, *options)
    assert code == 2, output
    assert files_under(released.path / "baselines") == released.stored


def test_ctrl_c_on_the_command_line(project):
    assert run(project, AT_A_CASE.format(CTRL_C), *EVAL) == (130, "mono3d: interrupted\n")
    assert not (project.path / "out").exists()
    assert not files_under(project.path / "scratch")


def full_disk(limit):
    return f"import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))"


def test_a_full_disk_keeps_the_earlier_output(project, mono3d):
    mono3d("eval", "--config", "twin.yaml", "--output-dir", "out")
    before = files_under(project.path / "out")
    code, output = run(project, full_disk(20_000), *EVAL)
    assert (code, output.count("\n")) == (2, 1), output
    assert "cannot write out/" in output
    assert files_under(project.path / "out") == before


@pytest.mark.parametrize(
    ("limit", "options"),
    [
        (2000, ["-kgate"]),
        (18_000, ["-kgate", UPDATES[0]]),
        (30_000, ["-kreport", UPDATES[1]]),
        (30_000, ["-kmap", "--mono3d-output-dir=out"]),
    ],
    ids=["temporary files", "baseline", "snapshot", "reports"],
)
def test_a_full_disk_fails_the_run(released, limit, options):
    code, output = run(released, full_disk(limit), "pytest", *options)
    assert code == 1, output
    assert "cannot write" in output
    assert "Traceback" not in output
    assert files_under(released.path / "baselines") == released.stored


def test_two_runs_at_once(released):
    both = [start(released, "", "pytest", *UPDATES, "--mono3d-cache-dir=fresh") for _ in range(2)]
    assert [code for code, _ in list(map(finish, both))] == [0, 0]
    released.run("--mono3d-cache-dir=fresh")


@pytest.mark.parametrize(
    "change",
    [
        "shutil.rmtree('twin/clip_00007', True)",
        "shutil.rmtree('gt/clip_00007/labels', True); os.mkdir('gt/clip_00007/labels')",
        "os.truncate('twin/clip_00007/txt_results/000000.txt', 20)",
    ],
    ids=["results removed", "labels removed", "file cut"],
)
def test_files_that_change_during_a_run(released, change):
    code, output = run(released, AT_A_CASE.format(change), "pytest", UPDATES[0], "-k", "not report")
    assert code == 1, output
    assert "clip_00007" in output
    assert files_under(released.path / "baselines") == released.stored
