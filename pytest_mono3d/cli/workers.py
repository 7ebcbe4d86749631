"""How commands run an evaluation: in this process, on a pool or on a cluster."""

import math
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

from ..api.evaluation import checked_result
from ..api.result import Result
from ..config.merging import ConfigSource
from ..config.settings import Config
from ..data.table import MatchTable
from ..engine.batches import frames_in_a_case
from ..engine.loading import load_config
from ..engine.running import Runner, in_turn, on_executor, run_dataset
from ..errors import Mono3DError, needs_extra
from ..readers.dataset import Dataset, find_dataset
from ..store.atomic import writing
from .overrides import overrides_of
from .progress_bar import progress
from .shared_work import with_helpers

# Below this, starting a pool takes longer than it saves.
_FRAMES_WORTH_A_POOL = 2000
_CONNECT_SECONDS = 10
_CGROUP = Path("/sys/fs/cgroup")
#: The files that hold a quota and its period, in versions 2 and 1 of cgroups.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def evaluator(
    arguments: Namespace, file: IO[bytes] | None = None
) -> Callable[[ConfigSource], Result]:
    """Gives `evaluate`. The match table goes into `file`; or, if it is large, into a temporary one."""
    workers = {k: v for k, v in overrides_of(arguments).items() if k.startswith("performance.")}
    cache_dir = (
        None if arguments.no_cache else os.path.abspath(os.path.expanduser(arguments.cache_dir))
    )

    def evaluate(source: ConfigSource) -> Result:
        config = source if isinstance(source, Config) else load_config(source, workers)
        dataset = find_dataset(config, cache_dir)
        is_large = _is_large(dataset)
        runner: Runner = in_turn
        with ExitStack() as stack:
            if arguments.scheduler:
                runner = partial(on_executor, stack.enter_context(_cluster(arguments.scheduler)))
            elif is_large and (helpers := worker_count(config, len(dataset)) - 1) > 0:
                runner = partial(with_helpers, helpers)
            target = file or (stack.enter_context(_temporary_file()) if is_large else None)
            advance = stack.enter_context(progress(f"{config.stem}: cases", len(dataset)))
            table = run_dataset(config, dataset, runner, cache_dir, target, advance)
        return checked_result(config, dataset, table)

    return evaluate


@contextmanager
def _temporary_file() -> Iterator[IO[bytes]]:
    """What has opened it can read on after its name is gone."""
    with (
        writing(f"{tempfile.gettempdir()} (TMPDIR moves temporary files)"),
        tempfile.NamedTemporaryFile(prefix="mono3d-") as file,
    ):
        yield file


def _is_large(dataset: Dataset) -> bool:
    return frames_in_a_case(dataset) * len(dataset) >= _FRAMES_WORTH_A_POOL


def workers_for_dataset(config: Config, dataset: Dataset) -> int:
    return worker_count(config, len(dataset)) if _is_large(dataset) else 1


def workers_for_parts(config: Config, table: MatchTable) -> int:
    is_large = table.length("frames") >= _FRAMES_WORTH_A_POOL
    return worker_count(config, len(table.parts)) if is_large else 1


def worker_count(config: Config, jobs: int) -> int:
    wanted = config.performance.num_workers
    return min(_usable_cpus(), jobs, jobs if wanted is None else wanted)


def _usable_cpus() -> int:
    """A container sees all of its host's CPUs, but may have a quota of only a few."""
    seen = os.process_cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError):
            quota, period = " ".join((_CGROUP / name).read_text() for name in names).split()
            if quota.isdecimal():  # No quota is "max" or "-1".
                return min(seen, math.ceil(int(quota) / int(period)))
    return seen


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    with needs_extra("dask"):
        from concurrent.futures import CancelledError

        from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Mono3DError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            # An adaptive cluster starts workers only once it has work, so none is waited for.
            if not client.nthreads():
                print("The cluster has no worker yet; the work will wait for one.", file=sys.stderr)
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError, TimeoutError) as error:
            raise Mono3DError(
                f"the cluster at {address} did not finish the work: {error}"
            ) from error
